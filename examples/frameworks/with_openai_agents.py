"""sturdy run --function with_openai_agents:agent"""

from agents import Agent, function_tool
from shop import MODEL, PROMPT, issue_refund, lookup_order

agent = Agent("Refunds", instructions=PROMPT, model=MODEL, tools=[*map(function_tool, [lookup_order, issue_refund])])
