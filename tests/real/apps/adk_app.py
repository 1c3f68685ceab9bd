import asyncio

import desk
from google.adk import Agent, Workflow
from google.adk.agents import LoopAgent
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool, FunctionTool, ToolContext, google_search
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
structured = refunds(output_schema=desk.Answer)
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


def transfer_to_refunds(tool_context: ToolContext):
    """Passes the customer on."""
    tool_context.actions.transfer_to_agent = "refunds"


def transfer_and_note(tool_context: ToolContext):
    """Passes the customer on, and keeps a note."""
    desk.ran("note")
    tool_context.actions.transfer_to_agent = "refunds"


def leave(tool_context: ToolContext):
    """Ends the loop."""
    tool_context.actions.escalate = True
    return {}


def _without_the_built_in_transfer(callback_context, llm_request):
    for tool in llm_request.config.tools:
        tool.function_declarations = [each for each in tool.function_declarations if each.name != "transfer_to_agent"]


handoff_by_hand = front(
    tools=[transfer_to_refunds], sub_agents=[refunds()], before_model_callback=_without_the_built_in_transfer
)
noting = refunds(tools=[transfer_and_note])
looping = LoopAgent(name="loop", sub_agents=[refunds(tools=[leave])])


def _kept_back(callback_context, llm_response):
    for part in llm_response.content.parts:
        part.text = part.text and "I cannot say."


def keeping_the_answer():
    return front(sub_agents=[refunds(name="ask_refunds", mode="single_turn")], after_model_callback=_kept_back)


def ending_in_a_function():
    def last_word(node_input: str):
        return "I cannot say."

    return Workflow(name="flow", edges=[("START", refunds(), last_word)])


def asking_first():
    from google.adk.events import RequestInput

    def ask(node_input):
        yield RequestInput(message="Which order?")

    return Workflow(name="flow", edges=[("START", ask, refunds())])


def with_own_tools():
    from google.adk.skills.models import Frontmatter, Skill
    from google.adk.tools._request_input_tool import request_input
    from google.adk.tools.skill_toolset import SkillToolset

    skill = Skill(frontmatter=Frontmatter(name="policy", description="The rules."), instructions="Count twice.")
    return refunds(tools=[*desk.TOOLS, request_input, SkillToolset(skills=[skill])])


def managed():
    from google.adk.agents._managed_agent import ManagedAgent
    from google.genai import Client

    return ManagedAgent(name="refunds", agent_id="agents/refunds", api_client=Client())


def running_code():
    from google.adk.code_executors import UnsafeLocalCodeExecutor

    return refunds(code_executor=UnsafeLocalCodeExecutor())
