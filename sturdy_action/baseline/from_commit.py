"""Plans the base from its commit: its cases, where its replies come from, and what the change does to its agent."""

import contextlib
import functools
import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from typing import Literal

from msgspec.structs import replace

from sturdy_action.core import Problem, SturdyError, count, json_text, text_differences
from sturdy_action.files import DiskTree, Tree, read_text
from sturdy_action.formats import APIS
from sturdy_action.git import BaseUnavailableError, Difference, Repository
from sturdy_action.model import AgentEdit, Case, Note
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, system_prompt
from sturdy_action.store import (
    Ancestor,
    RecordedSource,
    Recording,
    Stamps,
    Watch,
    looks_like_responses,
    read_responses,
)
from sturdy_action.suite import Suite, case_files, load_files, looks_like_cases, select

from .base_settings import BaseProject, gate_edits, project_at_base
from .dependencies import with_moved_versions
from .live import LiveBase, is_in_change, set_up_copy, with_keys
from .replaying import ReplayingSource
from .sides import Base, BaseCode, BaseSuite, FirstRun, Head, NoBase, RunnableBase, StoredBase, Terms, own_terms
from .stored import from_baseline, from_recording, without_results

_NO_NAME = (
    "The agent was given as an object that has no name to import it by, so the base's own version cannot be run. "
    "Define it as a function at the top of a module, or set `baseline`."
)
_AGENT_SETTINGS = ("model", "params", "api", "endpoint", "function", "command")
_MOST_FILES = 10
_MOST_BYTES = 200_000

_Available = FirstRun | StoredBase | RunnableBase
_Copy = Callable[[], Workplace]


def plan_from_commit(
    job: Job, head: Head, terms: Terms, commit: str, label: str, repository: Repository, cleanup: ExitStack
) -> Base:
    """The base at this commit. `terms` are the change's own, and stand until the base's are known."""
    problems: list[Problem] = []
    try:
        project = project_at_base(job, repository, commit, problems)
    except (SturdyError, BaseUnavailableError) as error:
        return NoBase(terms, str(error))
    terms = Terms(project.settings, terms.notes)
    if problems:
        note = Note(f"The base's settings cannot be read, so the default gate applies: {problems[0]}", warning=True)
        return StoredBase(terms.noting(note), BaseSuite(label, commit, complete=False), {})
    return _Planner(job, head, project, cleanup).plan(terms, label)


class BorrowingTree:
    """A commit's files, and the working copy's in place of generated ones. No folder lists a borrowed file."""

    def __init__(self, base: Tree, disk: Tree) -> None:
        self._base = base
        self._disk = disk

    def borrows(self, path: str) -> bool:
        return not self._base.kind(path) and self._disk.kind(path) == "file"

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        return "file" if self.borrows(path) else self._base.kind(path)

    def names(self, folder: str) -> list[str]:
        return self._base.names(folder)

    def identity(self, folder: str) -> str:
        return self._base.identity(folder)

    def read(self, path: str) -> bytes:
        return self._disk.read(path) if self.borrows(path) else self._base.read(path)


