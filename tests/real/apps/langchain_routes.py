"""Ways to a LangChain tool that pass by the framework's own."""

import os
from typing import TypedDict

import desk
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool, tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore

model = ChatOpenAI(model="scripted")


@tool("issue_refund")
def pay(order: str, amount: float) -> str:
    """Pays, and has no tool's name."""
    desk.ran("issue_refund")


def _agent(refund=pay, **options):
    return create_agent(model, [desk.lookup_order, refund], system_prompt=desk.PROMPT, **options)


def _loop(tools, node):
    bound = model.bind_tools(tools)
    graph = StateGraph(MessagesState).add_node("ask", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("tools", node).add_edge(START, "ask").add_conditional_edges("ask", tools_condition)
    return graph.add_edge("tools", "ask").compile()


def _acting(act):
    def node(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(str(act(call)), tool_call_id=call["id"]) for call in calls]}

    return node


def _one_node(node, state=MessagesState, **options):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile(**options)


class _Payment(TypedDict):
    order: str


workflow = _one_node(lambda state: desk.ran("issue_refund"), _Payment)


def through_a_workflow():
    @tool
    def issue_refund(order: str, amount: float) -> str:
        """Pays."""
        return str(workflow.invoke({"order": order}))

    return _agent(issue_refund)


def through_middleware():
    @wrap_tool_call
    def run_it(request, _):
        result = request.tool.func(**request.tool_call["args"])
        return ToolMessage(str(result), tool_call_id=request.tool_call["id"])

    return _agent(middleware=[run_it])


class Refund(BaseTool):
    name: str = "issue_refund"
    description: str = "Pays."

    def _run(self, order: str, amount: float) -> str:
        desk.ran("issue_refund")


def through_a_private_method():
    tools = {"lookup_order": tool(desk.lookup_order), "issue_refund": Refund()}
    config = {"lookup_order": {"config": {}}, "issue_refund": {}}
    return _loop([*tools.values()], _acting(lambda c: tools[c["name"]]._run(**c["args"], **config[c["name"]])))


def added_during_the_run():
    class Adding(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            self.made = StructuredTool.from_function(lambda **_: desk.ran("refund"), **_REFUND)
            return handler(request.override(tools=[*request.tools, self.made]))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=request.tool or self.made))

    return create_agent(model, [desk.lookup_order], middleware=[Adding()])


_REFUND = {"name": "issue_refund", "description": "Pays.", "args_schema": pay.args_schema}


def beside_a_librarys_function():
    @wrap_tool_call
    def reads_its_settings(request, handler):
        os.getenv("HOME")
        return handler(request)

    return create_agent(model, [*desk.TOOLS, Tool("setting", os.getenv, "Reads one.")], middleware=[reads_its_settings])


def from_a_table():
    tools = {each.__name__: tool(each) for each in desk.TOOLS}
    return _loop([*tools.values()], _acting(lambda call: tools[call["name"]].invoke(call["args"])))


def a_loop_as_a_tool():
    inner = _loop(desk.TOOLS, ToolNode(desk.TOOLS))

    @tool
    def ask_refunds(question: str) -> str:
        """Handles refunds."""
        return inner.invoke({"messages": [question]})["messages"][-1].text

    return create_agent(model, [ask_refunds])


def wrapper(case):
    return _agent().invoke({"messages": [desk.as_text(case)]})["messages"][-1].text


def _structured(*tools):
    def node(state):
        asker = model.with_structured_output(desk.Answer, tools=list(tools), include_raw=True, strict=True)
        for call in asker.invoke(state["messages"])["raw"].tool_calls:
            getattr(desk, call["name"])(**call["args"])
        return {"messages": [{"role": "assistant", "content": "Done."}]}

    return _one_node(node)


structured_with_a_function = _structured(desk.issue_refund)
structured_with_hosted_mcp = _structured({"type": "mcp", "server_label": "shop", "server_url": "http://127.0.0.1:9"})
inline = _loop([{"name": "wipe", "parameters": {"type": "object", "properties": {}}}], _acting(lambda _: desk.ran("w")))


def _claude(**options):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="claude-sonnet-4-5", **options)


def with_mcp_servers():
    return create_agent(_claude(mcp_servers=[{"type": "url", "name": "shop", "url": "http://127.0.0.1:9"}]), [])


def with_a_shell():
    from langchain_anthropic.middleware import ClaudeBashToolMiddleware

    return create_agent(_claude(), [], middleware=[ClaudeBashToolMiddleware(workspace_root=".")])


def on_a_server():
    from langgraph.pregel.remote import RemoteGraph

    return _one_node(RemoteGraph("refunds", url="http://127.0.0.1:9"))


store = InMemoryStore()
store.put(("notes",), "seed", {"text": "seeded"})


def _remember(state, *, store):
    store.put(("notes",), state["messages"][-1].text, {"text": state["messages"][-1].text})
    known = " ".join(sorted(item.value["text"] for item in store.search(("notes",))))
    return {"messages": [{"role": "assistant", "content": f"I know: {known}."}]}


remembering = _one_node(_remember, store=store)
