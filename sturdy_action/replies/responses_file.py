"""Responses files: `{"responses": [...]}`, a list of entries, or JSON Lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from sturdy_action.core import (
    JsonDocument,
    JsonError,
    Problem,
    SturdyError,
    Tree,
    compact_json,
    decode,
    describe,
    limits,
    load_document,
    parse_json_lines,
    redacted_json,
    too_deep,
)

from .entries import reply_entry
from .model import PLACEHOLDER, Reply

_ABOUT = ("case_id", "trial", "stamp", "latency_ms", "usage")


class Recording(NamedTuple):
    # For each case id, its entries in the order of their trials.
    entries: dict[str, list[dict[str, Any]]]
    # Every entry is known to be within the limits for a reply, so none needs measuring again.
    small: bool = False
    # The file's other top-level keys.
    header: dict[str, Any] | None = None

    @property
    def placeholders(self) -> int:
        """How many cases still have the reply that `sturdy init` made up."""
        return sum(entries[0].get("stamp") == PLACEHOLDER for entries in self.entries.values())


def read_responses(tree: Tree, path: str) -> Recording:
    return parse_responses(decode(tree.read(path), path), path)


def parse_responses(text: str, path: str) -> Recording:
    listed, line_of, header = _entries(text, path)
    entries: dict[str, list[dict[str, Any]]] = {}
    problems = []
    for index, entry in enumerate(listed):
        case_id = entry.get("case_id") if isinstance(entry, dict) else None
        if type(case_id) not in (str, int):
            message = f"expected an entry with a `case_id`, got {describe(entry)}. Add the id of the case it answers."
            problems.append(Problem(message, path, line_of(index)))
            continue
        trials = entries.setdefault(str(case_id).strip(), [])
        if (trials or "trial" in entry) and (flaw := _trial_flaw(entry, trials)):
            problems.append(Problem(flaw, path, line_of(index), str(case_id)))
        else:
            trials.append(entry)
    if problems:
        raise SturdyError(*problems)
    for trials in entries.values():
        if len(trials) > 1:
            trials.sort(key=lambda entry: entry["trial"])
    # A YAML alias makes a value larger than its text.
    is_bounded = not _is_yaml(path) and not too_deep(listed)
    small = is_bounded and all(len(each) <= limits.REPLY_BYTES for each in map(compact_json, listed))
    return Recording(entries, small, header)


def _is_yaml(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml"))


def _trial_flaw(entry: dict[str, Any], earlier: list[dict[str, Any]]) -> str | None:
    trial = entry.get("trial")
    if trial is not None and type(trial) is not int:
        return f"`trial` must be a whole number, not {describe(trial)}. Number the trials 1, 2, 3."
    if len(earlier) >= limits.TRIALS:
        return f"has more than the limit of {limits.TRIALS:,} trials. Record fewer."
    if earlier and (trial is None or any(other.get("trial") in (None, trial) for other in earlier)):
        return "has a duplicate response. Keep one, or give each its own `trial` number."
    return None


def _entries(text: str, path: str) -> tuple[list[Any], Callable[[int], int], dict[str, Any]]:
    """The entries, a way to find the line of each, and what else stands at the top."""
    if _is_yaml(path):
        document = load_document(text, path)
    else:
        try:
            if _is_json_lines(text, path):
                numbered = list(parse_json_lines(text))
                return [entry for _, entry in numbered], lambda index: numbered[index][0], {}
            document = JsonDocument(text)
        except JsonError as error:
            raise SturdyError(error.problem(path)) from None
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


def _is_json_lines(text: str, path: str) -> bool:
    first, _, rest = text.lstrip().partition("\n")
    if not first.startswith("{") or not rest.strip():
        return False
    return first.rstrip().endswith("}") and (rest.lstrip().startswith("{") or path.lower().endswith("l"))


def looks_like_responses(tree: Tree, path: str) -> bool:
    try:
        return path.lower().endswith((".json", ".jsonl")) and bool(read_responses(tree, path).entries)
    except SturdyError:
        return False


def numbered_entries(case_id: str, replies: Iterable[Reply]) -> Iterator[dict[str, Any]]:
    return ({"case_id": case_id, "trial": trial, **reply_entry(reply)} for trial, reply in enumerate(replies, 1))


def format_entries(
    entries: Iterable[dict[str, Any]], header: dict[str, Any] | None = None, *, lines: bool = False
) -> Iterator[str]:
    """A file in which a diff shows changed replies apart from changed stamps and timings."""
    if lines:
        yield from (redacted_json(entry) + "\n" for entry in entries)
        return
    yield (f"{redacted_json(header)[:-1]},\n " if header else "{") + '"responses": ['
    for index, entry in enumerate(entries):
        about = redacted_json({key: entry[key] for key in _ABOUT if key in entry})
        said = {key: value for key, value in entry.items() if key not in _ABOUT}
        yield f"{',' if index else ''}\n  " + (f"{about[:-1]},\n   {redacted_json(said)[1:]}" if said else about)
    yield "\n]}\n"
