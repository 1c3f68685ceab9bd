"""A `Run` is what was observed. `Results` adds all that follows from it, which is never stored as the truth."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sturdy_action.audit import Audit, audit_suite
from sturdy_action.compare import Comparison, Gate, Rules, compare, decide
from sturdy_action.core import Problem
from sturdy_action.grading import Side

FORMAT = 1


class Note(NamedTuple):
    text: str
    # A warning stands at the top of a report; any other note, lower down.
    warning: bool = False


class Shard(NamedTuple):
    number: int
    of: int
    # The same on every shard of one run: a fingerprint of both sides' whole suites.
    suite: str
    # Where each of the head's cases stands in the whole suite.
    positions: list[int]


@dataclass(eq=False)
class Run:
    head: Side
    base: Side | None = None
    rules: Rules = field(default_factory=Rules)
    first_run: bool = False
    # False if `theme` or `case` picked only some of the cases.
    whole_suite: bool = True
    # The project's folder within its repository, for links to the cases.
    folder: str = "."
    # A command that gives the same run on a developer's machine.
    reproduce: str = ""
    notes: list[Note] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    shard: Shard | None = None


class Results(NamedTuple):
    run: Run
    audit: Audit | None
    comparison: Comparison | None
    gate: Gate


def failed_run(problems: Iterable[Problem], folder: str = ".") -> Run:
    return Run(Side([]), folder=folder, problems=list(problems))


def judge(run: Run) -> Results:
    head, rules = run.head, run.rules
    if run.problems:
        return Results(run, None, None, Gate(2))
    if run.shard:  # only the merge sees enough to compare
        return Results(run, None, None, Gate(2 if head.count()["error"] else 0))
    audit = None if rules.no_audit else audit_suite([each.case for each in head.results], whole=run.whole_suite)
    comparison = compare(head, run.base, rules, first_run=run.first_run) if run.base else None
    return Results(run, audit, comparison, decide(head, comparison, audit, rules, first_run=run.first_run))
