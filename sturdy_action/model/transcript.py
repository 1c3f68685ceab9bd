"""What an agent is asked and what it did, whatever format it speaks."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn, paired
from sturdy_action.core import Json, last_part, limits, same_json, show

from .verdict import FailureCause

# The stamp of a reply that no agent gave.
PLACEHOLDER = "placeholder"


class Request(Struct, frozen=True):
    """All that an agent may see. Anything more would let it read the answer."""

    id: str
    conversation: Conversation
    tools: list[Json]
    context: Any = None
    now: str = ""

    def written(self) -> Json:
        request = {"id": self.id, "messages": self.conversation.written(), "tools": self.tools}
        return request if self.context is None else {**request, "context": self.context}


class Failure(Struct, frozen=True):
    """Why a run did not end with a usable reply."""

    cause: FailureCause
    message: str


_MEGABYTES = limits.AGENT_OUTPUT_BYTES // limits.MEGABYTE
TOO_MUCH_OUTPUT = Failure("oversized", f"the agent wrote more than the limit of {_MEGABYTES} MB")


class Usage(Struct, frozen=True):
    input_tokens: int
    output_tokens: int

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


class Transcript(Conversation, frozen=True, omit_defaults=True):
    """What happened after the agent was given a case: the rest of the conversation, and how the run went."""

    failure: Failure | None = None
    usage: Usage | None = None
    latency_ms: float | None = None
    # Ties a recorded transcript to what produced it.
    stamp: str | None = None
    # The end of what the agent printed, and the model that answered if it is known. Neither is graded.
    output: str = ""
    model: str = ""
    # Two trials with the same one had the very same answers from their model, and so cannot differ by chance.
    answers_id: str = ""
    # In a recording: it was asked for because the case looked worse, and is none of the case's first trials.
    is_further: bool = False
    # In a variant: the agent's requests to its model were seen, and none held the planted instruction.
    is_withheld: bool = False

    @property
    def adapted(self) -> tuple[ToolCall, ...] | None:
        """The calls as the agent's adapter passed them on, if any reply had `raw`."""
        for any_turn in self.turns:
            if any_turn.adapted is not None:
                by_turn = (turn.calls if turn.adapted is None else turn.adapted for turn in self.turns)
                return tuple(call for calls in by_turn for call in calls)
        return None

    @property
    def adapter_diff(self) -> bool:
        return self.adapted is not None and not _same_calls(self.calls, self.adapted)

    def same_as(self, other: "Transcript") -> bool:
        ours, theirs = ((each.text, each.failure, each.stopped_by) for each in (self, other))
        return ours == theirs and _same_calls(self.calls, other.calls)

    def with_adapted_calls(self) -> "Transcript":
        """With one list of calls: the model's own, and those that the adapter added."""
        if self.adapted is None:
            return self
        twins = paired(self.adapted, self.calls)
        added = one_turn("", *(call for position, call in enumerate(self.adapted) if position not in twins))
        own = tuple(
            replace(turn, adapted=None) for turn in self.turns if turn.text or turn.calls or turn.adapted is None
        )
        return replace(self, turns=own + added.turns)

    def as_a_whole_run(self) -> "Transcript":
        """With every call that was made, and every word that was said."""
        turns = (
            turn if turn.aside in turn.text else replace(turn, text=f"{turn.aside}\n{turn.text}".strip(), aside="")
            for turn in self.with_adapted_calls().turns
        )
        return replace(self, turns=tuple(turns))

    def followed_by(self, later: "Transcript") -> "Transcript":
        """Both parts of one run. It ends as the later one does."""
        latencies = [each.latency_ms for each in (self, later) if each.latency_ms is not None]
        return Transcript(
            self.turns + later.turns,
            later.failure,
            self.usage + later.usage if self.usage and later.usage else self.usage or later.usage,
            sum(latencies) if latencies else None,
            output=kept_output(self.output, later.output),
            model=self.model or later.model,
        )

    def __str__(self) -> str:
        calls = self.calls
        parts = [str(call) for call in calls[:5]]
        if len(calls) > 5:
            parts.append(f"and {len(calls) - 5} more calls")
        if text := self.text.strip():
            parts.append(show(text, 300))
        cause = self.failure.cause.replace("_", " ") if self.failure else "silence"
        if self.stopped_by and not self.failure:
            cause = f"stopped by {self.stopped_by}"
        return " ".join(parts) or f"({cause})"


def _same_calls(*sides: tuple[ToolCall, ...]) -> bool:
    """Ids differ from run to run, and do not count."""
    return same_json(*([(call.name, call.arguments, call.malformed, call.hosted) for call in side] for side in sides))


def kept_output(*parts: str) -> str:
    return last_part("\n".join(filter(None, parts)), limits.KEPT_OUTPUT_CHARS)


def one_turn(text: str = "", *calls: ToolCall) -> Transcript:
    return Transcript((Turn("assistant", text, calls),) if text or calls else ())


def failed(cause: FailureCause, message: str) -> Transcript:
    return Transcript(failure=Failure(cause, message))


def too_slow(timeout: float) -> Failure:
    return Failure("timeout", f"no reply within {timeout:g} s; raise `timeout` if the agent needs longer")
