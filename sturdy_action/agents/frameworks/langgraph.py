"""A compiled LangGraph graph, which is also what LangChain's `create_agent` gives."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.pregel import Pregel

from ..observers import after_import
from ..stubbing.channel import Json, guard
from . import langgraph_dialogue, langgraph_memory
from .driving import asked_by, is_plain, refuse_remote
from .langgraph_dialogue import Dialogue as Dialogue
from .langgraph_dialogue import check_for_a_conversation as check_for_a_conversation


def install() -> None:
    langgraph_memory.install()
    langgraph_dialogue.install()
    for method in ("stream", "astream"):
        after_import("langgraph.pregel.remote", functools.partial(_guard_remote, method))


def _guard_remote(method: str, module: Any) -> None:
    guard(module.RemoteGraph, method, refuse_remote)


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


def read_result(result: Any) -> Json:
    return {"reply": {**dict(result.value), "__interrupt__": list(result.interrupts)}}


def prompts_and_context(graph: Any) -> tuple[list[Any], Any]:
    """A graph keeps no prompt. The functions of its nodes refer to theirs."""
    prompts = []
    for node in graph.nodes.values():
        with contextlib.suppress(TypeError, ValueError):
            outside = inspect.getclosurevars(_function_of(_bare(node)))
            used = {**outside.globals, **outside.nonlocals}
            prompts += [value for name, value in used.items() if re.search(r"(?i)prompt|system|instruction", name)]
    return prompts, graph.context_schema
