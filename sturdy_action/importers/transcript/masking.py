"""Masks secrets in values, since the draft's own escapes and line breaks could hide one from a pass over its text."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import redact


def masked(value: Any) -> Any:
    """`value` without secrets. A secret number becomes text, since a bare mask is not valid YAML."""
    if isinstance(value, dict):
        return {redact(key): masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    text = redact(str(value))
    return value if text == str(value) else text