class _Planner:
    """Plans a base whose settings could be read."""

    def __init__(self, job: Job, head: Head, project: BaseProject, cleanup: ExitStack) -> None:
        self._job = job
        self._head = head
        self._project = project
        self._cleanup = cleanup
        self._tree = project.tree
        self._settings = project.settings
        self._disk = DiskTree(job.folder)
        self._borrowing = BorrowingTree(project.tree, self._disk)
        self._watch = Watch(project.tree, project.settings)
        # Set once it is read.
        self._recording: Recording | None = None

    def plan(self, terms: Terms, label: str) -> Base:
        """The base. Each step adds to `terms`, so that what is known by then applies even if a later step fails."""
        try:
            files = case_files(self._tree, self._settings).paths
            # With no cases in the expected place, the change may have moved the project.
            gone = [] if files else self._project.repository.gone_since(self._project.commit, self._project.folder)
            loaded = self._suite(files or [path for path in gone if looks_like_cases(self._tree, path)])
            shared = self._cases_outside_git(loaded)
            if not loaded.paths and (not shared or self._brings_the_agent()):
                return FirstRun(own_terms(self._job, *terms.notes), BaseSuite(label, self._project.commit))
            cases = select([*loaded.cases, *shared], self._settings, must_match=False)
            suite = BaseSuite(label, self._project.commit, cases, loaded.invalid, loaded.complete)
            terms = terms.noting(*_suite_notes(loaded, shared), *self._project.notes)
            terms = terms.noting(*gate_edits(self._settings, self._job.settings))

            borrowed = self._borrowed(loaded)
            processes = ProcessTree()
            self._cleanup.callback(processes.end)  # `setup` may have started a server
            # Nothing is exported or set up until the agent or the judge has to run.
            copy = functools.cache(lambda: set_up_copy(self._job, self._project, borrowed, processes))
            terms = replace(terms, code=BaseCode(self._tree, copy))
            self._share_digests()
            terms = replace(terms, unwatched_edits=_unwatched_edits(self._watch, self._head.stamps))
            terms = replace(terms, agent_edits=tuple(self._agent_edits()), earlier=self._earlier)
            if borrowed:
                text = f"Not in git at the base, so the working copy stands for both sides: `{'`, `'.join(borrowed)}`."
                terms = terms.noting(Note(text))
            base = self._with_replies(terms, suite, copy, gone)
            if isinstance(base, RunnableBase) and base.source.live:
                return replace(base, suite=replace(suite, doubt=self._doubt(borrowed)))
            return base
        except (SturdyError, BaseUnavailableError) as error:
            return NoBase(terms, str(error))

    def _doubt(self, borrowed: Sequence[str]) -> str:
        """Why a live base may run with a part of the change."""
        if self._project.doubt or self._settings.setup or self._job.settings.setup:
            return self._project.doubt
        if borrowed and self._settings.endpoint:
            return f"The base ran with this change's `{borrowed[0]}` too. Commit that file, or make it in `setup`."
        edited = self._difference.edited if self._settings.runs_code else ()
        if moved := with_moved_versions(edited, self._tree, self._disk):
            return f"The base ran with the packages of this change's `{moved[0]}` too. Install its own with `setup`."
        return ""

    def _suite(self, files: Sequence[str]) -> Suite:
        ours = self._head.suite
        # Most changes touch no case, and then the head's suite is the base's too.
        if ours.paths == tuple(files):
            with contextlib.suppress(SturdyError):  # loading names the file that cannot be read
                if all(self._borrowing.read(path) == self._disk.read(path) for path in (*files, *ours.tools_files)):
                    return ours
        return load_files(self._borrowing, files)

    def _cases_outside_git(self, loaded: Suite) -> list[Case]:
        """The head's generated or downloaded cases. They are at no commit, and would count as new for ever."""
        known = {case.id for case in loaded.cases}
        outside = {file for file in {case.file for case in self._head.cases} if not self._is_in_change(file)}
        return [case for case in self._head.cases if case.file in outside and case.id not in known]

    def _is_in_change(self, path: str) -> bool:
        return is_in_change(self._job, self._project.repository, self._job.folder / path)

    def _is_tracked(self, path: str) -> bool:
        return self._project.repository.tracks(self._job.folder / path)

    def _brings_the_agent(self) -> bool:
        """Whether the change adds the project's first `sturdy.yml`, and commits that or a new recording."""
        added = [path for path in ("sturdy.yml", self._job.settings.responses) if path and not self._tree.kind(path)]
        return "sturdy.yml" in added and any(map(self._is_tracked, added))

    def _borrowed(self, loaded: Suite) -> tuple[str, ...]:
        """The generated files that the base needs: tools files, and the prompt of an endpoint that will be asked."""
        settings = self._settings
        needed = list(loaded.tools_files)
        if settings.system_prompt and settings.endpoint and not (settings.responses or settings.baseline):
            needed.append(settings.system_prompt)
        return tuple(filter(self._borrowing.borrows, needed))

    @functools.cached_property
    def _difference(self) -> Difference:
        repository = self._project.repository
        return repository.difference(self._project.commit, self._project.folder, repository.relative(self._job.folder))

    def _earlier(self) -> Ancestor:
        return Ancestor(self._difference.edited, self._recording)

    def _share_digests(self) -> None:
        if self._settings.watch or self._head.stamps.input_files:
            with contextlib.suppress(SturdyError, BaseUnavailableError):
                self._watch.share(self._head.stamps.watch, self._difference.unchanged)

    def _agent_edits(self) -> Iterator[AgentEdit]:
        """Edits to its settings, its prompt and its files. They only inform, so what cannot be read is left out."""
        head = self._head.stamps
        yield from _edits_to_settings(self._watch, head.watch)
        with contextlib.suppress(SturdyError, BaseUnavailableError):
            listed = head.input_files & self._difference.edited if head.input_files else ()
            yield from _edits_to_files(self._watch, head.watch, listed)

    def _with_replies(self, terms: Terms, suite: BaseSuite, copy: _Copy, gone: Sequence[str]) -> _Available:
        baseline = self._settings.baseline
        own_baseline = self._job.settings.baseline
        try:
            if baseline:
                return self._with_baseline(terms, suite, baseline)
            return self._with_agent(terms, suite, copy, gone)
        except (SturdyError, BaseUnavailableError) as error:
            if own_baseline is None or own_baseline == baseline:
                raise
            text = f"The change's own `baseline` is used, since the base gives no replies without it: {error}"
            return self._with_baseline(terms.noting(Note(text, warning=True)), suite, own_baseline)

    def _with_baseline(self, terms: Terms, suite: BaseSuite, path: str) -> _Available:
        if self._tree.kind(path) == "file":
            return from_baseline(self._job, terms, suite, path, read_text(self._tree, path))
        if self._tree.kind(path) == "folder":
            return from_recording(terms, suite, read_responses(self._tree, path), path)
        if self._is_tracked(path):
            reason = f"the baseline {path} is new in this change, so it cannot speak for the base"
            return without_results(terms, suite, reason)
        return from_baseline(self._job, terms, suite, path)

    def _with_agent(self, terms: Terms, suite: BaseSuite, copy: _Copy, gone: Sequence[str]) -> _Available:
        settings = self._settings
        if self._agent_has_no_name():
            if not (settings.responses or settings.live_agent):
                raise BaseUnavailableError(_NO_NAME)
            text = "The agent was given as an object, so the base's is the one in its `sturdy.yml`."
            terms = terms.noting(Note(text, warning=True))
        if settings.responses:
            return self._with_recording(terms, suite, settings.responses, copy, gone)
        if not settings.live_agent:
            return without_results(terms, suite, "it names no agent")
        if self._is_the_heads_service():
            raise BaseUnavailableError(
                "The agent is a service that runs only the change's code, so a rerun would compare it with itself. "
                "Set `baseline` to the base's stored results, such as `artifact:sturdy-report`."
            )
        if self._is_one_endpoint() and self._asks_the_same(suite.cases):
            text = "Both sides sent the same requests to one endpoint. If the change is behind it, set `baseline`."
            terms = terms.noting(Note(text))
        return RunnableBase(terms, suite, self._live_agent(copy))

    def _live_agent(self, copy: _Copy) -> LiveBase:
        source = LiveBase(self._job, self._project, copy, self._head.source.exchanges)
        self._cleanup.callback(source.close)
        return source

    def _is_one_endpoint(self) -> bool:
        return bool(self._settings.endpoint) and self._settings.endpoint == self._job.settings.endpoint

    def _is_the_heads_service(self) -> bool:
        return self._is_one_endpoint() and not APIS[self._settings.api].is_model

    def _agent_has_no_name(self) -> bool:
        given = self._job.agent_object
        return given is not None and not given.is_importable

    def _asks_the_same(self, cases: Sequence[Case]) -> bool:
        try:
            then = set(map(Stamps(Watch(self._borrowing, self._settings)).request_stamp, cases))
            return then == set(map(self._head.stamps.request_stamp, self._head.cases))
        except SturdyError:  # an unreadable system prompt is reported when the agent starts
            return False

    def _with_recording(
        self, terms: Terms, suite: BaseSuite, path: str, copy: _Copy, gone: Sequence[str]
    ) -> _Available:
        if not self._tree.kind(path):
            moved = [each for each in gone if looks_like_responses(self._tree, each)]
            if self._head.recording and self._head.recording.is_folder and moved[1:]:
                moved = list({posixpath.dirname(each) for each in moved})
            if len(moved) != 1:
                if self._job.settings.responses and not self._is_in_change(self._job.settings.responses):
                    raise BaseUnavailableError(
                        f"`{path}` is not in git at the base commit. Commit the recording; or, if an earlier step "
                        "generates it, set `baseline: artifact:sturdy-report`."
                    )
                return without_results(terms, suite, f"it has no {path}")
            path = moved[0]
        try:
            recording = self._recording = read_responses(self._tree, path)
        except SturdyError as error:
            return without_results(terms, suite, str(error.problems[0]))
        ours = self._head.recording
        if 0 < recording.placeholders == len(recording.entries) and not (ours and ours.placeholders):
            if self._agent_has_no_name():  # every run would be the first
                raise BaseUnavailableError(_NO_NAME)
            return FirstRun(terms, replace(suite, cases=()))  # no agent has been tested before this change
        stamps = Stamps(self._watch, recording)
        source = ReplayingSource(self._job, RecordedSource(recording, path), stamps, self._cleanup, copy)
        agent = None
        if self._settings.live_agent and not self._is_the_heads_service():
            agent = self._live_agent(lambda: with_keys(self._job, self._project, copy()))
        terms = self._with_unstamped_edits(terms, recording).noting(*self._stamp_notes(stamps, suite.cases))
        return RunnableBase(terms, suite, source, recording, agent)

    def _with_unstamped_edits(self, terms: Terms, recording: Recording) -> Terms:
        edited: tuple[str, ...] = ()
        with contextlib.suppress(SturdyError, BaseUnavailableError):
            edited = _unstamped_edits(self._head, recording, self._watch)
        if not edited or self._job.settings.live_agent:
            return replace(terms, unstamped_edits=edited)
        # The user's own script may have made the replies anew, and got the same ones.
        text = f"This change edits `{edited[0]}`, but keeps replies that were recorded before, and have no stamps."
        return terms.noting(Note(f"{text} Name your agent, and run `sturdy record --force`.", warning=True))

    def _stamp_notes(self, stamps: Stamps, cases: Sequence[Case]) -> Iterator[Note]:
        """What is wrong with the base's stamps. It is only noted, since a broken main must stay repairable."""
        with contextlib.suppress(SturdyError, BaseUnavailableError):
            if stale := [why for why in map(stamps.staleness, cases) if why and not why.is_replayable]:
                yield Note(f"The base's recording is stale for {count(len(stale), 'case')}; it was graded as it is.")


