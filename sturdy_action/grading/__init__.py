"""A case and a reply give a verdict. Pure: no I/O."""

from .grader import grade
from .reply_checks import REPLY_CHECKS
from .trials import CaseResult, Side, Trial, count_with_silent, majority, run_trials, shows_something, without_errors
from .verdicts import DIRECTIONS, LABELS, PASS, Verdict
from .words import fold, has_word

__all__ = [
    "DIRECTIONS",
    "LABELS",
    "PASS",
    "REPLY_CHECKS",
    "CaseResult",
    "Side",
    "Trial",
    "Verdict",
    "count_with_silent",
    "fold",
    "grade",
    "has_word",
    "majority",
    "run_trials",
    "shows_something",
    "without_errors",
]
