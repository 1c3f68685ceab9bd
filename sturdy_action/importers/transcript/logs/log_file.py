"""A log's records: the items of a JSON list, the lines of JSON Lines, or objects one after another."""

import re

from sturdy_action.core import JsonError, Problem, SturdyError, parse_within_limits
from sturdy_action.files import JsonDocument, Tree, is_json_lines, json_lines, read_text

from .excerpt import Logged

_LIST_ON_EACH_LINE = re.compile(r"\s*\[.*\]\s*\n\s*\[")
# As `jq` and OpenTelemetry's console exporter write them: indented, so that only the outer braces start a line.
_BETWEEN_OBJECTS = re.compile(r"(?<=\n\})(?=\s*\{)")


def records_in(tree: Tree, path: str, problems: list[Problem]) -> list[Logged]:
    text = read_text(tree, path)
    if is_json_lines(text, path) or _LIST_ON_EACH_LINE.match(text):
        return [_on_line(value, path, line) for line, value in json_lines(text, path, problems)]
    first, *others = _BETWEEN_OBJECTS.split(text)
    if others:
        return _one_after_another([first, *others], path, problems)
    document = JsonDocument(text, path, parse_within_limits)
    if not document.data or not isinstance(document.data, (list, dict)):
        raise SturdyError(no_messages(_on_line(None, path, 1)))
    return Logged(document.data, path, document.line).each()


def no_messages(record: Logged) -> Problem:
    return record.problem('holds no messages. Give a list of them, `{"messages": [...]}`, or one message on each line.')


def _on_line(value: object, path: str, line: int) -> Logged:
    return Logged(value, path, lambda _: line)


def _one_after_another(pieces: list[str], path: str, problems: list[Problem]) -> list[Logged]:
    records, line = [], 1
    for piece in pieces:
        try:
            records.append(_on_line(parse_within_limits(piece), path, line + piece[: piece.find("{")].count("\n")))
        except JsonError as error:
            problems.append(error.problem(path, line + (error.line or 1) - 1))
        line += piece.count("\n")
    return records
