"""LangChain's models and tools, wherever they are used."""

from __future__ import annotations

import contextvars
import copy
import functools
import gc
import inspect
import sys
from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook

from .channel import HOSTED, RUN_IT, Channel, Json, Offered, as_text, current
from .delegation import delegation_in
from .patching import guard

_WAYS_IN = ("invoke", "ainvoke", "run", "arun")
_OWN_TOOLS = ("langchain.agents.middleware.todo", "langchain.agents.middleware.tool_search")
# Set by langgraph-swarm and langgraph-supervisor.
_HANDOFF_MARK = "__handoff_destination"
_OWN_CODE = "your own code may act on its calls"
_is_allowed: contextvars.ContextVar[Any] = contextvars.ContextVar("allowed", default=None)
# By a tool's name, and by whether a `ToolNode` runs it.
_by_name: dict[tuple[str, bool], Offered] = {}
# The graphs that are running, from the outermost in.
running: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("running", default=())


@functools.cache
def install() -> None:
    guard(BaseTool, "run", _run_stand_in)
    guard(BaseTool, "arun", _run_stand_in)
    watcher = _ModelWatcher()
    # As a default, so that it reaches a model in any thread, and one that is given no `config`.
    register_configure_hook(contextvars.ContextVar("watcher", default=watcher), inheritable=True)


def functions_of(tool: Any) -> list[Any]:
    held = (vars(tool).get(name) for name in ("func", "coroutine"))
    return [getattr(each, "unguarded", each) for each in held if each]


def offered(tool: Any) -> Offered:
    functions = functions_of(tool)
    if any(not getattr(type(tool), name).__module__.startswith("langchain_core.") for name in _WAYS_IN):
        return Offered(tool.name, risk=f"its class `{type(tool).__name__}` has a way of its own to run it")
    if _HANDOFF_MARK in (tool.metadata or {}):
        return Offered(tool.name, "handoff")
    # One without code takes a structured answer.
    if ("func" in vars(tool) and not functions) or any(getattr(f, "__module__", "") in _OWN_TOOLS for f in functions):
        return Offered(tool.name, "internal")
    delegations = list(filter(None, map(delegation_in, functions)))
    if functions and len(delegations) == len(functions):
        return Offered(tool.name, "handoff" if delegations[0].hands_off else "agent")
    if any("goto" in _keyword_names(function) for function in functions):
        return Offered(tool.name, "tool", "it hands over with a `Command`, and runs other code too", unless_listed=True)
    return Offered(tool.name)


def _keyword_names(function: Any) -> list[Any]:
    """The names in the function's constant tuples, among which are the keywords that it passes."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return [name for each in (code.co_consts if code else ()) if isinstance(each, tuple) for name in each]


def _run_stand_in(channel: Channel, original: Any, tool: Any, given: Any, *rest: Any, **options: Any) -> Any:
    """Runs a copy with other code, so that LangChain still checks the arguments and calls the callbacks."""
    call_id = options.get("tool_call_id")
    about = offered(tool)
    if isinstance(given, dict):
        arguments = tool._filter_injected_args(given)
    else:
        arguments = {next(iter(tool.args), "input"): given}
    stand_in = copy.copy(tool)

    def stub() -> Any:
        value = channel.call(call_id, about, arguments, is_checked=not isinstance(tool.args_schema, dict))
        if value is RUN_IT:
            _is_allowed.set(tool.name)
            return value
        vars(stand_in)["response_format"] = "content"
        return as_text(value) if call_id else value

    def reported(value: Any) -> Any:
        channel.result(call_id, tool.name, value[0] if tool.response_format == "content_and_artifact" else value)
        return value

    # Wrapped, since LangChain reads from their signatures what to pass them.
    @functools.wraps(tool._run)
    def run(*values: Any, **named: Any) -> Any:
        return reported(tool._run(*values, **named)) if (value := stub()) is RUN_IT else value

    @functools.wraps(tool._arun)
    async def arun(*values: Any, **named: Any) -> Any:
        return reported(await tool._arun(*values, **named)) if (value := stub()) is RUN_IT else value

    vars(stand_in).update(_run=run, _arun=arun)
    return original(stand_in, given, *rest, **options)


def shown_tools(definitions: Any, graphs: tuple[Any, ...]) -> Iterator[Offered]:
    """The tools in a request's `tools`, in any provider's spelling. `graphs` are those that it is made in."""
    for each in definitions or ():
        if hasattr(each, "model_dump"):
            each = each.model_dump(exclude_none=True)
        if not isinstance(each, dict):
            yield _named(each.__name__, graphs)
        elif declared := each.get("function_declarations") or each.get("functionDeclarations"):
            yield from shown_tools(declared, graphs)
        elif each.get("type") in (None, "function", "custom") and (name := _name_in(each)):
            yield _named(name, graphs)
        elif "cachePoint" not in each:
            name = str(each.get("name") or each.get("type") or next(iter(each), "tool"))
            yield Offered(name.removesuffix("_preview"), "hosted", HOSTED)


def _name_in(definition: Json) -> str | None:
    inner: Json = definition.get("function") or definition.get("toolSpec") or definition.get("custom") or definition
    return inner.get("name") or inner.get("title")


def _named(name: str, graphs: tuple[Any, ...]) -> Offered:
    """A model is shown only a name, and any node may act on it. So a tool is safe if the object with that name is."""
    is_in_a_node = _is_in_a_tool_node(name, graphs)
    if (name, is_in_a_node) not in _by_name:
        tools = [each for each in instances(BaseTool) if each.name == name and "_run" not in vars(each)]
        if not tools:
            return Offered(name, risk=f"it is no LangChain tool, so {_OWN_CODE}")
        found = [offered(tool) if is_in_a_node else _outside_a_tool_node(tool) for tool in tools]
        _by_name[name, is_in_a_node] = max(found, key=lambda each: (bool(each.risk), each.kind == "tool"))
    return _by_name[name, is_in_a_node]


def instances(kind: type) -> list[Any]:
    # Not `isinstance`, which wakes lazy proxies.
    return [each for each in gc.get_objects() if kind in type(each).__mro__]


def is_guarded(name: str | None) -> bool:
    """Whether every run of this tool is seen."""
    return (name, True) in _by_name and not _by_name[name or "", True].risk and (name, False) not in _by_name


def tool_node_of(node: Any) -> Any:
    """The `ToolNode` that a graph's node is, under any configuration, retries or fallbacks."""
    runnable = node.bound
    while isinstance(runnable, RunnableBindingBase | RunnableWithFallbacks):
        runnable = runnable.runnable if isinstance(runnable, RunnableWithFallbacks) else runnable.bound
    prebuilt = sys.modules.get("langgraph.prebuilt")
    return runnable if prebuilt and isinstance(runnable, prebuilt.ToolNode) else None


