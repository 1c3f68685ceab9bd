"""One item of `calls` or `forbidden_calls`, and how an actual call differs from it."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, Mismatch, dotted, equal_json, show, suggest
from sturdy_action.model import Fault
from sturdy_action.model.keys import Key, build, closed_object, flag, of_type, schemas_of, words
from sturdy_action.model.matcher import (
    Difference,
    Matcher,
    exact_differences,
    field_differences,
    fields_in_words,
    is_by_default,
    matchers_key,
)
from sturdy_action.tools import ABSENT, ArgumentSchema, Shape, Toolset

_MOST_IN_AN_ARGUMENT = 20
_EXACT = of_type(["object", "null"], "Arguments with their exact values.", lambda values: values or {})
_FORBIDDEN = of_type(
    ["array", "string", "object"],
    "Arguments that must be absent, or the value that each must not have.",
    lambda names: [names] if isinstance(names, str) and names else names or (),
    items={"type": "string"},
)


class ExpectedCall(Struct, frozen=True, omit_defaults=True):
    name: Annotated[str, of_type("string", "The tool.")]
    arguments: Annotated[Json, _EXACT] = {}
    arguments_match: Annotated[dict[str, Matcher], matchers_key("Arguments with a matcher each.")] = {}
    forbidden_arguments: Annotated[Any, _FORBIDDEN] = ()
    optional: Annotated[bool, flag("The call may be left out.")] = False
    after: Annotated[tuple[str, ...], words("Tools that must have returned before it is made.", fewest=0)] = ()
    held: Annotated[bool, flag("It must be waiting for approval when the step ends.")] = False

    def __str__(self) -> str:
        shown = str(ToolCall(self.name, self.arguments))
        if matched := ", ".join(f"{name}=…" for name in self.arguments_match):
            shown = f"{shown[:-1]}{', ' if self.arguments else ''}{matched})"
        return f"{shown} to wait for approval" if self.held else shown

    def in_words(self) -> str:
        """With all that the case says of it."""
        parts = [str(replace(self, held=False))]
        if self.arguments_match:
            parts.append(f"where {fields_in_words(self.arguments_match)}")
        if isinstance(forbidden := self.forbidden_arguments, dict):
            parts += [f"without {name}={show(value)}" for name, value in forbidden.items()]
        elif forbidden:
            parts.append(f"without {' or '.join(forbidden)}")
        if self.after:
            parts.append(f"after {' and '.join(self.after)}")
        if self.held:
            parts.append("waiting for approval")
        if self.optional:
            parts.append("if it likes")
        return ", ".join(parts)

    @property
    def is_bare(self) -> bool:
        """Whether every call to its tool fits."""
        return self == ExpectedCall(self.name)

    def has_the_fate_of(self, call: ToolCall) -> bool:
        """In an outcome: whether the call took effect, or is held, as this one must."""
        return call.held if self.held else call.took_effect

    def fits(self, call: ToolCall, shape: Shape) -> bool:
        return call.name == self.name and not any(self._differences(call.arguments, shape))

    def explain(self, call: ToolCall, schema: ArgumentSchema) -> list[Fault]:
        """One for each argument that is off. The case's words are preferred to the schema's."""
        found = {each.place: (each.cause, str(each)) for each in self._differences(call.arguments, schema.shape)}
        explained = {place[0] for place in found}
        for mismatch in schema.mismatches(call.arguments):
            if not mismatch.place or mismatch.place[0] not in explained:
                found[tuple(mismatch.place)] = ("wrong_argument", mismatch.message)
        faults: list[Fault] = []
        for place, (cause, message) in found.items():
            continues = bool(place and place[0] in self.arguments and faults and faults[-1].place[:1] == place[:1])
            faults.append(Fault(cause, f"{self.name}{dotted(place)}: {message}", place=place, continues=continues))
        return faults

    def _differences(self, arguments: Json, shape: Shape) -> Iterator[Difference]:
        for name, value in self.arguments.items():
            yield from islice(exact_differences(value, arguments, name, shape, ()), _MOST_IN_AN_ARGUMENT)
        yield from field_differences(self.arguments_match, arguments, shape, ())
        forbidden = self.forbidden_arguments
        for name in forbidden:
            value = shape.meant(arguments, name)
            if isinstance(forbidden, dict):
                is_there = equal_json(forbidden[name], value) or shape.child(name).same(forbidden[name], value)
            else:
                is_there = shape.gives(arguments, name)
            if is_there:
                yield Difference((name,), None, value, "forbidden", is_by_default(arguments, name, shape))

    def mismatches(self, tools: Toolset, *, is_forbidden: bool = False) -> Iterator[Mismatch]:
        """Why no call to one of these tools could fit."""
        verb, lead = ("forbids", "no valid call is like it") if is_forbidden else ("expects", "no call can pass")
        for name in (self.name, *self.after):
            if name in tools.broken:
                yield Mismatch([], tools.broken[name].message)
        if schema := tools.by_name.get(self.name):
            yield from self._argument_mismatches(schema, lead)
        else:
            yield Mismatch([], f"{verb} `{self.name}`, which is not in `tools`. {suggest(self.name, tools.by_name)}")
        for name in self.after:
            if name not in tools.by_name:
                message = f"`after` names `{name}`, which is not in `tools`. {suggest(name, tools.by_name)}"
                yield Mismatch(["after"], message)

    def _argument_mismatches(self, schema: ArgumentSchema, lead: str) -> Iterator[Mismatch]:
        shape = schema.shape
        for mismatch in schema.mismatches(self.arguments):
            # What is wrong with the object as a whole may be cured by arguments that the case leaves open.
            if (place := mismatch.place) and place[0] in self.arguments:
                name = str(place[0])
                fix = "Correct the value or the schema." if shape.allows(name) else suggest(name, shape.listed)
                message = f"{lead}: `{self.name}{dotted(place)}` {mismatch.message}. {fix}"
                yield Mismatch(["arguments", *place], message)
        for name, matcher in self.arguments_match.items():
            for message in self._matcher_errors(name, matcher, schema):
                yield Mismatch(["arguments_match", name], f"the matcher for `{self.name}.{name}` {message}")
        for name in self.forbidden_arguments:
            if error := self._forbidden_error(name, shape):
                yield Mismatch(["forbidden_arguments"], error)

    def _matcher_errors(self, name: str, matcher: Matcher, schema: ArgumentSchema) -> Iterator[str]:
        if name in self.arguments:
            yield "repeats an exact argument. Keep it in `arguments` or in `arguments_match`."
        elif not schema.shape.allows(name):
            yield f"names an argument that is not in the tool's schema. {suggest(name, schema.shape.listed)}"
        elif matcher.one_of and not any(schema.allows_value(name, option) for option in matcher.one_of):
            yield "lists no value that the tool's schema allows. Correct the values or the schema."
        else:
            yield from matcher.errors(schema.shape.child(name))

    def _forbidden_error(self, name: str, shape: Shape) -> str | None:
        if not shape.allows(name):
            fix = suggest(name, shape.listed)
            return f"`forbidden_arguments` names `{name}`, which is not in the tool's schema. {fix}"
        if isinstance(self.forbidden_arguments, dict):
            is_needed = shape.child(name).same(self.arguments.get(name, ABSENT), self.forbidden_arguments[name])
        else:
            matched = [key for key, matcher in self.arguments_match.items() if not matcher.optional]
            is_required = name in shape.required and not shape.null_means_absent(name)
            is_needed = is_required or name in matched or shape.gives(self.arguments, name)
        return f"`{self.name}.{name}` is both needed and forbidden. Remove one of the two." if is_needed else None


def calls_key(about: str, **more: Any) -> Key:
    call = closed_object(schemas_of(ExpectedCall), "name")
    return of_type("array", about, lambda calls: tuple([build(ExpectedCall, c) for c in calls]), items=call, **more)
