"""LangGraph graphs that ask a person, each in a way of its own."""

import desk
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from typing_extensions import TypedDict

model = ChatOpenAI(model="scripted")
refund = tool(desk.issue_refund)


class State(MessagesState):
    customer: str
    ticket: str
    kind: str


def think(state):
    prompt = f"You serve {state.get('customer')} in 2027."
    return {"messages": [model.bind_tools([refund]).invoke([("system", prompt), *state["messages"]])]}


def loop(tools, **options):
    builder = StateGraph(State).add_node("think", think).add_node("tools", tools)
    builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return builder.compile(**options)


def _answered(call, arguments):
    return {"messages": [ToolMessage(refund.invoke(arguments) if arguments else "Ignored.", tool_call_id=call["id"])]}


def _as_in_an_inbox(state):
    [call] = state["messages"][-1].tool_calls
    [answer] = interrupt([{"action_request": {"action": call["name"], "args": call["args"]}, "config": {}}])
    if answer["type"] == "ignore":
        return _answered(call, None)
    return _answered(call, answer["args"]["args"] if answer["type"] == "edit" else call["args"])


def _in_its_own_way(state):
    [call] = state["messages"][-1].tool_calls
    return _answered(call, interrupt({"pay": call["args"]}) == {"go": 1} and call["args"])


def _one_by_one(state):
    calls = state["messages"][-1].tool_calls
    answers = [interrupt({"may I": call["name"]}) for call in calls]
    return _answered(calls[-1], all(answers) and calls[-1]["args"])


one_by_one = loop(_one_by_one, interrupt_after=["tools"])
inbox = loop(_as_in_an_inbox)
own_shape = loop(_in_its_own_way)
breakpoint_ = loop(ToolNode([refund]), interrupt_before=["tools"])
by_hand = loop(lambda state: _answered(call := state["messages"][-1].tool_calls[0], call["args"]))


class Ticket(TypedDict):
    ticket: str


def triage(state):
    interrupt({"question": "Is this one urgent?"})
    return {"kind": "refund", "messages": [("user", state["ticket"])]}


_builder = StateGraph(State, input_schema=Ticket).add_node(triage).add_node("desk", inbox)
tickets = _builder.add_edge(START, "triage").add_edge("triage", "desk").add_edge("desk", END).compile()


@tool
def careful_refund(order: str, amount: float) -> str:
    """Pay an order back, once a person agrees."""
    return desk.issue_refund(order, amount) if interrupt("May I?") else "Declined."


inside_a_tool = create_agent(model, [careful_refund])
