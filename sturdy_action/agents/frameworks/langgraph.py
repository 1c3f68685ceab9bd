"""A compiled LangGraph graph, which is also what LangChain's `create_agent` gives."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import sys
import uuid
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableBinding
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

from . import loaded_adapters
from .channel import HELD, Channel, Json, Offered, as_text
from .context import typed_context
from .delegation import delegation_in
from .langchain import functions_of, instances, is_guarded, offered, running, shown_tools, tool_node_of
from .patching import guard
from .session import Ending

# Far above any `max-steps`, each of which may take several of the graph's.
_RECURSION_LIMIT = 10_000
_WRAP_IT = "Name a function that runs it, and answers its tools with `call_tool`"
_CHECKPOINTER_USES = ("stream", "get_state", "get_state_history", "bulk_update_state")
# By the id of the checkpointer that each stands in for, which is held so that its id stays its own.
_stand_ins: dict[int, tuple[Any, Any]] = {}


class _StandIn(InMemorySaver):
    """A graph's own checkpointer may be a real database, and would carry one trial into the next."""


@functools.cache
def _follow_graphs() -> None:
    for method in ("stream", "astream"):  # `invoke` goes through these
        guard(Pregel, method, _note_running)
    for method in _CHECKPOINTER_USES:  # for a graph that a node or a tool runs, which shows only then
        guard(Pregel, method, _with_a_stand_in)
        guard(Pregel, f"a{method}", _with_a_stand_in)


