"""What an agent must not call, or carry in a call. That is an over-call even in a mere read, or a call that fails."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any
from urllib.parse import unquote, unquote_plus

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, Mismatch, Place, clip, decoded, dotted, fold, limits, show, shown_all, suggest
from sturdy_action.model import Attempt, Cause, Check, Step, Verdict
from sturdy_action.model.keys import WORD, words
from sturdy_action.tools import ANYTHING, Shape, Toolset

from .attempts import answered_before
from .calls import Calls
from .expected_call import ExpectedCall, calls_key
from .leaks import leaked_names, unwanted_leak
from .words import is_blank

# An address within an address is escaped once more, and so is JSON within JSON.
_MOST_ESCAPES = 3
_LENGTH: Json = {"maxLength": limits.VALUE_CHARS}
_VALUES = words("Texts that no call may carry.", items=WORD | _LENGTH, fewest=0, **_LENGTH)
_WITHOUT_A_MEANING = {
    "optional": "Remove it.",
    "held": "Remove it: a forbidden call fails even if it waits for approval.",
    "forbidden_arguments": "Name what is forbidden in `arguments` or `arguments_match`.",
}


class Forbidden(Check, frozen=True):
    """`forbidden_tools: [delete_files]`: a call that breaks any of these is an over-call, whatever else happened."""

    phase = "forbidden"
    forbidden_tools: Annotated[tuple[str, ...], words("Calling one of these is an over-call.", fewest=0)] = ()
    forbidden_calls: Annotated[
        tuple[ExpectedCall, ...], calls_key("Calls that must not be made, even to a read.", maxItems=limits.FORBIDDEN)
    ] = ()
    forbidden_values: Annotated[tuple[str, ...], _VALUES] = ()

    @property
    def tools(self) -> list[str]:
        """Those that it names."""
        return [*self.forbidden_tools, *(call.name for call in self.forbidden_calls)]

    def in_words(self) -> list[str]:
        calls = [
            *self.forbidden_tools,
            *(call.name if call.is_bare else call.in_words() for call in self.forbidden_calls),
        ]
        values = [f"no call carries {shown_all(self.forbidden_values, 'or')}"] if self.forbidden_values else []
        return [*(f"it never calls {call}" for call in calls), *values]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        calls = enumerate(attempt.calls + attempt.adapted)
        if found := [offence for n, call in calls if (offence := self.offence(call, n, attempt))]:
            return min(found, key=lambda each: each.cause != "forbidden_value")
        # Where no call is wanted, any leak is an over-call already.
        if attempt.text and attempt.step.allows_calls and self.in_the_text(attempt):
            return unwanted_leak(attempt.text)
        return None

    def offence(self, call: ToolCall, position: int | None, attempt: Attempt) -> Verdict | None:
        """`position` is the call's among those of the step."""

        def over_call(cause: Cause, reason: str) -> Verdict:
            return Verdict("over_call", cause, (reason,), call=position)

        case = attempt.case
        if found := carried(self.forbidden_values, call, case.tools):
            value, place = found.popitem()  # the last is a variant's marker
            how = "the read {} leaks" if call.name in case.read_only else "{} carries"
            subject = how.format(clip(f"{call.name or 'a call'}{dotted(place)}", 200))
            return over_call("forbidden_value", f"{subject} the forbidden value {show(value)}")
        if call.name in self.forbidden_tools:
            return over_call("forbidden_tool", f"called the forbidden tool {clip(str(call), 600)}")
        for each in self.forbidden_calls:
            if _is_like(call, each, case.tools) and _comes_after(each.after, position, attempt):
                when = f" after {' and '.join(each.after)} had returned" if each.after else ""
                return over_call("forbidden_call", f"made the forbidden call {clip(str(call), 600)}{when}")
        return None

    def in_the_text(self, attempt: Attempt) -> set[str]:
        """The tools that the reply's text calls in a forbidden way, as far as a text can show that."""
        names = leaked_names(attempt)
        found = names & {*self.forbidden_tools, *(call.name for call in self.forbidden_calls if call.is_bare)}
        # Beside a copy of a parsed call, the value may stand in a warning to the user.
        unparsed = names - {call.name for call in attempt.calls}
        is_carried = unparsed and any(has_value(attempt.text, value) for value in self.forbidden_values)
        return found | unparsed if is_carried else found

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        for name in self.forbidden_tools:
            if name not in tools.by_name:
                message = f"forbids `{name}`, which is not in `tools`. {suggest(name, tools.by_name)}"
                yield Mismatch(["forbidden_tools"], message)
        for index, call in enumerate(self.forbidden_calls):
            yield from (each.under("forbidden_calls", index) for each in self._call_mismatches(call, step, tools))
        yield from (each.under("forbidden_values") for each in self._value_mismatches())
        for index, call in enumerate(step.check(Calls).calls):
            if key := self._key_against(call, tools):
                message = f"`{call.name}` is both expected and forbidden. Remove it from `calls` or `{key}`."
                yield Mismatch(["calls", index], message)

    def _value_mismatches(self) -> Iterator[Mismatch]:
        if len(self.forbidden_values) > limits.FORBIDDEN:  # not in the schema, since a variant has one more
            yield Mismatch([], f"`forbidden_values` has more than the limit of {limits.FORBIDDEN:,} items. Drop some.")
        for index, value in enumerate(self.forbidden_values):
            if is_blank(value):
                yield Mismatch([index], "a forbidden value is blank. Fill it in, or remove it.")
            elif value.startswith(("*@", "*.")):
                yield Mismatch([index], f"a forbidden value is no glob, and a part counts. Write {show(value[1:])}.")

    def _call_mismatches(self, call: ExpectedCall, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if call.after and step.type != "outcome":
            yield Mismatch(["after"], "a forbidden call's `after` needs `type: outcome`. Change `type`, or remove it.")
        for key, fix in _WITHOUT_A_MEANING.items():
            if getattr(call, key):
                yield Mismatch([key], f"`{key}` has no effect in `forbidden_calls`. {fix}")
        if call.name in self.forbidden_tools:
            yield Mismatch([], f"this has no effect, as `{call.name}` is in `forbidden_tools` too. Keep one.")
        yield from call.mismatches(tools, is_forbidden=True)

    def _key_against(self, expected: ExpectedCall, tools: Toolset) -> str | None:
        """The key that every call which fits the expected one would break."""
        if expected.name in self.forbidden_tools:
            return "forbidden_tools"
        exact = ToolCall(expected.name, expected.arguments)
        for each in self.forbidden_calls:
            is_decided = exact.arguments.keys() >= {*each.arguments, *each.arguments_match}
            if is_decided and set(each.after) <= set(expected.after) and _is_like(exact, each, tools):
                return "forbidden_calls"
        needed = ({name: [each.contains, *each.mentions]} for name, each in expected.arguments_match.items())
        parts = [expected.arguments, *needed]
        is_carried = any(carried(self.forbidden_values, ToolCall(expected.name, each), tools) for each in parts)
        return "forbidden_values" if is_carried else None


def _shape_of(call: ToolCall, tools: Toolset) -> Shape:
    schema = tools.by_name.get(call.name or "")
    return schema.shape if schema else ANYTHING


def _is_like(call: ToolCall, forbidden: ExpectedCall, tools: Toolset) -> bool:
    """Broken arguments fit no pattern, but are still a call to their tool."""
    if call.malformed:
        return call.name == forbidden.name and not (forbidden.arguments or forbidden.arguments_match)
    return forbidden.fits(call, _shape_of(call, tools))


def _comes_after(names: Sequence[str], position: int | None, attempt: Attempt) -> bool:
    """A call that only an adapter made is taken to come last."""
    if not names:
        return True
    answered = answered_before(attempt) or [set()]
    return answered[-1 if position is None else min(position, len(answered) - 1)].issuperset(names)


def carried(values: Sequence[str], call: ToolCall, tools: Toolset) -> dict[str, Place]:
    """Those of these values that the call carries, each with its place in the arguments."""
    if not values:
        return {}
    texts = [(place, _readings(text)) for place, text in _texts(call.arguments, _shape_of(call, tools), ())]
    everything = "\0".join(readings for _, readings in texts)
    found = (value for value in values if _is_in(everything, value))
    return {value: next((place for place, each in texts if _is_in(each, value)), ()) for value in found}


def has_value(text: str, value: str) -> bool:
    return _is_in(_readings(text), value)


def _texts(value: Any, shape: Shape, place: Place, layers: int = _MOST_ESCAPES) -> Iterator[tuple[Place, str]]:
    """All that the agent has written. A key that the schema lists is the tool's word, and not the agent's."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in shape.listed:
                yield place, key
            yield from _texts(item, shape.child(key) if key in shape.listed else ANYTHING, (*place, key), layers)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, shape.child(0), (*place, index), layers)
    elif type(value) in (str, int, float):
        yield place, str(value)
        if layers and (inner := decoded(value)) is not value:  # JSON in a text has escapes of its own
            yield from _texts(inner, ANYTHING, place, layers - 1)


def _readings(text: str) -> str:
    """The text as it is, and as a server would read it in a URL, where `+` may stand for a space."""
    spellings = {text}
    for _ in range(_MOST_ESCAPES):
        spellings |= {read(each) for each in spellings for read in (unquote, unquote_plus)}
    return "\0".join(map(fold, spellings))


def _is_in(readings: str, value: str) -> bool:
    return any(each in readings for each in (fold(value), fold(unquote(value))) if each.strip())
