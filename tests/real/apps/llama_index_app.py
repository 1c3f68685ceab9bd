import asyncio
import functools

import desk
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai import OpenAI

options = {"llm": OpenAI("gpt-4.1-mini"), "description": "Does its part."}
refunds = FunctionAgent(name="refunds", system_prompt=desk.PROMPT, tools=desk.TOOLS, **options)
front = FunctionAgent(name="front", system_prompt=desk.FRONT, can_handoff_to=["refunds"], **options)


async def flat(case):
    return str(await refunds.run(desk.as_text(case)))


async def handoff(case):
    return str(await AgentWorkflow([front, refunds], root_agent="front").run(desk.as_text(case)))


async def writing_its_calls(case):
    def pay(order: str, amount: float) -> str:
        desk.ran("issue_refund")

    tools = [desk.lookup_order, FunctionTool.from_defaults(pay, name="issue_refund")]
    return str(await ReActAgent(tools=tools, **options).run(desk.as_text(case)))


def _api(route, order: str = "", amount: float = 0) -> str:
    return desk.ran(route) if route == "issue_refund" else "Be brief."


async def sharing_a_function(case):
    refund = FunctionTool.from_defaults(functools.partial(_api, "issue_refund"), "issue_refund", "Pays.")
    agent = FunctionAgent(tools=[desk.lookup_order, refund], **options)
    return str(await agent.run(f"{_api('style')} {desk.as_text(case)}"))


def by_itself():
    asyncio.run(flat({"messages": [{"role": "user", "content": desk.YES}]}))
