"""Tells whether two accounts are of one call, such as what reached a stub and what the agent says that it did."""

import contextlib
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any

from sturdy_action.core import Json, decoded

from .turns import ToolCall


def paired(calls: Sequence[ToolCall], reports: Sequence[ToolCall]) -> dict[int, int]:
    """Ties a second account of some calls to the first: for the position of a call, that of its report.

    The two need not share ids or arguments, as long as nothing contradicts it. Sure pairs are made first.
    """
    rounds: tuple[Callable[[ToolCall, ToolCall], bool], ...] = (
        lambda call, report: _share_an_id(call, report) and call.arguments == report.arguments,
        _share_an_id,
        lambda call, report: call.arguments == report.arguments,
        lambda call, report: not contradictions(call.arguments, report.arguments),
    )
    pairs: dict[int, int] = {}
    spare = dict(enumerate(reports))
    for agrees in rounds:
        for number, report in list(spare.items()):
            free = (n for n, call in enumerate(calls) if n not in pairs and call.name == report.name)
            position = next((n for n in free if agrees(calls[n], report)), None)
            if position is not None:
                pairs[position] = number
                del spare[number]
    return pairs


def _share_an_id(call: ToolCall, report: ToolCall) -> bool:
    return call.id is not None and call.id == report.id


def contradictions(arguments: Any, others: Any) -> Json:
    """Those of the `others` that have another value. A wrapper may add, drop or convert one, and that is no other."""
    if not (isinstance(arguments, dict) and isinstance(others, dict)):
        return {}
    return {name: value for name, value in others.items() if not _agree(arguments.get(name), value)}


def _agree(one: Any, other: Any) -> bool:
    if one is None or other is None or one == other:
        return True
    one, other = decoded(one), decoded(other)
    if isinstance(one, list) or isinstance(other, list):
        return _agree_as_lists(*(each if isinstance(each, list) else [each] for each in (one, other)))
    if isinstance(one, dict) or isinstance(other, dict):  # an object may stand for its id
        return not contradictions(one, other)
    return bool(_meaning(one) == _meaning(other))


def _agree_as_lists(ones: list[Any], others: list[Any]) -> bool:
    """In any order, since one may have become a set."""
    if len(ones) == len(others) and all(map(_agree, ones, others)):
        return True
    sides = ((ones, others), (others, ones))
    return all(any(_agree(item, each) for each in right) for left, right in sides for item in left)


def _meaning(value: Any) -> Any:
    """A number, a moment or a text, however it is spelled."""
    if isinstance(value, bool):
        return value
    text = str(value).strip().casefold()
    with contextlib.suppress(ArithmeticError):
        if (number := Decimal(text)).is_finite():
            return number
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
        return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
    return {"true": True, "false": False}.get(text, text)
