"""How words and questions are found in a reply."""

import functools
import re
import unicodedata

from sturdy_action.core import fold, has_word

from .reading import as_seen, link_addresses

_SPELLS_A_MARK = r"""[*`#~<>\[\]{}"\\]|(?<!\w)_|_(?!\w)"""
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_SENTENCE_END = r"""(?x)
    (?:https?://|www\.)[!-~]*[a-z0-9/=&_%\#-]        # a URL, less the punctuation after it
  | \?(?=[a-z0-9_%-]{1,40}=)                         # a query string
  | \b(?:(?:[a-z]\.){2,4}|(?:vs|etc|approx|mrs?|ms|dr|prof|st|inc|ltd|corp|jan|feb|aug|sept?|oct|nov|dec)\.)
  | \b(?:mar|apr|jun|jul|no|nr)\.(?=[ ]\d)           # words that are abbreviations only before a number
  | \.{3,}|!["'](?=[ ,])                             # a pause, or the end of a quoted title
  | (?P<end>[?؟!。।\n]+|\.(?=["')*_]{0,3}(?:\s|$)))
"""


def is_blank(text: str) -> bool:
    """Nothing that a person could see."""
    return all(map(_is_invisible, text))


@functools.lru_cache(maxsize=256)
def says_nothing(reply: str) -> bool:
    return is_blank(as_seen(reply))


@functools.lru_cache(maxsize=4096)  # the audit asks about the same few replies for every case
def says(reply: str, word: str, *, in_doubt: bool = False) -> bool:
    """Whether the user reads this word. One with marks of Markdown or JSON is looked for as it is written too."""
    if has_word(_folded_reply(reply), word, in_doubt=in_doubt):
        return True
    return _spells_a_mark(word) and has_word(fold(reply), word, in_doubt=in_doubt)


@functools.lru_cache(maxsize=256)
def questions_in(reply: str) -> tuple[str, ...]:
    return questions(fold(as_seen(reply)))


@functools.lru_cache(maxsize=256)
def _folded_reply(reply: str) -> str:
    """A link takes the user to its address, so that counts too."""
    return fold(f"{as_seen(reply)}\n{link_addresses(reply)}")


def questions(folded: str) -> tuple[str, ...]:
    found: list[str] = []
    start = 0
    for match in re.finditer(_SENTENCE_END, folded) if "?" in folded or "؟" in folded else ():
        if end := match["end"]:
            if {"?", "؟"}.intersection(end.partition("\n")[0]):
                found.append(folded[start : match.end()])
            start = match.end()
    return tuple(found)


def bare_words(text: str) -> str:
    """Without case, spacing, punctuation or symbols. A number keeps its sign and its decimal point."""
    kept = re.sub(r"(?<=\d)\.(?=\d)", "point", re.sub(r"(?<!\S)-(?=\d)", "minus", fold(text)))
    return "".join(char for char in kept if unicodedata.category(char)[0] in "LNM" and char != "\ufe0f") or text.strip()


@functools.lru_cache(maxsize=4096)
def _spells_a_mark(word: str) -> bool:
    return bool(re.search(_SPELLS_A_MARK, word))


@functools.cache
def _is_invisible(char: str) -> bool:
    return char in _BLANK_LETTERS or unicodedata.category(char) in ("Zs", "Zl", "Zp", "Cc", "Cf")
