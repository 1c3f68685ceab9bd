"""What the readers fill in while they walk a reply."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from sturdy_action.core import limits
from sturdy_action.replies.model import Call, Failure, Reply

from .shapes import a_text

_CUT_OFF = (
    *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
    *("incomplete", "max_messages", "reasoning_deadline_exceeded", "budget_exceeded"),
)
_BROKEN_CALL = ("malformed_function_call", "unexpected_tool_call", "too_many_tool_calls", "malformed_tool_use")
_BROKEN_REPLY = ("malformed_model_output", "malformed_response", "schema_enforcement_failed")
_UNFINISHED = (
    *("pause_turn", "in_progress", "queued", "cancelled", "failed", "error", "interrupted", "steered"),
    *("server_timeout", "compaction", "continuation", "requires_continuation", "missing_thought_signature"),
)


class Found(NamedTuple):
    """A call with its id, which tells a second mention of it from a second call."""

    call: Call
    id: Any = None

    def is_same(self, other: Found) -> bool:
        if self.call.name != other.call.name:
            return False
        if self.id and other.id:
            return bool(self.id == other.id)
        return bool(self.call.flaw or other.call.flaw or self.call.arguments == other.call.arguments)

    def flawed(self, flaw: str) -> Found:
        return self._replace(call=self.call._replace(flaw=self.call.flaw or flaw))


class Draft:
    def __init__(self) -> None:
        self.calls: list[Found] = []
        self.texts: list[str] = []
        self.failure: Failure | None = None
        self.ends_in_call = False

    def say(self, text: Any) -> None:
        if not (text := a_text(text)):
            return
        # Blocks split a sentence around a citation, so only a call or a sentence's end starts a new line.
        is_apart = self.texts and (self.ends_in_call or self.texts[-1].endswith((".", "!", "?", ":")))
        self.texts.append(f"\n{text}" if is_apart and not text[0].isspace() else text)
        self.ends_in_call = False

    def add(self, found: Found) -> None:
        self.calls.append(found)
        self.ends_in_call = True

    def merge(self, listing: Iterable[Found]) -> None:
        """Take in another listing of the same reply: what it repeats counts once, and the rest is added."""
        unmatched = self.calls[: limits.REPLY_CALLS + 1]
        for found in listing:
            if len(self.calls) > limits.REPLY_CALLS:
                return  # the reply already fails as oversized
            twin = next((index for index, known in enumerate(unmatched) if known.is_same(found)), None)
            if twin is None:
                self.calls.append(found)
            else:
                del unmatched[twin]

    def stopped(self, reason: Any) -> None:
        """Take in a provider's stop reason. Calls are read from the content, never guessed from this."""
        spelled = str(reason).rpartition(".")[2]
        reason = spelled.lower()
        if reason in _CUT_OFF:
            self.failure = Failure("truncated", "the token limit cut the reply off before any content")
            # Anthropic and Bedrock, which spell it so, close half-written arguments into a valid object.
            closed_early = self.ends_in_call and spelled in ("max_tokens", "model_context_window_exceeded")
            if self.calls and not self.calls[-1].call.hosted and (closed_early or not self.calls[-1].call.arguments):
                self.calls[-1] = self.calls[-1].flawed("the token limit cut it off")
        elif reason in _BROKEN_CALL:
            refused = self.calls.pop() if self.calls else Found(Call(None, {}))
            self.add(refused.flawed(f"the provider refused it as `{reason}`"))
        elif reason in _BROKEN_REPLY:
            self.failure = Failure("malformed", f"the provider refused the reply as `{reason}`")
        # After a hosted call, no ending could make the reply pass.
        elif reason in _UNFINISHED and not any(found.call.hosted for found in self.calls):
            self.failure = Failure("provider_error", f"the provider did not finish the reply: `{reason}`")

    def follow_with(self, turn: Draft, *, last_words: bool = False) -> None:
        """Every call counts, and how the last turn ended. With `last_words`, its text replaces the earlier text."""
        self.calls += turn.calls
        if turn.texts:
            if last_words:
                self.texts = []
            self.texts += ["\n", *turn.texts] if self.texts else turn.texts
        if turn.calls or turn.texts or turn.failure:
            self.failure = turn.failure

    def reply(self) -> Reply:
        return Reply(tuple(found.call for found in self.calls), "".join(self.texts), self.failure)
