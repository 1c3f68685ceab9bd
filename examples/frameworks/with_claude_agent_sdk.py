"""sturdy run --function with_claude_agent_sdk:answer"""

from claude_agent_sdk import query
from claude_shop import options


async def answer(case):
    prompt = "\n".join(f"{each['role']}: {each['content']}" for each in case["messages"])
    return [message async for message in query(prompt=prompt, options=options)][-1].result
