"""JSON Lines read to the end, so that every broken line is reported at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sturdy_action.core import JsonError, Problem, limits, parse_json, too_deep

TOO_DEEP = f"nests deeper than the limit of {limits.NESTING} levels. Flatten it."


def numbered_values(text: str, path: str, problems: list[Problem]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = parse_json(line)
        except JsonError as error:
            problems.append(error.problem(path)._replace(line=number))
            continue
        if too_deep(value):
            problems.append(Problem(TOO_DEEP, path, number))
        else:
            yield number, value
