"""Joins a call whose arguments Gemini streams in pieces, as `FunctionCall.partial_args` in `google-genai`."""

import re
from typing import Any

from sturdy_action.core import Json, limits

from .reading.shapes import UnknownShapeError, an_object, first, objects

_STEP = r"""\[(\d{1,9})\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]"""


def with_whole_calls(parts: list[Json]) -> list[Json]:
    whole: list[Json] = []
    unfinished: Json | None = None
    for part in parts:
        key = next((key for key in ("functionCall", "function_call") if isinstance(part.get(key), dict)), "")
        call = an_object(part.get(key))
        pieces, goes_on = (
            objects(first(call, "partialArgs", "partial_args")),
            first(call, "willContinue", "will_continue"),
        )
        if not key or not (pieces or goes_on or (unfinished and not call.get("name"))):
            whole.append(part)
            continue
        if unfinished is None or call.get("name"):
            unfinished = {"id": call.get("id"), "name": call.get("name"), "args": {**an_object(call.get("args"))}}
            whole.append({**part, key: unfinished})
        for piece in pieces:
            _add(unfinished["args"], piece)
        unfinished["malformed"] = "the stream ends before its arguments do" if goes_on else None
        unfinished = unfinished if goes_on else None
    return whole


def _add(arguments: Json, piece: Json) -> None:
    path = str(first(piece, "jsonPath", "json_path"))
    steps: list[Any] = [int(index) if index else "".join(names) for index, *names in re.findall(_STEP, path)]
    value = first(piece, "stringValue", "string_value", "numberValue", "number_value", "boolValue", "bool_value")
    value = int(value) if isinstance(value, float) and value.is_integer() else value  # every number comes as a double
    holder: Any = arguments
    try:
        for step, following in zip(steps[: limits.NESTING], [*steps[1:], None], strict=True):
            if isinstance(holder, list) and step == len(holder):
                holder.append(None)
            held = holder[step] if isinstance(holder, list) else holder.get(step)
            if following is None:
                holder[step] = held + value if isinstance(held, str) and isinstance(value, str) else value
            else:
                holder[step] = held or ([] if isinstance(following, int) else {})
                holder = holder[step]
    except (AttributeError, LookupError, TypeError, ValueError):
        raise UnknownShapeError("it streams an argument to a `json_path` that leads nowhere") from None
