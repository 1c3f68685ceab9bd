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
from .model import Reply

_MEASUREMENTS = ("stamp", "latency_ms", "usage")


class Recording(NamedTuple):
    # For each case id, its entries in the order of their trials.
    entries: dict[str, list[dict[str, Any]]]
    # Every entry is known to be within the limits for a reply, so none needs measuring again.
    small: bool = False


def read_responses(tree: Tree, path: str) -> Recording:
    return parse_responses(decode(tree.read(path), path), path)


def parse_responses(text: str, path: str) -> Recording:
    listed, line_of = _entries(text, path)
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
    return Recording(entries, is_bounded and all(len(each) <= limits.REPLY_BYTES for each in map(compact_json, listed)))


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


def _entries(text: str, path: str) -> tuple[list[Any], Callable[[int], int]]:
    if _is_yaml(path):
        document = load_document(text, path)
    else:
        try:
            if _is_json_lines(text, path):
                numbered = list(parse_json_lines(text))
                return [entry for _, entry in numbered], lambda index: numbered[index][0]
            document = JsonDocument(text)
        except JsonError as error:
            raise SturdyError(error.problem(path)) from None
    data = document.data
    if isinstance(data, list):
        return data, lambda index: document.line([index])
    if isinstance(data, dict) and isinstance(data.get("responses"), list):
        return data["responses"], lambda index: document.line(["responses", index])
    if isinstance(data, dict) and "case_id" in data:
        return [data], lambda _: 1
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


def format_responses(replies: Iterable[tuple[str, int, Reply]], *, lines: bool = False) -> Iterator[str]:
    """A file in which a diff shows changed replies apart from changed stamps and timings."""
    yield "" if lines else '{"responses": ['
    for index, (case_id, trial, reply) in enumerate(replies):
        entry = reply_entry(reply)
        about = {"case_id": case_id, "trial": trial, **{key: entry.pop(key) for key in _MEASUREMENTS if key in entry}}
        if lines:
            yield redacted_json({**about, **entry}) + "\n"
        else:
            yield f"{',' if index else ''}\n  {redacted_json(about)[:-1]},\n   {redacted_json(entry)[1:]}"
    yield "" if lines else "\n]}\n"
