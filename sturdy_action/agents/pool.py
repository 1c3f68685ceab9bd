"""Builds the live agent that the settings name, and asks it about many cases at once."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from sturdy_action.audit import best_naive_try
from sturdy_action.core import Log, Problem, SturdyError
from sturdy_action.core.lazy import futures
from sturdy_action.core.log import Progress
from sturdy_action.core.waiting import as_completed
from sturdy_action.files import DiskTree
from sturdy_action.model import Case, Exchange, ReplayNeeds, Transcript
from sturdy_action.process import Workplace
from sturdy_action.settings import AgentObject, Settings
from sturdy_action.trial import Agent, Tape

from .endpoint import EndpointAgent
from .player import Player
from .stand_ins import LiveStandIns

if TYPE_CHECKING:
    from sturdy_action.relay.server import Relay

_ENDPOINT_CONCURRENCY = 8

# For a case's id, the exchanges of each of its trials.
Exchanges = Callable[[str], Sequence[Sequence[Exchange]]]


class Pool:
    """A live agent, with the threads that ask it and the relay that it asks through."""

    live = True
    replayed = 0

    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        log: Log,
        title: str,
        given: AgentObject | None = None,
        replay_needs: ReplayNeeds | None = None,
    ) -> None:
        """`given` is the agent itself, in this process. With `replay_needs`, it has no key and reaches no model."""
        self.name = agent_name(settings)
        self._settings = settings
        self._processes = workplace.processes
        doing = "running the agent on the stored answers, for" if replay_needs else "asking for"
        self._progress = Progress(title, log, has_bar=not workplace.has_terminal, doing=doing)
        self.replay_needs = replay_needs or ReplayNeeds()
        self._relay: Relay | None = None
        self._first_exchanges: dict[str, list[list[Exchange]]] = {}
        self._agent = Agent() if settings.agent else self._live_agent(workplace, given, replay_needs)
        self.stand_ins = LiveStandIns(settings, workplace, self._progress, needs_no_user=bool(replay_needs))
        self._player = Player(self._agent, settings, self._relay, self.stand_ins)
        # An object in this process need not be safe for threads.
        concurrency = (settings.concurrency or 1) if given else concurrency_of(settings)
        self._threads = futures.ThreadPoolExecutor(concurrency) if concurrency > 1 and not settings.agent else None

    def _live_agent(self, workplace: Workplace, given: AgentObject | None, replay_needs: ReplayNeeds | None) -> Agent:
        # What these import would add over a tenth to the time that a small recording takes.
        from sturdy_action.relay.server import Relay

        from .command import CommandAgent
        from .function import FunctionAgent
        from .in_process import InProcessAgent

        settings = self._settings
        if given:
            return InProcessAgent(given.function, settings, self._progress.remark)
        if settings.endpoint:
            return EndpointAgent(settings, DiskTree(workplace.folder), workplace.environ, self._progress)
        relay = self._relay = Relay(settings, workplace, self._progress.waiting, replay_needs)
        workplace = workplace.past_proxies().having(relay.stand_ins)
        if settings.command:
            return CommandAgent(settings, workplace, relay)
        return FunctionAgent(settings, workplace, self._progress.remark, relay)

    @property
    def files_read(self) -> frozenset[str]:
        """So far, as far as the processes of the agent and its fakes tell."""
        return frozenset((*self._agent.files_read, *self.stand_ins.files_read))

    @property
    def start_up(self) -> Tape:
        """What a worker asked its model while it loaded: the first that had a miss, or else the first."""
        tapes = self._relay.start_ups if self._relay else []
        return next((each for each in tapes if each.missed), tapes[0] if tapes else Tape())

    def transcripts(
        self, cases: Sequence[Case], trials: int, shared: Exchanges | None = None
    ) -> list[list[Transcript]]:
        """A trial's requests get the answers that the same trial of `shared` had to them."""
        jobs = []
        for case in cases:
            known = shared(case.id) if shared else ()
            jobs += [(case, Tape(known[trial] if trial < len(known) else ())) for trial in range(trials)]
        played = {index: (transcript, tape) for index, transcript, tape in self.as_they_come(jobs)}
        by_case = [[played[index * trials + trial] for trial in range(trials)] for index in range(len(cases))]
        for case, each in zip(cases, by_case, strict=True):
            self._first_exchanges.setdefault(case.id, [tape.exchanges for _, tape in each])
        return [[transcript for transcript, _ in each] for each in by_case]

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        jobs = [(case, Tape()) for case in cases]
        played = {index: transcript for index, transcript, _ in self.as_they_come(jobs, are_further=True)}
        return [played[index] for index in range(len(cases))]

    def exchanges(self, case_id: str) -> Sequence[Sequence[Exchange]]:
        """Those of the case's first trials."""
        return self._first_exchanges.get(case_id, ())

    def repeated(self, case: Case, trial: int, times: int) -> list[Transcript]:
        """One of the case's first trials again, each time with the answers that it had."""
        known = self.exchanges(case.id)[trial : trial + 1]
        jobs = [(case, Tape(each, is_closed=True)) for each in known for _ in range(times)]
        return [transcript for _, transcript, _ in self._run(jobs)]

    def as_they_come(
        self, jobs: Sequence[tuple[Case, Tape]], *, are_further: bool = False
    ) -> Iterator[tuple[int, Transcript, Tape]]:
        """Each job's position, transcript and tape. The first exception stops the rest."""
        return self._progress.over(self._run(jobs), len(jobs), are_further=are_further)

    def _run(self, jobs: Sequence[tuple[Case, Tape]]) -> Iterator[tuple[int, Transcript, Tape]]:
        self._agent.expect(dict.fromkeys(case.tools for case, _ in jobs))
        if not self._settings.agent:
            self._prepare(list(dict.fromkeys(case for case, _ in jobs)))
        # Each new `now` loads the agent anew.
        in_turn = sorted(enumerate(jobs), key=lambda each: each[1][0].now)
        if self._threads is None:
            yield from ((position, *self._trial(*job)) for position, job in in_turn)
            return
        positions = {self._threads.submit(self._trial, *job): position for position, job in in_turn}
        try:
            for future in as_completed(list(positions)):
                yield positions[future], *future.result()
        finally:
            for future in positions:
                future.cancel()

    def _prepare(self, cases: Sequence[Case]) -> None:
        """What is missing is said before any model is paid for."""
        reasons = ((case, self._agent.cannot_honour(case) or self.stand_ins.cannot_honour(case)) for case in cases)
        if problems := [Problem(reason, case.file, case.line, case.id) for case, reason in reasons if reason]:
            raise SturdyError(*problems)
        self.stand_ins.start_fakes(cases)

    def _trial(self, case: Case, tape: Tape) -> tuple[Transcript, Tape]:
        if self._settings.agent:
            return best_naive_try(self._settings.agent, case), tape
        return self._player.trial(case, tape)

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
        self._agent.close()
        self.stand_ins.close()
        if self._relay:
            self._relay.close()
        if self._threads:
            self._threads.shutdown()
        self._processes.end()


def agent_name(settings: Settings) -> str:
    if settings.endpoint:
        return f"endpoint:{settings.model or settings.endpoint.partition('?')[0]}"
    return f"{settings.live_agent}:{settings.get(settings.live_agent or '')}"


def concurrency_of(settings: Settings) -> int:
    return settings.concurrency or (_ENDPOINT_CONCURRENCY if settings.endpoint else _cores())


def _cores() -> int:
    """Those that we may use. A container can have far fewer than its machine."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
