"""Calls that a server left in the reply's text."""

import functools
import re
from collections.abc import Iterator

from sturdy_action.core import show
from sturdy_action.model import Attempt, Verdict
from sturdy_action.tools import Toolset

LEAK_HINT = "a call leaked into the text; check that the server's tool parser is on and fits the model"
# Every shape of a call has one of these, and most replies have none.
_SIGN = re.compile(r"[<{(\[]|Action Input")
# Markup that is a call whichever tool it names, even one that the model made up.
_MARKUP = (
    r"<tool_call>\s*(?:[{\[<]|[\w.-]+\s*[({<])|</tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w"
    r"|<[|｜]tool[_▁]call|to=functions\.\w"
)
_NAME_IN_MARKUP = (
    r"""(?:(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\])[^<]{0,200}?"name"\s*:\s*"|<function=|<tool_call>\s*"""
    r"|to=functions\.)([\w.-]+)"
)

_GAP = r"\s{0,80}"
_QUOTE = r"""\\?["']"""
_NAME = r"(?P<name>[\w.-]{1,200})(?![\w.-])"
_KEY = r"(?P<key>[\w.-]{1,200})"
_CALL_WORD = r"(?:tool|func|call|invoke)"
# A special token, or a tag that speaks of calls.
_TAG = rf"(?:<(?=[^<>\n]{{0,60}}?(?:[|｜]|{_CALL_WORD}))[^<>\n]{{1,80}}>|\[{_CALL_WORD}\w{{0,20}}\])"
_FIRST_KEY = rf"\{{{_GAP}(?:\}}|(?:{_QUOTE})?{_KEY}(?:{_QUOTE})?{_GAP}:)"

_ARGUMENTS = rf"{_QUOTE}(?:(?:tool|function|action)_?)?(?:arguments|args|parameters|params|input){_QUOTE}{_GAP}:"
_NAMING = rf"{_QUOTE}(?:(?:tool|function|recipient)_?name|name|tool|function){_QUOTE}"
_QUOTED_NAME = rf"""{_GAP}:{_GAP}{_QUOTE}(?P<name>[^"'\\\n]{{1,200}}){_QUOTE}{_GAP}"""
_BOOKKEEPING = rf"(?:{_QUOTE}(?:type|\w{{0,20}}id){_QUOTE}{_GAP}:[^,{{}}]{{1,200}},{_GAP}){{0,3}}"
_NO_SCHEMA = rf"""(?!{_GAP}\{{{_GAP}"(?:type": ?"object|properties": ?\{{{_GAP}"\w{{1,200}}": ?\{{))"""

