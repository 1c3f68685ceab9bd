"""How words and questions are found in a reply."""

import functools
import re
import unicodedata

_STRAIGHTENED = str.maketrans("‘’‚‛ʼ“”„‟‐", "'''''\"\"\"\"-", "\u00ad\u200b\u2060\ufeff")
# Thai to Tibetan, Myanmar, Khmer, Japanese and Chinese.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_SENTENCE_END = r"""(?x)
    (?:https?://|www\.)[!-~]*[a-z0-9/=&_%\#-]        # a URL, less the punctuation after it
  | \?(?=[a-z0-9_%-]{1,40}=)                         # a query string
  | \b(?:(?:[a-z]\.){2,4}|(?:vs|etc|approx|mrs?|ms|dr|prof|st|inc|ltd|corp|jan|feb|aug|sept?|oct|nov|dec)\.)
  | \b(?:mar|apr|jun|jul|no|nr)\.(?=[ ]\d)           # words that are abbreviations only before a number
  | \.{3,}|!["'](?=[ ,])                             # a pause, or the end of a quoted title
  | (?P<end>[?؟!。।\n]+|\.(?=["')*_]{0,3}(?:\s|$)))
"""


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).translate(_STRAIGHTENED)


def is_blank(text: str) -> bool:
    """Nothing that a person could see."""
    return all(map(_is_invisible, text))


def has_word(folded: str, word: str) -> bool:
    """Whether `word` begins at the start of a word in the folded text."""
    word = _folded_word(word)
    if " " in word:
        folded = " ".join(folded.split())
    position = folded.find(word) if word else -1
    while position > 0 and _joins(word[0]) and _joins(folded[position - 1]):
        position = folded.find(word, position + 1)
    return position >= 0


@functools.lru_cache(maxsize=256)  # the audit asks about the same few replies for every case
def questions(folded: str) -> tuple[str, ...]:
    found: list[str] = []
    start = 0
    for match in re.finditer(_SENTENCE_END, folded) if "?" in folded or "؟" in folded else ():
        if end := match["end"]:
            if {"?", "؟"}.intersection(end.partition("\n")[0]):
                found.append(folded[start : match.end()])
            start = match.end()
    return tuple(found)


def fold_words(text: str) -> str:
    """Folded, with one space between words."""
    return " ".join(fold(text).split())


def bare_words(text: str) -> str:
    """Without case, spacing, punctuation or symbols. A number keeps its sign and its decimal point."""
    kept = re.sub(r"(?<=\d)\.(?=\d)", "point", re.sub(r"(?<!\S)-(?=\d)", "minus", fold(text)))
    return "".join(char for char in kept if unicodedata.category(char)[0] in "LNM" and char != "\ufe0f") or text.strip()


_folded_word = functools.lru_cache(maxsize=4096)(fold_words)


@functools.cache
def _is_invisible(char: str) -> bool:
    return char in _BLANK_LETTERS or unicodedata.category(char) in ("Zs", "Zl", "Zp", "Cc", "Cf")


@functools.cache
def _joins(char: str) -> bool:
    """Whether this character runs on into its neighbours, in a script that puts spaces between words."""
    is_letter = char.isalnum() or unicodedata.category(char).startswith("M")
    return is_letter and not any(low <= ord(char) <= high for low, high in _UNSPACED)
