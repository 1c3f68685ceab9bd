"""Tells whether a sentence is in another language than English, which the model cannot read."""

import re
import unicodedata
from collections.abc import Callable

from .acts import GRAMMAR_WORDS
from .sentences import words_of

# Names, quotations, addresses and identifiers are in no language.
_NO_LANGUAGE = r""""[^"]*"|(?<!\w)'[^']+'(?!\w)|«[^»]*»|\([^)]*\)|[!-~]*[\d@/_=][!-~]*|[!-~]+\.[a-z][!-~]*"""
# English words that are common words of other languages too.
_SHARED = frozenset(("a", "am", "an", "also", "as", "do", "had", "he", "her", "i", "in", "me", "no", "on", "so", "was"))
_MOSTLY_ENGLISH = frozenset(("at", "by", "for", "has", "is", "my", "of", "or", "over", "to", "we", "will"))
_ENGLISH = GRAMMAR_WORDS - _SHARED - _MOSTLY_ENGLISH
# The model's vocabulary has these from names and titles.
_FOREIGN = frozenset(
    """al che con da das de del dem den der des det di die du een ein eine el en er es est et het ich il ja je la
    las le les lo los mi na nao ne nie non och par pas per por pour que sa se si sie su sur te tu um un una
    und une van von vous y zu""".split()
)


def is_foreign(sentence: str, knows: Callable[[str], bool]) -> bool:
    text = re.sub(_NO_LANGUAGE, " ", sentence)
    letters = [char for char in text if char.isalpha()]
    english = sum(1 if word in _ENGLISH else 0.5 * (word in _MOSTLY_ENGLISH) for word in words_of(text))
    other_script = sum(not unicodedata.name(char, "").startswith("LATIN") for char in letters if not char.isascii())
    if other_script:
        return other_script > 3 * english and other_script * 5 > len(letters)
    first, _, rest = text.strip().partition(" ")
    words = words_of(" ".join([first, *(word for word in rest.split() if not word[0].isupper())]))
    strange = sum(word in _FOREIGN or not (word in GRAMMAR_WORDS or _is_known(word, knows)) for word in words)
    return "¿" in text or (
        strange > 2 * english and strange * 5 >= 2 * len(words) and (strange > 1 or _stands_alone(text))
    )


def _stands_alone(text: str) -> bool:
    """One strange word among capitalised ones may be a name, unless it has an accent."""
    return not text.isascii() or len(words_of(text)) == 1


def _is_known(word: str, knows: Callable[[str], bool]) -> bool:
    if re.fullmatch(r"[a-z]{3,}(ing|ed|ly|ization|ness|ship)s?", word):
        return True
    forms = (re.sub(r"'?s$", "", word), re.sub(r"^(re|un|pre)", "", word))
    return knows(word) or any(knows(form) for form in forms if len(form) > 3)
