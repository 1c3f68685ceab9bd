"""Responses files: `{"responses": [...]}`, a list of entries, or JSON Lines."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from sturdy_action.core import Json, Problem, SturdyError, describe, limits, parse_json
from sturdy_action.files import JsonDocument, Tree, is_json_lines, json_lines, load_document, read_text
from sturdy_action.model import PLACEHOLDER


class Recording(Struct, frozen=True):
    """What a responses file holds."""

    # For each case id, its entries in the order of their trials.
    entries: dict[str, list[Json]]
    # The file's other top-level keys.
    header: Json | None = None

    @property
    def placeholders(self) -> int:
        """How many cases still have the reply that `sturdy init` made up."""
        return sum(entries[0].get("stamp") == PLACEHOLDER for entries in self.entries.values())


def read_responses(tree: Tree, path: str) -> Recording:
    return parse_responses(read_text(tree, path), path)


def parse_responses(text: str, path: str) -> Recording:
    listed, line_of, header = _entries(text, path)
    entries: dict[str, list[Json]] = {}
    problems = []
    numbers: set[tuple[int, int]] = set()
    for index, entry in enumerate(listed):
        case_id = entry.get("case_id") if isinstance(entry, dict) else None
        if type(case_id) not in (str, int):
            message = f"expected an entry with a `case_id`, got {describe(entry)}. Add the id of the case it answers."
            problems.append(Problem(message, path, line_of(index)))
            continue
        trials = entries.setdefault(str(case_id).strip(), [])
        if (trials or "trial" in entry) and (error := _trial_error(entry, trials, numbers)):
            problems.append(Problem(error, path, line_of(index), str(case_id)))
        else:
            trials.append(entry)
    if problems:
        raise SturdyError(*problems)
    for trials in entries.values():
        if len(trials) > 1:
            trials.sort(key=lambda entry: entry["trial"])
    return Recording(entries, header)


def _trial_error(entry: Json, earlier: list[Json], numbers: set[tuple[int, int]]) -> str | None:
    """`numbers` gathers the trial numbers seen so far, each with its case's list."""
    trial = entry.get("trial")
    if trial is not None and type(trial) is not int:
        return f"`trial` must be a whole number, not {describe(trial)}. Number the trials 1, 2, 3."
    if len(earlier) >= limits.TRIALS:
        return f"has more than the limit of {limits.TRIALS:,} trials. Record fewer."
    if earlier and (trial is None or earlier[0].get("trial") is None or (id(earlier), trial) in numbers):
        return "has a duplicate response. Keep one, or give each its own `trial` number."
    if trial is not None:
        numbers.add((id(earlier), trial))
    return None


def _entries(text: str, path: str) -> tuple[list[Any], Callable[[int], int], Json]:
    """The entries, a way to find the line of each, and what else stands at the top."""
    # A JSON entry that nests too deeply fails only its own case, so the limit is not applied here.
    is_yaml = path.lower().endswith((".yml", ".yaml"))
    if not is_yaml and is_json_lines(text, path):
        problems: list[Problem] = []
        numbered = list(json_lines(text, path, problems, parse_json))
        if problems:
            raise SturdyError(problems[0])
        return [entry for _, entry in numbered], lambda index: numbered[index][0], {}
    document = load_document(text, path) if is_yaml else JsonDocument(text, path)
    data = document.data
    if isinstance(data, list):
        return data, lambda index: document.line([index]), {}
    if isinstance(data, dict) and isinstance(data.get("responses"), list):
        header = {key: value for key, value in data.items() if key != "responses"}
        return data["responses"], lambda index: document.line(["responses", index]), header
    if isinstance(data, dict) and "case_id" in data:
        return [data], lambda _: 1, {}
    message = 'is not a responses file. Write `{"responses": [{"case_id": ..., "tool_calls": [], "text": ...}]}`.'
    raise SturdyError(Problem(message, path, 1))


def looks_like_responses(tree: Tree, path: str) -> bool:
    try:
        return path.lower().endswith((".json", ".jsonl")) and bool(read_responses(tree, path).entries)
    except SturdyError:
        return False
