"""A case's `context`, as the type that the agent declares for its context or deps."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import typing
from typing import Any, NoReturn

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from ..stubbing.channel import Channel, Json, Stop, current
from .driving import MissingFieldError


class _Fields(dict[str, Any]):
    """For an agent that declares no type: both `context.customer` and `context["customer"]` work."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self:
            raise MissingFieldError(f"the case's `context` has no `{name}`")
        return self[name]

    def __missing__(self, name: str) -> NoReturn:
        raise MissingFieldError(f"the case's `context` has no `{name}`")

    __setattr__ = dict.__setitem__


class _NotGiven:
    """A field that the case leaves out. Often only the tools need it, as with a database, and they do not run."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_: Any) -> NoReturn:
        if channel := current():
            channel.refuse(
                f"it uses `{self._name}` of its context. Add that to the case's `context`, or give it a default"
            )
        raise Stop

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    __str__ = __format__ = __bool__ = __call__ = __getitem__ = __iter__ = _refuse


def typed_context(kind: Any, given: Any, channel: Channel) -> Any:
    if kind in (None, type(None), Any, object) or isinstance(kind, typing.TypeVar):
        return _untyped(given)
    try:
        return _built(kind, given)
    except (ValidationError, TypeError, NameError) as error:
        channel.refuse(f"the case's `context` makes no `{getattr(kind, '__name__', kind)}`: {error}. Correct it")


def follow_the_stubs(context: Any, channel: Channel) -> None:
    """From now on, what a stub `sets` goes into this context. It may outlive the trial, and so is put back."""
    if context is not None:
        channel.trial.setters[id(context)] = functools.partial(_put, context, channel)


def _put(target: Any, channel: Channel, sets: Json) -> None:
    """A key that a typed context lacks is left, as in `typed_context`."""
    fields = target if isinstance(target, dict) else _fields_of(target)
    for key, value in sets.items():
        old = fields.get(key)
        if isinstance(value, dict) and (isinstance(old, dict) or _fields_of(old)):
            _put(old, channel, value)
        elif isinstance(target, dict):
            channel.trial.undo.callback(target.update, {key: old} if key in target else {})
            channel.trial.undo.callback(target.pop, key, None)
            target[key] = _untyped(value) if isinstance(target, _Fields) else value
        elif key in fields:
            channel.trial.undo.callback(object.__setattr__, target, key, old)
            object.__setattr__(target, key, _as_its_field(target, key, value, channel))  # it may be frozen


def _fields_of(value: Any) -> Json:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, _NotGiven) or not hasattr(value, "__dict__"):
        return {}
    return {**vars(type(value)), **vars(value)}


def _as_its_field(target: Any, key: str, value: Any, channel: Channel) -> Any:
    kind = None
    with contextlib.suppress(NameError):
        kind = typing.get_type_hints(type(target)).get(key)
    try:
        return value if kind is None else _built(kind, value)
    except (ValidationError, TypeError) as error:
        channel.refuse(f"a stub sets `{key}` to a value that `{type(target).__name__}` does not take: {error}")


def _untyped(given: Any) -> Any:
    if isinstance(given, dict):
        return _Fields({key: _untyped(value) for key, value in given.items()})
    return list(map(_untyped, given)) if isinstance(given, list) else given


def _built(kind: Any, given: Any) -> Any:
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    if not (is_model or dataclasses.is_dataclass(kind)) or not isinstance(given, dict | None):
        return _value(kind, given)
    hints = typing.get_type_hints(kind)
    if is_model:
        required = {name: field.is_required() for name, field in kind.model_fields.items()}
    else:
        required = {
            field.name: field.default is field.default_factory is dataclasses.MISSING
            for field in dataclasses.fields(kind)
            if field.init
        }
    # Keys that the type lacks are left, since one file's cases may serve several agents.
    values = {name: _built(hints[name], value) for name, value in (given or {}).items() if name in required}
    missing = {name: _NotGiven(name) for name, is_needed in required.items() if is_needed and name not in values}
    return kind.model_construct(**values, **missing) if is_model and missing else kind(**values, **missing)


def _value(kind: Any, given: Any) -> Any:
    try:
        return TypeAdapter(list[kind], config=ConfigDict(coerce_numbers_to_str=True)).validate_python([given])[0]
    except ValidationError:
        if given is None:
            return _NotGiven(getattr(kind, "__name__", "context"))
        raise
    except PydanticUserError:  # a class of the user's own
        return _NotGiven(kind.__name__) if given is None else kind(**given)
