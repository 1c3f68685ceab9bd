"""PyYAML's nodes, within our limits on nesting and on what aliases expand to."""

import functools
import re
from typing import Any

from sturdy_action.core import limits
from sturdy_action.core.lazy import yaml

Node = Any

_SURROGATE = r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}"


class YamlError(Exception):
    def __init__(self, node: Node, message: str) -> None:
        super().__init__(message)
        self.line = node.start_mark.line + 1


def compose(text: str) -> list[Node]:
    """The root of each document. A node's `tag` is the one that was written, if any."""
    loader, roots = _loader_class()(_with_joined_surrogates(text) if "\\u" in text else text), []
    while loader.check_node():
        roots.append(loader.get_node())
    return roots


def _with_joined_surrogates(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML refuses. Only between double quotes are they escapes at all."""
    stand_in = re.sub(_SURROGATE, r"\\uFFFD", text)  # as long as the text, and fit to be scanned
    pieces, done = [], 0
    for token in yaml.scan(stand_in, _loader_class()) if stand_in != text else ():
        if getattr(token, "style", None) == '"':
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
    sizes: dict[Node, tuple[int, int, int]] | None = None

    def compose_node(self: Any, parent: Node, index: Any) -> Node:
        event = self.peek_event()
        is_alias = isinstance(event, yaml.AliasEvent)
        if self.depth + (self._count_alias(event) if is_alias else 0) > limits.NESTING:
            raise YamlError(event, limits.TOO_DEEP)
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
            raise YamlError(event, f"`*{event.anchor}` names no earlier anchor. Define it above, or quote the text.")
        self.sizes = self.sizes or {}
        values, chars, depth = _size(node, self.sizes)
        self.aliased_values += values
        self.aliased_chars += chars
        if self.aliased_values > limits.YAML_ALIAS_NODES or self.aliased_chars > limits.YAML_ALIAS_CHARS:
            raise YamlError(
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

    return Loader
