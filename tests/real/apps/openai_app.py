"""Plain loops around the `openai` package."""

import asyncio
import json

import desk
from openai import OpenAI

ORDER = {"order": {"type": "string"}}
REFUNDS = {"lookup_order": ORDER, "issue_refund": {**ORDER, "amount": {"type": "number"}}}


def _loop(said, parameters, run, **options):
    messages = [{"role": "system", "content": desk.PROMPT}, {"role": "user", "content": said}]
    schemas = {name: {"type": "object", "properties": properties} for name, properties in parameters.items()}
    tools = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in schemas.items()]
    while True:
        with OpenAI().chat.completions.stream(model="scripted", messages=messages, tools=tools, **options) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = run(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def ask_refunds(question):
    return _loop(question, REFUNDS, lambda name, arguments: getattr(desk, name)(**arguments))


def flat(case):
    return _loop(desk.as_text(case), REFUNDS, lambda name, arguments: getattr(desk, name)(**arguments))


def delegating(case):
    return _loop(desk.as_text(case), {"ask_refunds": {"question": {"type": "string"}}}, lambda _, a: ask_refunds(**a))


async def mcp(case):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async with stdio_client(StdioServerParameters(**desk.MCP_SERVER)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        listed = {f"shop__{each.name}": REFUNDS.get(each.name, {}) for each in (await session.list_tools()).tools}
        loop = asyncio.get_running_loop()

        def run(name, arguments):
            called = session.call_tool(name.removeprefix("shop__"), arguments)
            return asyncio.run_coroutine_threadsafe(called, loop).result().content[0].text

        return await asyncio.to_thread(_loop, desk.as_text(case), listed, run)


def preview_issue_refund(order):
    async def ask():
        from mcp import ClientSession, StdioServerParameters, stdio_client

        server = stdio_client(StdioServerParameters(**desk.MCP_SERVER))
        async with server as streams, ClientSession(*streams) as session:
            await session.initialize()
            return (await session.call_tool("issue_refund", {"order": order, "amount": 1})).content[0].text

    return asyncio.run(ask())


def previewing(case):
    return preview_issue_refund("A100")


def by_itself():
    flat({"messages": [{"role": "user", "content": desk.YES}]})
