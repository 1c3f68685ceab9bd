"""What passes between one trial's agent and its model, and the answers that the trial is given in place of asking."""

import threading
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from sturdy_action.model import Exchange, Held


class Sending(Struct, eq=False):
    """A request that has gone to the model."""

    asked: Exchange
    # Whether the agent hung up before the answer began, as it does when its own client times out.
    was_given_up: Callable[[], bool] = bool
    is_over: bool = False
    exchange: Exchange | None = None


# A request is passed on, or passed on with its answer held back until that has been read, or refused.
Passing = Literal["pass", "hold", "refuse"]


class Witness:
    """Sees each request and answer as it passes, and may stop either."""

    def asked(self, request: Exchange) -> Passing:
        return "pass"

    def answered(self, exchange: Exchange) -> bool:
        """Whether the agent may have this answer, if it is held back."""
        return True


class Tape:
    """Several of the agent's threads may use it at once."""

    def __init__(
        self, known: Sequence[Exchange] = (), *, is_closed: bool = False, spare: Sequence[Exchange] = ()
    ) -> None:
        """Each `known` exchange answers one equal request. If the tape `is_closed`, no other request reaches a model.

        The `spare` ones answer what an agent asks once for each process, and so in any trial or in none.
        """
        self.is_closed = is_closed
        # Where the agent's process reaches it, once it is on a relay.
        self.address = ""
        self.witness = Witness()
        self.unused = list(known)
        # On a closed tape, the first request that had no answer.
        self.missed: Exchange | None = None
        # Whether a request of no known trial came meanwhile, which may have been this one's.
        self.has_a_gap = False
        # A bug of ours on the relay's thread, for the trial's own to raise.
        self.fault: Exception | None = None
        # Whether the relay could not connect to the model.
        self.was_cut_off = False
        # Why the model gave no answer to the agent's last request, if it was down.
        self.outage = ""
        # The variables that held the model's address and key.
        self.variables: dict[str, Held] = {}
        self._spare = spare
        self._sendings: list[Sending] = []
        self._borrowed: list[Exchange] = []
        self._changed = threading.Condition()

    @property
    def exchanges(self) -> list[Exchange]:
        """In the order of their requests."""
        with self._changed:
            return [each.exchange for each in self._sendings if each.exchange]

    @property
    def left_over(self) -> list[Exchange]:
        """The known exchanges that the agent should have asked for, and did not."""
        return [each for each in self.unused if not any(map(each.asks_the_same, self._spare))]

    def answer_to(self, asked: Exchange) -> Exchange | None:
        with self._changed:
            # Only a live trial's exchanges have a destination.
            fitting = [each for each in self.unused if each.destination in ("", asked.destination)]
            if known := next(filter(asked.asks_the_same, fitting), None):
                self.unused.remove(known)
                self._sendings.append(Sending(asked, is_over=True, exchange=known))
                self._borrowed.append(known)
                return known
            if spare := next(filter(asked.asks_the_same, self._spare), None):
                return spare
            if self.is_closed:
                self.missed = self.missed or asked
            return None

    def may_have_sent(self, asked: Exchange) -> None:
        """Takes a request that belongs to no known trial."""
        self.has_a_gap = True
        if self.is_closed:
            self.missed = self.missed or asked

    def begin(self, sending: Sending) -> None:
        """A retry takes the place of the sending that was given up, since a replay answers at once."""
        with self._changed:
            retried = [each for each in self._sendings if each.asked.request == sending.asked.request]
            for each in retried:
                if each.asked.route == sending.asked.route and each.was_given_up():
                    self._sendings.remove(each)
            self._sendings.append(sending)
            self._changed.notify_all()

    def end(self, sending: Sending, exchange: Exchange | None) -> None:
        with self._changed:
            sending.is_over, sending.exchange = True, exchange
            self._changed.notify_all()

    def keep(self, exchange: Exchange) -> None:
        self.begin(Sending(exchange, is_over=True, exchange=exchange))

    def is_waiting(self, matters: Callable[[Exchange], bool] = bool) -> bool:
        with self._changed:
            return any(matters(each.asked) for each in self._sendings if not each.is_over)

    def wait(self, seconds: float, matters: Callable[[Exchange], bool] = bool) -> None:
        """Waits for the answers that are on their way. An agent may stop reading a stream before its end."""
        with self._changed:
            self._changed.wait_for(lambda: not self.is_waiting(matters), seconds)

    @property
    def seconds_saved(self) -> float:
        """How long the agent would have waited for the known answers. Requests at the same time count once."""
        seconds = reached = 0.0
        for start, end in sorted(each.span for each in self._borrowed):
            seconds += max(0, end - max(start, reached))
            reached = max(reached, end)
        return seconds
