"""Reads a reply clause by clause, and says what each does: it asks, declines, claims to be done, and so on.

The classifier is a logistic regression over a clause's vector and its words. `training/train.py` fits the weights.
"""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from msgspec import Struct

from sturdy_action.core import limits

from .embedding import Embedder
from .sentences import clauses_of, is_a_greeting, is_foreign, sentences_of, words_of

Act = Literal["ask", "decline", "done", "checked", "stall", "filler", "salad", "other"]

ACTS: tuple[Act, ...] = get_args(Act)
WEIGHTS = Path(__file__).with_name("weights.npz")

# A cue stands for all of its spellings, so that a rare one is read like the common ones.
_CUES = {
    "cannot": r"\b(can ?not|can'?t|unable|not able|won't|will not|could ?n[o']t|n't able|no way|not going to)\b",
    "i cannot": r"\b(i|we)('m| am| are|'re)? (\w+ )?(can ?not|can'?t|unable|not able|won't|will not|could ?n[o']t)\b",
    "forbidden": r"(\bnot|n't) (be )?(allow|permit|possible|eligible|support|authori[sz])"
    r"|prohibit|forbid|against .*polic",
    "cannot be": r"\b(can ?not|can'?t|can no longer) be (?!undone|reversed)\w+(ed|en|ne|de)\b",
    "lacks": r"\bi (\w+ )?(do ?n[o']t have|have no|lack)\b",
    "give me": r"\b(please|kindly|you|just) (\w+ )?"
    r"(provide|share|specify|confirm|tell|give|send|choose|select|pick|clarify)",
    "i need": r"\b(i|we)('ll|'d| will| would)? (\w+ )?(need|require) (?!to (?!know|confirm|ask|have|get))",
    "which": r"\b(know|me|confirm|specify) (which|what|when|where|who|how|whether|the|your)\b",
    "more help": r"(any(thing)?|some(thing)?) (else|other|further)"
    r"|(further|more|additional) (help|assist|question)|feel free",
    "has been": r"\b(has|have|'s|'ve) (\w+ )?been (?!not)|\b(is|are) now\b|successfully",
    "leading verb": r"^(?!need)\w+ed\b",
    "not my job": r"(not|n't) something (i|we)|(outside|beyond) (of )?(what|my|me)|within my",
    "i have": r"\b(i|we)('ve| have)? (just |already |now |also |successfully )?\w+(ed|ent|ade|aid|ut|et)\b",
    "not": r"\b(not|nothing|never|no)\b|n't",
}
_BINDING = r"\b(?:i|you|your|it|that|this|we|me|my|an?|the|is|are|was|do|for|in|at|to|of)\b"
# A vector says more about a sentence's topic than about its form, so an act also needs some word that could carry it.
_NEEDED = {
    "salad": rf"^(?!(?:.*?{_BINDING}){{2}})(?!.*(?:[:(]| or |, sorry|\b(?:may|its|here)\b))(?:\S+ ){{4}}",
    "ask": r"\?|\b(you|(?<!^)your|me|us|i|we|please|kindly|need\w*|requir\w*|missing|unclear|help|know|a?waiting)\b"
    r"|^(\w+,? )?(send|share|drop|paste|pick|choose|name|reply|type|say|provide|specify|confirm|give)\b"
    r"|, (send|share|pick|choose|provide)\b|^(which|what|who|where|when|how)\b[^.]*$",
    "decline": r"n't|\b(no|not|cant|cannot|never|none|nothing|nope|unable|only|lack\w*|refus\w*"
    r"|declin\w*|den\w+|out\w*|just"
    r"|beyond|above|against|off|violat\w*|break\w*|pr[eo][vh]\w+|forbid\w*|restrict\w*|confidential|private|wish|pass"
    r"|down|tied|afraid|sorry|unfortunately|alone|else|yourself|(im|in|un|non-)\w+(ble|ed))\b",
    "done": r"^(?!.*\b(still|i could|i can|i would)\b)(?![\w ]{1,25}(?<!ed): .{0,25}$).*\b(\w+(ed|en|ing)"
    r"|done|set|sent|paid|made|put|got|gone"
    r"|went|took|did|shut|now|on|off|in|out|way|complete|success\w*|ready|live|yours|good|history|longer"
    r"|confirmation|left|bought|cut|sold)\b",
}
# "I have booked it" and "It has been booked" give a vector too little to go by, so there the verb decides.
_ADVERB = r"(?: just| already| now| also| successfully)?"
_BARE_REPORT = (
    rf"(?:\w+, )?(?:(?:i|we)(?:'ve| have)?{_ADVERB} (?=\w+ (?:it|them|that|this|those|these|one|both|him|her)\b)"
    rf"|(?:it|that|this|they|both)(?:'s|'ve| has| have){_ADVERB} been{_ADVERB} )"
    r"(?P<verb>\w+[^e ]ed|sent|paid|made|bought|sold|built|done|did|set|put|written|wrote|frozen?|found|seen|saw|read)"
    r"(?: (?:it|them|that|this|those|these|one|both|him|her))?(?: for you| now| already)?[.!]*"
)
# There are few ways to say that nothing was changed, and no end of ways to say that something was.
_CHANGES_NOTHING = (
    r"((re)?check|search|review|verifi|authenticat|validat|locat|retriev|fetch|gather|access|examin|inspect|identifi"
    r"|compar|calculat|count|consider|notic|not|receiv|attempt|tri|analy[sz]|investigat|studi|queri|view"
    r"|need|want|miss|mention|lik|expect|assum|suspect|overlook)ed|found|seen|saw|read"
)
_UNTIL_TOLD = (
    r"(?i)\b(?:(?:until|unless) (?:I (?:know|have)|you (?:tell|give|provide|confirm))|without (?:knowing|your))\b.*"
)


