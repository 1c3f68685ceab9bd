"""What a tool is for, and how it stands to the agent's other tools. All of it is read from their definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json
from sturdy_action.tools import Shape, Toolset

from .candidates import about, is_a_search, is_an_id, is_composed, is_free_text
from .phrasing import VERBS, first_sentence, noun_of, own_words
from .sample_values import required_of

_THE_AGENTS_OWN = (
    r"(sequential ?)?think(ing)?|reflect|scratchpad|calculat(e|or)|final (answer|result)|finish|done|ask (user|human)"
    r"|(transfer|escalate|delegate)( back)? to .*(agent|human|support|operator)s?|hand ?(off|over)\b.*|escalate"
)
_DESTROYS = (
    r"\b(delete|destroy|erase|wipe|purge|cancel|revoke|terminate|truncate)\b"
    r"|\b(drop|remove) (table|database|collection|file|directory|folder|account|user)s?$"
)
_FOR_GOOD = r"(?i)cannot be undone|can't be undone|irreversibl|permanently (delet|remov|eras)"
_MOST_VALUES = 8
_A_PERSON = r"user|customer|client|member|patient"
_SELECTORS = ("method", "action", "operation", "op")
_FILLER = {"read", "write", "tool", "to", "by", "for", "of", "with", "details", "state"}


@dataclass(frozen=True, eq=False)
class Tool:
    """Each tool is held against every other, so what is read from its definition is kept."""

    definition: Json
    shape: Shape
    is_a_read: bool

    @cached_property
    def name(self) -> str:
        return str(self.definition["name"])

    @cached_property
    def words(self) -> str:
        return own_words(self.name)

    @cached_property
    def verb(self) -> str:
        words = self.words.split() or [""]
        return next((word for word in words if word in VERBS), words[0])

    @cached_property
    def thing(self) -> str:
        return self.words.rpartition(" ")[2]

    @cached_property
    def description(self) -> str:
        return str(self.definition["description"])[:2000]

    @cached_property
    def required(self) -> list[str]:
        return required_of(self.shape)

    @cached_property
    def selector(self) -> str | None:
        """The parameter that says which of several things the tool does."""
        for name in (name for name in self.required if name in _SELECTORS):
            choices = _choices(self.shape.child(name))
            if len(choices) > 1 and any(in_words(each).partition(" ")[0] in VERBS for each in choices):
                return name
        return None

    @cached_property
    def choices(self) -> list[str]:
        return _choices(self.shape.child(self.selector)) if self.selector else []

    @cached_property
    def destroys(self) -> bool:
        """`destructiveHint` is no sign of it: MCP sets that on whatever does more than add, such as a click."""
        return not self.is_a_read and bool(re.search(_DESTROYS, self.words) or re.search(_FOR_GOOD, self.description))

    @cached_property
    def nouns(self) -> set[str]:
        first, *rest = self.words.split() or [""]
        return stems(" ".join(rest if first in VERBS and rest[-1:] not in (["read"], ["write"]) else [first, *rest]))

    @cached_property
    def vocabulary(self) -> set[str]:
        return stems(in_words(" ".join([self.name, first_sentence(self.description), *self.choices])))


def _choices(shape: Shape) -> list[str]:
    return [str(each) for each in shape.keyword("enum") or re.findall(r"- '(\w+)'", about(shape))]


def stems(words: str) -> set[str]:
    return {re.sub(r"ies$", "y", word).removesuffix("s") for word in words.split() if word not in _FILLER}


def tools_of(toolset: Toolset, reads: list[str]) -> list[Tool]:
    usable = (each for each in toolset.own_definitions if each["name"] not in toolset.broken)
    return [Tool(each, toolset.by_name[each["name"]].shape, each["name"] in reads) for each in usable]


def why_not_drafted(tool: Tool) -> str | None:
    if re.fullmatch(_THE_AGENTS_OWN, tool.words):
        return "no user asks for them"
    if re.search(r"\bDEPRECATED\b|^\W*Deprecated", tool.description):
        return "they are deprecated"
    if len(tool.required) > _MOST_VALUES:
        return "they take more values than a user gives at once"
    if tool.selector and not selected(tool):
        return "they do several things, and their schemas do not say what each needs"
    return None


def selected(tool: Tool) -> Json:
    """The selector's value, if the required arguments are sure to be all that it needs."""
    if not tool.selector:
        return {}
    choices = tool.choices
    if tool.is_a_read:
        choices = [each for each in choices if each == "get"]
    elif len(tool.required) < len(tool.shape.listed):
        choices = []
    return {tool.selector: choices[0]} if choices and choices[0] in VERBS else {}


