"""Holds a change to the base's fakes and simulator, so that it cannot pass by editing them."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from sturdy_action.agents import Fakes, Pool
from sturdy_action.baseline import Head, Terms
from sturdy_action.conversation import ToolCall
from sturdy_action.core import SturdyError, one_line
from sturdy_action.files import DiskTree, Tree
from sturdy_action.gate import bent_answers, calls_seen, earlier_results
from sturdy_action.git import BaseUnavailableError
from sturdy_action.model import Case, CaseResult, Run
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, Settings
from sturdy_action.store import EVERYTHING, covers, helper_stamp, is_a_dependency_file

# No fake has this name, which lacks a colon.
_SIMULATOR = "simulator"
_OWN_SIMULATOR = "Its user was played by this change's own simulator, and not by the base's."
_UNCOMPARED = "Its stubs or its fake are edited, and the two versions cannot be compared: {}"


def play_with_the_bases_simulator(job: Job, head: Head, terms: Terms) -> None:
    """A recording's words are there already, so this is for a live agent."""
    if isinstance(head.source, Pool) and terms.code and _is_edited(_SIMULATOR, job, terms):
        workplace = terms.code.workplace_of(terms.settings.simulator, functools.partial(_here, job))
        head.source.stand_ins.prefer_the_simulator_of(terms.settings, workplace)


def with_stand_ins(run: Run, job: Job, head: Head, terms: Terms) -> Run:
    """With their stamps, and with the cases that an edit to one of them has made another test."""
    results = (*run.head.results, *(run.base.results if run.base else ()))
    if not any(each.case.user or each.case.stubs_with_state for each in results):
        return run
    names = dict.fromkeys((_SIMULATOR, *(name for case in head.cases for name in case.fakes)))
    stamps = {name: stamp for name in names if (stamp := _stamp(name, DiskTree(job.folder), job.settings))}
    earlier = earlier_results(run.base.results if run.base else (), run.head.results)
    pairs = [(earlier[each.id], each) for each in run.head.results if each.id in earlier]
    with ExitStack() as cleanup:
        fakes = _BothFakes(job, head, terms, run, cleanup)
        edits = {after.id: edit for before, after in pairs if (edit := fakes.difference(before, after))}
    if _is_edited(_SIMULATOR, job, terms):
        played = (after for before, after in pairs if before.case.user and _is_by_its_own(head, terms, before, after))
        edits.update((each.id, _OWN_SIMULATOR) for each in played)
    return replace(run, stand_ins=stamps, stand_in_edits=edits)


def _here(job: Job) -> Workplace:
    return Workplace(job.folder, job.environ, ProcessTree())


def _stamp(name: str, tree: Tree, settings: Settings) -> str:
    return helper_stamp(tree, settings, settings.simulator if name == _SIMULATOR else {"function": name})


def _is_edited(name: str, job: Job, terms: Terms) -> bool:
    then = _stamp(name, terms.code.tree, terms.settings) if terms.code else terms.stand_ins.get(name)
    return bool(then) and then != _stamp(name, DiskTree(job.folder), job.settings)


def _is_by_its_own(head: Head, terms: Terms, before: CaseResult, after: CaseResult) -> bool:
    if isinstance(head.source, Pool) and terms.code:
        return head.source.stand_ins.has_replaced_a_simulator
    return not _words(after) <= _words(before)


def _words(result: CaseResult) -> set[str]:
    transcripts = filter(None, (trial.transcript for trial in result.all_trials))
    return {turn.text for transcript in transcripts for turn in transcript.turns if turn.role == "user"}


class _BothFakes:
    """Where a fake, its data or a stub beside it is edited, both versions are asked the same calls."""

    def __init__(self, job: Job, head: Head, terms: Terms, run: Run, cleanup: ExitStack) -> None:
        self._job = job
        self._head = head
        self._terms = terms
        self._run = run
        self._cleanup = cleanup
        self._is_edited = functools.cache(lambda name: _is_edited(name, job, terms))

    def difference(self, before: CaseResult, after: CaseResult) -> str:
        old, new = before.case, after.case
        if not (old.fakes or new.fakes):
            return ""
        runs = [*calls_seen(before, after), *([call] for call in _sample_writes(old) if _is_faked(call, old))]
        has_new_files = any(map(self._is_edited, old.fakes)) or self._reads_an_edited_file(new, runs)
        if has_new_files and not self._terms.code:
            return _UNCOMPARED.format("the base is a file, and has no code. Run with `--base`.")
        if not has_new_files and (old.stubs, old.file_stubs) == (new.stubs, new.file_stubs):
            return ""
        try:
            self._then.start([old])
            self._now.start([new])
        except (SturdyError, BaseUnavailableError) as error:
            return _UNCOMPARED.format(one_line(str(error), 400))
        bent = bent_answers(old, new, runs, (self._then, self._now))
        return next(bent, "") or next(self._unproven_writes(old, new), "")

    def _reads_an_edited_file(self, case: Case, runs: Sequence[Sequence[ToolCall]]) -> bool:
        """A stamp has only the files that a fake's text names. So the fake is watched as it answers these calls."""
        if not self._edited:
            return False
        try:
            self._now.start([case])
        except SturdyError:  # a job that only grades may lack its packages
            return False
        is_steady = not list(bent_answers(case, case, runs, (self._now, self._now)))
        read = self._now.files_read_by(case.fakes)
        # One that starts a process may read anything. If it also makes up ids, every change would differ.
        return any(covers(key, path) for key in read for path in self._edited) or (EVERYTHING in read and is_steady)

    @functools.cached_property
    def _edited(self) -> list[str]:
        earlier = self._terms.earlier
        return [path for path in earlier().edited if not is_a_dependency_file(path)] if earlier else []

    @functools.cached_property
    def _now(self) -> Fakes:
        here = _here(self._job)
        self._cleanup.callback(here.processes.end)
        return self._cleanup.enter_context(closing(Fakes(self._job.settings, here)))

    @functools.cached_property
    def _then(self) -> Fakes:
        if not (code := self._terms.code):
            return self._now
        return self._cleanup.enter_context(closing(Fakes(self._terms.settings, code.workplace())))

    def _unproven_writes(self, old: Case, new: Case) -> Iterator[str]:
        """A fake that fails every call to a write would make those free, and no call of a good agent need show that."""
        for call in _sample_writes(old):
            if _is_faked(call, new) and not _is_faked(call, old) and call.name not in self._with_effect:
                yield f"A fake now answers `{call.name}`, and no case shows that it lets a call take effect."

    @functools.cached_property
    def _with_effect(self) -> set[str | None]:
        transcripts = self._run.head.transcripts()
        return {call.name for each in transcripts for call in each.calls if call.took_effect}


def _sample_writes(case: Case) -> Sequence[ToolCall]:
    shapes = {name: schema.shape for name, schema in case.tools.by_name.items() if name not in case.read_only}
    return [
        ToolCall(name, {key: shape.child(key).default_value() for key in shape.required})
        for name, shape in shapes.items()
    ]


def _is_faked(call: ToolCall, case: Case) -> bool:
    return any(stub.function and stub.tool == call.name for stub in case.stubs_with_state)
