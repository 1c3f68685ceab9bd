"""Where two texts differ, as excerpts that are short enough to show."""

import re
from collections.abc import Iterator, Sequence

from .lazy import difflib
from .redaction import redact
from .text import clip

_LINES_AROUND = 1
_WORDS_AROUND = 6
_MOST_MATCHED = 5_000
_MOST_PLACES = 15
_LONGEST_EXCERPT = 400
_AND_MORE = "… and in more places, which are not shown"


def text_differences(before: str, after: str) -> list[tuple[str, str]]:
    """The old and the new text at each place that differs: whole lines if they are short, else some words."""
    old, new = ([line.rstrip() for line in redact(text).strip("\r\n").splitlines()] for text in (before, after))
    found = []
    for was, now in _places(old, new, _LINES_AROUND):
        lines = "\n".join(old[was]), "\n".join(new[now])
        found += [lines] if max(map(len, lines)) <= _LONGEST_EXCERPT else word_differences(*lines)
    return [*found[:_MOST_PLACES], (_AND_MORE, _AND_MORE)] if len(found) > _MOST_PLACES else found


def word_differences(before: str, after: str) -> list[tuple[str, str]]:
    """As `text_differences`, with only a few words around each place."""
    old, new = (re.findall(r"\S+\s*", text) for text in (before, after))
    places = _places(before.split(), after.split(), _WORDS_AROUND)
    return [(_excerpt(old, was), _excerpt(new, now)) for was, now in places]


def _places(old: Sequence[str], new: Sequence[str], around: int) -> Iterator[tuple[slice, slice]]:
    # Matching takes the square of the length, so it starts near the first difference.
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = max(0, same - around)
    matcher = difflib.SequenceMatcher(None, old[start : start + _MOST_MATCHED], new[start : start + _MOST_MATCHED])
    groups = list(matcher.get_grouped_opcodes(around))
    if len(groups) > 1 and max(len(old), len(new)) > start + _MOST_MATCHED:
        groups.pop()  # it may be only where the two were cut
    for group in groups[: _MOST_PLACES + 1]:
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        yield slice(start + old_start, start + old_end), slice(start + new_start, start + new_end)


def _excerpt(words: list[str], place: slice) -> str:
    opening = "… " if place.start > 0 else ""
    ending = " …" if place.stop < len(words) else ""
    return clip(opening + "".join(words[place]).rstrip() + ending, _LONGEST_EXCERPT)
