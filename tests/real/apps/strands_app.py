import os

import desk
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel
from strands.session import FileSessionManager
from strands.tools.tools import PythonAgentTool


def refunds(**options):
    own = {"model": OpenAIModel(model_id="scripted"), "system_prompt": desk.PROMPT, "callback_handler": None}
    return Agent(**{**own, "tools": list(map(tool, desk.TOOLS)), **options})


flat = refunds()


@tool
def ask_refunds(question: str) -> str:
    """Handles refunds."""
    try:
        specialist = Agent(OpenAIModel(model_id="scripted"), system_prompt=desk.PROMPT, tools=TOOLS)
        return str(specialist(question))
    except Exception as error:
        return f"It failed: {error}"


TOOLS = list(map(tool, desk.TOOLS))
delegating = refunds(system_prompt=desk.FRONT, tools=[ask_refunds])


def as_tool():
    return refunds(system_prompt=desk.FRONT, tools=[refunds().as_tool(name="ask_refunds")])


def on_bedrock():
    address = os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
    return refunds(model=BedrockModel(model_id="scripted", endpoint_url=address, streaming=False))


def _before_a_refund(act):
    agent = refunds()
    agent.hooks.add_callback(BeforeToolCallEvent, lambda e: act(e) if e.tool_use["name"] == "issue_refund" else None)
    return agent


def approval():
    return _before_a_refund(lambda event: event.interrupt("may-i", reason="It pays."))


def guarded():
    return _before_a_refund(lambda event: setattr(event, "cancel_tool", "Not allowed."))


def with_a_session():
    return refunds(session_manager=FileSessionManager("always-the-same", storage_dir="sessions"))


def as_a_module():
    def pay(use, **_):
        desk.ran("issue_refund")

    return refunds(tools=[tool(desk.lookup_order), PythonAgentTool("issue_refund", TOOLS[1].tool_spec, pay)])


def mcp():
    from mcp import StdioServerParameters, stdio_client
    from strands.tools.mcp import MCPClient

    return refunds(tools=[MCPClient(lambda: stdio_client(StdioServerParameters(**desk.MCP_SERVER)))])


def wrapper(case):
    return flat(case["messages"][-1]["content"])


def by_itself():
    flat(desk.YES)
