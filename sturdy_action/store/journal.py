"""Replies that are not in the responses file yet, kept on disk so that even a killed process loses none."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from sturdy_action.core import Json, JsonError, Problem, SturdyError, parse_json
from sturdy_action.files import make_folder, write_file
from sturdy_action.formats import read_reply
from sturdy_action.model import Transcript

from .responses_writer import format_entries, numbered_entries


def _entries(case_id: str, transcripts: list[Transcript]) -> Iterator[Json]:
    """With whatever turns and results there are, since the journal does not know what the case needs."""
    for transcript in transcripts:
        has_turns = len(transcript.turns) > 1 or not all(call.is_open for call in transcript.calls)
        yield from numbered_entries(case_id, [transcript], with_turns=has_turns and transcript.adapted is None)


class Journal:
    def __init__(self, path: Path) -> None:
        self.waiting: dict[str, list[Transcript]] = {}
        self._path = path
        self._file: TextIO | None = None
        for line in path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else ():
            with contextlib.suppress(JsonError, LookupError, TypeError):  # the last line may have been cut off
                entry = parse_json(line)
                self.waiting.setdefault(entry["case_id"], []).append(read_reply(entry))

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        try:
            make_folder(self._path.parent)
            self._file = self._path.open("a", encoding="utf-8", errors="replace")
        except OSError as error:
            message = f"cannot be written: {error.strerror}. Choose another `--out`."
            raise SturdyError(Problem(message, str(self._path))) from None
        with self._file:
            self._file.write("\n")
            yield

    def add(self, case_id: str, transcript: Transcript) -> None:
        assert self._file
        self._file.writelines(format_entries(_entries(case_id, [transcript]), lines=True))
        self._file.flush()

    def settle(self, still_waiting: Mapping[str, list[Transcript]]) -> None:
        """Keep these replies for their cases, and other cases' as they are."""
        self.waiting.update(still_waiting)
        if entries := [entry for name, replies in self.waiting.items() for entry in _entries(name, replies)]:
            write_file(self._path, format_entries(entries, lines=True))
        else:
            with contextlib.suppress(OSError):
                self._path.unlink()
