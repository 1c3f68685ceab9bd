"""sturdy run --function with_llama_index:answer"""

from llama_index.core.agent import FunctionAgent
from llama_index.llms.openai import OpenAI
from shop import MODEL, PROMPT, issue_refund, lookup_order

agent = FunctionAgent(llm=OpenAI(MODEL), system_prompt=PROMPT, tools=[lookup_order, issue_refund])


async def answer(case):
    return str(await agent.run("\n".join(f"{each['role']}: {each['content']}" for each in case["messages"])))
