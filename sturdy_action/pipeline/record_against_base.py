"""The further trials of `record`: of the cases that look worse than at the commit that the branch builds on."""

from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.baseline import Head, NoBase, RunnableBase, StoredBase, likely_base, plan_base
from sturdy_action.checks import judge_questions, needs_turns, step_inquiries
from sturdy_action.core import Json, SturdyError, one_line
from sturdy_action.gate import match_cases
from sturdy_action.git import BaseUnavailableError
from sturdy_action.judges import Panel
from sturdy_action.model import NO_OPINIONS, Case, Opinions, Run, Trial, failed, key_of
from sturdy_action.settings import Job
from sturdy_action.store import (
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
from .trials import base_results, first_trials, judged, panel_for


def against_base(job: Job, cleanup: ExitStack) -> "AgainstBase | None":
    """None if there is no base with replies. Raises `SturdyError` if one that the user named is not available."""
    ref = job.settings.base or likely_base(job)
    based = replace(job, settings=replace(job.settings, base=ref))
    if job.settings.responses != (job.in_file or {}).get("responses"):  # `--out` names it for both sides
        based = replace(based, overrides={**job.overrides, "responses": job.settings.responses})
    head = plan_head(based, load_head(based), cleanup)
    _, base = plan_base(based, head, cleanup)
    if isinstance(base, NoBase) and base.reason and "base" in job.overrides:
        raise SturdyError(f"The base is not available. {base.reason}")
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
        self._trouble = ""

    def follow_up(self, takes: RecordingRun) -> None:
        """Takes further trials of both sides until each case is clear, and has `takes` write them."""
        known = (case for case in self._head.cases if case.id in self.earlier)
        stored = self._stored.entries
        cases = tuple(c for c in known if self.recording.entries.get(c.id) != stored.get(self.earlier[c.id].id))
        rules = rules_of(self._job, self._base.terms)
        if not (cases and rules.confirm):
            return
        head = replace(self._head, cases=cases)
        base = replace(self._base, suite=replace(self._base.suite, cases=tuple(self.earlier[c.id] for c in cases)))
        panel = self._panel = panel_for(self._job, head, base, self._cleanup)
        run = Run(first_trials(head, panel), base_results(head, base, panel), rules, base.terms.settings.accept)
        kept = {self.earlier[case.id].id: (case.id, self._base_trials_so_far(case)) for case in cases}

        def ask_head(wanted: Sequence[Case]) -> list[Trial]:
            return [each[0] for each in judged(head, wanted, [[each] for each in takes.further(wanted)], panel)]

        def keep(case: Case, trials: Sequence[Trial]) -> None:
            name, so_far = kept[case.id]
            so_far.replies.extend(self._entry(case, trial) for trial in trials)
            takes.keep_of_the_base(name, so_far)
            self.asked += len(trials)

        with takes.taking(cases):
            followed_up(run, ask_head, self._ask_base, self._askable(cases), panel, len(head.suite.cases), keep)
        if self._trouble and not self.asked:
            self._job.log.status(
                f"warning: The base's agent could not be run, so only this side had further trials: {self._trouble}"
            )

    def opinions_of(self, judge: str) -> Opinions:
        """What was asked on the way, if it was asked of the judge with this stamp."""
        return self._panel.optional_answers([]) if self._panel and self._panel.stamp == judge else NO_OPINIONS

    def _askable(self, cases: Sequence[Case]) -> set[str]:
        """The base's cases in which its agent is the one that was recorded, and the change's is another.

        A base that shares the cause of a loss, such as the model or this machine's packages, would only excuse it.
        """
        base = self._base
        if not (isinstance(base, RunnableBase) and base.agent and base.stamps and base.terms.earlier):
            return set()
        here = Stamps(self._head.stamps.watch, self._stored, base.terms.earlier)
        askable = set()
        for case in cases:
            was = self.earlier[case.id]
            stamp = str(self._stored.entries.get(was.id, [{}])[0].get("stamp"))
            edit = here.staleness(replace(case, id=was.id))
            if edit and not edit.has_new_dependencies and base.stamps.has_the_same_request(was, stamp):
                askable.add(was.id)
        return askable

    def _ask_base(self, cases: Sequence[Case]) -> list[Trial]:
        base = self._base
        assert isinstance(base, RunnableBase)
        try:
            asked = base.agent.further(cases) if base.agent else []
        except (SturdyError, BaseUnavailableError) as error:
            self._trouble = one_line(str(error), 600)
            return []
        stored = [storable(*each) or failed("unchecked", MASKING_MATTERS) for each in zip(cases, asked, strict=True)]
        self._trouble = next((one_line(each.failure.message, 600) for each in stored if each.failure), self._trouble)
        return [
            each[0] for each in judged(base.side, cases, [[replace(t, answers_id="")] for t in stored], self._panel)
        ]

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