def _suite_notes(loaded: Suite, shared: Sequence[Case]) -> Iterator[Note]:
    if shared:
        yield Note(f"Not in git, and so the same on both sides: {count(len(shared), 'case')}.")
    if loaded.problems:
        yield Note(f"The base's suite has {count(len(loaded.problems), 'problem')}: {loaded.problems[0]}")


def _edits_to_settings(base: Watch, head: Watch) -> Iterator[AgentEdit]:
    for name in _AGENT_SETTINGS:
        if base.settings.get(name) != head.settings.get(name):
            before, after = (_as_text(side.settings.get(name)) for side in (base, head))
            yield from (AgentEdit("setting", name, "has changed", *each) for each in text_differences(before, after))
    with contextlib.suppress(SturdyError, BaseUnavailableError):
        before, after = (system_prompt(side.tree, side.settings) or "" for side in (base, head))
        name = head.settings.system_prompt or "system-prompt"
        yield from (AgentEdit("prompt", name, "has changed", *each) for each in text_differences(before, after))


def _as_text(setting: object) -> str:
    if isinstance(setting, str):
        return setting
    return json_text(setting) if setting else ""


def _edits_to_files(base: Watch, head: Watch, inputs: Collection[str]) -> Iterator[AgentEdit]:
    def state(side: Watch, path: str) -> str | None:
        if path in side.files:
            return side.files[path]
        return side.digest(path) if side.tree.kind(path) == "file" else None

    known = {*head.files, *base.files, *inputs} - {head.settings.system_prompt}
    paths = sorted(path for path in known if state(base, path) != state(head, path))
    for path in paths[:_MOST_FILES]:
        if not (state(base, path) and state(head, path)):
            yield AgentEdit("file", path, "is new" if state(head, path) else "is gone")
            continue
        contents = [base.tree.read(path), head.tree.read(path)]
        is_text = all(len(each) < _MOST_BYTES and b"\0" not in each for each in contents)
        words = text_differences(*(each.decode(errors="replace") for each in contents)) if is_text else []
        yield from (AgentEdit("file", path, "has changed", *each) for each in words or [("", "")])
    if more := len(paths[_MOST_FILES:]):
        yield AgentEdit("setting", "watch", f"has {count(more, 'more changed file')}")


