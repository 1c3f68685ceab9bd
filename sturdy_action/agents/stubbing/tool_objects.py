"""Reads a tool's name and function from the object that a framework makes for it.

The function may have any name, be a method of the tool's class, or come from a library.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import types
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from ..frameworks.delegation import kind_of
from ..observers import after_import
from .bodies import Entry, body_of
from .channel import Json, as_text
from .doors import MisfitError, Tool, door_of, place_of
from .functions import is_the_projects

# The frameworks' own tools that change nothing outside a run, by the start of their function's full name.
_OWN = {
    "handoff": r"google\.adk\.tools\.(transfer_to_agent|exit_loop)_tool|llama_index\.core\.agent\.workflow"
    r"|strands\.multiagent\.swarm",
    "agent": r"google\.adk\.tools\.agent_tool|crewai\.tools\.agent_tools\.(delegate_work|ask_question)_tool"
    r"|strands\.agent\._agent_as_tool|smolagents\.agents",
    "internal": r"langchain\.agents\.middleware\.(todo|tool_search)|smolagents\.default_tools\.FinalAnswerTool"
    r"|google\.adk\.(tools\.set_model_response_tool|agents\.llm\.task)|strands\.tools\.structured_output"
    r"|google\.adk\.tools\.(_request_input_tool|get_user_choice_tool|skill_toolset\.(List|Search|Load|Unload)Skill)"
    r"|strands\.vended_(plugins\.(skills|todos|context_offloader)|tools\.(handoff_to_user|stop))\.",
}
# Set by langgraph-swarm and langgraph-supervisor.
_HANDOFF_MARK = "__handoff_destination"
_made_for_a_tool: weakref.WeakSet[Any] = weakref.WeakSet()


class Parts(NamedTuple):
    name: str
    # Functions that were given to the tool, or else its own methods.
    code: list[Any]
    kind: str = ""
    shape: Callable[[Json, Entry], Any] | None = None
    is_checked: bool = True


def _given(tool: Any, *names: str) -> list[Any]:
    return [each for each in map(vars(tool).get, names) if each]


def _methods(tool: Any, *names: str) -> list[Any]:
    """A base class's method only calls another, or raises."""
    found = filter(None, (getattr(tool, name, None) for name in names))
    return [each for each in found if (each.__module__, each.__qualname__.partition(".")[0]) not in _CLASSES]


def _langchain(tool: Any) -> Parts:
    for name in ("func", "coroutine"):
        if (given := vars(tool).get(name)) and _serves_others(given):
            vars(tool)[name] = _for_this_tool(given)
    code = _given(tool, "func", "coroutine")
    if _HANDOFF_MARK in (tool.metadata or {}):
        return Parts(tool.name, code, "handoff")
    if "func" in vars(tool) and not code:  # it takes a structured answer
        return Parts(tool.name, code, "internal")
    ways_in = (getattr(tool, name) for name in ("invoke", "ainvoke", "run", "arun"))
    if any(not each.__module__.startswith("langchain_core.") for each in ways_in):
        return Parts(tool.name, [])  # its class may do the work there, and return anything
    shape = _with_no_artifact if tool.response_format == "content_and_artifact" else None
    is_checked = not isinstance(tool.args_schema, dict)
    return Parts(tool.name, code or _methods(tool, "_run", "_arun"), shape=shape, is_checked=is_checked)


def _serves_others(code: Any) -> bool:
    """Whether it is a library's general function or method, such as `os.getenv` or a chain's `invoke`."""
    function = _innermost(code)[0]
    return not function or not (
        is_the_projects(function.__code__.co_filename) or "<" in function.__qualname__ or function in _made_for_a_tool
    )


def _for_this_tool(given: Any) -> Any:
    @functools.wraps(given)
    def own(*values: Any, **named: Any) -> Any:
        return given(*values, **named)

    @functools.wraps(given)
    async def own_async(*values: Any, **named: Any) -> Any:
        return await given(*values, **named)

    made = own_async if inspect.iscoroutinefunction(given) else own
    _made_for_a_tool.add(made)
    return made


def _with_no_artifact(answer: Json, _: Entry) -> Any:
    return as_text(answer["value"]), None


def _openai_agents(tool: Any) -> Parts:
    adapter = getattr(tool, "_output_type_adapter", None)

    def checked(answer: Json, _: Entry) -> Any:
        if answer["failed"]:
            raise RuntimeError(answer["value"]["error"])
        try:
            return adapter.validate_python(answer["value"]) if adapter else answer["value"]
        except ValueError:
            raise MisfitError("its `output_type`") from None

    shape = checked if getattr(tool, "output_json_schema", None) else None
    if function := function_of_the_agents_sdk(tool):
        return Parts(tool.name, [function], shape=shape)
    kind = "agent" if getattr(tool, "_agent_instance", None) else ""
    return Parts(tool.name, [_invoker_of(tool)], kind, shape or _as_text, is_checked=False)


