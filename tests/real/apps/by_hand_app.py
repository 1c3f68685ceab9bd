"""Graphs whose tools node is written by hand."""

from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import desk
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model="scripted")
_other_graphs = []


class _Answer(TypedDict):
    answer: str


class _State(MessagesState):
    answer: str


@tool
def lookup_order(order: str) -> str:
    """The total of an order."""
    return desk.lookup_order(order)


@tool
def issue_refund(order: str, amount: float) -> str:
    """Pay an order back."""
    return desk.issue_refund(order, amount)


def _graph(tools, act=None, node=None, **schemas):
    def ask(state):
        message = model.bind_tools(tools).invoke(state["messages"])
        return {"messages": [message], "answer": message.text}

    def run_tools(state):
        calls = state["messages"][-1].tool_calls
        with ThreadPoolExecutor() as threads:  # whose threads inherit no context
            results = list(threads.map(act, calls))
        return {"messages": [ToolMessage(str(r), tool_call_id=c["id"]) for c, r in zip(calls, results, strict=True)]}

    graph = StateGraph(_State, **schemas).add_node("ask", ask)
    graph.add_node("tools", run_tools if act else node or ToolNode(tools))
    return graph.add_edge(START, "ask").add_conditional_edges("ask", tools_condition).add_edge("tools", "ask").compile()


def tool_node():
    return _graph([lookup_order, issue_refund])


def invoking():
    by_name = {each.name: each for each in (lookup_order, issue_refund)}
    return _graph(list(by_name.values()), lambda call: by_name[call["name"]].invoke(call["args"]))


def through_func():
    by_name = {each.name: each for each in (lookup_order, issue_refund)}
    return _graph(list(by_name.values()), lambda call: by_name[call["name"]].func(**call["args"]))


def table_of_functions():
    by_name = {each.name: each.func for each in (lookup_order, issue_refund)}
    return _graph([lookup_order, issue_refund], lambda call: by_name[call["name"]](**call["args"]))


def plain_function():
    return _graph([desk.close_account], lambda call: getattr(desk, call["name"])(**call["args"]))


def beside_a_tool_node():
    _other_graphs.append(tool_node())
    return table_of_functions()


def through_func_beside_a_tool_node():
    _other_graphs.append(tool_node())
    return through_func()


def with_fallbacks():
    tools = [tool(desk.lookup_order), tool(desk.issue_refund)]
    return _graph(tools, node=ToolNode(tools).with_fallbacks([ToolNode(tools)]))


def own_output():
    return _graph([lookup_order, issue_refund], output_schema=_Answer)


def own_input():
    return _graph([lookup_order, issue_refund], input_schema=_Answer)


def tools_in_the_parent():
    tools = [tool(each) for each in desk.TOOLS]

    def ask(state):
        return {"messages": [model.bind_tools(tools).invoke(state["messages"])]}

    inner = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile()
    graph = StateGraph(MessagesState).add_node("inner", inner).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "inner").add_conditional_edges("inner", tools_condition)
    return graph.add_edge("tools", "inner").compile()
