"""sturdy run --function with_strands:agent"""

from shop import MODEL, PROMPT, issue_refund, lookup_order
from strands import Agent, tool
from strands.models.openai import OpenAIModel

agent = Agent(OpenAIModel(model_id=MODEL), system_prompt=PROMPT, tools=[tool(lookup_order), tool(issue_refund)])
