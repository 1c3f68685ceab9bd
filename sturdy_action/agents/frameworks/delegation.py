"""Tells from a tool's source whether all that it does is ask another agent, or hand over to one.

Such a tool may run, since the other agent's tools are stubbed in their turn. Any doubt means that it is a plain tool.
"""

from __future__ import annotations

import ast
import inspect
import textwrap
from typing import Any, NamedTuple

from . import adapter_of

_RUNS = ("run", "run_sync", "invoke", "ainvoke")
_BUILTINS = (str, int, float, len, list, dict, tuple, isinstance, reversed, next)
# Their classes only hold values.
_VALUE_MODULES = ("langgraph.types", "langchain_core.messages", "pydantic_ai.usage", "pydantic_ai.exceptions")
_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.Return, ast.Expr, ast.If, ast.Raise)


class Delegation(NamedTuple):
    agents: list[Any]
    hands_off: bool


def delegation_in(function: Any) -> Delegation | None:
    try:
        # By its code, so that a decorator's wrapper is read and not skipped.
        definition = ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0]
        outside = inspect.getclosurevars(function)
    except (AttributeError, OSError, SyntaxError, TypeError, ValueError):
        return None
    if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    nodes = [node for statement in definition.body for node in ast.walk(statement)]
    if any(map(_can_change_something, nodes)):
        return None
    local = function.__code__.co_varnames + function.__code__.co_cellvars
    known = {**outside.builtins, **outside.globals, **outside.nonlocals}
    names = {name: value for name, value in known.items() if name not in local}
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    agents = [_agent_run_by(call, names) for call in calls]
    values = [call for call, agent in zip(calls, agents, strict=True) if agent is None]
    if not all(_only_makes_a_value(_named(call.func, names)) for call in values):
        return None
    hands_off = any(keyword.arg == "goto" for call in values for keyword in call.keywords)
    found = Delegation([agent for agent in agents if agent is not None], hands_off)
    return found if found.agents or hands_off else None


def _can_change_something(node: ast.AST) -> bool:
    is_stored_into = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    return is_stored_into or (isinstance(node, ast.stmt) and not isinstance(node, _STATEMENTS))


def _named(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_named(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _agent_run_by(call: ast.Call, names: dict[str, Any]) -> Any:
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in _RUNS:
        return None
    agent = _named(call.func.value, names)
    if isinstance(agent, type) and (agent.__module__, agent.__name__) == ("agents.run", "Runner"):
        given = [*call.args, *(each.value for each in call.keywords if each.arg == "starting_agent")]
        agent = _named(given[0], names) if given else None
    return agent if adapter_of(agent) else None


def _only_makes_a_value(callee: Any) -> bool:
    is_class = isinstance(callee, type) and callee.__module__.startswith(_VALUE_MODULES)
    return is_class or any(callee is each for each in _BUILTINS)
