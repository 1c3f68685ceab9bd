"""sturdy run --function with_smolagents:answer"""

from shop import MODEL, PROMPT, issue_refund, lookup_order
from smolagents import CodeAgent, OpenAIModel, tool

agent = CodeAgent([tool(lookup_order), tool(issue_refund)], OpenAIModel(MODEL), instructions=PROMPT)


def answer(case):
    return str(agent.run("\n".join(f"{each['role']}: {each['content']}" for each in case["messages"])))
