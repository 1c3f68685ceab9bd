"""What `asks_for` names, and what else a reply might ask for instead."""

import re
from collections.abc import Iterator

from sturdy_action.core import Json, clip, suggest
from sturdy_action.model import Topic
from sturdy_action.tools import Toolset

_MOST_OPTIONS = 12
_MOST_RIVALS = 30


def topics_for(wanted: str, tools: Toolset) -> tuple[Topic, ...]:
    """The wanted one comes first. The rivals of a parameter are the other parameters of its tool."""
    owners = _owners(wanted, tools)
    if not owners:
        return (Topic(wanted, (wanted,)),)
    tool, name = owners[0]
    parameters = _parameters(tool)
    rivals = [_topic(each, schema) for each, schema in parameters.items() if each != name]
    return (_topic(name, parameters[name]), *rivals[:_MOST_RIVALS])


def naming_error(wanted: str, tools: Toolset) -> str | None:
    owners = _owners(wanted, tools)
    if len({_topic(name, _parameters(tool)[name]) for tool, name in owners}) > 1:
        names = " or ".join(f"`{tool['name']}.{name}`" for tool, name in owners[:5])
        return f"`asks_for` names `{wanted}`, which several tools have. Write {names}."
    if owners or not re.fullmatch(r"[\w-]+[._][\w.-]+", wanted):
        return None
    known = [full for tool in tools.definitions for name in _parameters(tool) for full in _spellings(tool, name)]
    return f"`asks_for` names `{wanted}`, which is no parameter. {suggest(wanted, known)}"


def _owners(wanted: str, tools: Toolset) -> list[tuple[Json, str]]:
    return [
        (tool, name) for tool in tools.definitions for name in _parameters(tool) if wanted in _spellings(tool, name)
    ]


def _spellings(tool: Json, name: str) -> Iterator[str]:
    yield name
    yield f"{tool['name']}.{name}"


def _parameters(tool: Json) -> Json:
    properties = tool["parameters"].get("properties")
    return properties if isinstance(properties, dict) else {}


def _topic(name: str, schema: object) -> Topic:
    schema = schema if isinstance(schema, dict) else {}
    spoken = in_words(name)
    ways = [spoken, re.sub(r" (id|code|number|name)$", "", spoken)]
    if isinstance(description := schema.get("description"), str) and re.search(r"[a-z]{3}", description):
        ways.append(clip(re.split(r"(?<!e\.g)(?<!i\.e)\.\s|, (?:in the format|such as|e\.g)|\n", description)[0], 200))
    if isinstance(options := schema.get("enum"), list) and options:
        ways.append(" or ".join(in_words(str(each)) for each in options[:_MOST_OPTIONS]))
    if schema.get("type") in ("integer", "number"):
        ways.append(f"how many {spoken}")
    return Topic(spoken, tuple(dict.fromkeys(filter(None, ways))) or (name,))


def in_words(name: str) -> str:
    """`orderId` and `order_id` are "order id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name).lower().split())