_SHAPES = (
    # `{"name": "f", "arguments": ...`, unless that is the tool's definition
    rf"(?:{_NAMING}|{_QUOTE}action{_QUOTE}){_QUOTED_NAME},{_GAP}{_BOOKKEEPING}{_ARGUMENTS}{_NO_SCHEMA}",
    # `{"name": "f"}`, and `{"tool": "f", "town": ...`
    rf"\{{{_GAP}{_NAMING}{_QUOTED_NAME}(?:\}}|,{_GAP}{_QUOTE}(?!description){_KEY}{_QUOTE})",
    # `<|token|>functions.f:0<|token|>`, `[TOOL_CALLS]f[ARGS]`, `<start_function_call>call:f{`
    rf"""{_TAG}(?=[\s\[{{"]{{0,80}}(?:\w{{1,20}}:)?{_NAME}(?::\d{{1,9}}|":)?(?:\(|{_GAP}(?:[<{{\[]|```|\Z)))""",
    # `<invoke name="f">`, `<function=f>`, `<|open|>call tool="f"`
    rf"""<(?:\|\w{{1,20}}\|>)?(?=[^\s<>=]{{0,40}}? ?{_CALL_WORD})"""
    rf"""(?:[^\s<>=]{{1,60}}|[^<>\n]{{1,120}}?\b(?:tool_name|name|tool|function))=["']?{_NAME}""",
    # `<name>f</name><arguments>`
    rf"<name>{_GAP}{_NAME}{_GAP}(?:</name>{_GAP})?</?(?:arg|param|input|{_CALL_WORD})",
    # `<f><town>`, `<f town=`, `<f>{`, `<f/>`
    rf"<{_NAME}(?: ?/>|>{_GAP}(?:\{{|</(?P=name)>)|(?:>{_GAP}<| ){_KEY}[>=])",
    # Harmony's recipient, and ReAct's two lines
    rf"\bto={_NAME}{_GAP}(?:<\||json|\{{)",
    rf"Action:{_GAP}{_NAME}{_GAP}Action Input",
    # `f(town=...)` on a line of its own or in a list, and with no sentence that goes on behind it
    rf"(?:^[ \t]{{0,80}}|(?:[\[>]|\)[,;]|print\(){_GAP}){_NAME}\((?![^()\n]*\)[ `*:-]{{1,4}}\w)"
    rf"""{_GAP}(?:(?:\{{{_GAP}["']?)?{_KEY}["']? ?[=:](?! ?(?:str|int|float|bool))|(?=[)"'\d]))""",
    # `f{"town": ...`: what is left when a server drops the special tokens
    rf"(?<![\w.-]){_NAME}(?::\d{{1,9}})?(?:\n{_GAP}(?:```\w{{0,9}}{_GAP})?|\[ARGS\])?{_FIRST_KEY}",
)
# `{"arguments": ..., "name": "f"}`. It is looked for only behind a key for arguments.
_NAME_LAST = rf",{_GAP}{_NAMING}{_QUOTED_NAME}(?:\}}|,{_GAP}{_QUOTE}(?:type|id){_QUOTE})"


def has_call_markup(text: str) -> bool:
    return bool(re.search(_MARKUP, text))


def leaks(attempt: Attempt) -> bool:
    return bool(_SIGN.search(attempt.text) and (has_call_markup(attempt.text) or leaked_names(attempt)))


def leaked_names(attempt: Attempt) -> set[str]:
    """The tools that the text calls. A name in markup need not be one of the case's."""
    text = attempt.text
    if not _SIGN.search(text):
        return set()
    tools = attempt.case.tools
    spellings = _spellings(tools)
    in_markup = re.findall(_NAME_IN_MARKUP, text) if has_call_markup(text) else []
    called = {_tool(name, spellings) or name for name in in_markup}
    if any(name in text for name in spellings):
        for match in _candidates(text):
            key = match.groupdict().get("key")
            if (name := _tool(match["name"], spellings)) and (key is None or key in tools.by_name[name].shape.listed):
                called.add(name)
    return called


def unwanted_leak(text: str) -> Verdict:
    return Verdict("over_call", "leaked_call", (f"expected no such call, got {show(text)}", LEAK_HINT))


def _candidates(text: str) -> Iterator[re.Match[str]]:
    for shape in _SHAPES:
        yield from re.finditer(shape, text, re.IGNORECASE | re.MULTILINE)
    if arguments := re.search(_ARGUMENTS + _NO_SCHEMA, text):
        yield from re.finditer(_NAME_LAST, text[arguments.end() :])


@functools.lru_cache(maxsize=256)
def _spellings(tools: Toolset) -> dict[str, str]:
    """An endpoint knows `files.read` as `files_read`."""
    on_the_wire = {re.sub(r"[^A-Za-z0-9_-]", "_", name): name for name in tools.by_name}
    return on_the_wire | {name: name for name in tools.by_name}


def _tool(written: str, spellings: dict[str, str]) -> str | None:
    """A name may stand behind a namespace, such as `functions.` or `mcp__server__`."""
    names = (written, written.partition(".")[2], written.rpartition("__")[2])
    return next((spellings[name] for name in names if name in spellings), None)
