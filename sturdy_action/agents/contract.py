"""The seam between the pipeline and whatever gives the replies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from sturdy_action.core import SturdyError, limits
from sturdy_action.replies import Failure, Reply
from sturdy_action.suite import Case


class Agent(Protocol):
    """Something that can be asked. Several threads ask at once."""

    def answer(self, case: Case) -> Reply: ...

    def close(self) -> None:
        """Stop whatever is still running."""


class Source(Protocol):
    """Replies for many cases, from a file or from an agent."""

    name: str
    live: bool

    def replies(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        """At least one reply for each case, in order. A live source asks afresh on every call."""

    def close(self) -> None: ...


class AgentStartError(SturdyError):
    """The agent's command or module is missing or broken, so no case can be asked."""


class ForeignCodeError(SturdyError):
    """The base's agent ran code that is not the base's."""


class MissingKeyError(SturdyError):
    """The endpoint needs a key, and the environment has none."""


def overrun(limit: str, timeout: float) -> Failure:
    """The failure of an agent that passed its limit of "time" or of "output"."""
    if limit == "time":
        return Failure("timeout", f"no reply within {timeout:g} s; raise `timeout` if the agent needs longer")
    megabytes = limits.AGENT_OUTPUT_BYTES // limits.MEGABYTE
    return Failure("oversized", f"the agent wrote more than the limit of {megabytes} MB")
