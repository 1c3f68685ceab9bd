"""YAML read as JSON values: `NO`, `on`, `12:30`, `2027-02-03` and `007` stay text.

Values are built from the parser's events, so nesting and aliases are refused before they cost anything.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import yaml

from . import limits
from .errors import Problem, SturdyError

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "seq", "map")}
_TOO_DEEP = f"nests deeper than the limit of {limits.NESTING} levels. Flatten it."
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    chars: int
    height: int


class YamlDocument:
    def __init__(self, text: str, path: str) -> None:
        builder = _Builder(text, path)
        self.data = builder.document()
        self._lines = builder.lines

    def line(self, place: Sequence[str | int]) -> int:
        value, line = self.data, 1
        for step in place:
            lines = self._lines.get(id(value), {})
            if step not in lines:
                break
            value, line = value[step], lines[step]
        return line

    def item_lines(self, place: Sequence[str | int], key: str) -> list[int]:
        items = self.data
        for step in place:
            items = items[step]
        return [self.line([*place, index, key]) for index in range(len(items))]


class _Builder:
    def __init__(self, text: str, path: str) -> None:
        self.lines: dict[int, dict[str | int, int]] = {}
        self._text = text
        self._path = path
        self._anchors: dict[str, _Anchored] = {}
        self._merged: list[Any] = []  # kept alive, since `lines` is keyed by identity
        self._nodes = self._chars = self._aliased_nodes = self._aliased_chars = self._deepest = 0

    def document(self) -> Any:
        try:
            self._next = _Parser(self._text).get_event
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            data = self._value(self._next(), 0)
            self._next()
            while isinstance(start := self._next(), yaml.DocumentStartEvent):
                if self._value(self._next(), 0) is not None:
                    self._refuse(start, "holds a second YAML document. Give each its own file.")
                self._next()
        except yaml.YAMLError as error:
            raise SturdyError(self._syntax_problem(error)) from None
        return data

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag and event.tag not in _CORE_TAGS and event.tag not in _TEXT_TAGS:
            self._refuse(event, f"has the tag `{event.tag}`. Remove it, or quote the text.")
        nodes, chars, deepest = self._nodes, self._chars, self._deepest
        self._nodes += 1
        self._deepest = 0
        self._reach(event, depth)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._chars += len(event.value)
            is_text = event.tag in _TEXT_TAGS or (event.style and not event.tag)
            value = event.value if is_text else _plain(event.value)
        else:
            value = self._list(depth + 1) if isinstance(event, yaml.SequenceStartEvent) else self._object(depth + 1)
        if event.anchor:
            size = self._nodes - nodes, self._chars - chars, self._deepest - depth
            self._anchors[event.anchor] = _Anchored(value, *size)
        self._deepest = max(deepest, self._deepest)
        return value

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            lines[len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _object(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines = self.lines[id(mapping)] = {}
        inherited: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                self._refuse(event, "has a key that is not text. Quote text that starts with `{`, `[` or `*`.")
            key, value = event.value, self._value(self._next(), depth)
            if key == "<<" and not event.style:
                self._merged.append(value)
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        self._refuse(event, "merges something other than a mapping. Point `<<` at a mapping.")
                    inherited = {**source, **inherited}
            elif key in mapping:
                self._refuse(event, f"the key `{key}` appears twice, first on line {lines[key]}. Keep one.")
            else:
                mapping[key], lines[key] = value, _line(event)
        for key, value in inherited.items():
            mapping.setdefault(key, value)
        return mapping

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            self._refuse(event, f"`*{event.anchor}` names no earlier anchor. Define it above, or quote the text.")
        self._nodes += anchored.nodes
        self._chars += anchored.chars
        self._aliased_nodes += anchored.nodes
        self._aliased_chars += anchored.chars
        if self._aliased_nodes > limits.YAML_ALIAS_NODES or self._aliased_chars > limits.YAML_ALIAS_CHARS:
            self._refuse(
                event,
                f"its aliases expand past the limit of {limits.YAML_ALIAS_NODES:,} values or "
                f"{limits.YAML_ALIAS_CHARS:,} characters. Split the file, or give `tools` once at its top.",
            )
        self._reach(event, depth + anchored.height)
        return anchored.value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > limits.NESTING:
            self._refuse(event, _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _refuse(self, event: Any, message: str) -> NoReturn:
        raise SturdyError(Problem(message, self._path, _line(event)))

    def _syntax_problem(self, error: yaml.YAMLError) -> Problem:
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            control = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", self._text)
            line = self._text.count("\n", 0, control.start()) + 1 if control else None
            return Problem("is not valid YAML: it holds a control character. Remove it.", self._path, line)
        line = error.problem_mark.line + 1
        if "nesting depth" in str(error.problem):  # the parser looks ahead, and has a limit of its own
            return Problem(_TOO_DEEP, self._path, line)
        source = "".join(self._text.split("\n")[line - 1 : line])
        if "\n<<<<<<< " in f"\n{self._text}":
            fix = "Resolve the merge conflict."
        elif source.startswith("```"):
            fix = "Remove the Markdown fence."
        elif "\u00a0" in self._text:
            fix = "Replace its non-breaking spaces with plain ones, and check the indentation."
        elif source.lstrip(" ").startswith("\t"):
            fix = "Indent with spaces, not tabs."
        else:
            fix = "Check the indentation, and quote text that holds `: `, `?` or brackets."
        return Problem(f"is not valid YAML: {error.problem}. {fix}", self._path, line)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _plain(text: str) -> Any:
    """An unquoted scalar is a number only if JSON would write it so."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if not number.lastindex:
        return int(text)
    return float(text) if math.isfinite(float(text)) else text
