"""Every check. The schema of `expected` and its reader both come from this list, so neither can lack a key."""

from collections.abc import Iterator
from typing import get_args

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json, Mismatch, is_remark
from sturdy_action.model import Check, Step
from sturdy_action.model.case import StepType
from sturdy_action.model.keys import closed_object, keys_of
from sturdy_action.tools import Toolset

from .calls import Calls, ForbiddenTools, MaxCalls
from .meaning import Asks, AsksFor, ClaimsDone, Declines
from .opinions import Criteria
from .text import AllowSilence, AsksQuestion, MaxChars, MinChars, NotEcho, TextAll, TextAny, TextNone, TextRegex

CHECKS: tuple[type[Check], ...] = (
    Calls,
    ForbiddenTools,
    MaxCalls,
    AllowSilence,
    TextAny,
    TextAll,
    TextNone,
    TextRegex,
    AsksQuestion,
    MinChars,
    MaxChars,
    NotEcho,
    Asks,
    AsksFor,
    Declines,
    ClaimsDone,
    Criteria,
)

_KEYS = {name: (check, key) for check in CHECKS for name, key in keys_of(check).items()}
_OFF = {check: check() for check in CHECKS}
_NEEDED_BY_TYPE: dict[StepType, type[Check]] = {"tool_calls": Calls, "text_contains": TextAny}


def expected_schema() -> Json:
    keys = {name: key.schema for name, (_, key) in _KEYS.items()}
    return closed_object({"type": {"enum": list(get_args(StepType))}, **keys}, "type")


def read_step(conversation: Conversation, expected: Json, mismatches: list[Mismatch]) -> Step:
    """`expected` must already fit its schema."""
    options: dict[type[Check], Json] = {}
    for name, value in expected.items():
        if name in _KEYS or not (name == "type" or is_remark(name)):
            kind, key = _KEYS[name]
            try:
                options.setdefault(kind, {})[name] = key.read(value) if key.read else value
            except ValueError as error:
                mismatches.append(Mismatch(["expected", name], f"`{name}` {error}"))
    checks = [check for kind, values in options.items() if (check := kind(**values)) != _OFF[kind]]
    return Step(conversation, expected["type"], tuple(checks))


def step_mismatches(step: Step, tools: Toolset) -> Iterator[Mismatch]:
    needed = _NEEDED_BY_TYPE.get(step.type)
    if needed and needed not in map(type, step.checks):  # a check that is off says what it lacks
        yield from needed().mismatches(step, tools)
    for check in step.checks:
        yield from check.mismatches(step, tools)
