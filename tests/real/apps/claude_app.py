import asyncio

import desk
from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, create_sdk_mcp_server, query, tool

NAMES = ["mcp__desk__lookup_order", "mcp__desk__issue_refund"]


@tool("lookup_order", "The total.", {"order": str})
async def look_up(args):
    return {"content": [{"type": "text", "text": desk.lookup_order(**args)}]}


@tool("issue_refund", "Pays.", {"order": str, "amount": float})
async def pay(args):
    desk.ran("issue_refund")
    return {"content": [{"type": "text", "text": "Paid."}]}


async def _asked(case, **changes):
    server = create_sdk_mcp_server("desk", tools=[look_up, pay])
    usual = {"system_prompt": desk.PROMPT, "mcp_servers": {"desk": server}, "allowed_tools": NAMES, "tools": []}
    options = ClaudeAgentOptions(**{**usual, **changes})
    return [each async for each in query(prompt=desk.as_text(case), options=options)][-1].result


async def flat(case):
    return await _asked(case)


async def delegating(case):
    refunds = AgentDefinition("Handles refunds.", desk.PROMPT, tools=NAMES)
    return await _asked(case, system_prompt=desk.FRONT, tools=["Agent"], agents={"refunds": refunds})


async def guarded(case):
    return await _asked(case, allowed_tools=NAMES[:1], permission_mode="dontAsk")


async def with_a_shell(case):
    return await _asked(case, tools=["Bash"], allowed_tools=[*NAMES, "Bash"])


def by_itself():
    asyncio.run(flat({"messages": [{"role": "user", "content": desk.YES}]}))
