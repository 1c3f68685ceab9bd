"""The base's own agent, run in a scratch copy of its commit."""

from collections.abc import Callable, Sequence

import msgspec

from sturdy_action.agents import ForeignCodeError, Pool, SidePlan, agent_name, live_source
from sturdy_action.checks import needs_turns
from sturdy_action.core import VERSION, Json, SturdyError, fingerprint
from sturdy_action.files import DiskTree, write_file
from sturdy_action.git import BaseUnavailableError, Repository
from sturdy_action.model import CRASH_CAUSES, ERROR_CAUSES, Case, Transcript, failed
from sturdy_action.process import Workplace
from sturdy_action.settings import Job
from sturdy_action.store import RecordedSource, format_entries, numbered_entries, read_responses, storable

_NOT_THE_AGENT = (
    *("accept", "base", "cache-dir", "concurrency", "judge", "mask", "max-increase", "meaning-model"),
    *("report", "verbose"),
)


class LiveBase:
    """Nothing is exported or set up until a reply is needed that the cache lacks."""

    live = True

    def __init__(self, job: Job, plan: SidePlan, repository: Repository, workplace: Callable[[], Workplace]) -> None:
        self.name = agent_name(plan.settings)
        self._job = job
        self._workplace = workplace
        self._repository = repository
        self._commit = plan.commit or ""
        self._folder = plan.folder
        self._settings = plan.settings
        self._pool: Pool | None = None
        self._asked = False

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        # Only first trials are cached: a rerun that is meant to confirm must be fresh.
        is_first, self._asked = not self._asked, True
        path = self._cache_path(cases, trials) if is_first else None
        if path and (cached := self._cached(path, cases)):
            return cached
        asked = self._ask(cases, trials) if cases else []
        causes = {transcript.failure.cause for each in asked for transcript in each if transcript.failure}
        if path and asked and causes.isdisjoint(ERROR_CAUSES + CRASH_CAUSES):
            self._cache(path, cases, asked)
        return asked

    def _cache(self, path: str, cases: Sequence[Case], asked: list[list[Transcript]]) -> None:
        entries: list[Json] = []
        for case, transcripts in zip(cases, asked, strict=True):
            stored = [storable(case, each) for each in transcripts]
            if not all(stored):
                return
            entries += numbered_entries(case.id, filter(None, stored), with_turns=needs_turns(case))
        write_file(self._job.folder / path, format_entries(entries))

    def _ask(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        try:
            self._pool = self._pool or live_source(self._settings, self._workplace(), self._job.log, "Base")
            return self._pool.transcripts(cases, trials)
        except ForeignCodeError as error:
            raise BaseUnavailableError(str(error)) from None
        except SturdyError as error:
            # Such as a module that does not import, or a retired model: the change may be the repair.
            return [[failed("provider_error", str(error))] for _ in cases]

    def _cache_path(self, cases: Sequence[Case], trials: int) -> str | None:
        folder = self._job.settings.cache_dir
        if not folder:
            return None
        settings = [value for name, value in msgspec.to_builtins(self._settings).items() if name not in _NOT_THE_AGENT]
        key = fingerprint(
            [
                VERSION,
                self._folder,
                settings,
                trials,
                msgspec.to_builtins([[case.request().written(), case.written()] for case in cases]),
            ]
        )
        return f"{folder}/{self._commit[:12]}-{key}.json"

    def _cached(self, path: str, cases: Sequence[Case]) -> list[list[Transcript]] | None:
        # A cache file in git would be the change's own word on how the base behaves.
        if self._repository.tracks(self._job.folder / path):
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
