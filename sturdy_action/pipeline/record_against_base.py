"""The further trials of `record`: of the cases that look worse than at the commit that the branch builds on."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.audit import naive_passes
from sturdy_action.baseline import Head, NoBase, ReplayingSource, RunnableBase, StoredBase, likely_base, plan_base
from sturdy_action.checks import judge_questions, needs_turns, step_inquiries
from sturdy_action.core import Json, SturdyError, one_line
from sturdy_action.gate import match_cases
from sturdy_action.git import BaseUnavailableError
from sturdy_action.judges import Panel
from sturdy_action.model import NO_OPINIONS, Case, Opinions, Run, Trial, failed, key_of
from sturdy_action.settings import Job
from sturdy_action.store import (
    Ancestor,
    BaseTrials,
    RecordedSource,
    Recording,
    Stamps,
    base_trials_in,
    numbered_entries,
    seal_of,
    storable,
    with_answers,
)

from .confirming import followed_up
from .loading import held_against, load_head, plan_head, rules_of
from .takes import MASKING_MATTERS, RecordingRun
from .trials import base_results, first_trials, judged_singly, panel_for

_TRIES_OF_THE_BASE = 4


def against_base(job: Job, cleanup: ExitStack) -> "AgainstBase | None":
    """None if there is no base with replies. Raises `SturdyError` if one that the user named is not available."""
    ref = job.settings.base or likely_base(job)
    based = replace(job, settings=replace(job.settings, base=ref))
    if job.settings.responses != (job.in_file or {}).get("responses"):  # `--out` names it for both sides
        based = replace(based, overrides={**job.overrides, "responses": job.settings.responses})
    head = plan_head(based, load_head(based), cleanup)
    _, base = plan_base(based, head, cleanup)
    if isinstance(base, NoBase) and base.reason:
        if "base" in job.overrides:
            raise SturdyError(f"The base is not available. {base.reason}")
        job.log.status(f"warning: No further trials are taken, since the base is not available. {base.reason}")
    return AgainstBase(based, head, base, cleanup) if isinstance(base, StoredBase | RunnableBase) else None


class AgainstBase:
    """A recording whose first trials are up to date, beside its base."""

    def __init__(self, job: Job, head: Head, base: StoredBase | RunnableBase, cleanup: ExitStack) -> None:
        assert head.recording
        self.recording = head.recording
        ours = match_cases(base.suite.cases, head.cases)
        # For the id of each of the head's cases, that case as the base has it.
        self.earlier = {ours[case.id]: case for case in base.suite.cases if case.id in ours}
        # How many further trials the base has had.
        self.asked = 0
        self._job = job
        self._base = base
        self._cleanup = cleanup
        source = RecordedSource(head.recording, job.settings.responses or "")
        self._head = replace(held_against(base.terms, job, head, cleanup), source=source)
        self._stored = (base.recording if isinstance(base, RunnableBase) else None) or Recording({})
        self._panel: Panel | None = None
        # Each reason why the base's agent was not run, with the first case that it held for.
        self._not_run: dict[str, str] = {}

    def follow_up(self, wanted: Sequence[Case], takes: RecordingRun) -> None:
        """Takes further trials of both sides until each case is clear, and has `takes` write them."""
        known = (case for case in wanted if case.id in self.earlier)
        stored = self._stored.entries
        cases = tuple(c for c in known if self.recording.entries.get(c.id) != stored.get(self.earlier[c.id].id))
        if cases and self._base.terms.settings.confirm:
            with takes.taking(cases) as up_to_date:
                self._take_trials(up_to_date, takes)
        for why, name in self._not_run.items():
            self._job.log.status(f"warning: `{name}` looks worse, and the base's agent is not run again: {why}.")

    def _take_trials(self, cases: tuple[Case, ...], takes: RecordingRun) -> None:
        head = replace(self._head, cases=cases)
        base = replace(self._base, suite=replace(self._base.suite, cases=tuple(self.earlier[c.id] for c in cases)))
        rules = rules_of(self._job, base.terms)
        try:
            panel = self._panel = panel_for(self._job, head, self._base, self._cleanup)
            run = Run(first_trials(head, panel), base_results(head, base, panel), rules, base.terms.settings.accept)
        except SturdyError as error:  # such as the meaning model, which only CI may have
            self._job.log.status(f"warning: No further trials are taken, since the replies cannot be graded: {error}")
            return
        by_base_id = {self.earlier[case.id].id: case for case in cases}
        kept = {name: self._base_trials_so_far(case) for name, case in by_base_id.items()}

        def ask_head(wanted: Sequence[Case]) -> list[Trial]:
            return judged_singly(head, wanted, takes.further(wanted), panel)

        @functools.cache
        def can_ask_base(name: str) -> bool:
            if why := self._why_not_the_base(by_base_id[name]):
                self._not_run.setdefault(why, by_base_id[name].id)
            return not why

        def keep(case: Case, trials: Sequence[Trial]) -> None:
            kept[case.id].replies.extend(self._entry(case, trial) for trial in trials)
            takes.keep_of_the_base(by_base_id[case.id].id, kept[case.id])
            self.asked += len(trials)

        followed_up(run, ask_head, self._ask_base, can_ask_base, panel, len(head.suite.cases), keep)

    @functools.cached_property
    def _sign_of_no_set_up(self) -> str:
        """Empty if its agent passes a case that it is recorded to. Without a key, it may only say "Sorry"."""
        base = self._base
        assert isinstance(base, RunnableBase)
        as_recorded = replace(base.side, source=RecordedSource(self._stored, ""))
        if not (passing := [each for each in first_trials(as_recorded, self._panel).results if each.passes]):
            return "it has never passed a case, so nothing would show that it is set up"
        surest = max(
            passing, key=lambda each: (not naive_passes(each.case, NO_OPINIONS), each.passes / len(each.trials))
        )
        for _ in range(_TRIES_OF_THE_BASE):
            [trial] = self._ask_base([surest.case])
            if trial.verdict.passed:
                return ""
            if trial.verdict.direction == "error":
                break
        return one_line(f"in `{surest.id}`, {' '.join(trial.verdict.reasons[:1])}", 600)

    def opinions_of(self, judge: str) -> Opinions:
        """What was asked on the way, if it was asked of the judge with this stamp."""
        return self._panel.optional_answers([]) if self._panel and self._panel.stamp == judge else NO_OPINIONS

    def _why_not_the_base(self, case: Case) -> str:
        """Why its agent is not run for this case of the head. One that shares the cause of a loss would excuse it."""
        base, was = self._base, self.earlier[case.id]
        if not (isinstance(base, RunnableBase) and base.agent and isinstance(base.source, ReplayingSource)):
            return "it is only stored"
        if not (edit := self._base_stamps_here.staleness(replace(case, id=was.id))):
            return "nothing in git sets it apart from this one"
        if not base.source.holds(was):
            return "its recording is stale"
        if edit.has_new_dependencies and not base.source.replays_alike(was):
            return "the dependencies have changed, and no replay shows that it acts as before with these"
        return self._sign_of_no_set_up

    @functools.cached_property
    def _base_stamps_here(self) -> Stamps:
        """They tell what the change has edited since the base was recorded."""
        return Stamps(self._head.stamps.watch, self._stored, self._base.terms.earlier or Ancestor)

    def _ask_base(self, cases: Sequence[Case]) -> list[Trial]:
        base = self._base
        assert isinstance(base, RunnableBase)
        try:
            asked = base.agent.further(cases) if base.agent else []
        except (SturdyError, BaseUnavailableError) as error:
            asked = [failed("provider_error", str(error))] * len(cases)
        stored = [storable(*each) or failed("unchecked", MASKING_MATTERS) for each in zip(cases, asked, strict=True)]
        return judged_singly(base.side, cases, [replace(each, answers_id="") for each in stored], self._panel)

    def _base_trials_so_far(self, case: Case) -> BaseTrials:
        name = self.earlier[case.id].id
        seal = seal_of(self._stored.entries.get(name, ()))
        stored = base_trials_in(self.recording, case.id)
        return BaseTrials(name, seal, list(stored.replies) if stored and stored.adds_to == seal else [])

    def _entry(self, case: Case, trial: Trial) -> Json:
        assert trial.transcript
        [entry] = numbered_entries(case.id, [trial.transcript], with_turns=needs_turns(case))
        del entry["case_id"], entry["trial"]
        if not self._panel:
            return entry
        questions = {key_of(each): each for each in judge_questions(case, trial.transcript)}
        opinions = self._panel.optional_answers(step_inquiries(case, trial.transcript))
        return with_answers(entry, questions, opinions, self._panel.stamp)
