"""The base's own agent, run in a scratch copy of its commit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property

from sturdy_action import __version__
from sturdy_action.agents import ForeignCodeError, Pool, Recorded, Workplace, agent_name, live_source
from sturdy_action.agents.processes import run_shell
from sturdy_action.core import DiskTree, SturdyError, fingerprint, write_file
from sturdy_action.project import Project
from sturdy_action.replies import (
    CRASH_CAUSES,
    ERROR_CAUSES,
    Reply,
    failed,
    format_entries,
    numbered_entries,
    read_responses,
)
from sturdy_action.settings import Settings
from sturdy_action.suite import Case

from .model import BaseUnavailableError
from .repository import Repository

_SETUP_SECONDS = 1800
_NOT_THE_AGENT = ("accept", "base", "cache_dir", "concurrency", "report", "verbose")


class LiveBase:
    """Nothing is exported or set up until a reply is needed that the cache lacks."""

    live = True

    def __init__(self, project: Project, repository: Repository, commit: str, folder: str, settings: Settings) -> None:
        self.name = agent_name(settings)
        self._project = project
        self._repository = repository
        self._commit = commit
        self._folder = folder
        self._settings = settings
        self._pool: Pool | None = None
        self._asked = False

    def replies(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        # Only first trials are cached: a rerun that is meant to confirm must be fresh.
        is_first, self._asked = not self._asked, True
        path = self._cache_path(cases, trials) if is_first else None
        if path and (cached := self._cached(path, cases)):
            return cached
        replies = self._ask(cases, trials) if cases else []
        causes = {reply.failure.cause for each in replies for reply in each if reply.failure}
        if path and replies and causes.isdisjoint(ERROR_CAUSES + CRASH_CAUSES):
            by_case = map(numbered_entries, [case.id for case in cases], replies)
            write_file(self._project.folder / path, format_entries(entry for each in by_case for entry in each))
        return replies

    def _ask(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        try:
            self._pool = self._pool or live_source(self._settings, self._workplace, self._project.log, "Base")
            return self._pool.replies(cases, trials)
        except ForeignCodeError as error:
            raise BaseUnavailableError(str(error)) from None
        except SturdyError as error:
            # Such as a module that does not import, or a retired model: the change may be the repair.
            return [[failed("provider_error", str(error))] for _ in cases]

    @cached_property
    def _workplace(self) -> Workplace:
        project, troubles = self._project, []
        # The change's own `setup` is the fallback, or a broken one could never be repaired.
        for command in dict.fromkeys(filter(None, (self._settings.setup, project.settings.setup))) or [None]:
            copy = self._repository.export(self._commit)
            workplace = Workplace(copy / self._folder, project.environ, (self._repository.root, copy))
            workplace.folder.mkdir(parents=True, exist_ok=True)
            if command is None:
                return workplace
            project.log.status(f"Base: running `{command}`")
            code, _, stderr, overrun = run_shell(command, workplace, b"", _SETUP_SECONDS)
            if not code and not overrun:
                return workplace
            troubles.append(
                f"passed its {overrun} limit" if overrun else f"exited with {code}: `{stderr or 'no message'}`"
            )
        raise BaseUnavailableError(f"The `setup` command {troubles[0]}. Correct it.{workplace.host_advice}")

    def _cache_path(self, cases: Sequence[Case], trials: int) -> str | None:
        folder = self._project.settings.cache_dir
        if not folder:
            return None
        settings = [getattr(self._settings, each.name) for each in fields(Settings) if each.name not in _NOT_THE_AGENT]
        key = fingerprint([__version__, self._folder, settings, trials, [case.request() for case in cases]])
        return f"{folder}/{self._commit[:12]}-{key}.json"

    def _cached(self, path: str, cases: Sequence[Case]) -> list[list[Reply]] | None:
        # A cache file in git would be the change's own word on how the base behaves.
        if self._repository.tracks(self._project.folder / path):
            return None
        try:
            recording = read_responses(DiskTree(self._project.folder), path)
        except SturdyError:
            return None
        if any(case.id not in recording.entries for case in cases):
            return None
        self._project.log.status(f"Base: using the replies in {path}")
        return Recorded(recording, path, None).replies(cases, 1)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
