"""The compiled schema of a tool's arguments, and why a call does not fit it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationError

from sturdy_action.core import Json, Mismatch, Place, clip, describe, dotted, show

from .dialects import for_checking, repaired, unwrapped
from .shapes import Shape, unlisted

_MOST_MISMATCHES_AN_ARGUMENT = 20
_ANY_ARGUMENTS = {"additionalProperties": True}


class ArgumentSchema:
    """Checks a call's arguments against its tool's schema.

    A broken schema has an `error` and takes any arguments, since a refused write would be no over-call.
    """

    def __init__(self, written: Json) -> None:
        # What agents get and stamps hash: the schema as it is written, wherever that is valid.
        self.offered = written
        self.error = ""
        try:
            self._use(written)
        except ValueError:
            standard = repaired(unwrapped(written))
            try:
                self._use(standard)
                self.offered = standard
            except ValueError as error:
                self._use(_ANY_ARGUMENTS)
                self.error = str(error)

    def _use(self, schema: Json) -> None:
        schema = for_checking(unwrapped(schema))
        self._validator = _compile(schema)
        self.shape = Shape([schema], schema, top=True)

    def mismatches(self, arguments: Json) -> list[Mismatch]:
        """Every way in which these arguments break the schema, one for each place."""
        found = self.shape.mismatches(arguments)
        # Most calls fit. Asking for their errors all the same would slow a run by over a tenth.
        if self._validator.is_valid(arguments):
            return found
        taken: Counter[object] = Counter()
        for error in self._validator.iter_errors(self.shape.without_absent(arguments)):
            argument = error.instance_path[0] if error.instance_path else None
            taken[argument] += 1
            if taken[argument] <= _MOST_MISMATCHES_AN_ARGUMENT:
                found += _explained(error)
        return list({tuple(each.place): each for each in found}.values())

    def allows_value(self, name: str, value: Any) -> bool:
        """Whether one argument may have this value, whatever the others are."""
        return not any(each.place and each.place[0] == name for each in self.mismatches({name: value}))


def _compile(schema: Json) -> jsonschema_rs.Validator:
    readings = [schema]
    if "$schema" not in schema:  # those that name no draft are often written for an older one
        readings += [{**schema, "$schema": f"http://json-schema.org/draft-{draft}/schema#"} for draft in ("07", "04")]
    errors = []
    for each in readings:
        try:
            return jsonschema_rs.validator_for(each, offline=True, validate_formats=False)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            errors.append(error)
    message = str(getattr(errors[0], "message", errors[0]))
    if "retrieving it failed" in message:
        raise ValueError("has a `$ref` to a URL or a file, and those are never read. Copy its target into `$defs`.")
    place = dotted(getattr(errors[0], "instance_path", [])).lstrip(".")
    where = f" at `{place}`" if place else ""
    raise ValueError(f"is not valid JSON Schema{where}: {clip(message, 200)}. Correct it.")


def _explained(error: ValidationError) -> Iterator[Mismatch]:
    """The validator's error in plain words, with expected beside actual."""
    place, detail, name = error.instance_path, error.kind.as_dict(), error.kind.name
    if name == "required":
        yield Mismatch([*place, detail["property"]], "is required, but missing")
    elif name in ("additionalProperties", "unevaluatedProperties"):
        yield from (unlisted([*place, key]) for key in detail["unexpected"])
    elif types := _wanted_types(error):
        yield Mismatch(place, f"expected {' or '.join(types)}, got {describe(error.instance)}")
    elif name == "enum":
        yield Mismatch(place, f"expected one of {show(detail['options'])}, got {describe(error.instance)}")
    elif name == "anyOf" and len(near := [each for each in detail["context"] if not _wrong_type(each, place)]) == 1:
        for inner in near[0]:
            yield from _explained(inner)
    else:
        wanted = "".join(f" {show(value)}" for value in detail.values() if isinstance(value, (str, int, float)))
        yield Mismatch(place, f"expected a value that fits the schema's {name}{wanted}, got {describe(error.instance)}")


def _wrong_type(errors: list[ValidationError], place: Place) -> bool:
    return any(error.kind.name == "type" and error.instance_path == place for error in errors)


def _wanted_types(error: ValidationError) -> list[str]:
    detail = error.kind.as_dict()
    if error.kind.name == "type":
        return list(detail["types"])
    branches = detail.get("context", [])
    if not all(_wrong_type(errors, error.instance_path) for errors in branches):
        return []
    return [name for errors in branches for each in errors for name in each.kind.as_dict().get("types", [])]
