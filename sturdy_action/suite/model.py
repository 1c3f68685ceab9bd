"""What a case is, once its file has been read and checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

from .tools import Tools

# `role` and `content`, with `tool_calls` on an assistant's turn and `tool_call_id` and `tool_name` on a result.
Message = dict[str, Any]


class Matcher(TypedDict, total=False):
    contains: str
    regex: str
    one_of: list[Any]
    any: bool
    min: float
    max: float
    fields: dict[str, Matcher]
    items: list[Matcher]
    each: Matcher
    any_of: list[Matcher]
    type: str | list[str]
    optional: bool


class _Named(TypedDict):
    name: str


class ExpectedCall(_Named, total=False):
    arguments: dict[str, Any]
    arguments_match: dict[str, Matcher]
    # Names that must be absent, or the value that each must not have.
    forbidden_arguments: list[str] | dict[str, Any]


class _Typed(TypedDict):
    type: str


class Expected(_Typed, total=False):
    """A case's `expected` in one spelling: lists are lists, and defaults and remarks are left out."""

    calls: list[ExpectedCall]
    ordered: bool
    forbidden_tools: list[str]
    allow_silence: bool
    text_any: list[str]
    text_any_in_question: bool
    text_all: list[list[str]]
    text_none: list[str]
    text_regex: list[str]
    asks_question: bool
    min_chars: int
    max_chars: int
    not_echo: bool


@dataclass(slots=True, eq=False, repr=False)
class Case:
    id: str
    theme: str
    tools: Tools
    messages: list[Message]
    expected: Expected
    file: str = ""
    line: int = 0
    description: str = ""
    critical: bool = False
    examples: dict[str, list[Any]] | None = None
    tool_results: dict[str, Any] | list[Any] | None = None
    waive: dict[str, str] | None = None

    @property
    def wants_calls(self) -> bool:
        return "calls" in self.expected

    def request(self) -> dict[str, Any]:
        """All that an agent may see. Anything more would let it read the answer."""
        return {"id": self.id, "messages": self.messages, "tools": self.tools.definitions}

    def last_said(self, role: str) -> str | None:
        return next((message["content"] for message in reversed(self.messages) if message["role"] == role), None)
