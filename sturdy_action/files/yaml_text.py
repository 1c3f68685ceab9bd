"""YAML, read and written as JSON values: `NO`, `on`, `12:30`, `2027-02-03` and `007` stay text."""

import functools
import itertools
import math
import re
import textwrap
from typing import Any

from msgspec import Struct

from sturdy_action.core import Place, Problem, SturdyError, limits
from sturdy_action.core.lazy import yaml

# One of PyYAML's nodes.
Node = Any

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "seq", "map")}
_TEXT_TAG = "tag:yaml.org,2002:str"
_TEXT_TAGS = ("!", _TEXT_TAG)
_SURROGATE = r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}"

# The console rewrites what looks like a CI runner's command, and a draft may be printed.
_LOOKS_LIKE_A_COMMAND = re.compile(r"(?m)^\s*::|##\[")
_WIDTH = 110


class YamlDocument:
    """A YAML file's value and lines."""

    def __init__(self, text: str, path: str) -> None:
        # By node, so that what an alias repeats is built once.
        self._values: dict[Node, Any] = {}
        # An editor's number for each of YAML's lines, which also end at Unicode's separators.
        breaks = re.findall("[\n\x85\u2028\u2029]", text)
        self._lines = list(itertools.accumulate((each == "\n" for each in breaks), initial=1))
        try:
            self._root, *others = _compose(text) or [None]
            self.data = self._root and self._value(self._root)
            for other in others:
                if self._value(other) is not None:
                    raise _YamlError(other, "holds a second YAML document. Give each its own file.")
        except _YamlError as error:
            raise SturdyError(Problem(str(error), path, error.line)) from None
        except yaml.YAMLError as error:
            raise SturdyError(_syntax_problem(error, text, path)) from None

    def line(self, place: Place) -> int:
        node = self._root
        line = 1
        for step in place:
            if node and node.id == "mapping":
                marked, node = next((pair for pair in node.value if pair[0].value == step), (None, None))
            elif node and node.id == "sequence" and step in range(len(node.value)):
                marked = node = node.value[step]
            else:
                break
            line = self._lines[marked.start_mark.line] if marked else line
        return line

    def item_lines(self, name: str, key: str) -> list[int]:
        return [self.line([name, index, key]) for index in range(len(self.data[name]))]

    def _value(self, node: Node) -> Any:
        if node.tag and node.tag not in _CORE_TAGS and node.tag not in _TEXT_TAGS:
            raise _YamlError(node, f"has the tag `{node.tag}`. Remove it, or quote the text.")
        if node.id == "scalar":
            is_text = node.tag in _TEXT_TAGS or (node.style and not node.tag)
            return node.value if is_text else _plain_value(node.value)
        if node not in self._values:
            self._values[node] = self._mapping(node) if node.id == "mapping" else list(map(self._value, node.value))
        return self._values[node]

    def _mapping(self, node: Node) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, item in node.value:
            if key.id != "scalar":
                raise _YamlError(key, "has a key that is not text. Quote text that starts with `{`, `[` or `*`.")
            if key.value == "<<" and not key.style:
                for source in map(self._value, item.value if item.id == "sequence" else [item]):
                    if not isinstance(source, dict):
                        raise _YamlError(key, "merges something other than a mapping. Point `<<` at a mapping.")
                    inherited = {**source, **inherited}
            elif key.value in own:
                first = next(other for other, _ in node.value if other.value == key.value).start_mark.line + 1
                raise _YamlError(key, f"the key `{key.value}` appears twice, first on line {first}. Keep one.")
            else:
                own[key.value] = self._value(item)
        return {**own, **inherited, **own} if inherited else own


def _plain_value(text: str) -> Any:
    """What an unquoted scalar means. It is a number only if JSON would write it so."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if not number.lastindex:
        return int(text)
    return float(text) if math.isfinite(float(text)) else text


def _syntax_problem(error: Exception, text: str, path: str) -> Problem:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, control.start()) + 1 if control else None
        return Problem("is not valid YAML: it holds a control character. Remove it.", path, line)
    line = error.problem_mark.line + 1
    if "nesting depth" in str(error.problem):  # the parser looks ahead, and has a limit of its own
        return Problem(limits.TOO_DEEP, path, line)
    source = "".join(text.split("\n")[line - 1 : line])
    if "\n<<<<<<< " in f"\n{text}":
        fix = "Resolve the merge conflict."
    elif source.startswith("```"):
        fix = "Remove the Markdown fence."
    elif "\u00a0" in text:
        fix = "Replace its non-breaking spaces with plain ones, and check the indentation."
    elif source.lstrip(" ").startswith("\t"):
        fix = "Indent with spaces, not tabs."
    else:
        fix = "Check the indentation, and quote text that holds `: `, `?` or brackets."
    return Problem(f"is not valid YAML: {error.problem}. {fix}", path, line)


class _YamlError(Exception):
    def __init__(self, node: Node, message: str) -> None:
        super().__init__(message)
        self.line = node.start_mark.line + 1


def _compose(text: str) -> list[Node]:
    """The root of each document. A node's `tag` is the one that was written, if any."""
    loader = _loader_class()(_with_joined_surrogates(text))
    roots = []
    while loader.check_node():
        roots.append(loader.get_node())
    return roots


