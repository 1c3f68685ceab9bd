"""Turns BFCL's lists of accepted values into an expected call, less what the tool's schema rejects."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from sturdy_action.core import Json, dotted, same_json, show
from sturdy_action.tools import ArgumentSchema, Shape

Path = tuple[str | int, ...]

_OMISSION = ""
_LEFT_OUT = object()
_MOST_SPELLED_OUT = 64
# No matcher forbids a field inside an object. This one lets only null through, which a typed field's schema rejects.
_NO_VALUE: Json = {"one_of": [None], "optional": True}


class UnmeetableError(Exception):
    """No reply could pass. The message says why."""


class _Accepted(NamedTuple):
    matcher: Json
    # What the matcher accepts, cut off just past `_MOST_SPELLED_OUT`.
    values: list[Any]


def expected_call(name: str, parameters: dict[str, list[Any]], tool: ArgumentSchema, notes: list[str]) -> Json:
    fields = _Reader(name, tool, notes).fields(parameters, (), tool.shape)
    exact = {key: each.values[0] for key, each in fields.items() if len(each.values) == 1}
    call: Json = {"name": name}
    if exact:
        call["arguments"] = exact
    if matchers := {key: each.matcher for key, each in fields.items() if key not in exact}:
        call["arguments_match"] = matchers
    # BFCL fails an argument for which the answer lists no value; a case would let it pass.
    if forbidden := [key for key in tool.shape.listed if key not in fields]:
        call["forbidden_arguments"] = forbidden
    return call


class _Reader(NamedTuple):
    name: str
    tool: ArgumentSchema
    notes: list[str]

    def fields(self, listed: dict[str, list[Any]], path: Path, shape: Shape) -> dict[str, _Accepted]:
        """What each field may hold. A field that can only be left out has no entry."""
        for key in shape.required:
            if key not in listed:
                raise UnmeetableError(f"{self._at((*path, key))} is required, but the answer has no value for it")
        fields = {}
        for key, options in listed.items():
            if accepted := self._field(options, (*path, key), shape.child(key), required=key in shape.required):
                fields[key] = accepted
        return fields

    def _field(self, options: list[Any], path: Path, shape: Shape, *, required: bool) -> _Accepted | None:
        optional = _OMISSION in options and not required
        if _OMISSION in options and required:
            self.notes.append(f"dropped the omission of {self._at(path)}: the tool's schema requires it")
        kept = []
        for option in options:
            try:
                if option != _OMISSION:
                    kept.append(self._value(option, path, shape))
            except UnmeetableError as error:
                self.notes.append(f"dropped {show(option)}: {error}")
        # Where the default is the empty string, sending it says the same as leaving it out.
        if optional and any(part.get("default") == "" for part in shape.parts) and not self._rejection("", path):
            kept.append(_one_of([""]))
        if not kept and not optional:
            raise UnmeetableError(f"no accepted value {'remains' if options else 'is listed'} for {self._at(path)}")
        if not kept:
            return None
        either = _either(kept)
        return _Accepted({**either.matcher, "optional": True}, [*either.values, _LEFT_OUT]) if optional else either

    def _value(self, option: Any, path: Path, shape: Shape) -> _Accepted:
        if option is None and not shape.takes_null:
            raise UnmeetableError(f"{self._at(path)} expected {' or '.join(sorted(shape.types))}, got null")
        # Some objects hold plain values instead of lists of them.
        if isinstance(option, dict) and all(isinstance(each, list) for each in option.values()):
            accepted = self._object(option, path, shape)
        elif isinstance(option, list) and any(isinstance(item, (dict, list)) for item in option):
            accepted = self._list(option, path, shape)
        else:
            accepted = _one_of([option])
        if reason := self._rejection(accepted.values[0], path):
            raise UnmeetableError(reason)
        return accepted

    def _object(self, listed: dict[str, list[Any]], path: Path, shape: Shape) -> _Accepted:
        fields = self.fields(listed, path, shape)
        values = [
            {key: value for key, value in zip(fields, picked, strict=True) if value is not _LEFT_OUT}
            for picked in _combinations(fields.values())
        ]
        # `fields` ignores other keys, so it is exact only where the schema refuses them.
        if len(values) == 1 or (not shape.closed and len(values) <= _MOST_SPELLED_OUT):
            return _one_of(values)
        if not shape.closed:
            self.notes.append(f"{self._at(path)} has too many accepted forms to list, so extra keys in it pass")
        absent = {key: _NO_VALUE for key in (*shape.listed, *listed) if key not in fields and shape.allows(key)}
        return _Accepted({"fields": {**{key: each.matcher for key, each in fields.items()}, **absent}}, values)

    def _list(self, option: list[Any], path: Path, shape: Shape) -> _Accepted:
        items = [self._value(item, (*path, index), shape.child(index)) for index, item in enumerate(option)]
        values = [list(picked) for picked in _combinations(items)]
        return _one_of(values) if len(values) == 1 else _Accepted({"items": [each.matcher for each in items]}, values)

    def _rejection(self, value: Any, path: Path) -> str | None:
        """Why the schema rejects `value` at `path`, whatever stands around it."""
        for step in reversed(path):
            value = {step: value} if isinstance(step, str) else [*[None] * step, value]
        for mismatch in self.tool.mismatches(value):
            place = tuple(mismatch.place)
            if place[: len(path)] == path or (mismatch.is_unlisted and place == path[: len(place)]):
                return f"{self._at(place)} {mismatch.message}"
        return None

    def _at(self, path: Path) -> str:
        return f"`{self.name}{dotted(path)}`"


def _combinations(parts: Iterable[_Accepted]) -> Iterable[tuple[Any, ...]]:
    return itertools.islice(itertools.product(*(part.values for part in parts)), _MOST_SPELLED_OUT + 1)


def _one_of(values: list[Any]) -> _Accepted:
    distinct: list[Any] = []
    for value in values:
        if not any(same_json(value, seen) for seen in distinct):
            distinct.append(value)
    return _Accepted({"one_of": distinct}, distinct)


def _either(options: list[_Accepted]) -> _Accepted:
    values = [value for option in options for value in option.values]
    if all("one_of" in option.matcher for option in options):
        return _one_of(values)
    return options[0] if len(options) == 1 else _Accepted({"any_of": [option.matcher for option in options]}, values)
