"""Gives a run's cases their opinions: from what was recorded, from the meaning model, and from the base's judge."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.audit import audit_suite
from sturdy_action.checks import criteria_of, needs_meaning, needs_opinions
from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import DiskTree
from sturdy_action.gate import compare
from sturdy_action.git import BaseUnavailableError
from sturdy_action.judges import Judge, meaning_model
from sturdy_action.model import NOT_ASKED, Audit, Case, JudgeQuestion, LocalQuestion, Note, Opinion, Opinions, Run
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.providers import MissingKeyError
from sturdy_action.settings import Job, judge_settings
from sturdy_action.store import RecordedSource, is_by, judge_stamp, recorded_answers

_NO_JUDGE = "has a `judge` criterion, but no judge is named. Set `judge` in `sturdy.yml`."


class Judging:
    def __init__(self, job: Job, head: SidePlan, base: SidePlan | None, cleanup: ExitStack) -> None:
        self._job, self._cleanup = job, cleanup
        self._sides = [side for side in (base, head) if side]
        # The base's judge grades both sides. The change's own steps in only where there is none, or it is broken.
        self._candidates = [side for side in self._sides if side.settings.judge]
        self._judge: Judge | None = None
        self._notes: list[Note] = []
        self._is_in_use = bool(head.source and head.source.live)
        self._is_optional = self._is_away = False
        self._stamp = self._stamp_of(self._candidates[0]) if self._candidates else ""
        known: dict[str, Opinion] = {}
        for side in reversed(self._sides):  # so that the base's answers stand
            if isinstance(side.source, RecordedSource):
                known.update(recorded_answers(side.source.recording, self._stamp))
            known.update(side.answers if is_by(self._stamp, side.judge_of_answers) else {})
        self.opinions = Opinions(known, self._read, self._ask)
        # What is missing is said before any agent is paid for.
        if any(map(needs_meaning, head.cases)):
            _ = self._model
        if self._is_in_use and not self._candidates:
            require_a_judge(head.cases)

    def attached(self, plan: SidePlan) -> SidePlan:
        cases = tuple(replace(case, opinions=self.opinions) if needs_opinions([case]) else case for case in plan.cases)
        return replace(plan, cases=cases, opinions=self.opinions)

    def settled(self, run: Run) -> Run:
        """Asks what the comparison and the audit will need, so that a merge needs nothing but the results."""
        self._is_optional = True
        if run.base and not run.problems:
            self.opinions.with_the_judge(functools.partial(compare, run, run.base))
        if not run.rules.no_audit and (self._is_in_use or run.shard):
            self.audit([each.case for each in run.head.results], whole=False, with_judge=self._is_in_use)
        self._is_optional = False  # pytest goes on with further cases
        return replace(run, opinions=self.opinions, judge=self._stamp, notes=(*run.notes, *self._notes))

    def audit(self, cases: Sequence[Case], *, whole: bool, with_judge: bool = True) -> Audit:
        """A judge that is at hand is tested by the cases' examples."""
        self._is_optional, work = True, functools.partial(audit_suite, cases, whole=whole)
        return self.opinions.with_the_judge(work) if with_judge and self._candidates and not self._is_away else work()

    @functools.cached_property
    def _model(self) -> Callable[[LocalQuestion], Opinion]:
        return meaning_model(self._job, [side.settings.meaning_model for side in self._sides])

    def _read(self, question: LocalQuestion) -> Opinion:
        return self._model(question)

    def _stamp_of(self, side: SidePlan) -> str:
        return side.judge or judge_stamp(DiskTree(self._job.folder), side.settings)

    def _ask(self, questions: Mapping[str, JudgeQuestion]) -> Mapping[str, Opinion]:
        if not self._candidates or (self._is_optional and self._is_away):
            return dict.fromkeys(questions, NOT_ASKED if self._is_optional else Opinion(None, f"it {_NO_JUDGE}"))
        try:
            self._judge = self._judge or self._started(self._candidates[0])
            answers = dict(self._judge.answers(questions))
        except (SturdyError, BaseUnavailableError) as error:
            return self._without(error, questions)
        self._is_in_use |= not self._is_optional
        return answers

    def _started(self, side: SidePlan) -> Judge:
        settings = judge_settings(side.settings)
        is_code = side.workplace and not settings.endpoint
        own = Workplace(self._job.folder, self._job.environ, ProcessTree())
        judge = Judge(settings, side.workplace() if is_code and side.workplace else own, self._job.log)
        self._cleanup.callback(judge.close)
        return judge

    def _without(self, error: Exception, questions: Mapping[str, JudgeQuestion]) -> Mapping[str, Opinion]:
        if self._is_optional:
            self._job.log.status(f"The judge is not at hand, so examples and edited criteria go untested: {error}")
            self._is_away = True
            return {}
        is_replaced = self._candidates[1:] and self._stamp_of(self._candidates[1]) != self._stamp
        if isinstance(error, MissingKeyError) or not is_replaced:
            kind = MissingKeyError if isinstance(error, MissingKeyError) else SturdyError
            raise kind(f"The judge cannot be asked. {error}") from None
        text = f"The change's own `judge` is used, since the base's cannot be asked: {error}"
        self._notes.append(Note(text, warning=True))
        self._candidates, self._judge = self._candidates[1:], None
        return self._ask(questions)


def require_a_judge(cases: Sequence[Case]) -> None:
    if case := next(filter(criteria_of, cases), None):
        raise SturdyError(Problem(_NO_JUDGE, case.file, case.line, case.id))


def judging_for(job: Job, head: SidePlan, base: SidePlan | None, cleanup: ExitStack) -> Judging | None:
    """None for a suite without such checks, which then loads nothing for them."""
    cases = (case for side in (head, base) if side for case in side.cases)
    return Judging(job, head, base, cleanup) if needs_opinions(cases) else None


def audit_cases(job: Job, cases: Sequence[Case], *, whole: bool) -> tuple[Sequence[Case], Audit]:
    """The cases as the findings name them, and their audit."""
    with ExitStack() as cleanup:
        plan = SidePlan(job.settings, tuple(cases))
        if not (judging := judging_for(job, plan, None, cleanup)):
            return cases, audit_suite(cases, whole=whole)
        cases = judging.attached(plan).cases
        return cases, judging.audit(cases, whole=whole)
