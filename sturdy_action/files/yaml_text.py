"""Writes YAML in which logged text stays text."""

import functools
import re
import textwrap
from typing import Any

from msgspec import Struct

from sturdy_action.core.lazy import yaml

from .yaml_document import plain_value

# The console rewrites what looks like a CI runner's command, and a draft may be printed.
_LOOKS_LIKE_A_COMMAND = re.compile(r"(?m)^\s*::|##\[")
_TEXT = "tag:yaml.org,2002:str"
_WIDTH = 110


class Inline(Struct, frozen=True):
    """A list or an object that is written on one line."""

    value: Any

    @staticmethod
    def if_short(value: Any) -> Any:
        return Inline(value) if isinstance(value, (dict, list)) and len(repr(value)) <= _WIDTH - 20 else value


def yaml_lines(value: Any) -> list[str]:
    text = yaml.dump(value, Dumper=_dumper(), allow_unicode=True, sort_keys=False, width=float("inf"))
    return _escaped_command(text).removesuffix("\n").split("\n")


@functools.cache
def _dumper() -> Any:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, indentless=False)

    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar(_TEXT, text, _style(text)))
    Dumper.add_representer(Inline, _inline)
    return Dumper


def _inline(dumper: Any, inline: Inline) -> Any:
    node = dumper.represent_data(inline.value)
    node.flow_style = True
    return node


def _style(text: str) -> str | None:
    """PyYAML would leave `1e3` bare, which our loader reads as a number."""
    is_odd = not text.replace("\n", "").isprintable() or _LOOKS_LIKE_A_COMMAND.search(text) or text.endswith("\n\n")
    if is_odd or not isinstance(plain_value(text), str) or text[:1].isspace():
        return '"'
    return "|" if "\n" in text else None


def indented(lines: list[str], levels: int = 1) -> list[str]:
    return [line and "  " * levels + line for line in lines]


def comment(text: str) -> list[str]:
    """`text` as comment lines. Whatever could end one early is escaped."""
    escaped = _escaped_command("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text))
    return [f"# {line}" for line in textwrap.wrap(escaped, _WIDTH, break_long_words=False, break_on_hyphens=False)]


def commented_out(value: dict[str, Any]) -> list[str]:
    return [f"# {line}".rstrip() for line in yaml_lines(value)]


def _escaped_command(text: str) -> str:
    return text.replace("##[", "##\\u005b")
