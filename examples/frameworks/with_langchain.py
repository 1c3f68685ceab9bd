"""sturdy run --function with_langchain:agent"""

from langchain.agents import create_agent
from shop import MODEL, PROMPT, issue_refund, lookup_order

agent = create_agent(f"openai:{MODEL}", [lookup_order, issue_refund], system_prompt=PROMPT)
