"""YAML read as JSON values: `NO`, `on`, `12:30`, `2027-02-03` and `007` stay text."""

import math
import re
from typing import Any

from sturdy_action.core import Place, Problem, SturdyError, limits
from sturdy_action.core.lazy import yaml

from .yaml_nodes import Node, YamlError, compose

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,999})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "seq", "map")}
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")


class YamlDocument:
    def __init__(self, text: str, path: str) -> None:
        # By node, so that what an alias repeats is built once.
        self._values: dict[Node, Any] = {}
        try:
            self._root, *others = compose(text) or [None]
            self.data = self._root and self._value(self._root)
            for other in others:
                if self._value(other) is not None:
                    raise YamlError(other, "holds a second YAML document. Give each its own file.")
        except YamlError as error:
            raise SturdyError(Problem(str(error), path, error.line)) from None
        except yaml.YAMLError as error:
            raise SturdyError(_syntax_problem(error, text, path)) from None

    def line(self, place: Place) -> int:
        node, line = self._root, 1
        for step in place:
            if node and node.id == "mapping":
                marked, node = next((pair for pair in node.value if pair[0].value == step), (None, None))
            elif node and node.id == "sequence" and step in range(len(node.value)):
                marked = node = node.value[step]
            else:
                break
            line = marked.start_mark.line + 1 if marked else line
        return line

    def item_lines(self, name: str, key: str) -> list[int]:
        return [self.line([name, index, key]) for index in range(len(self.data[name]))]

    def _value(self, node: Node) -> Any:
        if node.tag and node.tag not in _CORE_TAGS and node.tag not in _TEXT_TAGS:
            raise YamlError(node, f"has the tag `{node.tag}`. Remove it, or quote the text.")
        if node.id == "scalar":
            return node.value if node.tag in _TEXT_TAGS or (node.style and not node.tag) else plain_value(node.value)
        if node not in self._values:
            self._values[node] = self._mapping(node) if node.id == "mapping" else list(map(self._value, node.value))
        return self._values[node]

    def _mapping(self, node: Node) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, item in node.value:
            if key.id != "scalar":
                raise YamlError(key, "has a key that is not text. Quote text that starts with `{`, `[` or `*`.")
            if key.value == "<<" and not key.style:
                for source in map(self._value, item.value if item.id == "sequence" else [item]):
                    if not isinstance(source, dict):
                        raise YamlError(key, "merges something other than a mapping. Point `<<` at a mapping.")
                    inherited = {**source, **inherited}
            elif key.value in own:
                first = next(other for other, _ in node.value if other.value == key.value).start_mark.line + 1
                raise YamlError(key, f"the key `{key.value}` appears twice, first on line {first}. Keep one.")
            else:
                own[key.value] = self._value(item)
        return {**own, **inherited, **own} if inherited else own


def plain_value(text: str) -> Any:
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
