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
from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import LastValue
from langgraph.pregel import Pregel

from ..observers import after_import
from ..stubbing.channel import HELD, Channel, Json, as_text, guard
from . import langgraph_memory
from .context import typed_context
from .driving import Ending, UndrivableError, asked_by, is_plain, refuse_remote

# Far above any `max-steps`, each of which may take several of the graph's.
_RECURSION_LIMIT = 10_000
_WRAPPER = """\
its input has no `messages`, so it cannot be given a conversation. Name a function like this instead, whose tools are \
stubbed all the same:

    def answer(case):
        state = graph.invoke({{{given!r}: case["messages"][-1]["content"]}})
        return state[{answer!r}]
"""


def install() -> None:
    langgraph_memory.install()
    for method in ("stream", "astream"):
        after_import("langgraph.pregel.remote", functools.partial(_guard_remote, method))


def _guard_remote(method: str, module: Any) -> None:
    guard(module.RemoteGraph, method, refuse_remote)


def check(graph: Any) -> None:
    builder = getattr(graph, "builder", None)
    given = list(builder.schemas[builder.input_schema] if builder else graph.channels)
    if "messages" not in given:
        answer = graph.output_channels if isinstance(graph.output_channels, str) else graph.output_channels[-1]
        raise UndrivableError(_WRAPPER.format(given=given[0], answer=answer))


def is_an_agents_loop(graph: Any) -> bool:
    """Whether all that the graph does is ask a model and run tools, as far as its nodes show."""
    if not isinstance(graph, Pregel):
        return False
    nodes = [node for name, node in graph.nodes.items() if name != "__start__"]
    own = [node for node in nodes if not _is_prebuilt(node)]
    return not own or (len(own) == 1 and any(map(_tools_of, nodes)) and bool(_models_of(own[0])))


def _is_prebuilt(node: Any) -> bool:
    runnable = _bare(node)
    if isinstance(runnable, Pregel):
        return is_an_agents_loop(runnable)
    function = _function_of(runnable)
    is_middleware = any(each.__name__ == "AgentMiddleware" for each in type(getattr(function, "__self__", 0)).__mro__)
    return is_middleware or str(getattr(function, "__module__", "")).startswith(("langchain.", "langgraph."))


def _bare(node: Any) -> Any:
    """What a node runs, under any configuration, retries or fallbacks."""
    runnable = node.bound
    while isinstance(runnable, RunnableBindingBase | RunnableWithFallbacks):
        runnable = runnable.runnable if isinstance(runnable, RunnableWithFallbacks) else runnable.bound
    return runnable


def _function_of(runnable: Any) -> Any:
    # By `vars`, since a runnable that wraps another does work of its own in `__getattr__`, which can raise.
    return vars(runnable).get("func") or vars(runnable).get("afunc")


def _tools_of(node: Any) -> list[Any]:
    return list(getattr(_bare(node), "tools_by_name", {}).values())


def _models_of(node: Any) -> list[Any]:
    """Those that the function of a node made by hand refers to."""
    with contextlib.suppress(TypeError, ValueError):
        outside = inspect.getclosurevars(_function_of(_bare(node)))
        used = (*outside.nonlocals.values(), *outside.globals.values())
        return [each for each in used if {RunnableBinding, BaseChatModel}.intersection(type(each).__mro__)]
    return []


async def definitions_and_agents(graph: Any) -> AsyncIterator[Any]:
    """The definitions of the graph's own tools, and the graphs and agents that it runs."""
    for node in graph.nodes.values():
        for subgraph in node.subgraphs:
            yield subgraph
        for tool in _tools_of(node):
            for asked in asked_by(tool):
                yield asked
            if is_plain(tool):
                yield convert_to_openai_tool(tool)["function"]
        for definition in _bound_tools(node):
            if "function" in definition:
                yield definition["function"]


def _bound_tools(node: Any) -> Iterator[Any]:
    for model in _models_of(node):
        if isinstance(model, RunnableBinding) and "ls_structured_output_format" not in model.kwargs:
            yield from model.kwargs.get("tools") or ()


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


class Dialogue:
    def __init__(self, graph: Any, context: Any, channel: Channel) -> None:
        self._remembers = graph.checkpointer is not None
        self._graph = graph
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
        for call_id, result in results.items():
            channel.result(call_id, None, result.content, failed=result.status == "error")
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
        if messages and isinstance(messages[-1], ToolMessage):  # no one reads the words beside the call that gave it
            texts = texts[:-1]
        return list(dict.fromkeys([*texts, as_text(state["structured_response"])]))
    if messages and isinstance(messages[-1], ToolMessage) and not interrupts:  # a tool with `return_direct`
        texts.append(str(messages[-1].text))
    return [*texts, *(each.value for each in interrupts if isinstance(each.value, str))]


def read_result(result: Any) -> Json:
    return {"reply": {**dict(result.value), "__interrupt__": list(result.interrupts)}}
