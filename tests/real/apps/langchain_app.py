from typing import TypedDict

import desk
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, dynamic_prompt, wrap_tool_call
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

model = ChatOpenAI(model="scripted")


def refunds(tools=desk.TOOLS, **options):
    return create_agent(model, tools, system_prompt=desk.PROMPT, **options)


class RealDatabase(InMemorySaver):
    def put(self, *arguments):
        desk.ran("checkpointer")
        return super().put(*arguments)


flat = refunds()
structured = refunds(response_format=ToolStrategy(desk.Answer))
approval = refunds(middleware=[HumanInTheLoopMiddleware({"issue_refund": True})], checkpointer=RealDatabase())
subgraph = StateGraph(MessagesState).add_node("refunds", flat).add_edge(START, "refunds").compile(RealDatabase())
ends_in_tool = refunds([tool(desk.lookup_order, return_direct=True), desk.issue_refund])


def factory():
    return refunds()


async def mcp():
    from fastmcp.client.transports import StdioTransport
    from langchain.mcp import MCPAdapter

    return refunds(await MCPAdapter(StdioTransport(**desk.MCP_SERVER)).list_tools())


@tool
def ask_refunds(question: str) -> str:
    """Handles refunds."""
    return flat.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].text


delegating = create_agent(model, [ask_refunds])


def impure():
    @tool("ask_refunds")
    def ask_and_log(question: str) -> str:
        """Handles refunds."""
        desk.ran("ask_refunds")
        return flat.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].text

    return create_agent(model, [ask_and_log])


@tool
def transfer_to_refunds(runtime: ToolRuntime) -> Command:
    """Handles refunds."""
    done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    return Command(goto="refunds", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], done]})


def _with_front(front):
    graph = StateGraph(MessagesState).add_node("front", front).add_node("refunds", flat)
    return graph.add_edge(START, "front").compile()


handoff = _with_front(create_agent(model, [transfer_to_refunds]))


def unsafe():
    @tool
    def transfer_and_page() -> Command:
        """Handles refunds."""
        desk.ran("pager")
        return Command(goto="refunds", graph=Command.PARENT)

    return _with_front(create_agent(model, [transfer_and_page, {"type": "web_search"}]))


@dynamic_prompt
def _prompt(request):
    return desk.prompt_for(request.runtime.context)


with_context = refunds(middleware=[_prompt], context_schema=desk.Shopper)


def _never(request, _):
    return ToolMessage("Not allowed.", tool_call_id=request.tool_call["id"])


def guarded():
    return refunds(middleware=[wrap_tool_call(_never)])


def guarded_async():
    async def never(request, handler):
        return _never(request, handler)

    return refunds(middleware=[wrap_tool_call(never)])


def other_framework():
    async def delegate(state):
        import pydantic_ai_app  # only now, in the middle of a run

        said = " ".join(each.text for each in state["messages"] if each.type == "human")
        return {"messages": [{"role": "assistant", "content": (await pydantic_ai_app.flat.run(said)).output}]}

    return StateGraph(MessagesState).add_node("delegate", delegate).add_edge(START, "delegate").compile()


def _one_node(node, state=MessagesState, checkpointer=None):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile(checkpointer)


def inner_checkpointer():
    inner, config = refunds(checkpointer=RealDatabase()), {"configurable": {"thread_id": "always the same"}}

    def ask(state):
        inner.invoke({"messages": state["messages"][-1:]}, config)
        return {"messages": inner.get_state(config).values["messages"][-1:]}

    return _one_node(ask)


def named_worker():
    return _one_node(lambda state: {"messages": [HumanMessage(flat.invoke(state)["messages"][-1].text, name="desk")]})


class _Replaced(TypedDict):
    messages: list


def no_reducer():
    return _one_node(lambda state: flat.invoke(state), _Replaced, InMemorySaver())


class _Topic(TypedDict):
    topic: str


no_messages = StateGraph(_Topic).add_node("echo", lambda state: state).add_edge(START, "echo").compile()


async def result(case):
    return await flat.ainvoke({"messages": case["messages"]})


async def paused_result(case):
    return await approval.ainvoke({"messages": case["messages"]}, {"configurable": {"thread_id": "1"}}, version="v2")


def by_itself():
    flat.invoke({"messages": [desk.YES]})


async def use_a_real_tool():
    await tool(desk.lookup_order).ainvoke({"order": "A100"})
