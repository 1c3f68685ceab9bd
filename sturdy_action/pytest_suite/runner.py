"""Runs cases as pytest comes to them, with one agent and one judge for the whole session."""

import signal
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import islice

import pytest
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.agents import concurrency_of
from sturdy_action.baseline import Head, NoBase, own_terms
from sturdy_action.core import SturdyError
from sturdy_action.gate import evaluate
from sturdy_action.judges import Panel
from sturdy_action.model import NO_OPINIONS, Case, CaseResult, Finding, Rules, Run, SideResult
from sturdy_action.pipeline import first_trials, panel_for, plan_head, with_opinions
from sturdy_action.process import end_all_process_trees
from sturdy_action.reports import RunReport

from .project import Project, explained


class Tested(Struct, frozen=True):
    result: CaseResult
    # What the audit holds against the case, and `sturdy run` blocks on.
    audit_errors: tuple[Finding, ...]


class Runner:
    def __init__(self, project: Project, selected: Sequence[Case], config: pytest.Config) -> None:
        self._project = project
        self._selected = selected
        self._config = config
        self._cleanup = ExitStack()
        self._plan: Head | None = None
        self._panel: Panel | None = None
        self._opinions = NO_OPINIONS
        self._error: SturdyError | None = None
        self._waiting: dict[str, Tested] = {}
        self._reported: dict[str, CaseResult] = {}
        self.has_audit_warnings = False

    def test(self, case: Case, upcoming: Iterable[Case]) -> Tested | SturdyError:
        """A few `upcoming` cases are run along with it. A case that is tested again is asked again."""
        if case.id not in self._waiting and not self._error:
            try:
                self._plan = self._plan or self._start()
                self._run(self._plan, [case, *islice(upcoming, self._window() - 1)])
            except Exception as error:  # it would end `sturdy run`, so nothing more is asked
                self._error = explained(error, self._project.job.folder, self._config)
        if self._error:
            return self._error
        tested = self._waiting.pop(case.id)
        self._reported[case.id] = tested.result
        return tested

    def report(self) -> RunReport:
        """Of all the cases that were tested so far."""
        head = SideResult(tuple(self._reported.values()), live=self._project.head.recording is None)
        run = Run(head, rules=Rules(no_audit=True), notes=self._project.head.notes, opinions=self._opinions)
        return RunReport(evaluate(run))

    def close(self) -> None:
        try:
            self._cleanup.close()
        finally:
            end_all_process_trees()  # a second Ctrl-C may have cut the clean-up short

    def _start(self) -> Head:
        job = self._project.job
        plan = plan_head(job, replace(self._project.head, cases=tuple(self._selected)), self._cleanup)
        self._panel = panel_for(job, plan, NoBase(own_terms(job)), self._cleanup)
        if plan.settings.live_agent or self._panel:
            _stop_gently_on_signals(self._cleanup)
        return plan

    def _window(self) -> int:
        """As many cases as the agent is asked at once, so that no test waits much longer than its own case takes."""
        settings = self._project.job.settings
        at_once = concurrency_of(settings)
        most = max(1, at_once // (settings.repeats or 1))
        # Under `-x` the window opens gradually, so that an early failure wastes few replies.
        return min(most, len(self._reported) + 1) if self._config.getoption("maxfail") else most

    def _run(self, plan: Head, cases: Sequence[Case]) -> None:
        wanted = {case.id: case for case in cases if case.id not in self._waiting}
        head = first_trials(replace(plan, cases=tuple(wanted.values())), self._panel)
        run = Run(head, rules=Rules(no_audit=plan.settings.no_audit), whole_suite=False)
        results = evaluate(with_opinions(run, self._panel))
        self._opinions = results.run.opinions
        errors = results.gate.audit_errors
        self.has_audit_warnings |= bool(results.audit and len(results.audit.findings) > len(errors))
        for result in results.cases:
            own = tuple(finding for finding in errors if finding.case in (result.case, None))
            self._waiting[result.id] = Tested(result, own)


def _stop_gently_on_signals(cleanup: ExitStack) -> None:
    """A cancelled job would end pytest on the spot, and leave the agent's processes behind."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    for number in filter(None, (getattr(signal, name, None) for name in names)):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
            cleanup.callback(signal.signal, number, signal.SIG_DFL)
