"""What a request lets a model call, what the model then calls, and what it is told of those calls."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sturdy_action.conversation import NO_HISTORY, ToolCall
from sturdy_action.core import Json, listed
from sturdy_action.model import Exchange, Transcript
from sturdy_action.tools import ToolError
from sturdy_action.tools.shapes import object_at
from sturdy_action.tools.toolset import Entry, entries, schema_in

from .dispatch import read_provider
from .history import read_request
from .reading.shapes import without
from .views import UNREADABLE, api_of, whole_answer

# Each provider and framework has its own names for these. The first is the one that we use.
_SYNONYMS = (
    ("web_search", "google_search", "google_search_retrieval", "web_search_options", "search_parameters"),
    ("web_fetch", "url_context"),
    ("code_interpreter", "code_execution"),
    ("mcp", "hosted_mcp", "mcp_server", "mcp_servers", "mcp_toolset"),
    ("computer", "computer_use"),
)
# Keys of a request that give the model a provider's tool, outside of `tools`.
_SWITCHES = ("mcp_servers", "web_search_options", "search_parameters")
# The provider defines these, and the client runs them.
_RUN_HERE = r"bash|text_editor|memory|computer|local_shell|shell|apply_patch"
# The choices by which a model must call one of its tools.
_SOME_TOOL = ("required", "any")
# They only find or call the other tools.
_HARMLESS = r"tool_search|programmatic_tool_calling"


class BuiltIn(Struct, frozen=True):
    """A tool that the provider defines."""

    name: str
    runs_here: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return next((names for names in _SYNONYMS if self.name in names), (self.name,))


class Offer(Struct, frozen=True):
    # Each has a `name`, and `parameters` if they are known.
    tools: list[Json]
    built_in: list[BuiltIn]
    # The one tool that the model must call, as for a structured answer.
    forced: str | None = None


def offer_in(body: Any) -> Offer:
    body = body if isinstance(body, dict) else {}
    tools = []
    built_in = [BuiltIn(_plain_name(key)) for key in _SWITCHES if body.get(key) not in (None, [], {"mode": "off"})]
    for entry in _entries_in(body):
        kind = _plain_name(str(entry.written.get("type") or entry.hosted))
        if not entry.hosted:
            tools.append({"name": entry.written["name"], "parameters": schema_in(entry.written)})
        elif re.match(_RUN_HERE, kind):
            built_in.append(BuiltIn(entry.written.get("name") or kind, runs_here=True))
        elif not re.match(_HARMLESS, kind):
            built_in.append(BuiltIn(kind))
    return Offer(tools, list(dict.fromkeys(built_in)), _forced_in(body, [tool["name"] for tool in tools]))


def _entries_in(body: Json) -> Iterator[Entry]:
    for item in listed(body.get("tools") or body.get("functions") or []):
        with contextlib.suppress(ToolError):
            for entry in entries([item]):
                written = entry.written if isinstance(entry.written, dict) else {}
                if entry.hosted or isinstance(written.get("name"), str):
                    yield entry
                else:  # Gemini names a tool of its own by a key, and keeps adding some
                    yield from (Entry(entry.place, {}, key) for key in written if isinstance(written[key], dict))


def _plain_name(kind: str) -> str:
    """Without its version, and in our spelling."""
    name = re.sub(r"(_preview)?(_[\d_]+)?$", "", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower())
    return next((names[0] for names in _SYNONYMS if name in names), name)


def _forced_in(body: Json, offered: list[str]) -> str | None:
    choice = object_at(body, "tool_choice") or object_at(body, "function_call")
    calling = object_at(object_at(body, "toolConfig"), "functionCallingConfig")
    names = listed((object_at(choice, "function") or choice).get("name") or calling.get("allowedFunctionNames") or [])
    if not names and str(choice.get("type") or calling.get("mode") or body.get("tool_choice")).lower() in _SOME_TOOL:
        names = offered
    return str(names[0]) if len(names) == 1 else None


def may_bring_calls(request: Exchange) -> bool:
    """A quick look. Anthropic's `thread` keeps the tools of an earlier request."""
    return any(key in request.request for key in (b'"tools"', b'"functions"', b'"thread"'))


def answered_calls_in(request: Exchange) -> list[ToolCall]:
    """Each call whose result the request shows to the model, the latest first. Some have only an id or a name."""
    with contextlib.suppress(*UNREADABLE):
        if api := api_of(request):
            turns = read_request(api, without(request.body, "tools")).conversation.turns
            return [call for turn in reversed(turns) for call in turn.calls if call.result is not None]
    return []


def turn_in(exchange: Exchange) -> Transcript | None:
    """The model's answer. None if it cannot be read."""
    with contextlib.suppress(*UNREADABLE):
        if api := api_of(exchange):
            return read_provider(whole_answer(api, exchange), NO_HISTORY)
    return None
