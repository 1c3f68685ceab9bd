"""The outcome of one reply."""

from __future__ import annotations

from typing import NamedTuple

DIRECTIONS = ("over_call", "missed_call", "wrong_call", "other_fail")
LABELS = {
    "over_call": "Called when it should not have",
    "missed_call": "Did not call when it should have",
    "wrong_call": "Wrong call",
    "other_fail": "Other fails",
    "error": "Could not be run",
    "pass": "Passed",
}


class Verdict(NamedTuple):
    direction: str
    cause: str | None = None
    reasons: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.direction == "pass"


PASS = Verdict("pass")
