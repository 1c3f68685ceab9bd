"""sturdy run --function with_pydantic_ai:agent"""

from pydantic_ai import Agent
from shop import MODEL, PROMPT, issue_refund, lookup_order

agent = Agent(f"openai:{MODEL}", instructions=PROMPT, tools=[lookup_order, issue_refund])
