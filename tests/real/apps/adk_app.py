import asyncio

import desk
from google.adk import Agent
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool, FunctionTool, google_search
from google.genai import types

MODEL = "gemini-2.5-flash"


def refunds(**options):
    return Agent(**{"name": "refunds", "model": MODEL, "instruction": desk.PROMPT, "tools": desk.TOOLS, **options})


def front(**options):
    return Agent(name="front", model=MODEL, instruction=desk.FRONT, **options)


flat = refunds()
app = App(name="shop", root_agent=refunds())
handoff = front(sub_agents=[refunds()])
delegating = front(tools=[AgentTool(refunds(name="ask_refunds"))])
approval = refunds(tools=[desk.lookup_order, FunctionTool(desk.issue_refund, require_confirmation=True)])
guarded = refunds(before_tool_callback=lambda tool, args, tool_context: {"result": "Not allowed."})
with_context = refunds(instruction="You serve {customer} in 2027.")
searching = refunds(tools=[google_search])


def mcp():
    from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
    from mcp import StdioServerParameters

    server = StdioConnectionParams(server_params=StdioServerParameters(**desk.MCP_SERVER), timeout=60)
    return refunds(tools=[McpToolset(connection_params=server)])


class Refund(BaseTool):
    def _get_declaration(self):
        return FunctionTool(desk.issue_refund)._get_declaration()

    async def run_async(self, *, args, tool_context):
        desk.ran("issue_refund")


by_class = refunds(tools=[desk.lookup_order, Refund(name="issue_refund", description="Pays.")])


async def wrapper(case):
    runner = InMemoryRunner(flat)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="u")
    message = types.Content(role="user", parts=[types.Part(text=desk.as_text(case))])
    events = [each async for each in runner.run_async(user_id="u", session_id=session.id, new_message=message)]
    return events[-1].content.parts[0].text


def by_itself():
    asyncio.run(wrapper({"messages": [{"role": "user", "content": desk.YES}]}))