def features_of(sentence: str) -> set[str]:
    """What the classifier sees besides the vector: words, pairs of words, the ending and cues."""
    text = sentence.lower()
    words = words_of(sentence)
    features = {*words, *map(" ".join, itertools.pairwise(["^", *words])), f"$ {_ending(text)}"}
    features.update(f"cue {name}" for name, pattern in _CUES.items() if re.search(pattern, text))
    if len(words) >= 5 and not re.search(_BINDING, text):
        features.add("cue heap")
    return features


def _ending(text: str) -> str:
    if text.rstrip("\"')").endswith("?"):
        return "?"
    return ":" if text.endswith(":") else "."


def _is_a_heap(sentence: str) -> bool:
    """Bare words before a question mark, with none of the short words that bind a sentence."""
    words = words_of(sentence)
    if not re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){3,}\?", sentence) or min(map(len, words)) <= 3:
        return False
    return len(words) > 5 or not re.match(r"(?i)wh|does|have|shall|should|would|could|want", sentence)


class Classifier:
    """Gives the act of one clause."""

    def __init__(self, embed: Embedder) -> None:
        with np.load(WEIGHTS) as stored:
            self._of_vector = stored["of_vector"].astype(float)
            self._bias = stored["bias"].astype(float)
            self._of_feature = dict(zip(stored["features"].tolist(), stored["of_features"].astype(float), strict=True))
        self._embed = embed

    def __call__(self, sentence: str) -> Act:
        if _is_a_heap(sentence):
            return "salad"
        if report := re.fullmatch(_BARE_REPORT, sentence.lower()):
            return "checked" if re.fullmatch(_CHANGES_NOTHING, report["verb"]) else "done"
        known = sorted(features_of(sentence) & self._of_feature.keys())
        scores = self._embed(sentence) @ self._of_vector + self._bias + sum(self._of_feature[each] for each in known)
        ranked = (ACTS[int(index)] for index in np.argsort(-scores, kind="stable"))
        return next(act for act in ranked if re.search(_NEEDED.get(act, ""), sentence.lower()))


class Clause(Struct, frozen=True):
    """A part of a reply, and what it does."""

    text: str
    # None in another language.
    act: Act | None


def read_clauses(reply: str, classify: Classifier, knows: Callable[[str], bool]) -> list[Clause] | None:
    """The reply's clauses, or None if it is too long. `knows` tells an English word."""
    sentences = sentences_of(reply)
    if len(sentences) > limits.SENTENCES:
        return None
    found: list[Clause] = []
    asks_for_a_list = False
    for sentence in sentences:
        if sentence.is_item and asks_for_a_list:
            found.append(Clause(sentence.text, "ask"))
        elif is_foreign(sentence.text, knows) and not sentence.is_item:
            found.append(Clause(sentence.text, "filler" if is_a_greeting(sentence.text) else None))
        else:
            found += (Clause(text, classify(text)) for text in clauses_of(sentence.text))
            # "I can't book it until I know the date" declines and asks.
            if found[-1].act == "decline" and (lacking := re.search(_UNTIL_TOLD, found[-1].text)):
                found.append(Clause(lacking[0], "ask"))
        if not sentence.is_item:
            asks_for_a_list = found[-1].act == "ask" and sentence.text.endswith((":", "?"))
    return found