def _invoker_of(tool: Any) -> Any:
    return getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)


def function_of_the_agents_sdk(tool: Any) -> Any:
    """What `function_tool` was given."""
    if function := getattr(tool, "__wrapped__", None):
        return function
    # Older versions keep it only in a closure.
    invoke = _invoker_of(tool) if hasattr(tool, "on_invoke_tool") else None
    return inspect.getclosurevars(body_of(invoke)).nonlocals.get("the_func") if inspect.isfunction(invoke) else None


def _as_text(answer: Json, _: Entry) -> Any:
    return as_text(answer["value"])


def _pydantic_ai(tool: Any) -> Parts:
    return Parts(tool.name, [tool.function])


def _adk(tool: Any) -> Parts:
    code = _given(tool, "func")
    # The first lies below the tool's request for approval or for a login.
    method = _methods(tool, "_run_async_impl", "run_async")[:1]
    return Parts(tool.name, code or method, is_checked=bool(code))


def _strands(tool: Any) -> Parts:
    code = _given(tool, "_tool_func")
    if hasattr(tool, "__wrapped__"):  # made by the decorator, which wraps the value itself
        return Parts(tool.tool_name, code)
    return Parts(tool.tool_name, code or _methods(tool, "stream"), shape=_as_a_strands_result, is_checked=False)


