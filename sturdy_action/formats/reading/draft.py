"""What one message of the agent holds, and how the provider says that it ended."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from sturdy_action.conversation import ToolCall
from sturdy_action.core import limits
from sturdy_action.model import Failure

from .calls import is_same_call, marked_malformed
from .results import LoggedResult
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


class Draft(Struct):
    """One message, while its blocks are read."""

    texts: list[str] = []
    calls: list[ToolCall] = []
    results: list[LoggedResult] = []
    failure: Failure | None = None
    ends_in_call: bool = False
    # Content that is neither text nor a call, as phrases.
    left_out: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self.texts)

    def say(self, text: Any) -> None:
        if not (text := a_text(text)):
            return
        # Blocks split a sentence around a citation, so only a call or a sentence's end starts a new line.
        is_apart = self.texts and (self.ends_in_call or self.texts[-1].endswith((".", "!", "?", ":")))
        self.texts.append(f"\n{text}" if is_apart and not text[0].isspace() else text)
        self.ends_in_call = False

    def add(self, call: ToolCall) -> None:
        self.calls.append(call)
        self.ends_in_call = True

    def stopped(self, reason: Any) -> "Draft":
        self.failure = failure_at_stop(reason, self.calls, self.calls, ends_in_call=self.ends_in_call) or self.failure
        return self


def not_yet_listed(known: Sequence[ToolCall], listing: Iterable[ToolCall]) -> list[ToolCall]:
    """The calls that another listing of the same reply adds. What it repeats counts once."""
    unmatched = list(known[: limits.REPLY_CALLS + 1])
    added: list[ToolCall] = []
    for call in listing:
        if len(known) + len(added) > limits.REPLY_CALLS:
            break  # the reply already fails as oversized
        twin = next((index for index, each in enumerate(unmatched) if is_same_call(each, call)), None)
        if twin is None:
            added.append(call)
        else:
            del unmatched[twin]
    return added


def failure_at_stop(
    reason: Any, last_calls: list[ToolCall], all_calls: Sequence[ToolCall], *, ends_in_call: bool = False
) -> Failure | None:
    """What a provider's stop reason means for the reply. If it broke a call, that is marked in `last_calls`."""
    spelled = str(reason).rpartition(".")[2].rpartition(": ")[2]  # an enum's class, or the name of Gemini's filter
    reason = spelled.lower()
    if reason in _CUT_OFF:
        # Anthropic and Bedrock, which spell it so, close half-written arguments into a valid object.
        closed_early = ends_in_call and spelled in ("max_tokens", "model_context_window_exceeded")
        if last_calls and not last_calls[-1].hosted and (closed_early or not last_calls[-1].arguments):
            last_calls[-1] = marked_malformed(last_calls[-1], "the token limit cut it off")
        return Failure("truncated", "the token limit cut the reply off before any content")
    if reason in _BROKEN_CALL:
        refused = last_calls.pop() if last_calls else ToolCall(None, {})
        last_calls.append(marked_malformed(refused, f"the provider refused it as `{reason}`"))
    if reason in _BROKEN_REPLY:
        return Failure("malformed", f"the provider refused the reply as `{reason}`")
    # After a hosted call, no ending could make the reply pass.
    if reason in _UNFINISHED and not any(call.hosted for call in all_calls):
        return Failure("provider_error", f"the provider did not finish the reply: `{reason}`")
    return None
