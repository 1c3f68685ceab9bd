"""Guesses which tools change nothing. A write that is taken for a read goes unchecked, so the guess is narrow."""

import re
from collections.abc import Iterable

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json
from sturdy_action.tools import Toolset

# Not `query`, `run` or `call`, which may do anything, and not `check`, as in `check_in`.
_READING_VERBS = (
    *("get", "list", "ls", "read", "search", "find", "lookup", "look", "fetch", "retrieve", "view", "show"),
    *("describe", "grep", "glob", "count", "calculate", "think"),
)
# As in `get_or_create` and `find_and_replace`.
_JOINING_WORDS = ("and", "or", "then", "create", "replace", "update", "delete", "remove", "set", "write")
_ADKS_OWN = ("transfer_to_agent", "adk_request_confirmation", "adk_request_credential")


def guessed_reads(toolsets: Iterable[Toolset]) -> list[str]:
    """Where some of a list's tools are marked as reads, its other tools are taken at their word."""
    toolsets = list(dict.fromkeys(toolsets))
    told = {name for tools in toolsets for name in (tools.by_name if tools.read_only else tools.destructive)}
    names = dict.fromkeys(name for tools in toolsets for name in tools.by_name)
    return [name for name in names if name not in told and _sounds_like_a_read(name)]


def is_the_frameworks(call: ToolCall) -> bool:
    """A handoff or a request for approval, as ADK and the OpenAI Agents SDK log them. It changes nothing."""
    names_an_agent = re.fullmatch(r"""\{["']assistant["']: ["'].*["']\}""", call.result or "")
    return call.name in _ADKS_OWN or (str(call.name).startswith("transfer_to_") and names_an_agent is not None)


def _sounds_like_a_read(name: str) -> bool:
    """The verb leads, or follows a server's name as in `files.read` and `github__get_issue`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", re.split(r"[./:]|__", name)[-1])]
    verb, *rest = words[words[:1] == ["web"] :] or [""]
    is_a_check = verb == "check" and rest[:1] not in ([], ["in"], ["out"], ["off"])
    return (verb in _READING_VERBS or is_a_check) and set(rest).isdisjoint(_JOINING_WORDS)


def subject(call: ToolCall, tools: Toolset) -> Json:
    """The ids and names that say what is read. Wording and options may vary from run to run, and are left out."""
    required = [name for part in tools.by_name[call.name or ""].shape.parts[:1] for name in part.get("required") or ()]
    words = {key for key, value in call.arguments.items() if isinstance(value, str) and len(value.split()) == 1}
    numbers = {key for key, value in call.arguments.items() if type(value) is int}
    wanted = (words | numbers).intersection(required) if required else words
    return {key: value for key, value in call.arguments.items() if key in wanted}
