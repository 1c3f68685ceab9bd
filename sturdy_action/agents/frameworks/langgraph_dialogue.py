"""One trial of a LangGraph graph: its input, its state, its interrupts and what it says."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import sys
import uuid
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.channels import BinaryOperatorAggregate, LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.pregel import Pregel
from langgraph.types import Command

from ..stubbing.channel import HELD, Channel, Json, as_text, guard
from ..stubbing.state import merge_into, merged
from .context import follow_the_stubs, typed_context
from .driving import Ending, Review, UndrivableError

# Far above any `max-steps`, each of which may take several of the graph's.
_RECURSION_LIMIT = 10_000
_WRAPPER = """\
its input has no `messages`, so it cannot be given a conversation. Put its input in the case's `context`, under \
`{given}`. Or name a function like this instead, whose tools are stubbed all the same:

    def answer(case):
        state = graph.invoke({{{given!r}: case["messages"][-1]["content"]}})
        return state[{answer!r}]
"""
# Marks a write that comes from a stub.
_SET = "__set_by_a_stub__"
_HOLD_A_VALUE = (LastValue, BinaryOperatorAggregate)
_OWN_SHAPE = "the case has an `approve` step, but the graph's interrupt has a shape of its own. Answer it with `resume`"


def install() -> None:
    guard(GraphInterrupt, "__init__", _noting_the_node)
    for method in ("stream", "astream"):
        guard(Pregel, method, _following_the_stubs)
    for kind in _HOLD_A_VALUE:
        guard(kind, "update", _taking_our_writes)


def _noting_the_node(channel: Channel, original: Any, *arguments: Any, **options: Any) -> Any:
    """An interrupt has no name but that of its node."""
    with contextlib.suppress(RuntimeError, KeyError):  # it was made outside a node
        channel.trial.kept.get(GraphInterrupt, []).append(get_config()["metadata"]["langgraph_node"])
    return original(*arguments, **options)


def _following_the_stubs(channel: Channel, original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
    follow_the_stubs(options.get("context"), channel)
    keys = channel.trial.kept.setdefault(_SET, set())
    keys.update(key for key, each in graph.channels.items() if type(each) in _HOLD_A_VALUE)
    channel.trial.setters[Pregel] = functools.partial(_write_to_the_state, keys)
    return original(graph, *arguments, **options)


def _write_to_the_state(keys: set[str], sets: Json) -> None:
    """As the running node's own writes, so that it works whichever code has called the tool."""
    with contextlib.suppress(RuntimeError, KeyError):  # no node is running
        send = get_config()["configurable"]["__pregel_send"]
        send([(key, {_SET: value}) for key, value in sets.items() if key in keys])


def _taking_our_writes(_: Channel, original: Any, holder: Any, values: Any) -> bool:
    """They go past a key's reducer, and several calls of one turn may each set it."""
    ours = [each for each in values if isinstance(each, dict) and _SET in each]
    for each in ours:
        holder.value = merged(holder.value, each[_SET])
    return bool(original(holder, [each for each in values if not any(each is own for own in ours)]) or ours)


@functools.cache
def _needs_sync(graph: Any) -> bool:
    """Whether the graph needs `invoke`, since `ainvoke` refuses middleware whose wrappers are only plain functions."""
    graphs = [graph, *(each for _, each in graph.get_subgraphs(recurse=True) if isinstance(each, Pregel))]
    if any(vars(node.bound).get("func", True) is None for each in graphs for node in each.nodes.values()):
        return False
    base = getattr(sys.modules.get("langchain.agents.middleware"), "AgentMiddleware", None)
    return any(
        getattr(kind, hook) is not getattr(base, hook) and getattr(kind, f"a{hook}") is getattr(base, f"a{hook}")
        for kind in (_subclasses(base) if base else ())
        for hook in ("wrap_model_call", "wrap_tool_call")
    )


def _subclasses(kind: Any) -> list[type]:
    return [each for child in kind.__subclasses__() for each in (child, *_subclasses(child))]


def _inputs_of(graph: Any) -> list[str]:
    builder = getattr(graph, "builder", None)
    return list(builder.schemas[builder.input_schema] if builder else graph.channels)


def check_for_a_conversation(graph: Any) -> None:
    if "messages" not in (given := _inputs_of(graph)):
        answer = graph.output_channels if isinstance(graph.output_channels, str) else graph.output_channels[-1]
        raise UndrivableError(_WRAPPER.format(given=given[0], answer=answer))


