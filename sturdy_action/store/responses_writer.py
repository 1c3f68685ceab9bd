"""Writes responses files."""

from collections.abc import Iterable, Iterator

from sturdy_action.core import Json, redacted_json
from sturdy_action.formats import reply_entry
from sturdy_action.model import Transcript

_ABOUT = ("case_id", "trial", "stamp", "latency_ms", "usage")


def numbered_entries(case_id: str, transcripts: Iterable[Transcript], *, with_turns: bool = False) -> Iterator[Json]:
    for trial, transcript in enumerate(transcripts, 1):
        yield {"case_id": case_id, "trial": trial, **reply_entry(transcript, with_turns=with_turns)}


def format_entries(entries: Iterable[Json], header: Json | None = None, *, lines: bool = False) -> Iterator[str]:
    """A file in which a diff shows changed replies apart from changed stamps and timings."""
    if lines:
        yield from (redacted_json(entry) + "\n" for entry in entries)
        return
    yield (f"{redacted_json(header)[:-1]},\n " if header else "{") + '"responses": ['
    for index, entry in enumerate(entries):
        about = redacted_json({key: entry[key] for key in _ABOUT if key in entry})
        said = {key: value for key, value in entry.items() if key not in _ABOUT}
        yield f"{',' if index else ''}\n  " + (f"{about[:-1]},\n   {_said(said)[1:]}" if said else about)
    yield "\n]}\n"


def _said(fields: Json) -> str:
    """Each turn of a whole run gets a line of its own."""
    if not isinstance(turns := fields.get("turns"), list):
        return redacted_json(fields)
    lines = ",".join(f"\n    {redacted_json(turn)}" for turn in turns)
    rest = {key: value for key, value in fields.items() if key != "turns"}
    return f'{{"turns": [{lines}]' + (f", {redacted_json(rest)[1:]}" if rest else "}")
