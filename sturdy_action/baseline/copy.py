"""A scratch copy of the base commit, in which its agent and its judge run."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from sturdy_action.agents import SidePlan
from sturdy_action.git import BaseUnavailableError, Repository
from sturdy_action.process import BasePaths, ProcessTree, Workplace, run_shell
from sturdy_action.settings import Job

_SETUP_SECONDS = 1800


class BaseCopy:
    """Nothing is exported or set up until something has to run."""

    def __init__(self, job: Job, plan: SidePlan, repository: Repository, borrowed: Iterable[str]) -> None:
        """`borrowed` are the files that the working copy lends, unless `setup` makes them."""
        self._job, self._plan = job, plan
        self._repository = repository
        self._borrowed = borrowed
        self._processes = ProcessTree()
        self._workplace: Workplace | None = None

    def workplace(self) -> Workplace:
        self._workplace = self._workplace or self._with_borrowed(self._set_up())
        return self._workplace

    def _set_up(self) -> Workplace:
        job, failures = self._job, []
        # The change's own `setup` is the fallback, or a broken one could never be repaired.
        for command in dict.fromkeys(filter(None, (self._plan.settings.setup, job.settings.setup))) or [None]:
            copy = self._repository.export(self._plan.commit or "")
            base_paths = BasePaths(self._repository.root, copy, self._is_in_change)
            workplace = Workplace(copy / self._plan.folder, job.environ, self._processes, base_paths)
            workplace.folder.mkdir(parents=True, exist_ok=True)
            if command is None:
                return workplace
            job.log.status(f"Base: running `{command}`")
            code, _, stderr, overrun = run_shell(command, workplace, b"", _SETUP_SECONDS)
            if not code and not overrun:
                return workplace
            limit = overrun and ("time" if overrun.cause == "timeout" else "output")
            failures.append(f"passed its {limit} limit" if limit else f"exited with {code}: `{stderr or 'no message'}`")
        raise BaseUnavailableError(f"The `setup` command {failures[0]}. Correct it.{workplace.host_advice}")

    def _with_borrowed(self, workplace: Workplace) -> Workplace:
        for path in self._borrowed:
            target = workplace.folder / path
            if (self._job.folder / path).resolve().is_relative_to(self._repository.root) and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self._job.folder / path, target)
        return workplace

    def _is_in_change(self, path: Path) -> bool:
        """An earlier step of a job may leave a file, such as a credential, that nothing ignores."""
        is_new = not (self._job.github or self._job.environ.get("CI")) and self._repository.could_be_committed(path)
        return is_new or self._repository.tracks(path)

    def close(self) -> None:
        self._processes.end()  # `setup` may have started a server
