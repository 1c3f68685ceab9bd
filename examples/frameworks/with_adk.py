"""sturdy run --function with_adk:agent"""

from google.adk import Agent
from shop import PROMPT, issue_refund, lookup_order

agent = Agent(name="refunds", model="gemini-2.5-flash", instruction=PROMPT, tools=[lookup_order, issue_refund])
