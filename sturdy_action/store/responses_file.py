"""Reads a recording: a responses file, or a folder of them. A file is `{"responses": [...]}`, a list, or JSON Lines."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json, JsonError, Problem, SturdyError, describe, limits, parse_json
from sturdy_action.files import (
    DiskTree,
    JsonDocument,
    Tree,
    decode,
    is_json_lines,
    json_lines,
    load_document,
    read_text,
)
from sturdy_action.model import PLACEHOLDER

from .exchanges import Shared, is_intact

# The key of a file, or the folder, that holds what the entries share.
SHARED_KEY = "_shared"
_CONFLICT = r"(?ms)^<{7,}(?: [^\n]*)?\n(.*?)(?:^\|{7,}(?: [^\n]*)?\n.*?)?^={7,}\n(.*?)^>{7,}(?: [^\n]*)?(?:\n|\Z)"


class Recording(Struct, frozen=True):
    """What a responses file or a folder holds."""

    # For each case id, its entries in the order of their trials.
    entries: dict[str, list[Json]]
    shared: Shared = {}
    # Each file's other top-level keys, by its name in the folder. A single file has no name.
    headers: dict[str, Json] = {}
    is_folder: bool = False
    # In a folder, the file of each case.
    homes: dict[str, str] = {}
    has_conflicts: bool = False

    @property
    def placeholders(self) -> int:
        """How many cases still have the reply that `sturdy init` made up."""
        return sum(entries[0].get("stamp") == PLACEHOLDER for entries in self.entries.values())


def read_responses(tree: Tree, path: str) -> Recording:
    if tree.kind(path) == "folder":
        return _read_folder(tree, path, parse_responses, lambda text: [text])
    return parse_responses(read_text(tree, path), path)


def read_both_sides(tree: DiskTree, path: str) -> list[Recording]:
    """The recording; or, where a merge has left conflict markers in it, each branch's version of it."""
    if not (tree.root / path).exists():  # it may be a link that leads nowhere yet
        return [Recording({}, is_folder=path.endswith("/"))]
    if tree.kind(path) == "folder":
        ours = _read_folder(tree, path, functools.partial(_parse_a_side, 0), _sides_of)
        return (
            [ours, _read_folder(tree, path, functools.partial(_parse_a_side, 1), _sides_of)]
            if ours.has_conflicts
            else [ours]
        )
    text = read_text(tree, path)
    return [_parse_a_side(side, text, path) for side in range(len(_sides_of(text)))]


def _sides_of(text: str) -> list[str]:
    """The text; or, if it has conflict markers, each branch's version of it."""
    if "<<<<<<<" not in text or not re.search(_CONFLICT, text):
        return [text]
    return [re.sub(_CONFLICT, side, text) for side in (r"\1", r"\2")]


def _parse_a_side(side: int, text: str, path: str) -> Recording:
    if len(sides := _sides_of(text)) == 1:
        return parse_responses(text, path)
    try:
        return replace(parse_responses(sides[side], path), has_conflicts=True)
    except SturdyError:  # git has joined lines that do not belong together
        if text.count('"case_id"') != text.count('"_seal"'):
            message = (
                "has a merge conflict that cannot be read, and entries that `record` did not write. Resolve it by hand."
            )
            raise SturdyError(Problem(message, path)) from None
        return Recording({}, headers={"": {}}, has_conflicts=True)


def _read_folder(
    tree: Tree, folder: str, parse: Callable[[str, str], Recording], versions: Callable[[str], list[str]]
) -> Recording:
    whole = Recording({}, is_folder=True)
    has_conflicts = False
    problems: list[Problem] = []
    for path in _json_files(tree, folder):
        name = posixpath.basename(path)
        try:
            part = parse(read_text(tree, path), path)
        except SturdyError as error:
            problems += error.problems
            continue
        for case_id in part.entries.keys() & whole.homes.keys():
            message = f"is answered in `{whole.homes[case_id]}` too. Keep one."
            problems.append(Problem(message, path, case=case_id))
        whole.entries.update(part.entries)
        whole.shared.update(part.shared)
        whole.headers[name] = part.headers[""]
        whole.homes.update(dict.fromkeys(part.entries, name))
        has_conflicts |= part.has_conflicts
    if problems:
        raise SturdyError(*problems)
    for path in _json_files(tree, posixpath.join(folder, SHARED_KEY)):
        texts = versions(decode(tree.read(path), path, errors="replace").lstrip("\ufeff"))
        has_conflicts |= len(texts) > 1
        for text in texts:
            with contextlib.suppress(JsonError):  # the cases that need it are then stale, or cannot be replayed
                whole.shared.update(_intact({posixpath.basename(path).removesuffix(".json"): parse_json(text)}))
    return replace(whole, has_conflicts=has_conflicts)


def _json_files(tree: Tree, folder: str) -> list[str]:
    names = tree.names(folder) if tree.kind(folder) == "folder" else []
    return [posixpath.join(folder, name) for name in names if name.endswith(".json") and not name.startswith(".")]


def _intact(shared: Any) -> Shared:
    """A listing is named for the inputs, and any other part for its own content."""
    parts = shared.items() if isinstance(shared, dict) else ()
    return {name: part for name, part in parts if re.fullmatch(r"inputs-\w{12}", name) or is_intact(name, part)}


def parse_responses(text: str, path: str) -> Recording:
    try:
        listed, line_of, header = _entries(text, path)
    except SturdyError:
        if conflict := re.search(_CONFLICT, text):
            line = text.count("\n", 0, conflict.start()) + 1
            raise SturdyError(
                Problem("has a merge conflict. Run `sturdy record`, which mends it.", path, line)
            ) from None
        raise
    shared = _intact(header.pop(SHARED_KEY, None))
    entries: dict[str, list[Json]] = {}
    problems = []
    numbers: set[tuple[int, int]] = set()
    for index, entry in enumerate(listed):
        case_id = entry.get("case_id") if isinstance(entry, dict) else None
        if type(case_id) not in (str, int):
            message = f"expected an entry with a `case_id`, got {describe(entry)}. Add the id of the case it answers."
            problems.append(Problem(message, path, line_of(index)))
            continue
        if SHARED_KEY in entry:
            shared.update(_intact(entry.pop(SHARED_KEY)))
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
    return Recording(entries, shared, {"": header})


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
