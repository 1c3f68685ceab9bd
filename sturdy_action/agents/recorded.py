"""Replies from a responses file."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.replies import Failure, Recording, Reply, failed, read_reply
from sturdy_action.suite import Case

from .stamps import Stamps

_REFRESH = "Run `sturdy record` to refresh it."


class Recorded:
    live = False

    def __init__(self, recording: Recording, path: str, stamps: Stamps | None, refresh: str | None = _REFRESH) -> None:
        """With `refresh`, a stale entry is an error that ends in those words; without, it is only counted."""
        self.name = f"responses:{path}"
        self.recording = recording
        self.stale: set[str] = set()
        self._path = path
        self._stamps = stamps
        self._refresh = refresh

    def replies(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        """Every recorded trial, however many were asked for: none is repeated to make up the number."""
        return [self._replies(case) for case in cases]

    def _replies(self, case: Case) -> list[Reply]:
        entries = self.recording.entries.get(case.id)
        if not entries:
            return [failed("no_response", f"no response: {self._path} has no entry for this case")]
        replies = [read_reply(entry, case.messages, small=self.recording.small) for entry in entries]
        for reply in replies:
            if reply.stamp and self._stamps and (changed := self._stamps.outdated(case, reply.stamp)):
                self.stale.add(case.id)
                if self._refresh:
                    reply.failure = Failure("stale", f"the recording is stale: {changed}. {self._refresh}")
        return replies

    def close(self) -> None:
        pass
