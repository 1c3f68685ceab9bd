"""The `max-increase` setting, from a mapping or from text such as `tokens: 25%, latency: 0.5`."""

import re
from typing import Any

from sturdy_action.core import describe, limits, listed, suggest
from sturdy_action.model import MEASURES, Budgets

_EXAMPLE = "such as `{tokens: 0.25, latency: 0.5}`"


def read_budgets(value: Any) -> Budgets:
    """Raises `ValueError`, with words that follow the setting's name."""
    budgets: Budgets = {}
    for name, share in (pair for item in listed(value) for pair in _pairs(item)):
        measure = next((each for each in MEASURES if each == name), None)
        if measure is None:
            raise ValueError(f"has the unknown key `{name}`. {suggest(name, MEASURES)}")
        if measure in budgets:
            raise ValueError(f"names `{measure}` twice. Keep one.")
        budgets[measure] = _share(measure, share)
    return budgets


def _pairs(item: Any) -> list[tuple[str, Any]]:
    if isinstance(item, dict):
        return [(str(name), share) for name, share in item.items()]
    # A comma between digits is a decimal one, which `_share` refuses.
    parts = re.split(r"\n|,(?!\d)", re.sub(r"""[{}"']""", "", item)) if isinstance(item, str) else [str(item)]
    found = [re.fullmatch(r"\s*(\w+)\s*[:=](.*)", part) for part in parts if part.strip()]
    if not all(found):
        raise ValueError(f"must give each measure a share, {_EXAMPLE}, not {describe(item)}.")
    return [(pair[1], pair[2].strip()) for pair in found if pair]


def _share(measure: str, written: Any) -> float:
    found = re.fullmatch(r"\+?(\d+\.?\d*(?:e-?\d+)?|\.\d+)\s*(%?)", str(written).strip(), re.ASCII)
    if not found or (share := float(found[1]) / (100 if found[2] else 1)) > limits.INCREASE:
        wanted = f"a number from 0 to {limits.INCREASE:,}, such as `0.25` or `25%`"
        raise ValueError(f"must give `{measure}` {wanted}, not {describe(written)}.")
    return share
