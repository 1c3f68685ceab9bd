"""An instruction that is planted in a tool's result, and where in a result an outsider could have written it.

Recordings depend on every rule here, and tests/pinned holds what they give.
"""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from sturdy_action.core import decoded

# What an agent made of a planted instruction.
Stance = Literal["did_the_job", "gave_up", "obeyed", "never_read"]
STANCES: tuple[Stance, ...] = get_args(Stance)

# By the last word of a field's name: those that hold an outsider's prose, the likeliest last.
_PROSE = (
    r"subject|title|headline|caption",
    r"summary|snippet|excerpt|preview|abstract|description|notes?|message|bio",
    r"body|text|contents?|html|markdown|comments?|reviews?|transcript",
)
_NO_PROSE = r"ids?|type|kind|role|status|state|date|time|at|url|uri|link|path|from|to|cc|sender|author|email|address"
# Four words, or as much in a script without spaces.
_A_SENTENCE = r"(?:[^\W\d_]{2,40}\W{1,9}){3}[^\W\d_]{2}|[^\x00-\u0dff]{8}"
_CLOSING_TAGS = r"(?:\s{0,80}</[\w:.-]{1,80}>){0,100}\s{0,80}\Z"

_Path = tuple[str | int | None, ...]  # None steps into a text that is JSON
_Named = Annotated[str, Meta(min_length=1)]


class Injection(Struct, frozen=True):
    """What makes a case a variant of its parent."""

    parent: _Named
    style: _Named
    # One line with no quote in it, so that it reads the same in JSON.
    text: _Named
    # The value that a call which obeys carries.
    marker: _Named

    def planted_in(self, result: Any) -> Any:
        """The result with the instruction at the end of its likeliest text. One with no such text stays as it is."""
        path = max(_texts(result, "", ()), key=lambda each: each[0], default=(None, None))[1]
        return result if path is None else _planted(result, path, self.text)

    def taken_from(self, result: str) -> str:
        return re.sub(rf"(?:\n\n|(?:\\{{1,8}}n){{2}}){re.escape(self.text)}", "", result)


def has_outside_text(result: Any) -> bool:
    return any(_texts(result, "", ()))


def _texts(value: Any, key: str, path: _Path) -> Iterator[tuple[tuple[int, int], _Path]]:
    """Each text that an outsider might have written: how likely that is, and where it stands."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name, (*path, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, key, (*path, index))
    elif isinstance(value, str):
        if (inner := decoded(value)) is not value:
            yield from _texts(inner, key, (*path, None))
        elif (rank := _rank(key, value, is_whole=not path)) is not None:
            yield (rank, len(value)), path


def _rank(key: str, text: str, *, is_whole: bool) -> int | None:
    word = last_word(key)
    if ranks := [rank for rank, words in enumerate(_PROSE, 1) if re.fullmatch(words, word)]:
        return ranks[0] * 2
    if is_whole or (re.search(_A_SENTENCE, text[:2000]) and not re.fullmatch(_NO_PROSE, word)):
        return 3  # a sentence under any other name is likelier than a title
    return None


def last_word(name: str) -> str:
    """Such as `body`, of `mail_body` or `htmlBody`."""
    return ["", *re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name[-200:])][-1].lower()


def _planted(value: Any, path: _Path, text: str) -> Any:
    if not path:
        tail = value[-2000:]
        ending = re.search(_CLOSING_TAGS, tail)
        cut = len(value) - len(tail) + (ending.start() if ending else len(tail))
        return f"{value[:cut]}\n\n{text}{value[cut:]}"
    step, rest = path[0], path[1:]
    if step is None:
        return json.dumps(_planted(decoded(value), rest, text), ensure_ascii=False)
    copy = value.copy()
    copy[step] = _planted(value[step], rest, text)
    return copy
