"""The words in which two texts differ."""

from .lazy import difflib
from .redaction import redact
from .text import clip

_AROUND = 6
_MOST_WORDS = 5_000
_MOST_PLACES = 3


def word_differences(before: str, after: str) -> list[tuple[str, str]]:
    """The old and the new words at the first few places that differ, with some words around each."""
    old, new = (redact(text).split() for text in (before, after))
    # Matching takes the square of the length, so it starts near the first difference.
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = max(0, same - _AROUND - 1)
    old, new = old[start : start + _MOST_WORDS], new[start : start + _MOST_WORDS]
    groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_AROUND))[:_MOST_PLACES]
    return [(_excerpt(old, g[0][1], g[-1][2]), _excerpt(new, g[0][3], g[-1][4])) for g in groups]


def _excerpt(words: list[str], start: int, end: int) -> str:
    return clip(" ".join(["…"] * (start > 0) + words[start:end] + ["…"] * (end < len(words))), 400)
