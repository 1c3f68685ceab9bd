"""What the readers fill in while they walk a reply."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import limits
from sturdy_action.model import Failure, ToolCall, Transcript, Turn, Usage, one_turn

from .calls import is_same_call, marked_malformed
from .results import Result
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


class Draft:
    """`calls` and `texts` are the latest turn's."""

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.texts: list[str] = []
        self.failure: Failure | None = None
        self.ends_in_call = False
        self.usage: Usage | None = None
        # Content that is neither text nor a call, as phrases; and results whose calls are not here.
        self.left_out: list[str] = []
        self.unclaimed: list[Result] = []
        self._asides: list[str] = []
        self._earlier: list[Turn] = []
        self._turn_is_over = False

    @property
    def all_calls(self) -> list[ToolCall]:
        return [*(call for turn in self._earlier for call in turn.calls), *self.calls]

    def say(self, text: Any) -> None:
        if not (text := a_text(text)):
            return
        # Blocks split a sentence around a citation, so only a call or a sentence's end starts a new line.
        is_apart = self.texts and (self.ends_in_call or self.texts[-1].endswith((".", "!", "?", ":")))
        self.texts.append(f"\n{text}" if is_apart and not text[0].isspace() else text)
        self.ends_in_call = False

    def set_words_aside(self) -> None:
        """What was said so far is not the answer."""
        for index, turn in enumerate(self._earlier):
            if turn.role != "user" and turn.text:
                self._earlier[index] = replace(turn, text="", aside=f"{turn.aside}\n{turn.text}".strip())
        self._asides += filter(None, ["".join(self.texts)])
        self.texts = []

    def add(self, call: ToolCall) -> None:
        self.calls.append(call)
        self.ends_in_call = True

    def merge(self, listing: Iterable[ToolCall]) -> None:
        """Take in another listing of the same reply: what it repeats counts once, and the rest is added."""
        unmatched = self.all_calls[: limits.REPLY_CALLS + 1]
        for call in listing:
            if len(self.calls) > limits.REPLY_CALLS:
                return  # the reply already fails as oversized
            twin = next((index for index, known in enumerate(unmatched) if is_same_call(known, call)), None)
            if twin is None:
                self.calls.append(call)
            else:
                del unmatched[twin]

    def stopped(self, reason: Any) -> "Draft":
        """Take in a provider's stop reason. Calls are read from the content, never guessed from this."""
        spelled = str(reason).rpartition(".")[2].rpartition(": ")[2]  # an enum's class, or the name of Gemini's filter
        reason = spelled.lower()
        if reason in _CUT_OFF:
            self.failure = Failure("truncated", "the token limit cut the reply off before any content")
            # Anthropic and Bedrock, which spell it so, close half-written arguments into a valid object.
            closed_early = self.ends_in_call and spelled in ("max_tokens", "model_context_window_exceeded")
            if self.calls and not self.calls[-1].hosted and (closed_early or not self.calls[-1].arguments):
                self.calls[-1] = marked_malformed(self.calls[-1], "the token limit cut it off")
        elif reason in _BROKEN_CALL:
            refused = self.calls.pop() if self.calls else ToolCall(None, {})
            self.add(marked_malformed(refused, f"the provider refused it as `{reason}`"))
        elif reason in _BROKEN_REPLY:
            self.failure = Failure("malformed", f"the provider refused the reply as `{reason}`")
        # After a hosted call, no ending could make the reply pass.
        elif reason in _UNFINISHED and not any(call.hosted for call in self.all_calls):
            self.failure = Failure("provider_error", f"the provider did not finish the reply: `{reason}`")
        return self

    def end_turn(self) -> None:
        """A tool or the user has answered, so whatever follows is a new turn."""
        self._turn_is_over = True

    def _start_turn(self) -> None:
        self._earlier += self._latest()
        self.calls, self.texts, self._asides, self._turn_is_over = [], [], [], False

    def _latest(self) -> list[Turn]:
        turn = Turn("assistant", "".join(self.texts), tuple(self.calls), aside="\n".join(self._asides))
        return [turn] if turn.text or turn.calls or turn.aside else []

    def user_says(self, text: str) -> None:
        self._start_turn()
        self._earlier.append(Turn("user", text))

    def answer(self, results: Iterable[Result]) -> "Draft":
        """Logs repeat ids, so a result goes to the latest turn that has an open call with its id, or else its name."""
        for result in results:
            self.left_out += result.left_out
            if not _answered(self.calls, result):
                for index in reversed(range(len(self._earlier))):
                    if _answered(calls := list(self._earlier[index].calls), result):
                        self._settle(index, calls)
                        break
                else:
                    self.unclaimed.append(result)
        return self

    def _settle(self, index: int, calls: list[ToolCall]) -> None:
        """A call that was held until the user had spoken takes effect only then."""
        turn = self._earlier[index]
        released = [new for old, new in zip(turn.calls, calls, strict=True) if old.held and not new.held]
        if released and any(later.role == "user" for later in self._earlier[index:]):
            self._earlier += one_turn("", *released).turns
        else:
            self._earlier[index] = replace(turn, calls=tuple(calls))

    def follow_with(self, message: "Draft", *, last_words: bool = False) -> None:
        """Every call counts, and how the last message ended. With `last_words`, its text replaces the earlier text."""
        is_empty = not (message.calls or message.texts or message.failure)
        if self._turn_is_over and (message._asides or not is_empty):
            self._start_turn()
        self._asides += message._asides
        self.left_out += message.left_out
        if is_empty:
            return
        if message.texts and last_words:
            self.set_words_aside()
        self.calls += message.calls
        self.texts += ["\n", *message.texts] if self.texts and message.texts else message.texts
        self.failure = message.failure

    def transcript(self) -> Transcript:
        return Transcript((*self._earlier, *self._latest()), self.failure, self.usage)


def _answered(calls: list[ToolCall], result: Result) -> bool:
    for index, call in enumerate(calls):
        if call.result is None and result.answers(call):
            calls[index] = replace(call, result=result.text, failed=result.failed, held=result.text is None)
            return True
    return False