def _with_joined_surrogates(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML refuses. Only between double quotes are they escapes at all."""
    stand_in = re.sub(_SURROGATE, r"\\uFFFD", text)  # as long as the text, and fit to be scanned
    if stand_in == text:
        return text
    pieces = []
    done = 0
    for token in yaml.scan(stand_in, _loader_class()):
        if getattr(token, "style", None) == '"' and token.start_mark and token.end_mark:
            start, end = token.start_mark.index, token.end_mark.index
            pieces += [text[done:start], re.sub(rf"\\\\|((?:{_SURROGATE})+)", _joined, text[start:end])]
            done = end
    return "".join([*pieces, text[done:]])


def _joined(escapes: re.Match[str]) -> str:
    if not escapes[1]:
        return escapes[0]
    characters = bytes.fromhex(escapes[1].replace("\\u", "")).decode("utf-16-be", "replace")
    return "".join(f"\\U{ord(each):08X}" for each in characters)


class _Limits:
    """Checks each node before PyYAML composes it, so that a hostile file is refused before it costs anything."""

    anchors: dict[str, Node]
    depth = aliased_values = aliased_chars = 0
    sizes: dict[Node, tuple[int, int, int]]

    def compose_node(self: Any, parent: Node, index: Any) -> Node:
        event = self.peek_event()
        is_alias = isinstance(event, yaml.AliasEvent)
        alias_depth = self._count_alias(event) if is_alias else 0
        if self.depth + alias_depth > limits.NESTING:
            raise _YamlError(event, limits.TOO_DEEP)
        if is_alias:
            return self.anchors[self.get_event().anchor]
        self.anchors.pop(event.anchor, None)  # YAML lets a name be used again, and PyYAML does not
        self.depth += 1
        node = yaml.composer.Composer.compose_node(self, parent, index)
        self.depth -= 1
        node.tag = event.tag
        return node

    def _count_alias(self, event: Any) -> int:
        """Adds what the alias expands to, and returns how deep that is."""
        node = self.anchors.get(event.anchor)
        if node is None or node.end_mark is None:
            raise _YamlError(event, f"`*{event.anchor}` names no earlier anchor. Define it above, or quote the text.")
        values, chars, depth = _size(node, self.sizes)
        self.aliased_values += values
        self.aliased_chars += chars
        if self.aliased_values > limits.YAML_ALIAS_NODES or self.aliased_chars > limits.YAML_ALIAS_CHARS:
            raise _YamlError(
                event,
                f"its aliases expand past the limit of {limits.YAML_ALIAS_NODES:,} values or "
                f"{limits.YAML_ALIAS_CHARS:,} characters. Split the file, or give `tools` once at its top.",
            )
        return depth


def _size(node: Node, known: dict[Node, tuple[int, int, int]]) -> tuple[int, int, int]:
    """The values and characters in a node, and its depth."""
    if node.id == "scalar":
        return 1, len(node.value), 0
    if node not in known:
        inner = [_size(item[1] if node.id == "mapping" else item, known) for item in node.value]
        values, chars, depths = zip((1, 0, -1), *inner, strict=True)
        known[node] = sum(values), sum(chars), max(depths) + 1
    return known[node]


@functools.cache
def _loader_class() -> Any:
    # The composer in Python, on libyaml's events: the one in C takes no limits, and deep nesting overflows its stack.
    bases = (yaml.composer.Composer, yaml.CBaseLoader) if yaml.__with_libyaml__ else (yaml.BaseLoader,)

    class Loader(_Limits, *bases):  # type: ignore[misc]
        def __init__(self, text: str) -> None:
            bases[-1].__init__(self, text)
            self.anchors = {}
            self.sizes = {}

    return Loader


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

    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar(_TEXT_TAG, text, _style(text)))
    Dumper.add_representer(Inline, _inline)
    return Dumper


def _inline(dumper: Any, inline: Inline) -> Any:
    node = dumper.represent_data(inline.value)
    node.flow_style = True
    return node


def _style(text: str) -> str | None:
    """How to quote a text so that it is read back as text. PyYAML would leave `1e3` bare."""
    is_odd = not text.replace("\n", "").isprintable() or _LOOKS_LIKE_A_COMMAND.search(text) or text.endswith("\n\n")
    if is_odd or not isinstance(_plain_value(text), str) or text[:1].isspace():
        return '"'
    return "|" if "\n" in text else None


def indented(lines: list[str], levels: int = 1) -> list[str]:
    return ["  " * levels + line if line else "" for line in lines]


def comment(text: str) -> list[str]:
    """`text` as comment lines. Whatever could end one early is escaped."""
    escaped = _escaped_command("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text))
    return [f"# {line}" for line in textwrap.wrap(escaped, _WIDTH, break_long_words=False, break_on_hyphens=False)]


def commented_out(value: dict[str, Any]) -> list[str]:
    return [f"# {line}".rstrip() for line in yaml_lines(value)]


def _escaped_command(text: str) -> str:
    return text.replace("##[", "##\\u005b")
