"""What the readers fill in while they walk a reply."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import describe
from sturdy_action.replies.model import Call, Failure, Reply

Json = dict[str, Any]

_OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_BROKEN_CALL = ("malformed_function_call", "unexpected_tool_call", "too_many_tool_calls", "malformed_tool_use")
_BROKEN_REPLY = ("malformed_model_output", "malformed_response", "schema_enforcement_failed")
_UNFINISHED = ("pause_turn", "in_progress", "queued", "cancelled", "failed", "error", "interrupted")


class UnknownShapeError(Exception):
    """Part of the reply cannot be read, and so could hide a call."""


class Draft:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.texts: list[str] = []
        self.failure: Failure | None = None

    def say(self, text: Any) -> None:
        if not isinstance(text, str | None):
            raise UnknownShapeError(f"expected text, got {describe(text)}")
        if text:
            self.texts.append(text)

    def stopped(self, reason: Any) -> None:
        """Take in a provider's stop reason. Calls are read from the content, never guessed from this."""
        reason = str(reason).lower().rpartition(".")[2]
        if reason in _OUT_OF_TOKENS:
            self.failure = Failure("truncated", "the token limit cut the reply off before any content")
        elif reason in _BROKEN_CALL:
            self.calls.append(Call(None, {}, f"the provider refused it as `{reason}`"))
        elif reason in _BROKEN_REPLY:
            self.failure = Failure("malformed", f"the provider refused the reply as `{reason}`")
        elif reason in _UNFINISHED and not self.calls:
            self.failure = Failure("provider_error", f"the provider did not finish the reply: `{reason}`")

    def follow_with(self, turn: Draft) -> None:
        """Over several turns every call counts, and the last words are the answer."""
        self.calls += turn.calls
        self.texts = turn.texts or self.texts
        self.failure = turn.failure or self.failure

    def reply(self) -> Reply:
        text = ""
        for piece in self.texts:
            # A provider splits a sentence around a citation, and two statements around a call.
            text += piece if not text.endswith((".", "!", "?", ":")) or piece[0].isspace() else f"\n{piece}"
        return Reply(tuple(self.calls), text, self.failure)


def first(source: Json, *keys: str) -> Any:
    """SDK dumps hold unset keys as null, so values are tested, not keys."""
    return next((source[key] for key in keys if source.get(key) is not None), None)


def an_object(value: Any) -> Json:
    if not isinstance(value, dict | None):
        raise UnknownShapeError(f"expected an object, got {describe(value)}")
    return value or {}


def objects(value: Any) -> list[Json]:
    if not isinstance(value, list | None):
        raise UnknownShapeError(f"expected a list, got {describe(value)}")
    return [an_object(item) for item in value or []]


def only(value: Any, name: str) -> Json:
    listed = objects(value)
    if len(listed) != 1:
        fix = " Ask for one, and use `repeats` for more trials" if listed else ""
        raise UnknownShapeError(f"expected one item in `{name}`, got {len(listed)}.{fix}".rstrip("."))
    return listed[0]
