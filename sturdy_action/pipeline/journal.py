"""Replies that are not in the responses file yet, kept on disk so that even a killed process loses none."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from sturdy_action.core import JsonError, Problem, SturdyError, make_folder, parse_json, write_file
from sturdy_action.replies import Reply, format_entries, numbered_entries, read_reply


class Journal:
    def __init__(self, path: Path) -> None:
        self.replies: dict[str, list[Reply]] = {}
        self._path = path
        self._file: TextIO | None = None
        for line in path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else ():
            with contextlib.suppress(JsonError, LookupError, TypeError):  # the last line may have been cut off
                entry = parse_json(line)
                self.replies.setdefault(entry["case_id"], []).append(read_reply(entry))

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

    def add(self, case_id: str, reply: Reply) -> None:
        assert self._file
        self._file.writelines(format_entries(numbered_entries(case_id, [reply]), lines=True))
        self._file.flush()

    def settle(self, still_waiting: Mapping[str, list[Reply]]) -> None:
        """Keep these replies for their cases, and other cases' as they are."""
        self.replies.update(still_waiting)
        if entries := [entry for name, replies in self.replies.items() for entry in numbered_entries(name, replies)]:
            write_file(self._path, format_entries(entries, lines=True))
        else:
            with contextlib.suppress(OSError):
                self._path.unlink()
