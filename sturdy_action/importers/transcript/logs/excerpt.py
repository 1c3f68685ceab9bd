"""The records of a log file, and the excerpts that every kind of log is turned into."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import JsonError, Place, Problem, SturdyError, decoded, parse_within_limits
from sturdy_action.files import JsonDocument, Tree, is_json_lines, json_lines, read_text

_LIST_ON_EACH_LINE = re.compile(r"\s*\[.*\]\s*\n\s*\[")
# As `jq` and OpenTelemetry's console exporter write them: indented, so that only the outer braces start a line.
_BETWEEN_OBJECTS = re.compile(r"(?<=\n\})(?=\s*\{)")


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


class Excerpt(Struct, frozen=True):
    """One conversation, or one request in it, with its messages as they were logged."""

    start: Logged
    items: list[Logged]
    tools: Logged | None = None
    name: str = ""
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    context: Any = None
    # Set on one request to a model, which the next may continue. It names the trace, where there is one.
    thread: str | None = None
    runs: tuple[ToolRun, ...] = ()
    # Somebody wrote it as what should happen, so every turn and every call counts.
    is_expectation: bool = False


def records_in(tree: Tree, path: str, problems: list[Problem]) -> list[Logged]:
    text = read_text(tree, path)
    if is_json_lines(text, path) or _LIST_ON_EACH_LINE.match(text):
        return [_on_line(value, path, line) for line, value in json_lines(text, path, problems)]
    if len(pieces := _BETWEEN_OBJECTS.split(text)) > 1:
        return _one_after_another(pieces, path, problems)
    document = JsonDocument(text, path, parse_within_limits)
    if not document.data or not isinstance(document.data, (list, dict)):
        raise SturdyError(no_messages(_on_line(None, path, 1)))
    return Logged(document.data, path, document.line).each()


def no_messages(record: Logged) -> Problem:
    return record.problem('holds no messages. Give a list of them, `{"messages": [...]}`, or one message on each line.')


def _on_line(value: object, path: str, line: int) -> Logged:
    return Logged(value, path, lambda _: line)


def _one_after_another(pieces: list[str], path: str, problems: list[Problem]) -> list[Logged]:
    records = []
    line = 1
    for piece in pieces:
        try:
            records.append(_on_line(parse_within_limits(piece), path, line + piece[: piece.find("{")].count("\n")))
        except JsonError as error:
            problems.append(error.problem(path, line + (error.line or 1) - 1))
        line += piece.count("\n")
    return records
