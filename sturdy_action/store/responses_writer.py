"""Writes responses files, from replies that are masked already."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.core import Json, JsonError, Problem, SturdyError, json_text, parse_json
from sturdy_action.files import make_folder, write_file
from sturdy_action.formats import read_reply, reply_entry
from sturdy_action.model import CRASH_CAUSES, Transcript

from .judgements import JUDGED_KEY
from .watching import LISTING_KEY

_ABOUT = ("case_id", "trial", "stamp", "model", "latency_ms", "usage")
_APART = (LISTING_KEY, JUDGED_KEY, "printed")


def numbered_entries(case_id: str, transcripts: Iterable[Transcript], *, with_turns: bool = False) -> Iterator[Json]:
    for trial, transcript in enumerate(map(_without_logs, transcripts), 1):
        yield {"case_id": case_id, "trial": trial, **reply_entry(transcript, with_turns=with_turns)}


def _without_logs(transcript: Transcript) -> Transcript:
    """Drops what the agent printed, which may hold what no masking knows. Only a crash cannot be read without it."""
    is_crash = transcript.failure and transcript.failure.cause in CRASH_CAUSES
    return transcript if is_crash else replace(transcript, output="")


def write_recording(path: Path, entries: Iterable[Json], header: Json | None) -> None:
    write_file(path, format_entries(entries, header, lines=path.name.lower().endswith((".jsonl", ".ndjson"))))


def format_entries(entries: Iterable[Json], header: Json | None = None, *, lines: bool = False) -> Iterator[str]:
    """A file in which a diff shows changed replies apart from changed stamps and timings."""
    if lines:
        yield from (json_text(entry) + "\n" for entry in entries)
        return
    yield (f"{json_text(header)[:-1]},\n " if header else "{") + '"responses": ['
    for index, entry in enumerate(entries):
        about = json_text({key: entry[key] for key in _ABOUT if key in entry})
        said = {key: value for key, value in entry.items() if key not in (*_ABOUT, *_APART)}
        for key in filter(entry.__contains__, _APART):
            about = f'{about[:-1]},\n   "{key}": {json_text(entry[key])}}}'
        yield f"{',' if index else ''}\n  " + (f"{about[:-1]},\n   {_said(said)[1:]}" if said else about)
    yield "\n]}\n"


def _said(fields: Json) -> str:
    """The reply as JSON, with a line for each turn of a whole run."""
    if not isinstance(turns := fields.get("turns"), list):
        return json_text(fields)
    lines = ",".join(f"\n    {json_text(turn)}" for turn in turns)
    rest = {key: value for key, value in fields.items() if key != "turns"}
    return f'{{"turns": [{lines}]' + (f", {json_text(rest)[1:]}" if rest else "}")


def _journal_line(case_id: str, transcript: Transcript) -> str:
    """The reply with whatever turns and results it has, since the journal does not know what the case needs."""
    has_turns = len(transcript.turns) > 1 or not all(call.is_open for call in transcript.calls)
    entries = numbered_entries(case_id, [transcript], with_turns=has_turns and transcript.adapted is None)
    return "".join(format_entries(entries, lines=True))


class Journal:
    """Replies that are paid for and not yet in the recording. An interrupted `record` goes on from them."""

    def __init__(self, path: Path) -> None:
        self.waiting: dict[str, list[Transcript]] = {}
        self._path = path
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        for line in text.split("\n"):
            with contextlib.suppress(JsonError, LookupError, TypeError):  # the last line may have been cut off
                entry = parse_json(line)
                self.waiting.setdefault(entry["case_id"], []).append(read_reply(entry))

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[str, Transcript], object]]:
        """Gives a function that adds a case's reply."""
        try:
            make_folder(self._path.parent)
            file = self._path.open("a", buffering=1, encoding="utf-8", errors="replace")
        except OSError as error:
            message = f"cannot be written: {error.strerror}. Choose another `--out`."
            raise SturdyError(Problem(message, str(self._path))) from None
        with file:
            file.write("\n")
            yield lambda case_id, transcript: file.write(_journal_line(case_id, transcript))

    def settle(self, still_waiting: Mapping[str, list[Transcript]]) -> None:
        """Keeps these replies for their cases, and other cases' as they are."""
        self.waiting.update(still_waiting)
        if lines := [_journal_line(name, reply) for name, replies in self.waiting.items() for reply in replies]:
            write_file(self._path, lines)
        else:
            with contextlib.suppress(OSError):
                self._path.unlink()
