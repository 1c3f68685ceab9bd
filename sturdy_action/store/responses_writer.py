"""Writes recordings, from replies that are masked already."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.core import Json, JsonError, Problem, SturdyError, fingerprint, json_text, parse_json
from sturdy_action.files import make_folder, remove_file, write_file
from sturdy_action.formats import reply_entry
from sturdy_action.model import CRASH_CAUSES, Transcript

from .base_trials import BASE_KEY
from .exchanges import EXCHANGES_KEY, START_UP_KEY, VARIABLES_KEY, Shared
from .judgements import JUDGED_KEY
from .responses_file import SHARED_KEY, Recording

_ABOUT = (
    "case_id",
    "trial",
    "_further",
    "stamp",
    "_seal",
    "_answers_id",
    "_withheld",
    "model",
    "latency_ms",
    "usage",
    VARIABLES_KEY,
    START_UP_KEY,
    BASE_KEY,
)
_APART = (JUDGED_KEY, "printed")
_A_SHARED_PART = r"(prompt|tools|blocks|start|inputs|replayed|base)-[0-9a-f]{12}"
# A name that every file system takes, and keeps apart from all others.
_PLAIN_NAME = r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_+-]{0,99}"


def numbered_entries(case_id: str, transcripts: Iterable[Transcript], *, with_turns: bool = False) -> Iterator[Json]:
    for trial, transcript in enumerate(map(_without_logs, transcripts), 1):
        yield {"case_id": case_id, "trial": trial, **reply_entry(transcript, with_turns=with_turns)}


def _without_logs(transcript: Transcript) -> Transcript:
    """Drops what the agent printed, which may hold what no masking knows. Only a crash cannot be read without it."""
    is_crash = transcript.failure and transcript.failure.cause in CRASH_CAUSES
    return transcript if is_crash else replace(transcript, output="")


def _file_name(case_id: str) -> str:
    if re.fullmatch(_PLAIN_NAME, case_id):
        return f"{case_id}.json"
    return f"{re.sub(r'[^a-z0-9]+', '-', case_id.lower())[:60].strip('-') or 'case'}-{fingerprint(case_id)}.json"


def write_recording(path: Path, before: Recording, entries: Mapping[str, Sequence[Json]], shared: Shared) -> None:
    """Replaces what was read as `before`. Of a folder, only the files that differ are touched."""
    if before.is_folder:
        _write_folder(path, before, entries, shared)
        return
    listed = list(chain(*entries.values()))
    header = _header_for(before.headers.get("", {}), entries, before)
    if not path.name.lower().endswith((".jsonl", ".ndjson")):
        write_file(path, format_entries(listed, header, shared))
    else:
        write_file(path, _as_lines(listed, shared))


def _as_lines(entries: Sequence[Json], shared: Shared) -> Iterator[str]:
    """Each line must be an entry, so the first holds what they share."""
    for number, entry in enumerate(entries):
        yield json_text({**entry, SHARED_KEY: shared} if shared and not number else entry) + "\n"


def _header_for(header: Json, entries: Mapping[str, Sequence[Json]], before: Recording) -> Json:
    """Remarks at the top of a file speak of the entries that it had."""
    stamps = (
        [[entry.get("stamp") for entry in side] for side in (each, before.entries.get(name, ()))]
        for name, each in entries.items()
    )
    return header if any(now and now == then for now, then in stamps) else {}


def _write_folder(folder: Path, before: Recording, entries: Mapping[str, Sequence[Json]], shared: Shared) -> None:
    """New files come first, so that an interrupt loses nothing."""
    for name, part in shared.items():
        path = folder / SHARED_KEY / f"{name}.json"
        if before.has_conflicts or before.shared.get(name) != part or not path.exists():
            write_file(path, json_text(part, 0 if name.startswith("replayed") else 1) + "\n")
    _write_cases(folder, before, entries)
    for path in (folder / SHARED_KEY).glob("*.json"):
        if path.stem not in shared and re.fullmatch(_A_SHARED_PART, path.stem):
            remove_file(path)


def _write_cases(folder: Path, before: Recording, entries: Mapping[str, Sequence[Json]]) -> None:
    then: dict[str, list[str]] = {file: [] for file in before.headers}
    for case_id, file in before.homes.items():
        then[file].append(case_id)
    now: dict[str, dict[str, Sequence[Json]]] = {}
    for case_id, each in entries.items():
        home = before.homes.get(case_id)
        if home is None or (each != before.entries.get(case_id) and len(then[home]) > 1):
            home = _file_name(case_id)
        if each:
            now.setdefault(home, {})[case_id] = each
    for file, held in now.items():
        if before.has_conflicts or held != {name: before.entries.get(name) for name in then.get(file, ())}:
            header = _header_for(before.headers.get(file, {}), held, before)
            write_file(folder / file, format_entries(chain(*held.values()), header))
    for file in then.keys() - now.keys():
        if then[file] or (before.has_conflicts and b"<<<<<<<" in (folder / file).read_bytes()):
            remove_file(folder / file)


def format_entries(entries: Iterable[Json], header: Json | None = None, shared: Shared | None = None) -> Iterator[str]:
    """A file in which a diff shows changed replies apart from changed stamps and timings."""
    yield (f"{json_text(header)[:-1]},\n " if header else "{") + '"responses": ['
    for index, entry in enumerate(entries):
        about = {key: entry[key] for key in _ABOUT if key in entry}
        said = {key: value for key, value in entry.items() if key not in (*_ABOUT, *_APART, EXCHANGES_KEY)}
        lines = [_fields(about), *(_fields({key: entry[key]}) for key in _APART if key in entry), _fields(said)]
        if EXCHANGES_KEY in entry:
            lines.append(_fields({EXCHANGES_KEY: entry[EXCHANGES_KEY]}))
        yield f"{',' if index else ''}\n  {{" + ",\n   ".join(filter(None, lines)) + "}"
    yield "\n]"
    if shared:
        parts = ",".join(f"\n  {json_text(name)}: {json_text(part)}" for name, part in shared.items())
        yield f',\n "{SHARED_KEY}": {{{parts}\n}}'
    yield "}\n"


def _fields(fields: Json) -> str:
    """An object without its braces, with a line for each turn of a whole run and for each exchange."""
    written = []
    for key, value in fields.items():
        text = json_text(value)
        if key in ("turns", EXCHANGES_KEY) and isinstance(value, list):
            text = "[" + ",".join(f"\n    {json_text(item)}" for item in value) + "]"
        written.append(f"{json_text(key)}: {text}")
    return ", ".join(written)


class Journal:
    """Entries that are paid for and not yet in the recording. An interrupted `record` goes on from them."""

    def __init__(self, path: Path) -> None:
        self.waiting: dict[str, list[Json]] = {}
        self.shared: Shared = {}
        self._path = path
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        for line in text.split("\n"):
            # The last line may have been cut off.
            with contextlib.suppress(JsonError, LookupError, TypeError, AttributeError):
                entry = parse_json(line)
                self.shared.update(entry.pop(SHARED_KEY, {}))
                self.waiting.setdefault(entry["case_id"], []).append(entry)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[Json, Shared], None]]:
        """Gives a function that adds an entry, with the parts that it needs."""
        try:
            make_folder(self._path.parent)
            file = self._path.open("a", buffering=1, encoding="utf-8", errors="replace")
        except OSError as error:
            message = f"cannot be written: {error.strerror}. Choose another `--out`."
            raise SturdyError(Problem(message, str(self._path))) from None

        def add(entry: Json, parts: Shared) -> None:
            new = {name: part for name, part in parts.items() if name not in self.shared}
            self.shared.update(new)
            file.write(json_text({**entry, SHARED_KEY: new}) + "\n")

        with file:
            file.write("\n")
            yield add

    def settle(self, still_waiting: Mapping[str, list[Json]]) -> None:
        """Keeps these entries for their cases, and other cases' as they are."""
        self.waiting.update(still_waiting)
        if entries := list(chain(*self.waiting.values())):
            write_file(self._path, _as_lines(entries, self.shared))
        else:
            remove_file(self._path)
