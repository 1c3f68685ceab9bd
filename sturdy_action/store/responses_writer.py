"""Writes responses files, from replies that are masked already."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.core import Json, json_text
from sturdy_action.files import write_file
from sturdy_action.formats import reply_entry
from sturdy_action.model import CRASH_CAUSES, Transcript

from .judgements import JUDGED_KEY
from .watch_listing import LISTING_KEY

_ABOUT = ("case_id", "trial", "stamp", "model", "latency_ms", "usage")
_APART = (LISTING_KEY, JUDGED_KEY, "printed")


def numbered_entries(case_id: str, transcripts: Iterable[Transcript], *, with_turns: bool = False) -> Iterator[Json]:
    for trial, transcript in enumerate(map(_without_logs, transcripts), 1):
        yield {"case_id": case_id, "trial": trial, **reply_entry(transcript, with_turns=with_turns)}


def _without_logs(transcript: Transcript) -> Transcript:
    """These files are committed, and logs may hold what no masking knows. Only a crash cannot be read without them."""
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
    """Each turn of a whole run gets a line of its own."""
    if not isinstance(turns := fields.get("turns"), list):
        return json_text(fields)
    lines = ",".join(f"\n    {json_text(turn)}" for turn in turns)
    rest = {key: value for key, value in fields.items() if key != "turns"}
    return f'{{"turns": [{lines}]' + (f", {json_text(rest)[1:]}" if rest else "}")
