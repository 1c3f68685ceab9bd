"""Regular expressions from case files, with limits on their size and time."""

import functools
import re

from . import limits
from .lazy import regex
from .text import clip


class PatternTimeoutError(Exception):
    """A pattern gave no answer, so its case has no verdict."""


def pattern_error(pattern: str) -> str | None:
    try:
        _compiled(pattern)
    except ValueError as error:
        return f"`{clip(pattern, 80)}` is not a usable pattern: {error}. Correct it."
    return None


def search_pattern(pattern: str, text: str) -> bool:
    try:
        return _compiled(pattern).search(text, timeout=limits.PATTERN_SECONDS) is not None
    except (TimeoutError, MemoryError, ValueError):
        raise PatternTimeoutError(
            f"the pattern `{clip(pattern, 80)}` gave no answer within the limit of {limits.PATTERN_SECONDS:g} s. "
            "Simplify it: nested repeats such as `(a+)+` are the usual cause."
        ) from None


@functools.cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    # The library unrolls counted repeats while compiling, where no timeout applies.
    unrolled = 1
    for closes_group, least in re.findall(r"(\)?)\{([0-9]{1,12})", pattern):
        if closes_group:
            unrolled *= max(int(least), 1)
        else:
            unrolled += int(least)
    if unrolled > limits.PATTERN_REPEATS:
        raise ValueError(f"its counted repeats pass the limit of {limits.PATTERN_REPEATS:,}")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(str(error)) from None