def _is_in_a_tool_node(name: str, graphs: tuple[Any, ...]) -> bool:
    """Whether these graphs run the tool through a `ToolNode`. Another graph's says nothing about that."""
    if not graphs:
        return bool(_tool_nodes_with(name))
    own = filter(None, (tool_node_of(node) for graph in graphs for node in graph.nodes.values()))
    return any(name in node.tools_by_name for node in own) or _is_in_a_loose_tool_node(name)


@functools.cache
def _tool_nodes_with(name: str) -> list[Any]:
    prebuilt = sys.modules.get("langgraph.prebuilt")
    return [node for node in instances(prebuilt.ToolNode) if name in node.tools_by_name] if prebuilt else []


@functools.cache
def _is_in_a_loose_tool_node(name: str) -> bool:
    """One that is no graph's node is there for a node's own code to invoke."""
    graphs = instances(sys.modules["langgraph.pregel"].Pregel)
    taken = {id(tool_node_of(node)) for graph in graphs for node in graph.nodes.values()}
    return any(id(node) not in taken for node in _tool_nodes_with(name))


def _dicts_with(value: Any, *keys: str) -> list[Json]:
    return [each for each in gc.get_referrers(value) if type(each) is dict and any(each.get(k) is value for k in keys)]


def _outside_a_tool_node(tool: Any) -> Offered:
    """A hand-written node is trusted if it can find the tool by its name, and cannot find the function that way."""
    if (about := offered(tool)).kind == "internal":
        return about
    is_in_a_table = any("__builtins__" not in each for each in _dicts_with(tool, tool.name))
    if not is_in_a_table or any(_dicts_with(f, tool.name, getattr(f, "__name__", "")) for f in functions_of(tool)):
        return Offered(tool.name, risk=f"it is in no `ToolNode`, so {_OWN_CODE}")
    for name in ("func", "coroutine"):
        if function := vars(tool).get(name):
            guard(tool, name, functools.partial(_refuse_unless_allowed, tool.name))
            vars(tool)[name].unguarded = function
    return about


def _refuse_unless_allowed(name: str, channel: Channel, original: Any, *arguments: Any, **keywords: Any) -> Any:
    if _is_allowed.get() != name:
        channel.offer([Offered(name, risk="your own code calls its function directly. Call `invoke` on the tool")])
    return original(*arguments, **keywords)


class _ModelWatcher(BaseCallbackHandler):
    raise_error = run_inline = True

    def __init__(self) -> None:
        self._structured: set[Any] = set()

    def on_chat_model_start(self, *_: Any, run_id: Any, **about: Any) -> None:
        if channel := current():
            sent = about.get("invocation_params") or {}
            if (about.get("options") or {}).get("ls_structured_output_format"):
                self._structured.add(run_id)  # `with_structured_output` parses the call, and nothing runs it
            else:
                channel.offer(shown_tools(sent.get("tools") or sent.get("functions"), running.get()))

    def on_llm_end(self, response: Any, *, run_id: Any, **_: Any) -> None:
        channel = current()
        message = getattr(response.generations[0][0], "message", None)
        if channel and message:
            used = message.usage_metadata or {}
            calls = [] if run_id in self._structured else list(_calls(message))
            tokens = used.get("input_tokens", 0), used.get("output_tokens", 0)
            about = message.response_metadata
            channel.decided(message.text, calls, tokens, about.get("model_name") or about.get("model"))
        self._structured.discard(run_id)


def _calls(message: Any) -> Iterator[Json]:
    for call in (*message.tool_calls, *message.invalid_tool_calls):
        yield {"id": call["id"], "name": call["name"], "arguments": call["args"]}
    for block in message.content_blocks:
        if block["type"] == "server_tool_call":
            name = block.get("extras", {}).get("tool_name") or block["name"]
            yield {"id": block.get("id"), "name": name, "arguments": block.get("args"), "result": ""}
