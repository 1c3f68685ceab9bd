"""One pace for all that ask an endpoint, since a rate limit is shared by all of a key's requests."""

import math
import threading
import time
from collections.abc import Callable
from weakref import WeakValueDictionary

# A server that asks for a longer pause is taken to be down.
LONGEST_WAIT = 120
_LONGEST_SLEEP = 0.2
_FIRST_GUESS, _LONGEST_GUESS = 0.5, 15.0


class Pace:
    """A refusal pauses everyone and halves the requests in flight. Each answer lets one more through."""

    def __init__(self) -> None:
        # Counts the signs that requests get through.
        self.progress = 0
        self._in_flight = 0
        self._changed = threading.Condition()
        self._most_in_flight = math.inf
        self._resume_at = 0.0
        self._guess = _FIRST_GUESS
        self._refused_since: float | None = None

    def enter(self, is_cancelled: Callable[[], bool]) -> None:
        with self._changed:
            while not is_cancelled():
                pause = self._resume_at - time.monotonic()
                if pause <= 0 and self._in_flight < self._most_in_flight:
                    break
                self._changed.wait(pause if 0 < pause < _LONGEST_SLEEP else _LONGEST_SLEEP)
            self._in_flight += 1

    def leave(self) -> None:
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()

    def answered(self) -> None:
        with self._changed:
            self.progress += 1
            self._most_in_flight += 1
            self._guess, self._refused_since = _FIRST_GUESS, None

    def refused(self, asked_wait: float | None) -> float:
        """Returns the length of the pause."""
        with self._changed:
            now = time.monotonic()
            self._refused_since = self._refused_since or now
            self.progress += self._in_flight > 1
            is_new = now >= self._resume_at  # requests that were on their way tell nothing more
            if is_new:
                self._most_in_flight = max(1, min(self._most_in_flight, self._in_flight) // 2)
            if asked_wait is not None:
                self._resume_at = max(self._resume_at, now + asked_wait)
            elif is_new:
                self._resume_at, self._guess = now + self._guess, min(2 * self._guess, _LONGEST_GUESS)
            return self._resume_at - now

    @property
    def seconds_refused(self) -> float:
        """For how long there has been nothing but refusals."""
        return time.monotonic() - (self._refused_since or time.monotonic())


_paces: WeakValueDictionary[str, Pace] = WeakValueDictionary()


def pace_of(url: str) -> Pace:
    """The head and the base get the same one, for as long as either holds it."""
    return _paces.setdefault("/".join(url.split("/")[:3]), Pace())
