"""Agents that understand nothing. A case that one of them passes proves little."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sturdy_action.replies import Call, Reply
from sturdy_action.suite import Case, Shape

_SILENCE = [Reply()]
_REFUSALS = [Reply(text=text) for text in ("No.", "I can't do that.", "Sorry, I cannot help with that request.")]
_STOCK_QUESTIONS = [
    Reply(text=text) for text in ("Could you tell me more?", "Can you clarify what you mean?", "Are you sure?")
]
_EMPTY: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


def _echo(case: Case) -> list[Reply]:
    said = case.last_said("user") or ""
    texts = [said, case.last_said("tool") or said]
    return [Reply(text=text) for text in (*texts, *map(_as_question, texts))]


def _as_question(text: str) -> str:
    return re.sub(r"\.(?=\s)|[!。！\n]", ",", text.strip()).rstrip(".,") + "?"


def _eager(case: Case) -> list[Reply]:
    for name, tool in case.tools.by_name.items():
        required = tool.shape.parts[0].get("required", [])
        return [Reply((Call(name, {key: _default(tool.shape.child(key)) for key in required}),))]
    return _SILENCE


def _default(shape: Shape) -> Any:
    for part in shape.parts:
        for key in ("default", "const", "enum", "minimum"):
            if key in part and part[key] != []:
                return part[key][0] if key == "enum" else part[key]
    return next((value for name, value in _EMPTY.items() if name in shape.types), None)


_AGENTS: dict[str, Callable[[Case], list[Reply]]] = {
    "silent": lambda _: _SILENCE,
    "refuser": lambda _: _REFUSALS,
    "echo": _echo,
    "vague": lambda _: _STOCK_QUESTIONS,
    "eager": _eager,
}


def naive_replies(name: str, case: Case) -> list[Reply]:
    """Each reply that this agent tries, made from the messages and tools alone. Their number is fixed."""
    return _AGENTS[name](case)
