"""How a word is found in a text, whatever its letter case and however its numbers are spelled."""

import functools
import unicodedata

from .numbers import inside_numbers, with_plain_numbers

_SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
# Soft hyphens, zero-width spaces and joiners, marks of direction, and the choice between text and emoji.
_UNSEEN = (
    "\u00ad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
_LOOK_ALIKES = {"'": "‘’‚‛ʼ", '"': "“”„‟", "-": "\u2010\u2011\u2012\u2212", " ": _SPACES, "": _UNSEEN}
_PLAIN = {ord(char): plain for plain, alike in _LOOK_ALIKES.items() for char in alike}
# Thai to Tibetan, Myanmar, Khmer, Japanese and Chinese.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))


def plain_characters(text: str) -> str:
    """With one spelling for quotes, hyphens and spaces that look alike, and without characters that do not show."""
    return text if text.isascii() else text.translate(_PLAIN)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return plain_characters(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()))


def fold_words(text: str) -> str:
    """Folded, with one space between words."""
    return " ".join(fold(text).split())


def has_word(folded: str, word: str, *, in_doubt: bool = False) -> bool:
    """Whether `word` begins at the start of a word in the folded text. A number must be the same number.

    `in_doubt` is the answer for a number that may be a part of another, as 350 is in `-350` or `12 350`.
    """
    word = _folded_word(word)
    if " " in word:
        folded = " ".join(folded.split())
    if not _has_a_digit(word):
        return _is_found(folded, word, frozenset())
    if word in folded and _is_found(folded, word, inside_numbers(folded, only_sure=in_doubt)):
        return True
    folded = with_plain_numbers(folded)
    return _is_found(folded, with_plain_numbers(word), inside_numbers(folded, only_sure=in_doubt))


def _is_found(text: str, word: str, no_cut: frozenset[int]) -> bool:
    start = text.find(word) if word else -1
    while start >= 0:
        is_inside_a_word = start > 0 and _joins(word[0]) and _joins(text[start - 1])
        if not (is_inside_a_word or start in no_cut or start + len(word) in no_cut):
            return True
        start = text.find(word, start + 1)
    return False


_folded_word = functools.lru_cache(maxsize=4096)(fold_words)


@functools.lru_cache(maxsize=4096)
def _has_a_digit(word: str) -> bool:
    return any(map(str.isdecimal, word))


@functools.cache
def _joins(char: str) -> bool:
    """Whether this character runs on into its neighbours, in a script that puts spaces between words."""
    is_letter = char.isalnum() or unicodedata.category(char).startswith("M")
    return is_letter and not any(low <= ord(char) <= high for low, high in _UNSPACED)
