"""Guesses which tools change nothing. A write that is taken for a read goes unchecked, so the guess is narrow."""

import re
from collections.abc import Iterable

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json
from sturdy_action.tools import Toolset, is_named_like_a_read

_ADKS_OWN = ("transfer_to_agent", "adk_request_confirmation", "adk_request_credential")


def guessed_reads(toolsets: Iterable[Toolset]) -> list[str]:
    """Where some of a list's tools are marked as reads, its other tools are taken at their word."""
    toolsets = list(dict.fromkeys(toolsets))
    told = {name for tools in toolsets for name in (tools.by_name if tools.read_only else tools.destructive)}
    names = dict.fromkeys(name for tools in toolsets for name in tools.by_name)
    return [name for name in names if name not in told and is_named_like_a_read(name, strict=True)]


def is_the_frameworks(call: ToolCall) -> bool:
    """A handoff or a request for approval, as ADK and the OpenAI Agents SDK log them. It changes nothing."""
    names_an_agent = re.fullmatch(r"""\{["']assistant["']: ["'].*["']\}""", call.result or "")
    return call.name in _ADKS_OWN or (str(call.name).startswith("transfer_to_") and names_an_agent is not None)


def subject(call: ToolCall, tools: Toolset) -> Json:
    """The ids and names that say what is read. Wording and options may vary from run to run, and are left out."""
    required = tools.by_name[call.name or ""].shape.required
    words = {key for key, value in call.arguments.items() if isinstance(value, str) and len(value.split()) == 1}
    numbers = {key for key, value in call.arguments.items() if type(value) is int}
    wanted = (words | numbers).intersection(required) if required else words
    return {key: value for key, value in call.arguments.items() if key in wanted}
