"""A `Diff` as lines, with the words marked in which an old line and its new one differ."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sturdy_action.core import printable
from sturdy_action.core.lazy import difflib

from .document import Diff

_TOKEN = r"\w+|\s|[^\w\s]"
_TAB_WIDTH = 4

Sign = Literal[" ", "-", "+"]
# A word, a space or a mark, and whether only its own side has it.
Token = tuple[str, bool]


class DiffLine(NamedTuple):
    sign: Sign
    tokens: list[Token]

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.tokens)

    def runs(self) -> list[Token]:
        """Its tokens, with neighbours joined that are both marked or both plain."""
        runs: list[Token] = []
        for text, is_marked in self.tokens:
            if runs and runs[-1][1] == is_marked:
                runs[-1] = (runs[-1][0] + text, is_marked)
            else:
                runs.append((text, is_marked))
        return runs


def diff_lines(diff: Diff) -> Iterator[DiffLine]:
    old, new = (printable(text).expandtabs(_TAB_WIDTH).splitlines() for text in (diff.before, diff.after))
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield from (DiffLine(" ", [(each, False) for each in _tokens([line])]) for line in old[old_start:old_end])
        else:
            was, now = _tokens(old[old_start:old_end]), _tokens(new[new_start:new_end])
            gone, come = _changed(was, now)
            yield from _in_lines("-", was, gone) if old_end > old_start else ()
            yield from _in_lines("+", now, come) if new_end > new_start else ()


def _tokens(lines: list[str]) -> list[str]:
    return re.findall(_TOKEN, "\n".join(lines))


def _changed(was: list[str], now: list[str]) -> tuple[set[int], set[int]]:
    """The positions of the tokens that each side alone has. A space that both have between two changes joins them."""
    gone, come = set(range(len(was))), set(range(len(now)))
    for old_start, new_start, length in difflib.SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
        is_inside = old_start > 0 and old_start + length < len(was)
        if not (is_inside and was[old_start : old_start + length] == [" "]):
            gone -= set(range(old_start, old_start + length))
            come -= set(range(new_start, new_start + length))
    return gone, come


def _in_lines(sign: Sign, tokens: list[str], changed: set[int]) -> list[DiffLine]:
    lines = [DiffLine(sign, [])]
    for position, text in enumerate(tokens):
        if text == "\n":
            lines.append(DiffLine(sign, []))
        else:
            lines[-1].tokens.append((text, position in changed))
    return lines
