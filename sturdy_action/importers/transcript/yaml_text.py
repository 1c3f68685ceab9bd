"""Writes YAML in which logged text stays text.

`yaml.dump` will not do: it writes no comments, and leaves `1e3` bare, which our loader reads as a number.
"""

from __future__ import annotations

import json
import re
import textwrap
from typing import Any

_PLAIN = re.compile(r"[A-Za-z_]([\w .,'?!()/-]*[\w.?!)])?", re.ASCII)
_NOT_TEXT = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
# Space at the edges is easily lost, and the console rewrites what looks like a CI runner's command.
_UNFIT_FOR_A_BLOCK = re.compile(r"\A\s|\n\n\Z|(?m: $|^ *::)|##\[")
_LONGEST_SIMPLE_KEY = 1000
_WIDTH = 110


def yaml_lines(value: dict[str, Any] | list[Any]) -> list[str]:
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = yaml_lines(item) if _is_nested(item) else _scalar_lines(item)
            lines += [f"- {first}", *indented(rest)]
        return lines
    for key, item in value.items():
        name = _inline(key)
        if len(name) > _LONGEST_SIMPLE_KEY:
            lines.append(f"? {name}")
            name = ""
        first, *rest = ["", *yaml_lines(item)] if _is_nested(item) else _scalar_lines(item)
        lines += [f"{name}: {first}".rstrip(), *indented(rest)]
    return lines


def indented(lines: list[str], levels: int = 1) -> list[str]:
    return [line and "  " * levels + line for line in lines]


def comment(text: str) -> list[str]:
    """`text` as comment lines. Whatever could end one early is escaped."""
    wrapped = textwrap.wrap(_escaped(text), _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in wrapped] or ["#"]


def commented_out(value: dict[str, Any]) -> list[str]:
    return [f"# {line}".rstrip() for line in yaml_lines(value)]


def _is_nested(value: Any) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


def _scalar_lines(value: Any) -> list[str]:
    is_lines = isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable()
    if is_lines and not _UNFIT_FOR_A_BLOCK.search(value):
        return ["|" if value.endswith("\n") else "|-", *value.removesuffix("\n").split("\n")]
    return [_inline(value)]


def _inline(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    return _escaped(json.dumps(value, ensure_ascii=False))


def _escaped(text: str) -> str:
    if not text.isprintable():
        text = "".join(char if char.isprintable() else _escape(ord(char)) for char in text)
    return text.replace("##[", "##\\u005b")


def _escape(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
