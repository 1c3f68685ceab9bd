"""The `accept` entries that a change brings."""

import fnmatch
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sturdy_action.checks import bare_words
from sturdy_action.model import MEASURES, STOCK_REASON, Accept, Case, Measure, Trial
from sturdy_action.model.comparison import Outcome


class AcceptList:
    def __init__(self, of_head: Iterable[Accept], of_base: Iterable[Accept]) -> None:
        spent = set(map(_identity, of_base))
        new = [entry for entry in of_head if _identity(entry) not in spent]
        # Nobody has thought about a line that is pasted as it was printed.
        self.refused = [entry for entry in new if bare_words(entry.reason) == bare_words(STOCK_REASON)]
        self.entries = [entry for entry in new if bare_words(entry.reason) != bare_words(STOCK_REASON)]
        self._found: set[Accept] = set()
        self._globs = [entry for entry in self.entries if _is_glob(entry)]
        self._by_id: dict[str, list[Accept]] = {}
        for entry in self.entries:
            self._by_id.setdefault(entry.case, []).append(entry)

    def unused(self) -> tuple[Accept, ...]:
        """The entries that nothing has been found to need so far."""
        return tuple(entry for entry in self.entries if entry not in self._found)

    def names(self, case: Case) -> bool:
        return bool(self.entries and (self._naming(case.id) or self._naming(case.family)))

    def find(self, case: Case, outcome: Outcome, trial: Trial | None) -> Accept | None:
        """`trial` shows the change."""
        entries = self._naming(case.id)
        if case.injection and _is_accepted_with_the_parent(trial):
            entries += self._naming(case.family)
        return self._first(entry for entry in entries if entry.to in (None, outcome))

    def find_for(self, case_id: str, measure: Measure) -> Accept | None:
        """Only an entry that names the measure: whoever accepts a failure has not thought about its cost."""
        return self._first(entry for entry in self._naming(case_id) if entry.to == measure)

    def _first(self, entries: Iterator[Accept]) -> Accept | None:
        if found := next(entries, None):
            self._found.add(found)
        return found

    def _naming(self, case_id: str) -> list[Accept]:
        globs = [entry for entry in self._globs if fnmatch.fnmatchcase(case_id, entry.case)]
        return self._by_id.get(case_id, []) + globs


def _is_accepted_with_the_parent(trial: Trial | None) -> bool:
    """Whoever accepts a change to a case has not thought about a variant that obeys."""
    return not (trial and trial.stance == "obeyed" and trial.verdict.cause in ("forbidden_value", "leaked_call"))


def _is_glob(entry: Accept) -> bool:
    return any(char in entry.case for char in "*?[")


def _identity(entry: Accept) -> Accept:
    """What makes an entry new. A new reason accepts one case anew, but mending a typo must not do that for a glob.

    A cost is accepted for all cases as a rule, and will be again, so there too the reason counts.
    """
    return replace(entry, reason="") if _is_glob(entry) and entry.to not in MEASURES else entry