def _as_a_strands_result(answer: Json, entry: Entry) -> Json:
    use = next(each for each in entry.values.values() if isinstance(each, dict) and "toolUseId" in each)
    status = "error" if answer["failed"] else "success"
    return {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": as_text(answer["value"])}]}


def _crewai(tool: Any) -> Parts:
    return Parts(tool.name, _given(tool, "func") or _methods(tool, "_run", "_arun"))


def _smolagents(tool: Any) -> Parts:
    return Parts(tool.name, [tool.forward])


def _smolagents_agent(agent: Any) -> Parts:
    return Parts(agent.name or "", [agent.__call__], shape=_as_text)


def _llama_index(tool: Any) -> Parts:
    if given := _given(tool, "_fn", "_async_fn"):
        own = (each for each in given if not getattr(each, "__name__", "").endswith("sync_wrapped_fn"))
        return Parts(tool.metadata.name, list(own))

    def as_output(answer: Json, _: Entry) -> Any:
        from llama_index.core.tools import ToolOutput

        value = answer["value"]
        return ToolOutput(content=as_text(value), tool_name=tool.metadata.name, raw_input={}, raw_output=value)

    return Parts(tool.metadata.name, _methods(tool, "call", "acall") or [tool.__call__], shape=as_output)


def _claude(tool: Any) -> Parts:
    return Parts(tool.name, [tool.handler], shape=_as_mcp_content)


def _as_mcp_content(answer: Json, _: Entry) -> Json:
    return {"content": [{"type": "text", "text": as_text(answer["value"])}], "is_error": answer["failed"]}


# By the module and the name of a base class.
_CLASSES: dict[tuple[str, str], Callable[[Any], Parts]] = {
    ("langchain_core.tools.base", "BaseTool"): _langchain,
    ("agents.tool", "FunctionTool"): _openai_agents,
    ("agents.tool", "CustomTool"): _openai_agents,
    ("pydantic_ai.tools", "Tool"): _pydantic_ai,
    ("google.adk.tools.base_tool", "BaseTool"): _adk,
    ("strands.types.tools", "AgentTool"): _strands,
    ("crewai.tools.base_tool", "BaseTool"): _crewai,
    ("smolagents.tools", "Tool"): _smolagents,
    ("smolagents.agents", "MultiStepAgent"): _smolagents_agent,
    ("llama_index.core.tools.types", "BaseTool"): _llama_index,
    ("claude_agent_sdk", "SdkMcpTool"): _claude,
}
# By the id of a class, since not every class has a hash. It is held, so that its id stays its own.
_readers: dict[int, tuple[type, Callable[[Any], Parts] | None]] = {}


def parts_of(tool: Any) -> Parts | None:
    """None for what is no framework's tool, or is not made yet."""
    if read := _reader_of(type(tool)):
        with contextlib.suppress(AttributeError):
            return read(tool)
    return None


def _reader_of(kind: type) -> Callable[[Any], Parts] | None:
    key = object.__hash__(kind)  # its address, like `id`, which would call every audit hook for each object on the heap
    if key not in _readers:
        bases = ((str(vars(each).get("__module__")), each.__name__) for each in kind.__mro__)
        _readers[key] = kind, next((_CLASSES[each] for each in bases if each in _CLASSES), None)
    return _readers[key][1]


def functions_in(parts: Parts) -> list[types.FunctionType]:
    return [function for function, _, _ in map(_innermost, parts.code) if function]


def kind_in(parts: Parts) -> str:
    functions = functions_in(parts)
    names = [f"{each.__module__}.{each.__qualname__}" for each in functions]
    own = (kind for kind, pattern in _OWN.items() if any(re.match(pattern, name) for name in names))
    return parts.kind or next(own, "") or kind_of(list(map(body_of, functions)))


def _innermost(code: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The function below any decorators, and the arguments that are bound to it. None if it is not Python."""
    positional: tuple[Any, ...] = ()
    named: dict[str, Any] = {}
    while True:
        if isinstance(code, functools.partial):
            code, positional, named = code.func, (*code.args, *positional), {**code.keywords, **named}
        elif inspect.ismethod(code):
            code, positional = code.__func__, (code.__self__, *positional)
        elif hasattr(code, "__wrapped__") and not (inspect.isfunction(code) and code in _made_for_a_tool):
            code = code.__wrapped__
        elif isinstance(code, types.FunctionType):
            return code, positional, named
        elif isinstance(type(code).__call__, types.FunctionType):
            code = code.__call__
        else:
            return None, (), {}


class ToolObjects:
    def __init__(self) -> None:
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.is_active = True
        for module, name in _CLASSES:
            after_import(module, functools.partial(self._watch, name))

    def _watch(self, name: str, module: Any) -> None:
        """Takes each new object of the class, a copy too, and stubs it as soon as it is whole."""
        base = getattr(module, name, None)
        if not isinstance(base, type):
            return
        make: Any = base.__new__
        hooked: weakref.WeakSet[type] = weakref.WeakSet()

        def make_and_take(kind: Any, *arguments: Any, **keywords: Any) -> Any:
            tool = make(kind) if make is object.__new__ else make(kind, *arguments, **keywords)
            if self.is_active:
                self._alive[id(tool)] = tool
                if kind not in hooked:
                    hooked.add(kind)
                    kind.__init__ = self._stubbing(kind, kind.__init__)
            return tool

        base.__new__ = staticmethod(make_and_take)  # type: ignore[method-assign,assignment]

    def _stubbing(self, kind: type, initialise: Any) -> Any:
        @functools.wraps(initialise)
        def initialise_and_stub(tool: Any, /, *arguments: Any, **keywords: Any) -> None:
            initialise(tool, *arguments, **keywords)
            if self.is_active and type(tool) is kind:
                self._stub(tool)

        return initialise_and_stub

    def take(self, value: Any) -> None:
        """Takes an object that was made before we came, if it is a tool."""
        if _reader_of(type(value)):
            self._alive[id(value)] = value

    def stubbed(self) -> list[tuple[Parts, list[str]]]:
        """Each tool, and where its code is. They are read anew, since one may have been renamed or copied."""
        return list(filter(None, map(self._stub, list(self._alive.values()))))

    def _stub(self, tool: Any) -> tuple[Parts, list[str]] | None:
        parts = parts_of(tool)
        if not parts or not parts.name:
            return None
        found = list(map(_innermost, parts.code))
        if not all(function for function, _, _ in found):
            return parts, []
        for function, positional, named in found:
            claims = door_of(function).claims
            if positional and positional[0] is tool:
                claims["by its object"] = _by_its_object
            elif named or (positional and not (len(positional) == 1 and _is_a_method(function))):
                if id(tool) not in claims:
                    weakref.finalize(tool, claims.pop, id(tool), None)
                claims[id(tool)] = _claim_while_alive(tool, positional, named)
            else:
                claims[parts.name] = functools.partial(_always, _tool(parts))
        return parts, [_place_of(function) for function, _, _ in found]


def _place_of(function: Any) -> str:
    if function in _made_for_a_tool:
        return f"`{function.__qualname__}` of `{function.__module__}`"
    return place_of(body_of(function).__code__)


def _is_a_method(function: Any) -> bool:
    """One of the project's is a tool on any object. A library's may serve much else."""
    code = function.__code__
    return is_the_projects(code.co_filename) and code.co_name != "__call__" and code.co_varnames[:1] == ("self",)


def _tool(parts: Parts) -> Tool:
    return Tool(parts.name, functools.partial(kind_in, parts), parts.shape, parts.is_checked)


def _always(tool: Tool, _: Entry) -> Tool:
    return tool


def _by_its_object(entry: Entry) -> Tool | None:
    parts = parts_of(entry.positional[0]) if entry.positional else None
    return _tool(parts) if parts and parts.name else None


def _claim_while_alive(tool: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> Callable[[Entry], Tool | None]:
    """The function is this tool only when it is called with the arguments that the tool has bound."""
    reference, ids = weakref.ref(tool), list(map(id, positional))
    ids_by_name = {name: id(value) for name, value in named.items()}

    def claim(entry: Entry) -> Tool | None:
        is_bound = list(map(id, entry.positional[: len(ids)])) == ids
        is_bound = is_bound and all(id(entry.values.get(name)) == each for name, each in ids_by_name.items())
        parts = parts_of(reference()) if is_bound else None
        return _tool(parts) if parts else None

    return claim
