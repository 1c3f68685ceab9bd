"""A log file as a list of records, from JSON in any of its layouts, from YAML or from CSV."""

import csv
import io
import re

from sturdy_action.core import JsonError, Problem, SturdyError, limits, parse_within_limits
from sturdy_action.files import JsonDocument, Tree, is_json_lines, json_lines, load_document, read_text

from .excerpt import Logged, no_messages

_LIST_ON_EACH_LINE = re.compile(r"\s*\[.*\]\s*\n\s*\[")
# As `jq` and OpenTelemetry's console exporter write them: indented, so that only the outer braces start a line.
_BETWEEN_OBJECTS = re.compile(r"(?<=\n\})(?=\s*\{)")
NAMES_COME_FIRST = "The first line must name each column, with no title or `sep=` above it."
_NO_JSON = "does not start as JSON does. If it is YAML or CSV, end its name in `.yaml` or `.csv`."


def records_in(tree: Tree, path: str, problems: list[Problem]) -> list[Logged]:
    text = read_text(tree, path)
    if is_a_table(path):
        return _rows(text, path)
    is_yaml = path.lower().endswith((".yaml", ".yml"))
    if is_json_lines(text, path) or _LIST_ON_EACH_LINE.match(text):
        return [_on_line(value, path, line) for line, value in json_lines(text, path, problems)]
    if not is_yaml and len(pieces := _BETWEEN_OBJECTS.split(text)) > 1:
        return _one_after_another(pieces, path, problems)
    if not is_yaml and re.match(r"\s*[\w#-]", text):
        raise SturdyError(Problem(_NO_JSON, path, 1))
    document = load_document(text, path) if is_yaml else JsonDocument(text, path, parse_within_limits)
    if not document.data or not isinstance(document.data, (list, dict)):
        raise SturdyError(no_messages(_on_line(None, path, 1)))
    return Logged(document.data, path, document.line).each()


def is_a_table(path: str) -> bool:
    return path.lower().endswith((".csv", ".tsv"))


def _rows(text: str, path: str) -> list[Logged]:
    """Each row as an object of texts, without its empty cells."""
    csv.field_size_limit(limits.FILE_BYTES)
    # A spreadsheet separates the columns as its language does.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    names: list[str] = []
    rows = []
    line = 1
    try:
        for cells in reader:
            if not names and any(cells):
                names = [cell.strip() for cell in cells]
            elif any(cells[len(names) :]):
                message = f"has more cells than the first line has names. {NAMES_COME_FIRST} Quote any comma in a cell."
                raise SturdyError(Problem(message, path, line))
            elif filled := {name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()}:
                rows.append(_on_line(filled, path, line))
            line = reader.line_num + 1
    except csv.Error as error:
        raise SturdyError(Problem(f"is not valid CSV: {error}. Check the quotes in this row.", path, line)) from None
    if not rows:
        raise SturdyError(Problem(f"has no rows. {NAMES_COME_FIRST} Add a row for each case.", path))
    return rows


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
