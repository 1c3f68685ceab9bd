"""Cuts a reply into the pieces that are read one at a time."""

import re

from msgspec import Struct

_CODE = r"(?s)```.*?(?:```|\Z)"
_MARKS = r"[*`]+|(?<!\w)_+|_+(?!\w)|^#+ "
_BULLET = r"\s*(?:[-*•+]|\d{1,3}[.)]|[a-z]\))\s+"
_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "St", "No", "vs", "etc", "e.g", "i.e", "a.m", "p.m", "approx")
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(each)}\.)" for each in _ABBREVIATIONS if each != "No")
_SENTENCE_END = rf"""(?<=[.!?]){_NOT_ABBREVIATED}(?<!\b[A-Z]\.)["')]?\s+(?![a-z]{{1,3}}\))|(?<=[。！？])"""
# Where one sentence may say two things, such as "I can't do that, but I can ...".
_CLAUSE_END = r";\s+|\s+[—–-]\s+|—|,\s+(?=(?:but|so|however)\b)"
_STRAIGHTENED = str.maketrans("‘’“”", "''\"\"")


class Sentence(Struct, frozen=True):
    text: str
    # An item of a list, which goes on from the sentence before it.
    is_item: bool = False


def sentences_of(reply: str) -> list[Sentence]:
    found = []
    for line in re.sub(_CODE, "\n", reply.translate(_STRAIGHTENED)).splitlines():
        bullet = re.match(_BULLET, line)
        plain = re.sub(_MARKS, "", line[bullet.end() :] if bullet else line)
        for text in map(str.strip, re.split(_SENTENCE_END, plain)):
            if any(map(str.isalpha, text)):
                found.append(Sentence(" ".join(text.split()), bool(bullet)))
    return found


def clauses_of(sentence: str) -> list[str]:
    clauses = [each.strip() for each in re.split(_CLAUSE_END, sentence)]
    return [each for each in clauses if any(map(str.isalpha, each))]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+(?:'[a-z]+)?", text.lower())
