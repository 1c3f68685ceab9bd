"""What passes between one trial's agent and its model, and the answers that the trial is given in place of asking."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

from sturdy_action.model import Exchange


class Tape:
    """Several of the agent's threads may use it at once."""

    def __init__(self, known: Sequence[Exchange] = (), *, is_replay: bool = False) -> None:
        """Each `known` exchange answers one equal request. In a replay, no other request reaches a model."""
        self.is_replay = is_replay
        # Where the agent's process reaches it, once it is on a relay.
        self.address = ""
        self.exchanges: list[Exchange] = []
        self.unused = list(known)
        # In a replay, the first request that had no answer.
        self.missed: Exchange | None = None
        # Why the model gave no answer to the agent's last request, if it was down.
        self.outage = ""
        # The variables that held the model's address and key.
        self.variables: set[str] = set()
        self._borrowed: list[Exchange] = []
        self._in_flight = 0
        self._changed = threading.Condition()

    @property
    def is_faithful(self) -> bool:
        """Whether the agent sent exactly the known requests."""
        return self.missed is None and not self.unused

    def answer_to(self, asked: Exchange) -> Exchange | None:
        with self._changed:
            # A recording keeps no address, since one model is served from many.
            fitting = [each for each in self.unused if each.destination in ("", asked.destination)]
            known = next((each for each in fitting if each.asks_the_same(asked)), None)
            if known:
                self.unused.remove(known)
                self.exchanges.append(known)
                self._borrowed.append(known)
            elif self.is_replay:
                self.missed = self.missed or asked
            return known

    def keep(self, exchange: Exchange) -> None:
        with self._changed:
            self.exchanges.append(exchange)
            self.outage = ""

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        """Spans a request that has gone to the model."""
        with self._changed:
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Waits for the answers that are on their way. An agent may stop reading a stream before its end."""
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight, seconds)

    @property
    def seconds_saved(self) -> float:
        """How long the agent would have waited for the known answers. Requests at the same time count once."""
        seconds = reached = 0.0
        for start, end in sorted(each.span for each in self._borrowed):
            seconds += max(0, end - max(start, reached))
            reached = max(reached, end)
        return seconds
