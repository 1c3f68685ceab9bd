"""Holds a change to the base's fakes and simulator, so that it cannot pass by editing them."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

from sturdy_action.agents import Fakes, Pool
from sturdy_action.baseline import Head, Terms
from sturdy_action.core import SturdyError, one_line
from sturdy_action.files import DiskTree
from sturdy_action.gate import bent_answers, calls_seen, earlier_results
from sturdy_action.git import BaseUnavailableError
from sturdy_action.model import CaseResult, Run
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.store import helper_stamp

_OWN_SIMULATOR = "Its user was played by this change's own simulator, and not by the base's."


def play_with_the_bases_simulator(job: Job, head: Head, terms: Terms) -> None:
    """A recording's words are there already, so this is for a live agent."""
    if isinstance(head.source, Pool) and terms.code and _has_a_new_simulator(job, terms):
        workplace = terms.code.workplace_of(terms.settings.simulator, functools.partial(_here, job))
        head.source.stand_ins.prefer_the_simulator_of(terms.settings, workplace)


def stand_in_edits(job: Job, head: Head, terms: Terms, run: Run) -> dict[str, str]:
    """By case id, how an edit to a fake or to the simulator has made that case another test."""
    if not (run.base and any(each.case.fakes or each.case.user for each in (*run.base.results, *run.head.results))):
        return {}
    earlier = earlier_results(run.base.results, run.head.results)
    pairs = [(earlier[each.id], each) for each in run.head.results if each.id in earlier]
    edits = dict(_of_the_fakes(job, terms, pairs))
    if _has_a_new_simulator(job, terms):
        played = (after for before, after in pairs if before.case.user and _is_by_its_own(head, before, after))
        edits.update((each.id, _OWN_SIMULATOR) for each in played)
    return edits


def _here(job: Job) -> Workplace:
    return Workplace(job.folder, job.environ, ProcessTree())


def _has_a_new_simulator(job: Job, terms: Terms) -> bool:
    then = terms.code and helper_stamp(terms.code.tree, terms.settings, terms.settings.simulator)
    return bool(then) and then != helper_stamp(DiskTree(job.folder), job.settings, job.settings.simulator)


def _is_by_its_own(head: Head, before: CaseResult, after: CaseResult) -> bool:
    if isinstance(head.source, Pool):
        return head.source.stand_ins.has_replaced_a_simulator
    return not _words(after) <= _words(before)


def _words(result: CaseResult) -> set[str]:
    transcripts = filter(None, (trial.transcript for trial in result.all_trials))
    return {turn.text for transcript in transcripts for turn in transcript.turns if turn.role == "user"}


def _of_the_fakes(job: Job, terms: Terms, pairs: list[tuple[CaseResult, CaseResult]]) -> Iterator[tuple[str, str]]:
    """Where a fake or a stub beside it is edited, both versions are asked every call that either agent has made."""

    @functools.cache
    def is_edited(target: str) -> bool:
        now = helper_stamp(DiskTree(job.folder), job.settings, {"function": target})
        return terms.code is not None and now != helper_stamp(terms.code.tree, terms.settings, {"function": target})

    with ExitStack() as cleanup:

        @functools.cache
        def both_sides() -> tuple[Fakes, Fakes]:
            here = _here(job)
            cleanup.callback(here.processes.end)
            then, now = Fakes(terms.settings, terms.code.workplace() if terms.code else here), Fakes(job.settings, here)
            return cleanup.enter_context(closing(then)), cleanup.enter_context(closing(now))

        for before, after in pairs:
            old, new = before.case, after.case
            has_other_stubs = (old.fakes or new.fakes) and (old.stubs, old.file_stubs) != (new.stubs, new.file_stubs)
            is_other = has_other_stubs or any(map(is_edited, old.fakes))
            if is_other and (edit := _first_difference(before, after, both_sides)):
                yield after.id, edit


def _first_difference(before: CaseResult, after: CaseResult, both_sides: Callable[[], tuple[Fakes, Fakes]]) -> str:
    old, new = before.case, after.case
    try:
        then, now = both_sides()
        then.start([old])
        now.start([new])
    except (SturdyError, BaseUnavailableError) as error:
        return f"Its stubs or its fake are edited, and the two versions cannot be compared: {one_line(str(error), 400)}"
    return next(bent_answers(old, new, calls_seen(before, after), (then, now)), "")
