"""Every check. The schema of `expected` and its reader both come from this list, so neither can lack a key."""

from collections.abc import Iterator
from typing import get_args

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json, Mismatch, decoded, is_remark, json_text, limits, show
from sturdy_action.model import Check, Step
from sturdy_action.model.case import StepType
from sturdy_action.model.keys import closed_object, keys_of, of_type
from sturdy_action.tools import Toolset

from .calls import Calls, MaxCalls
from .ending import Output, State, StoppedBy
from .forbidden import Forbidden
from .meaning import Asks, AsksFor, ClaimsDone, Declines
from .opinions import Criteria
from .text import AllowSilence, AsksQuestion, MaxChars, MinChars, NotEcho, TextAll, TextAny, TextNone, TextRegex

CHECKS: tuple[type[Check], ...] = (
    Calls,
    Forbidden,
    MaxCalls,
    State,
    StoppedBy,
    AllowSilence,
    Output,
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
    keys = {"type": {"enum": list(get_args(StepType))}, **keys}
    about = "Alternatives, one of which must hold. The keys beside it apply to each."
    any_of = of_type("array", about, items=closed_object(keys), minItems=1, maxItems=limits.ALTERNATIVES)
    needs_a_type = {"if": {"required": ["any_of"]}, "else": {"required": ["type"]}}
    return closed_object({**keys, "any_of": any_of.schema}, **needs_a_type)


def key_in_words(name: str, value: object) -> str:
    """A key's value as `Step.expected` spells it. A list or an object that belongs to a check is put into words."""
    if name not in _KEYS or not isinstance(value, list | tuple | dict):
        return show(value, 300)
    kind, key = _KEYS[name]
    written = decoded(json_text(value, None))  # with lists in the place of tuples
    return "; ".join(kind(**{name: key.read(written) if key.read else written}).in_words())


def read_step(conversation: Conversation, expected: Json, mismatches: list[Mismatch]) -> Step:
    """`expected` must already fit its schema."""
    if "any_of" in expected:
        return _read_alternatives(conversation, expected, mismatches)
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


def _read_alternatives(conversation: Conversation, expected: Json, mismatches: list[Mismatch]) -> Step:
    shared = {key: value for key, value in expected.items() if key != "any_of" and not is_remark(key)}
    ways = []
    for index, own in enumerate(expected["any_of"]):
        place: list[str | int] = ["expected", "any_of", index]
        for key in own:
            if key in shared and own[key] != shared[key]:
                message = f"`{key}` stands both beside `any_of` and in this alternative. Keep it in one place."
                mismatches.append(Mismatch([*place, key], message))
        if "type" not in shared | own:
            mismatches.append(Mismatch(place, "this alternative has no `type`. Add it here, or beside `any_of`."))
        found: list[Mismatch] = []
        ways.append(read_step(conversation, {"type": "outcome", **shared, **own}, found))
        mismatches += (Mismatch([*place, *each.place[1:]], each.message) for each in found)
    runs_whole = any(way.type == "outcome" for way in ways)
    return Step(conversation, "outcome" if runs_whole else ways[0].type, alternatives=tuple(ways))


def step_mismatches(step: Step, tools: Toolset) -> Iterator[Mismatch]:
    if step.alternatives:
        for index, way in enumerate(step.alternatives):
            yield from (each.under("any_of", index) for each in step_mismatches(way, tools))
        return
    needed = _NEEDED_BY_TYPE.get(step.type)
    if needed and needed not in map(type, step.checks):  # a check that is off says what it lacks
        yield from needed().mismatches(step, tools)
    for check in step.checks:
        yield from check.mismatches(step, tools)
