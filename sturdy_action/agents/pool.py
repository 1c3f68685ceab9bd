"""Asks a live agent about many cases at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent import futures

from msgspec import Struct

from sturdy_action.core.progress import Progress
from sturdy_action.core.waiting import as_completed
from sturdy_action.model import Case, Transcript
from sturdy_action.process.tree import ProcessTree


class Pool(Struct):
    name: str
    ask: Callable[[Case], Transcript]
    # Ends whatever is still running.
    stop: Callable[[], None]
    # None to ask one case at a time, on the caller's thread.
    threads: "futures.ThreadPoolExecutor | None"
    progress: Progress
    processes: ProcessTree
    live: bool = True

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        answers = dict(self.as_they_come([case for case in cases for _ in range(trials)]))
        return [[answers[index * trials + trial] for trial in range(trials)] for index in range(len(cases))]

    def as_they_come(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Transcript]]:
        """Each job's position and transcript. The first exception stops the rest."""
        return self.progress.over(self._run(jobs), len(jobs))

    def _run(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Transcript]]:
        if self.threads is None:
            yield from enumerate(map(self.ask, jobs))
            return
        positions = {self.threads.submit(self.ask, case): position for position, case in enumerate(jobs)}
        try:
            for future in as_completed(list(positions)):
                yield positions[future], future.result()
        finally:
            for future in positions:
                future.cancel()

    def close(self) -> None:
        if self.threads:
            self.threads.shutdown(wait=False, cancel_futures=True)
        self.stop()
        if self.threads:
            self.threads.shutdown()
        self.processes.end()
