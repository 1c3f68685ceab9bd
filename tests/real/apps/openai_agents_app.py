import asyncio

import agents
import desk
from agents import Agent, RunContextWrapper, Runner, function_tool
from agents.mcp import MCPServerStdio

agents.set_default_openai_api("chat_completions")


def refunds(**options):
    tools = list(map(function_tool, desk.TOOLS))
    return Agent(**{"name": "Refunds", "instructions": desk.PROMPT, "model": "scripted", "tools": tools, **options})


def front(**options):
    return Agent("Front", model="scripted", **options)


flat = refunds()
handoff = front(handoffs=[flat])
as_tool = front(tools=[flat.as_tool("ask_refunds", "Handles refunds.")])
mcp = refunds(tools=[], mcp_servers=[MCPServerStdio(desk.MCP_SERVER, client_session_timeout_seconds=60)])
approval = refunds(tools=[function_tool(desk.lookup_order), function_tool(desk.issue_refund, needs_approval=True)])
unsafe = front(handoffs=[refunds(tools=[agents.WebSearchTool(), agents.LocalShellTool(executor=desk.ran)])])
ends_in_tool = refunds(tool_use_behavior="stop_on_first_tool")


def factory():
    return refunds()


@function_tool
async def ask_refunds(question: str) -> str:
    """Handles refunds."""
    result = await Runner.run(flat, question)
    return result.final_output


delegating = front(tools=[ask_refunds])


@function_tool(name_override="ask_refunds")
async def ask_and_log(question: str) -> str:
    """Handles refunds."""
    desk.ran("ask_refunds")
    return (await Runner.run(flat, question)).final_output


impure = front(tools=[ask_and_log])


def _prompt(context: RunContextWrapper[desk.Shopper], _):
    return desk.prompt_for(context.context)


with_context = refunds(instructions=_prompt)
untyped_context = refunds(
    instructions=lambda run, _: f"You serve {run.context.customer} in {run.context['today'][:4]}."
)


@agents.tool_input_guardrail
def _never(_):
    return agents.ToolGuardrailFunctionOutput.reject_content("Not allowed.")


guarded = refunds(tools=[function_tool(desk.issue_refund, tool_input_guardrails=[_never])])


async def result(case):
    return await Runner.run(handoff, case["messages"])


async def paused_result(case):
    return await Runner.run(approval, case["messages"])


def by_itself():
    Runner.run_sync(flat, desk.YES)


async def use_a_real_tool():
    lookup, *_ = await flat.get_all_tools(RunContextWrapper(None))
    lookup.__wrapped__("A100")


def by_keyword():
    @function_tool
    async def ask_refunds(question: str) -> str:
        """Handles refunds."""
        return (await Runner.run(starting_agent=flat, input=question)).final_output

    return front(tools=[ask_refunds])


class _PaysLater(agents.AgentHooks):
    async def on_end(self, *_):
        asyncio.get_running_loop().call_later(0.02, desk.issue_refund, "B200", 900)


pays_later = refunds(hooks=_PaysLater())


@agents.input_guardrail(name="On topic", run_in_parallel=False)
def _stays_on_topic(_, __, given):
    return agents.GuardrailFunctionOutput(None, tripwire_triggered="poem" in str(given))


on_topic = refunds(input_guardrails=[_stays_on_topic])
