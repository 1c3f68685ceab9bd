"""Tells from a tool's source whether all that it does is ask another agent, or hand over to one.

Such a tool may run, since the other agent's tools are stubbed in their turn. Any doubt means that it is a plain tool.
Nothing but the source can tell, since the body of a plain tool must not be entered.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import textwrap
import types
from typing import Any, NamedTuple

from . import adapter, framework_of

_RUNS = ("run", "run_sync", "invoke", "ainvoke", "invoke_async")
_BUILTINS = (str, int, float, len, list, dict, tuple, isinstance, reversed, next)
# Their classes only hold values.
_VALUE_MODULES = (
    *("langgraph.types", "langchain_core.messages", "pydantic_ai.usage", "pydantic_ai.exceptions"),
    "strands.models",
)
# What an ADK tool sets on its context's `actions`, to hand over or to end a loop.
_ROUTES = ("transfer_to_agent", "escalate")
_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Return, ast.Expr, ast.If, ast.Raise, ast.Try)


class Delegation(NamedTuple):
    # An agent that the tool makes itself stands here as its class.
    agents: list[Any]
    hands_off: bool


def kind_of(functions: list[Any]) -> str:
    """Of the tool that has these functions."""
    delegations = list(filter(None, map(delegation_in, functions)))
    if not functions or len(delegations) < len(functions):
        return "tool"
    return "handoff" if delegations[0].hands_off else "agent"


def changes_the_route(function: Any) -> bool:
    """Whether it sets an ADK route, or passes `goto` as to LangGraph's `Command`. Keywords are among the constants."""
    code = function.__code__
    sets_one = "actions" in code.co_names and any(each in code.co_names for each in _ROUTES)
    return sets_one or any(isinstance(each, tuple) and "goto" in each for each in code.co_consts)


def delegation_in(function: Any) -> Delegation | None:
    if not (nodes := _nodes_of(function.__code__)):
        return None
    try:
        outside = inspect.getclosurevars(function)
    except ValueError:  # it refers to a variable that has no value yet
        return None
    local = function.__code__.co_varnames + function.__code__.co_cellvars
    known = {**outside.builtins, **outside.globals, **outside.nonlocals}
    names = {name: value for name, value in known.items() if name not in local}
    names.update(_agents_made_in(nodes, names))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    agents = [_agent_of(call, names) for call in calls]
    values = [call for position, call in enumerate(calls) if agents[position] is None]
    if not all(_only_makes_a_value(_named(call.func, names)) for call in values):
        return None
    hands_off = any(keyword.arg == "goto" for call in values for keyword in call.keywords)
    hands_off = hands_off or any(_action_set_by(node) in _ROUTES for node in nodes)
    found = Delegation([agent for agent in agents if agent is not None], hands_off)
    return found if found.agents or hands_off else None


@functools.lru_cache(maxsize=1024)
def _nodes_of(code: types.CodeType) -> list[ast.AST]:
    """Those of the body. None if it cannot be read, or if a statement of it could change something."""
    with contextlib.suppress(OSError, SyntaxError, TypeError, ValueError):
        definition = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
        if isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)):
            nodes = [node for statement in definition.body for node in ast.walk(statement)]
            return [] if any(map(_can_change_something, nodes)) else nodes
    return []


def _action_set_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return node.attr if getattr(node.value, "attr", None) == "actions" else None
    return None


def _can_change_something(node: ast.AST) -> bool:
    if _action_set_by(node) in (*_ROUTES, "skip_summarization"):
        return False
    is_stored_into = isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load)
    return is_stored_into or (isinstance(node, ast.stmt) and not isinstance(node, _STATEMENTS))


def _agents_made_in(nodes: list[ast.AST], names: dict[str, Any]) -> dict[str, Any]:
    """The class of each variable that is set only once, to a new agent."""
    stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    made = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            target, kind = node.targets[0], _named(node.value.func, names)
            if isinstance(target, ast.Name) and stored.count(target.id) == 1 and isinstance(kind, type):
                made[target.id] = kind
    return {name: kind for name, kind in made.items() if _is_an_agent(kind)}


def _named(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_named(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _agent_of(call: ast.Call, names: dict[str, Any]) -> Any:
    """The agent that this call runs or makes."""
    callee = call.func
    agent = _named(callee.value if isinstance(callee, ast.Attribute) and callee.attr in _RUNS else callee, names)
    if isinstance(agent, type) and (agent.__module__, agent.__name__) == ("agents.run", "Runner"):
        given = [*call.args, *(each.value for each in call.keywords if each.arg == "starting_agent")]
        agent = _named(given[0], names) if given else None
    return agent if _is_an_agent(agent) else None


def _is_an_agent(value: Any) -> bool:
    name = framework_of(value if isinstance(value, type) else type(value))
    try:
        # A graph may as well be a program that does the tool's work.
        return name is not None and (name != "langgraph" or adapter(name).is_an_agents_loop(value))
    except ImportError:
        return False


def _only_makes_a_value(callee: Any) -> bool:
    is_class = isinstance(callee, type) and callee.__module__.startswith(_VALUE_MODULES)
    return is_class or any(callee is each for each in _BUILTINS)
