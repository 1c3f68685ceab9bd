"""Replies from a responses file."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.replies import Failure, Recording, Reply, failed, read_reply
from sturdy_action.suite import Case

from .stamps import Stamps


class Recorded:
    live = False

    def __init__(self, recording: Recording, path: str, stamps: Stamps | None, refresh: str = "sturdy record") -> None:
        """With `stamps`, a stale entry is an error that names the command `refresh`."""
        self.name = f"responses:{path}"
        self._recording = recording
        self._path = path
        self._stamps = stamps
        self._refresh = refresh

    def replies(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        """Every recorded trial, however many were asked for: none is repeated to make up the number."""
        return [self._replies(case) for case in cases]

    def _replies(self, case: Case) -> list[Reply]:
        entries = self._recording.entries.get(case.id)
        if not entries:
            advice = f". Add one, or run `{self._refresh}`." if self._stamps else ""
            return [failed("no_response", f"no response: {self._path} has no entry for this case{advice}")]
        replies = [read_reply(entry, case.messages, small=self._recording.small) for entry in entries]
        for reply in replies:
            if reply.stamp and self._stamps and (changed := self._stamps.outdated(case, reply.stamp)):
                message = f"the recording is stale: {changed}. Run `{self._refresh}` to refresh it."
                reply.failure = Failure("stale", message)
        return replies

    def close(self) -> None:
        pass
