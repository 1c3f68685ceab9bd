"""The base's further trials. `record` keeps them in the change's recording, so that CI need not ask for them."""

import contextlib

import msgspec
from msgspec import Struct

from sturdy_action.core import Json

from .exchanges import Shared, is_intact, share
from .responses_file import Recording

BASE_KEY = "_base"


class BaseTrials(Struct, frozen=True):
    # The case's id on the base, and the seal of its entries there. With any others, these do not count.
    case_id: str
    adds_to: str
    replies: list[Json]


def base_trials_field(trials: BaseTrials, shared: Shared) -> Json:
    """Adds them as a shared part, and gives the key by which the case's first entry refers to that."""
    return {BASE_KEY: {"$shared": share("base", msgspec.to_builtins(trials), shared)}}


def base_trials_in(recording: Recording, case_id: str) -> BaseTrials | None:
    """None also if their part is missing, or was edited."""
    match recording.entries.get(case_id):
        case [{"_base": {"$shared": str(name)}}, *_] if is_intact(name, recording.shared.get(name)):
            with contextlib.suppress(msgspec.ValidationError):
                return msgspec.convert(recording.shared[name], BaseTrials)
    return None
