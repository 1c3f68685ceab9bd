"""The parties of a trial that are the user's own code or a model: the fakes, and whoever plays the user."""

from typing import Any

from msgspec import Struct

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json
from sturdy_action.model import Case, Failure


class Faked(Struct, frozen=True):
    """What a fake made of one call."""

    state: Json
    value: Any = None
    error: str = ""


class Words(Struct, frozen=True, omit_defaults=True):
    """A simulated user's answer. With both fields, the agent still answers these last words."""

    say: str = ""
    done: bool = False


class StandIns:
    """Several threads ask at once."""

    def fake(self, target: str, call: ToolCall, state: Json, case: Case) -> Faked | Failure:
        raise NotImplementedError

    def user(self, question: Json) -> Words | Failure:
        """The user's answer to `{goal, knows, messages}`."""
        raise NotImplementedError
