"""What an agent is asked and what it did, whatever format it speaks."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json, clip, last_part, limits, same_json, show

from .verdict import FailureCause

Role = Literal["system", "user", "assistant", "tool"]

# The stamp of a reply that no agent gave.
PLACEHOLDER = "placeholder"
_HELD = "Not run: this call waits for approval."


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str | None
    # An object, unless `malformed` says why it is not.
    arguments: Any
    id: str | None = None
    # What the tool returned, if the call was answered.
    result: str | None = None
    malformed: str | None = None
    # Run by the provider, such as a web search, and so never one of the case's tools.
    hosted: bool = False
    # The result is an error; the call waits for a person's approval; no stub fitted, so the result is a stand-in.
    failed: bool = False
    held: bool = False
    no_stub: bool = False
    # It only passes the work to another agent, and so changes nothing.
    handoff: bool = False

    @property
    def is_open(self) -> bool:
        """Whether it still waits for one of the case's tools."""
        return self.result is None and not (self.hosted or self.held or self.failed)

    @property
    def took_effect(self) -> bool:
        """Also if no result was recorded."""
        return not (self.failed or self.held or self.malformed)

    def __str__(self) -> str:
        name = clip(self.name or "(no name)", 100)
        if not isinstance(self.arguments, dict):
            return f"{name}({clip(str(self.arguments or ''), 160)})"
        return f"{name}({', '.join(f'{clip(key, 60)}={show(value)}' for key, value in self.arguments.items())})"


class Message(Struct, frozen=True):
    """One message of the conversation that an agent is given."""

    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    # On a tool's result.
    tool_name: str = ""
    tool_call_id: str = ""
    native: tuple[Json, ...] = ()
    # The result is an error.
    failed: bool = False

    def written(self) -> Json:
        """As agents get it and stamps hash it, so this spelling must never change."""
        message: Json = {"role": self.role, "content": self.content}
        if self.tool_calls:
            message["tool_calls"] = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in self.tool_calls]
        if self.role == "tool":
            message.update(tool_name=self.tool_name, tool_call_id=self.tool_call_id)
        return message


class Request(Struct, frozen=True):
    """All that an agent may see. Anything more would let it read the answer."""

    id: str
    messages: tuple[Message, ...]
    tools: list[Json]
    context: Any = None

    def written(self) -> Json:
        request = {"id": self.id, "messages": [message.written() for message in self.messages], "tools": self.tools}
        return request if self.context is None else {**request, "context": self.context}


class Turn(Struct, frozen=True, omit_defaults=True):
    """What one party said and called at once, before any of those calls had a result."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    # The turn as the provider gave it, since a model's reasoning must go back to it unchanged.
    native: tuple[Json, ...] = ()
    # Words on the way, which the format sets apart from the answer. Only a whole run is graded on them.
    aside: str = ""

    def messages(self) -> list[Message]:
        """The turn and its calls' results, as history for the next request."""
        calls = tuple(call for call in self.calls if not call.hosted)
        results = (
            Message("tool", _HELD if c.held else c.result or "", (), c.name or "", c.id or "", failed=c.failed)
            for c in calls
        )
        return [Message(self.role, self.text, calls, native=self.native), *results]


class Failure(Struct, frozen=True):
    """Why a run did not end with a usable reply."""

    cause: FailureCause
    message: str


class Usage(Struct, frozen=True):
    input_tokens: int
    output_tokens: int

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


class Transcript(Struct, frozen=True, omit_defaults=True):
    """What happened after the agent was given a case."""

    turns: tuple[Turn, ...] = ()
    failure: Failure | None = None
    usage: Usage | None = None
    latency_ms: float | None = None
    # Ties a recorded transcript to what produced it.
    stamp: str | None = None
    # With `raw`, the turns hold the model's own calls, and these are what the agent's adapter made of them.
    adapted: tuple[ToolCall, ...] | None = None
    # The end of what the agent printed, and the model that answered if it is known. Neither is graded.
    output: str = ""
    model: str = ""

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        calls: tuple[ToolCall, ...] = ()
        for turn in self.turns:
            calls += turn.calls
        return calls

    @property
    def text(self) -> str:
        """All that the agent said."""
        text = ""
        for turn in self.turns:
            if turn.text and turn.role == "assistant":
                text = f"{text}\n{turn.text}" if text else turn.text
        return text

    @property
    def adapter_diff(self) -> bool:
        return self.adapted is not None and not _same_calls(self.calls, self.adapted)

    def same_as(self, other: "Transcript") -> bool:
        return (self.text, self.failure) == (other.text, other.failure) and _same_calls(self.calls, other.calls)

    def with_adapted_calls(self) -> "Transcript":
        """A whole run keeps one list of calls: the model's own, and those that the adapter added to other tools."""
        if self.adapted is None:
            return self
        added = [call for call in self.adapted if call.name not in {own.name for own in self.calls}]
        return replace(self, turns=self.turns + one_turn("", *added).turns, adapted=None)

    def as_a_whole_run(self) -> "Transcript":
        """With every call that was made, and every word that was said."""
        turns = (
            turn if turn.aside in turn.text else replace(turn, text=f"{turn.aside}\n{turn.text}".strip(), aside="")
            for turn in self.with_adapted_calls().turns
        )
        return replace(self, turns=tuple(turns), adapted=None)

    def followed_by(self, later: "Transcript") -> "Transcript":
        """Both parts of one run. It ends as the later one does."""
        both = (self, later)
        adapted = tuple(call for each in both for call in (each.calls if each.adapted is None else each.adapted))
        latencies = [each.latency_ms for each in both if each.latency_ms is not None]
        return Transcript(
            self.turns + later.turns,
            later.failure,
            self.usage + later.usage if self.usage and later.usage else self.usage or later.usage,
            sum(latencies) if latencies else None,
            adapted=None if self.adapted is None and later.adapted is None else adapted,
            output=kept_output(self.output, later.output),
            model=self.model or later.model,
        )

    def __str__(self) -> str:
        calls, text = self.calls, self.text.strip()
        parts = [str(call) for call in calls[:5]]
        if len(calls) > 5:
            parts.append(f"and {len(calls) - 5} more calls")
        if text:
            parts.append(show(text, 300))
        return " ".join(parts) or (f"({self.failure.cause.replace('_', ' ')})" if self.failure else "(silence)")


def _same_calls(*sides: tuple[ToolCall, ...]) -> bool:
    """Ids differ from run to run, and do not count."""
    return same_json(*([(call.name, call.arguments, call.malformed, call.hosted) for call in side] for side in sides))


def kept_output(*parts: str) -> str:
    return last_part("\n".join(filter(None, parts)), limits.KEPT_OUTPUT_CHARS) if any(parts) else ""


def one_turn(text: str = "", *calls: ToolCall) -> Transcript:
    return Transcript((Turn("assistant", text, calls),) if text or calls else ())


def failed(cause: FailureCause, message: str) -> Transcript:
    return Transcript(failure=Failure(cause, message))


def too_slow(timeout: float) -> Failure:
    return Failure("timeout", f"no reply within {timeout:g} s; raise `timeout` if the agent needs longer")


_MEGABYTES = limits.AGENT_OUTPUT_BYTES // limits.MEGABYTE
TOO_MUCH_OUTPUT = Failure("oversized", f"the agent wrote more than the limit of {_MEGABYTES} MB")
