"""The excerpts that every kind of log is turned into, and the values that they are made of."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, Place, Problem, count, decoded


class Logged(Struct, frozen=True):
    """A value that knows where in the log it stands."""

    value: Any
    path: str
    line_of: Callable[[Place], int]
    place: Place = ()

    def get(self, *keys: str) -> "Logged":
        """The first of these keys that holds something. Its value is None if none does."""
        fields = self.value if isinstance(self.value, dict) else {}
        key = next((key for key in keys if fields.get(key)), None)
        return self.holding(None) if key is None else replace(self, value=fields[key], place=(*self.place, key))

    def text(self, *keys: str) -> str:
        return str(self.get(*keys).value or "")

    def has(self, *keys: str) -> bool:
        return isinstance(self.value, dict) and any(key in self.value for key in keys)

    def each(self) -> list["Logged"]:
        """A list's items. A single value stands for a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [replace(self, value=item, place=(*self.place, index)) for index, item in enumerate(self.value)]

    def holding(self, value: Any) -> "Logged":
        return replace(self, value=value)

    def decoded(self) -> "Logged":
        """Loggers often keep a list or an object as JSON text."""
        return self.holding(decoded(self.value))

    def as_message(self, role: str) -> list["Logged"]:
        """A prompt or a reply that is logged apart from the messages, if there is one."""
        if isinstance(self.value, dict) and "parts" in self.value:
            return [self.holding({**self.value, "role": role})]
        return [self.holding({"role": role, "content": self.value})] if self.value else []

    def problem(self, message: str) -> Problem:
        return Problem(message, self.path, self.line_of(self.place))


class ToolRun(ToolCall, frozen=True, eq=False):
    """A call, as the tool's own span in a trace has it."""

    # A definition, where the span has one.
    tool: Logged | None = None


class WantedCall(ToolCall, frozen=True):
    """A call as a case is to expect it."""

    # For the arguments that need not have their exact value. An empty one lets any value pass.
    matchers: dict[str, Json] = field(default_factory=dict)
    optional: bool = False


class StatedStep(Struct, frozen=True):
    """What a data set says that the agent should do after one message."""

    # Blank in the first step, whose words end the excerpt's messages.
    user: str
    # The lists of calls that are right. There is none if the data set does not speak of calls.
    ways: tuple[tuple[WantedCall, ...], ...]
    ordered: bool = False
    reply: str = ""
    forbidden: tuple[WantedCall, ...] = ()
    # The later messages of the user, where the step is a whole dialogue.
    user_said: tuple[str, ...] = ()


class Excerpt(Struct, frozen=True):
    """One conversation, or one request in it, with its messages as they were logged."""

    start: Logged
    items: list[Logged]
    tools: Logged | None = None
    name: str = ""
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    # What was not read, and may hold calls.
    unread: tuple[str, ...] = ()
    context: Any = None
    # Set on one request to a model, which the next may continue. It names the trace, where there is one.
    thread: str | None = None
    # It goes on from the last excerpt of its thread, even if it repeats nothing of that.
    goes_on: bool = False
    # All the runs of its trace, and those of them that came between this request and the next.
    runs: tuple[ToolRun, ...] = ()
    next_runs: tuple[ToolRun, ...] = ()
    # Somebody wrote it as what should happen, so every turn and every call counts, but for so many items at its start.
    is_expectation: bool = False
    given_items: int = 0
    stated: tuple[StatedStep, ...] = ()


def no_messages(record: Logged) -> Problem:
    return record.problem('holds no messages. Give a list of them, `{"messages": [...]}`, or one message on each line.')


def left_out_lines(reasons: Counter[str]) -> tuple[str, ...]:
    """A note on the lines of a session's file that are no part of its conversation."""
    kinds = ", ".join(f"{number:,} {why}" for why, number in reasons.items())
    return (f"Left out {count(reasons.total(), 'line')}: {kinds}.",) if reasons else ()
