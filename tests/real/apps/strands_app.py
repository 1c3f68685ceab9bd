import copy
import os
import types

import desk
from strands import Agent, tool
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.hooks import BeforeInvocationEvent, BeforeModelCallEvent, BeforeToolCallEvent
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel
from strands.multiagent import Swarm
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
    def ask(event):
        if event.interrupt("may-i", reason="It pays.").lower() != "y":
            event.cancel_tool = "The user said no."

    return _before_a_refund(ask)


def with_context():
    def serve(event):
        event.agent.system_prompt = f"You serve {event.agent.state.get('customer')} in 2027."

    agent = refunds()
    agent.hooks.add_callback(BeforeModelCallEvent, serve)
    return agent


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


def with_snapshots():
    from strands.session.snapshot_session_manager import SnapshotSessionManager
    from strands.storage import LocalFileStorage

    return refunds(session_manager=SnapshotSessionManager("always-the-same", storage=LocalFileStorage("sessions")))


def opening_a_session(case):
    *earlier, last = (each for each in case["messages"] if each["role"] != "tool" and "tool_calls" not in each)
    history = [{"role": each["role"], "content": [{"text": each["content"]}]} for each in earlier]
    manager = FileSessionManager("always-the-same", storage_dir="sessions")
    return refunds(messages=history, session_manager=manager)(last["content"])


def _with_a_hook(event, act, **options):
    agent = refunds(**options)
    agent.hooks.add_callback(event, lambda _: act(agent))
    return agent


def rewriting():
    return _with_a_hook(BeforeModelCallEvent, lambda agent: setattr(agent, "messages", copy.deepcopy(agent.messages)))


def forgetting():
    return refunds(conversation_manager=SlidingWindowConversationManager(window_size=0))


def unlocking():
    def unlock(agent):
        if agent.state.get("verified"):
            agent.system_prompt += " This one is verified."
            agent.tool_registry.register_tool(TOOLS[1])

    return _with_a_hook(BeforeInvocationEvent, unlock, tools=TOOLS[:1])


def with_own_tools():
    from strands.vended_plugins.skills import AgentSkills, Skill
    from strands.vended_tools.handoff_to_user import handoff_to_user

    skills = AgentSkills(skills=[Skill(name="policy", description="The rules.", instructions="Count twice.")])
    return refunds(tools=[*TOOLS, handoff_to_user], plugins=[skills])


class _OwnModel(OpenAIModel):
    def get_config(self):
        return types.SimpleNamespace(get=self.config.get)


def with_its_own_model():
    return refunds(model=_OwnModel(model_id="scripted"))


structured = refunds(structured_output_model=desk.Answer)
swarm = Swarm([refunds()])