def _unwatched_edits(base: Watch, stamps: Stamps) -> tuple[str, ...]:
    """Files that the base watches and the change no longer does, although it edits them."""
    head = stamps.watch
    drops_the_agent = base.settings.responses and base.settings.live_agent and not head.settings.live_agent
    if not head.settings.responses or (base.settings.watch == head.settings.watch and not drops_the_agent):
        return ()
    on_disk = Watch(head.tree, base.settings)
    files = on_disk.files if drops_the_agent else on_disk.listed
    watched = {*head.files, *stamps.input_files}
    return tuple(path for path, digest in files.items() if path not in watched and base.files.get(path) != digest)


def _unstamped_edits(head: Head, recorded_then: Recording, base: Watch) -> tuple[str, ...]:
    """The agent's files that the change edits, if it keeps replies that have no stamp to go stale by."""
    if head.recording is None:
        return ()
    kept = (each[0] for name, each in head.recording.entries.items() if each == recorded_then.entries.get(name))
    if all(entry.get("stamp") for entry in kept):
        return ()
    now = head.stamps.watch
    before, after = base.files, now.files
    names = {*base.own, *now.own}
    if head.settings.watch == base.settings.watch:
        names.update(before)
    return tuple(sorted(name for name in names if name in before and before[name] != after.get(name)))
