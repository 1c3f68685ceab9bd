"""A scratch copy of the base commit, and the base's own agent, which runs in it."""

import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from sturdy_action.agents import Exchanges, ForeignCodeError, Pool, agent_name
from sturdy_action.checks import needs_turns
from sturdy_action.core import VERSION, Json, SturdyError, fingerprint
from sturdy_action.files import DiskTree, write_file
from sturdy_action.git import BaseUnavailableError, Repository
from sturdy_action.model import CRASH_CAUSES, ERROR_CAUSES, Case, Exchange, Transcript, failed, numbered_file_stubs
from sturdy_action.process import BasePaths, ProcessTree, Workplace, run_shell
from sturdy_action.settings import Job
from sturdy_action.settings.secrets import ENV_FILES, learn_project
from sturdy_action.store import RecordedSource, format_entries, numbered_entries, read_responses, storable

from .base_settings import BaseProject

_SETUP_SECONDS = 1800
_NOT_THE_AGENT = (
    *("accept", "base", "cache-dir", "concurrency", "judge", "mask", "max-increase", "meaning-model"),
    *("report", "verbose"),
)


def set_up_copy(job: Job, project: BaseProject, borrowed: Sequence[str], processes: ProcessTree) -> Workplace:
    """Where the base's agent and judge run. The working copy lends the `borrowed` files, unless `setup` makes them."""
    workplace = _set_up(job, project, processes)
    learn_project(workplace.folder, {})
    return _lent(borrowed, job, project, workplace)


def with_keys(job: Job, project: BaseProject, workplace: Workplace) -> Workplace:
    """With the `.env` files that git does not hold, since on a developer's machine the keys are there."""
    depth = len(Path(project.folder).parts)
    paths = ("../" * up + name for up in range(depth + 1) for name in ENV_FILES)
    found = [path for path in paths if (job.folder / path).is_file()]
    return _lent([path for path in found if not project.repository.tracks(job.folder / path)], job, project, workplace)


def _lent(paths: Sequence[str], job: Job, project: BaseProject, workplace: Workplace) -> Workplace:
    for path in paths:
        target = workplace.folder / path
        if (job.folder / path).resolve().is_relative_to(project.repository.root) and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(job.folder / path, target)
    return workplace


def _set_up(job: Job, project: BaseProject, processes: ProcessTree) -> Workplace:
    # The change's own `setup` is the fallback, or a broken one could never be repaired.
    commands = dict.fromkeys(filter(None, (project.settings.setup, job.settings.setup)))
    if not commands:
        return _exported(job, project, processes)
    failures = []
    for command in commands:
        workplace = _exported(job, project, processes)
        job.log.status(f"Base: running `{command}`")
        if not (failure := failure_of_setup(command, workplace)):
            return workplace
        failures.append(failure)
    raise BaseUnavailableError(f"The `setup` command {failures[0]}. Correct it.{workplace.host_advice}")


def failure_of_setup(command: str, workplace: Workplace) -> str | None:
    """Runs the command, and says how it failed if it did."""
    code, _, stderr, overrun = run_shell(command, workplace, b"", _SETUP_SECONDS)
    learn_project(workplace.folder, {})  # it may have written a `.env`
    if overrun:
        return f"passed its {'time' if overrun.cause == 'timeout' else 'output'} limit"
    return f"exited with {code}: `{stderr or 'no message'}`" if code else None


def _exported(job: Job, project: BaseProject, processes: ProcessTree) -> Workplace:
    repository = project.repository
    copy = repository.export(project.commit)
    (copy / project.folder).mkdir(parents=True, exist_ok=True)
    base_paths = BasePaths(repository.root, copy, functools.partial(is_in_change, job, repository))
    return Workplace(copy / project.folder, job.environ, processes, base_paths)


def is_in_change(job: Job, repository: Repository, path: Path) -> bool:
    """Whether the file is part of the change, and was not generated or left by an earlier step of the job."""
    if repository.tracks(path):
        return True
    # On a developer's machine, a new file has often just not been added yet.
    return not (job.github or job.environ.get("CI")) and repository.could_be_committed(path)


class LiveBase:
    """The base's agent as a source of transcripts. It is started only for a reply that the cache lacks."""

    live = True
    replayed = 0

    def __init__(self, job: Job, project: BaseProject, workplace: Callable[[], Workplace], shared: Exchanges) -> None:
        """A request of its first trials gets the answer that it had in `shared`, which are the head's."""
        self._shared = shared
        self.name = agent_name(project.settings)
        self._job = job
        self._project = project
        self._workplace = workplace
        self._pool: Pool | None = None
        self._rounds = 0

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        path, shared = self._cache_path(cases, trials), None if self._rounds else self._shared
        self._rounds += 1
        if path and (cached := self._cached(path, cases)):
            return cached
        asked = self._ask(cases, lambda pool: pool.transcripts(cases, trials, shared)) if cases else []
        causes = {transcript.failure.cause for each in asked for transcript in each if transcript.failure}
        if path and asked and causes.isdisjoint(ERROR_CAUSES + CRASH_CAUSES):
            self._cache(path, cases, asked)
        return asked

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        return [each[0] for each in self._ask(cases, lambda pool: [[each] for each in pool.further(cases)])]

    def exchanges(self, case_id: str) -> Sequence[Sequence[Exchange]]:
        return self._pool.exchanges(case_id) if self._pool else ()

    def repeated(self, case: Case, trial: int, times: int) -> list[Transcript]:
        return self._pool.repeated(case, trial, times) if self._pool else []

    def _cache(self, path: str, cases: Sequence[Case], asked: list[list[Transcript]]) -> None:
        entries: list[Json] = []
        for case, transcripts in zip(cases, asked, strict=True):
            stored = [storable(case, each) for each in transcripts]
            if not all(stored):
                return
            entries += numbered_entries(case.id, filter(None, stored), with_turns=needs_turns(case))
        write_file(self._job.folder / path, format_entries(entries))

    def _ask(self, cases: Sequence[Case], ask: Callable[[Pool], list[list[Transcript]]]) -> list[list[Transcript]]:
        try:
            if self._pool is None:
                self._pool = Pool(self._project.settings, self._workplace(), self._job.log, "Base")
            return ask(self._pool)
        except ForeignCodeError as error:
            raise BaseUnavailableError(str(error)) from None
        except SturdyError as error:
            # Such as a module that does not import, or a retired model: the change may be the repair.
            return [[failed("provider_error", str(error))] for _ in cases]

    def _cache_path(self, cases: Sequence[Case], trials: int) -> str | None:
        folder = self._job.settings.cache_dir
        if not folder:
            return None
        settings = msgspec.to_builtins(self._project.settings)
        of_the_agent = [value for name, value in settings.items() if name not in _NOT_THE_AGENT]
        asked = msgspec.to_builtins([[case.request().written(), case.written()] for case in cases])
        asked += numbered_file_stubs(cases)
        key = fingerprint([VERSION, self._project.folder, of_the_agent, self._rounds, trials, asked])
        return f"{folder}/{self._project.commit[:12]}-{key}.json"

    def _cached(self, path: str, cases: Sequence[Case]) -> list[list[Transcript]] | None:
        # A cache file in git would be the change's own word on how the base behaves.
        if self._project.repository.tracks(self._job.folder / path):
            return None
        try:
            recording = read_responses(DiskTree(self._job.folder), path)
        except SturdyError:
            return None
        if any(case.id not in recording.entries for case in cases):
            return None
        self._job.log.status(f"Base: using the replies in {path}")
        return RecordedSource(recording, path).transcripts(cases, 1)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
