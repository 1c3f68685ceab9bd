"""Holds a change to the base's fakes and simulator, so that it cannot pass by editing them."""

import functools
import re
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
from sturdy_action.store import helper_stamp

# No fake has this name, which lacks a colon.
_SIMULATOR = "simulator"
_OWN_SIMULATOR = "Its user was played by this change's own simulator, and not by the base's."
_UNCOMPARED = "Its stubs or its fake are edited, and the two versions cannot be compared: {}"
# A stamp follows a fake's imports.
_CODE = r"\.(py|[cm]?[jt]s)$"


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
        has_new_code = any(map(self._is_edited, old.fakes))
        if has_new_code and not self._terms.code:
            return _UNCOMPARED.format("the base is a file, and has no code. Run with `--base`.")
        is_sure = has_new_code or (old.stubs, old.file_stubs) != (new.stubs, new.file_stubs)
        if not (is_sure or self._may_have_new_data):
            return ""
        try:
            then, now = self._both_sides
            then.start([old])
            now.start([new])
        except (SturdyError, BaseUnavailableError) as error:
            return _UNCOMPARED.format(one_line(str(error), 400)) if is_sure else ""
        runs = [*calls_seen(before, after), *([call] for call in _sample_writes(old) if _is_faked(call, old))]
        # A fake that makes up an id differs even from itself.
        if not is_sure and any(bent_answers(old, old, runs, (then, then))):
            return ""
        return next(bent_answers(old, new, runs, (then, now)), "") or next(self._unproven_writes(old, new), "")

    @functools.cached_property
    def _both_sides(self) -> tuple[Fakes, Fakes]:
        here, terms = _here(self._job), self._terms
        self._cleanup.callback(here.processes.end)
        then = Fakes(terms.settings, terms.code.workplace() if terms.code else here)
        now = Fakes(self._job.settings, here)
        return self._cleanup.enter_context(closing(then)), self._cleanup.enter_context(closing(now))

    @functools.cached_property
    def _may_have_new_data(self) -> bool:
        """A recording does not say which of its inputs a fake has read."""
        source, earlier = self._head.source, self._terms.earlier
        read = source.stand_ins.files_read if isinstance(source, Pool) else self._head.stamps.input_files
        return earlier is not None and any(not re.search(_CODE, path) for path in earlier().edited & read)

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
