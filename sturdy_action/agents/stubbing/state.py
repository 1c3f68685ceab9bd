"""Puts what a stub `sets` into the agent's context, and reads back the keys that a case asks about."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Iterable, Sequence
from typing import Any

from .channel import Json, as_text


def merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return copy.deepcopy(over)
    return {**under, **{key: merged(under.get(key), value) for key, value in over.items()}}


def merge_into(target: Any, sets: Json) -> None:
    """In place, at every depth, so that whoever holds a part of it sees the change."""
    for key, value in sets.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            merge_into(target[key], value)
        else:
            target[key] = copy.deepcopy(value)


def values_in(holders: Sequence[Any], keys: Iterable[str]) -> Json:
    """As JSON, each from the first mapping or object that has it."""
    found = {}
    for holder in reversed(holders):
        fields = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
        for key in set(keys).intersection(fields):
            with contextlib.suppress(TypeError, ValueError, RecursionError):
                found[key] = json.loads(as_text([fields[key]]), parse_constant=str)[0]
    return found
