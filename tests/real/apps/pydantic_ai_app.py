import desk
from pydantic_ai import Agent, DeferredToolRequests, FunctionToolset, ModelRetry, RunContext, WebSearchTool
from pydantic_ai.capabilities import Hooks, NativeTool

MODEL = "openai-chat:scripted"


def refunds(**options):
    # As `system_prompt`, which pydantic-ai leaves out once there is a history.
    return Agent(MODEL, **{"system_prompt": desk.PROMPT, "tools": desk.TOOLS, **options})


flat = refunds()
dynamic = refunds(tools=[], toolsets=[lambda _: FunctionToolset(desk.TOOLS)])
structured = refunds(output_type=desk.Answer)
approval = refunds(
    tools=[desk.lookup_order],
    toolsets=[FunctionToolset([desk.issue_refund]).approval_required()],
    output_type=[str, DeferredToolRequests],
)


def mcp():
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    return refunds(tools=[], toolsets=[MCPToolset(StdioTransport(**desk.MCP_SERVER), init_timeout=60)])


def factory():
    return refunds()


async def ask_refunds(context: RunContext, question: str) -> str:
    """Handles refunds."""
    result = await flat.run(question, usage=context.usage)
    return result.output


delegating = Agent(MODEL, tools=[ask_refunds])
impure = Agent(MODEL)


@impure.tool_plain(name="ask_refunds")
async def ask_and_log(question: str) -> str:
    """Handles refunds."""
    desk.ran("ask_refunds")
    return (await flat.run(question)).output


_searcher = refunds(capabilities=[NativeTool(WebSearchTool())], output_type=[str, desk.close_account])
unsafe = Agent(MODEL)


@unsafe.tool_plain
async def ask_searcher(question: str) -> str:
    return (await _searcher.run(question)).output


with_context = refunds(deps_type=desk.Shopper)


@with_context.instructions
def _prompt(context: RunContext[desk.Shopper]):
    return desk.prompt_for(context.deps)


def _never(*_, **__):
    raise ModelRetry("Not allowed.")


guarded = refunds(capabilities=[Hooks(before_tool_execute=_never)])


async def result(case):
    return await structured.run(case["messages"][-1]["content"])


async def paused_result(case):
    return await approval.run(case["messages"][-1]["content"])


def by_itself():
    flat.run_sync(desk.YES)


async def use_a_real_tool():
    await Agent("test", tools=[desk.lookup_order]).run("A100")