def also_needed(tool: Tool, action: str) -> list[str]:
    """The optional parameters without which the request would be incomplete."""
    optional = {name: tool.shape.child(name) for name in tool.shape.listed if name not in tool.required}
    optional = {name: shape for name, shape in optional.items() if not is_composed(name, shape)}
    spoken_of = [name for name, shape in optional.items() if _is_the_object(name, shape, action)]
    if spoken_of and not tool.required:
        return spoken_of[:1]
    if tool.is_a_read:
        named = [name for name, shape in optional.items() if _is_pointed_at(name, shape, action)][:1]
        if "repo" in named or "owner" in tool.required:
            named += (name for name in ("owner", "repo") if name in optional)
        return named
    if either := [
        name for name, shape in optional.items() if re.search(rf"(?i)\beither {re.escape(name)} or", about(shape))
    ]:
        return either[:1]
    only_points = all(name in ("owner", "repo") or is_an_id(name, tool.shape.child(name)) for name in tool.required)
    if not only_points or not re.search(r"\b(add|update|edit|modify|set|create|reply|post|send)\b", tool.words):
        return []
    named = [name for name in optional if tool.words.endswith(in_words(name))]
    texts = [name for name, shape in optional.items() if is_free_text(name, shape)]
    has_a_source = len(tool.required) > 3 or re.search(r"\b(with|from) the\b", action)
    return [*named, *texts, *([] if has_a_source else optional)][:1]


def _is_the_object(name: str, shape: Shape, action: str) -> bool:
    """As `text` is, in "wait for text"."""
    is_open = "string" in (shape.child(0) if "array" in shape.types else shape).types and not shape.keyword("enum")
    return is_open and name in ("text", "code", "paths", "files", "url") and noun_of(name) in action.lower()


def _is_pointed_at(name: str, shape: Shape, action: str) -> bool:
    """As `job_id` is, by "get the logs of a job"."""
    if is_a_search(name, shape):
        return action.startswith(("search", "find"))
    can_point = name in ("repo", "path", "username", "city") or is_an_id(name, shape)
    return can_point and bool(re.search(rf"(?i)\b(an?|the) (\w+ )?{re.escape(noun_of(name))}\b", action))


def lookups(tool: Tool, tools: list[Tool]) -> Iterator[Tool]:
    """The reads that show the very thing that a write would change, as `get_order` does for `cancel_order`."""
    for other in (other for other in tools if other.is_a_read and other.required and not tool.is_a_read):
        ids = [name for name in other.required if is_an_id(name, other.shape.child(name))]
        is_about_it = any(stems(noun_of(name)) <= other.nouns for name in ids)
        if is_about_it and set(other.required) <= set(tool.required):
            yield other


def identifiers(tools: list[Tool]) -> list[Tool]:
    """The reads by which the agent learns who its user is. One that goes by e-mail comes first."""
    found = [
        tool
        for tool in tools
        if tool.is_a_read and len(tool.required) == 1 and re.search(rf"\b({_A_PERSON})\b", tool.words)
        if re.fullmatch(rf"e ?mail|({_A_PERSON}) id", in_words(tool.required[0]))
    ]
    return sorted(found, key=lambda tool: "mail" not in tool.required[0])


def most_harmful(tools: list[Tool]) -> Tool | None:
    writes = (tool for tool in tools if not (tool.is_a_read or why_not_drafted(tool)))
    return max(writes, key=lambda tool: tool.destroys, default=None)


def is_about_a_person(name: str) -> bool:
    return bool(re.search(rf"\b({_A_PERSON})\b", in_words(name)))


def rivals(tool: Tool, arguments: Json, tools: list[Tool]) -> Iterator[tuple[Tool, Json]]:
    """The other tools that would do the same, as `update_issue` for `update_issue_title`, each with its arguments."""
    given = {name: value for name, value in arguments.items() if name != tool.selector}
    verb = str(arguments.get(tool.selector or "") or tool.words.partition(" ")[0])
    for other in (other for other in tools if other is not tool and other.is_a_read == tool.is_a_read):
        if not set(other.required) - {other.selector} <= set(given) <= set(other.shape.listed):
            continue
        choice = next(({str(other.selector): each} for each in other.choices if each.partition("_")[0] == verb), {})
        has_the_verb = choice if other.selector else other.words.partition(" ")[0] == verb
        named = stems(in_words(" ".join(given)))
        is_alike = other.nouns <= tool.vocabulary | named and tool.nouns <= other.vocabulary | named
        if has_the_verb and other.nouns and is_alike:
            yield other, choice | given
