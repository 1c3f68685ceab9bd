"""The seam between the loop and whatever answers."""

from sturdy_action.core import SturdyError
from sturdy_action.model import Request, Transcript
from sturdy_action.trial import Toolbox


class Agent:
    """Something that can be asked. Several threads ask at once."""

    # A model makes dependent calls one at a time, and so is asked again after each.
    stops_at_each_call = False
    # A framework's agent is followed call by call, so its transcript needs nothing added. Known after the first run.
    finishes_by_itself = False

    def run(self, request: Request, toolbox: Toolbox) -> Transcript:
        raise NotImplementedError

    def close(self) -> None:
        """Stop whatever is still running."""


class ForeignCodeError(SturdyError):
    """The base's agent ran code that is not the base's."""