class Dialogue:
    def __init__(self, graph: Any, turn: Json, channel: Channel) -> None:
        self._is_sync = _needs_sync(graph)
        if turn["has_reviews"] and not graph.checkpointer:  # as a server would give it one
            graph = graph.copy({"checkpointer": InMemorySaver()})
        self._graph = graph
        self._remembers = graph.checkpointer is not None
        # Without a reducer, the input replaces the messages that the checkpointer has kept.
        self._keeps_messages = self._remembers and not isinstance(graph.channels.get("messages"), LastValue)
        # An `output_schema` may leave the conversation out. Its keys are then the answer.
        self._answer_keys = [] if "messages" in graph.output_channels else list(graph.output_channels)
        fields = turn["context"] if isinstance(turn["context"], dict) else {}
        self._context = typed_context(graph.context_schema, turn["context"], channel)
        self._config: Json = {
            "recursion_limit": _RECURSION_LIMIT,
            "configurable": {**fields, "thread_id": str(uuid.uuid4())},
        }
        channel.trial.setters[Dialogue] = functools.partial(merge_into, self._config["configurable"])
        self._state = {key: value for key, value in fields.items() if key in graph.channels}
        self._inputs = _inputs_of(graph)
        self._has_run = False
        self._held: list[Any] = []
        self._messages: list[Any] = []
        self._interrupts: list[Any] = []

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        if "messages" not in self._inputs:
            if self._has_run or self._state.keys().isdisjoint(self._inputs):
                check_for_a_conversation(self._graph)
            return await self._run(channel, self._state, [])
        added = [*self._held, *convert_to_messages(map(_message, messages))]
        given = {**self._state, "messages": added if self._keeps_messages else [*self._messages, *added]}
        return await self._run(channel, given, added)

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        if self._interrupts:
            answers = {each.id: _answer_to(each.value, review) for each in self._interrupts}
            return await self._run(channel, Command(resume=answers), [])
        if review != ("approve", True):
            raise UndrivableError(
                "the graph stops at a breakpoint, which only `approve: true` can pass. To refuse, use a `user` step"
            )
        return await self._run(channel, None, [])

    async def _run(self, channel: Channel, given: Any, added: list[Any]) -> Ending:
        self._has_run = True
        known = {*(each.id for each in self._messages), *(each.id for each in added)}
        nodes = channel.trial.kept[GraphInterrupt] = []
        invoke: Any = functools.partial(asyncio.to_thread, self._graph.invoke) if self._is_sync else self._graph.ainvoke
        wanted = self._graph.stream_channels_list if self._answer_keys else None
        state = dict(await invoke(given, self._config, context=self._context, output_keys=wanted))
        interrupts = self._interrupts = list(state.pop("__interrupt__", ()))
        waiting = (await self._graph.aget_state(self._config)).next if self._remembers else ()
        is_paused = bool(interrupts or waiting)
        self._messages = convert_to_messages(state.pop("messages", []))
        self._state = {} if self._remembers else state
        new = [each for each in self._messages if each.id is None or each.id not in known]
        results = {each.tool_call_id: each for each in new if isinstance(each, ToolMessage)}
        for call_id, result in results.items():
            channel.result(call_id, None, result.content, failed=result.status == "error")
        calls = (call["id"] for each in new if isinstance(each, AIMessage) for call in each.tool_calls)
        open_calls = (*(each.tool_call_id for each in self._held if not added), *calls)
        self._held = [ToolMessage(HELD, tool_call_id=each) for each in open_calls if each not in results]
        if self._answer_keys and not is_paused:
            said = _answer({key: state[key] for key in self._answer_keys if state.get(key) is not None})
        else:
            said = _said(new, state, interrupts)
        names = [*nodes, *waiting] if is_paused else []
        return Ending(said, is_paused, names, [state, self._context], _asked(interrupts))


def _answer_to(request: Any, review: Review) -> Any:
    """What the review is to one interrupt. `approve` knows LangChain's middleware, and the shape of Agent Inbox."""
    if review.key == "resume":
        return review.value
    if isinstance(request, dict) and "action_requests" in request:
        actions = request["action_requests"]
        return {"decisions": [_decision(each, review, is_alone=len(actions) == 1) for each in actions]}
    requests = request if isinstance(request, list) else [request]
    if not (requests and all(isinstance(each, dict) and "action_request" in each for each in requests)):
        raise UndrivableError(_OWN_SHAPE)
    answers = [_inbox_answer(each["action_request"], review, is_alone=len(requests) == 1) for each in requests]
    return answers if isinstance(request, list) else answers[0]


def _decision(action: Json, review: Review, *, is_alone: bool) -> Json:
    if edited := review.edited(action["args"], is_alone=is_alone):
        return {"type": "edit", "edited_action": {"name": action["name"], "args": edited}}
    return {"type": "approve" if review.is_a_yes else "reject"}


def _inbox_answer(action: Json, review: Review, *, is_alone: bool) -> Json:
    if edited := review.edited(action["args"], is_alone=is_alone):
        return {"type": "edit", "args": {**action, "args": edited}}
    return {"type": "accept" if review.is_a_yes else "ignore", "args": None}


def _asked(interrupts: list[Any]) -> list[str]:
    """What the interrupts that are no text show a person."""
    return [as_text(each.value) for each in interrupts if not isinstance(each.value, str | None)]


def _message(message: Json) -> Json:
    """With an id, by which the agent's own messages are told from these, even if the graph drops some."""
    calls = [{"id": c["id"], "name": c["name"], "args": c["arguments"]} for c in message.get("tool_calls", [])]
    answered = {"tool_call_id": message["tool_call_id"], "name": message["tool_name"]} if "tool_name" in message else {}
    more = {"tool_calls": calls} if calls else answered
    return {"id": str(uuid.uuid4()), "role": message["role"], "content": message["content"], **more}


def _answer(output: Json) -> list[str]:
    return [as_text(output)] if len(output) > 1 else list(map(as_text, output.values()))


def _said(messages: list[Any], state: Json, interrupts: Any) -> list[str]:
    # Under a supervisor, a worker's answer is often a human message with the worker's name.
    spoken = (
        each for each in messages if isinstance(each, AIMessage) or (isinstance(each, HumanMessage) and each.name)
    )
    texts = [str(each.text) for each in spoken]
    if state.get("structured_response") is not None:
        if messages and isinstance(messages[-1], ToolMessage):  # no one reads the words beside the call that gave it
            texts = texts[:-1]
        return list(dict.fromkeys([*texts, as_text(state["structured_response"])]))
    if messages and isinstance(messages[-1], ToolMessage) and not interrupts:  # a tool with `return_direct`
        texts.append(str(messages[-1].text))
    return [*texts, *(each.value for each in interrupts if isinstance(each.value, str))]