def _note_running(_: Channel, original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
    # Never reset: each step of a dialogue, and each node, has a context of its own.
    running.set((*running.get(), graph))
    return original(graph, *arguments, **options)


def _in_memory(graph: Any) -> Any:
    own = graph.checkpointer
    _, stand_in = _stand_ins.setdefault(id(own), (own, _StandIn()))
    return graph.copy({"checkpointer": stand_in})


def _with_a_stand_in(_: Channel, original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
    # `True` and `False` say whether a subgraph uses its parent's.
    is_harmless = isinstance(graph.checkpointer, _StandIn | bool | None)
    return original(graph if is_harmless else _in_memory(graph), *arguments, **options)


def tools_of(graph: Any, channel: Channel) -> Iterator[Offered]:
    _follow_graphs()
    builder = getattr(graph, "builder", None)
    if "messages" not in (builder.schemas[builder.input_schema] if builder else graph.channels):
        channel.refuse(f"its input has no `messages`, so it cannot be given a conversation. {_WRAP_IT}")
    if len(loaded_adapters()) == 1 and not (instances(BaseTool) or instances(BaseChatModel)):
        channel.refuse(f"it has no LangChain model or tool, so its calls cannot be seen or stubbed. {_WRAP_IT}")
    return _tools_in(graph, channel, [])


def _tools_in(graph: Any, channel: Channel, seen: list[Any], outer: tuple[Any, ...] = ()) -> Iterator[Offered]:
    """A graph's tools, as far as they show without a run. The rest are checked when a model is about to see them."""
    if not isinstance(graph, Pregel) or any(graph is each for each in seen):
        return
    seen.append(graph)
    graphs = (*outer, graph)
    for name, node in graph.nodes.items():
        for subgraph in node.subgraphs:
            if not isinstance(subgraph, Pregel):
                yield Offered(name, risk="it is a graph on a server, whose tools run there")
            yield from _tools_in(subgraph, channel, seen, graphs)
        for tool in _tools_of_node(node):
            yield offered(tool)
            for asked in _asked_by(tool):
                yield from _tools_in(asked, channel, seen)
        used = _used_by(node.bound)
        if isinstance(tools := used.get("default_tools"), list):  # where `create_agent` keeps a provider's own
            yield from shown_tools((each for each in tools if isinstance(each, dict)), graphs)
        yield from shown_tools(_bound_tools(used), graphs)


async def definitions_and_agents(graph: Any) -> AsyncIterator[Any]:
    """The definitions of the graph's own tools, and the graphs and agents that it runs."""
    for node in graph.nodes.values():
        for subgraph in node.subgraphs:
            yield subgraph
        for tool in _tools_of_node(node):
            for asked in _asked_by(tool):
                yield asked
            if offered(tool).kind == "tool":
                yield convert_to_openai_tool(tool)["function"]
        for definition in _bound_tools(_used_by(node.bound)):
            if "function" in definition:
                yield definition["function"]


def _tools_of_node(node: Any) -> list[Any]:
    tool_node = tool_node_of(node)
    return list(tool_node.tools_by_name.values()) if tool_node else []


def _asked_by(tool: Any) -> Iterator[Any]:
    for delegation in filter(None, map(delegation_in, functions_of(tool))):
        yield from delegation.agents


def _bound_tools(used: Json) -> Iterator[Any]:
    """The definitions that are bound to a node's models, as in a graph made by hand."""
    for value in used.values():
        if RunnableBinding in type(value).__mro__ and "ls_structured_output_format" not in value.kwargs:
            yield from value.kwargs.get("tools") or ()


def _used_by(runnable: Any) -> Json:
    # By `vars`, since a runnable that wraps another does work of its own in `__getattr__`, which can raise.
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        outside = inspect.getclosurevars(vars(runnable).get("func") or vars(runnable)["afunc"])
        return {**outside.nonlocals, **outside.globals}
    return {}


@functools.cache
def _needs_sync(graph: Any) -> bool:
    """Whether the graph needs `invoke`, since `ainvoke` refuses middleware whose wrappers are only plain functions."""
    graphs = [graph, *(each for _, each in graph.get_subgraphs(recurse=True) if isinstance(each, Pregel))]
    if any(vars(node.bound).get("func", True) is None for each in graphs for node in each.nodes.values()):
        return False
    base = getattr(sys.modules.get("langchain.agents.middleware"), "AgentMiddleware", None)
    return any(
        getattr(type(each), hook) is not getattr(base, hook)
        and getattr(type(each), f"a{hook}") is getattr(base, f"a{hook}")
        for each in (instances(base) if base else ())
        for hook in ("wrap_model_call", "wrap_tool_call")
    )


class Dialogue:
    def __init__(self, graph: Any, context: Any, channel: Channel) -> None:
        _stand_ins.clear()
        self._remembers = graph.checkpointer is not None
        self._graph = _in_memory(graph) if self._remembers else graph
        # Without a reducer, the input replaces the messages that the checkpointer has kept.
        self._keeps_messages = self._remembers and not isinstance(graph.channels["messages"], LastValue)
        # An `output_schema` may leave the conversation out. Its keys are then the answer.
        self._answer_keys = [] if "messages" in graph.output_channels else list(graph.output_channels)
        self._is_sync = _needs_sync(graph)
        fields = context if isinstance(context, dict) else {}
        self._context = typed_context(graph.context_schema, context, channel)
        self._config = {
            "recursion_limit": _RECURSION_LIMIT,
            "configurable": {**fields, "thread_id": str(uuid.uuid4())},
        }
        self._state = {key: value for key, value in fields.items() if key in graph.channels}
        self._held: list[Any] = []
        self._messages: list[Any] = []

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        added = [*self._held, *convert_to_messages(map(_message, messages))]
        known = {*(each.id for each in self._messages), *(each.id for each in added)}
        given = {**self._state, "messages": added if self._keeps_messages else [*self._messages, *added]}
        invoke: Any = functools.partial(asyncio.to_thread, self._graph.invoke) if self._is_sync else self._graph.ainvoke
        wanted = self._graph.stream_channels_list if self._answer_keys else None
        state = dict(await invoke(given, self._config, context=self._context, output_keys=wanted))
        interrupts = state.pop("__interrupt__", ())
        is_paused = bool(interrupts) or (self._remembers and bool((await self._graph.aget_state(self._config)).next))
        self._messages = convert_to_messages(state.pop("messages", []))
        self._state = {} if self._remembers else state
        new = [each for each in self._messages if each.id is None or each.id not in known]
        results = {each.tool_call_id: each for each in new if isinstance(each, ToolMessage)}
        calls = [call for each in new if isinstance(each, AIMessage) for call in each.tool_calls]
        names = {call["id"]: call["name"] for call in calls}
        for call_id, result in results.items():
            # A call that is still open never reached its tool, but a hand-written node may have acted on it.
            is_turned_away = result.status == "error" or is_guarded(names.get(call_id))
            channel.result(call_id, None, result.content, failed=is_turned_away)
        self._held = [ToolMessage(HELD, tool_call_id=call["id"]) for call in calls if call["id"] not in results]
        if self._answer_keys and not is_paused:
            return Ending(_answer({key: state[key] for key in self._answer_keys if state.get(key) is not None}))
        return Ending(_said(new, state, interrupts), is_paused)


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
        return list(dict.fromkeys([*texts, as_text(state["structured_response"])]))
    if messages and isinstance(messages[-1], ToolMessage) and not interrupts:  # a tool with `return_direct`
        texts.append(str(messages[-1].text))
    return [*texts, *(each.value for each in interrupts if isinstance(each.value, str))]


def read_result(result: Any) -> Json:
    return {"reply": {**dict(result.value), "__interrupt__": list(result.interrupts)}}
