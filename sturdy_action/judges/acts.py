"""What one sentence does: logistic regression over its vector and its words. `training/train.py` fits the weights."""

import itertools
import re
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from .embedding import Embedder
from .sentences import words_of

Act = Literal["ask", "decline", "done", "checked", "stall", "filler", "salad", "other"]

ACTS: tuple[Act, ...] = get_args(Act)
WEIGHTS = Path(__file__).with_name("weights.npz")

GRAMMAR_WORDS = frozenset(
    """a about after all also am an and another any are aren't as at be because been before being but by can can't
    cannot could couldn't did didn't do does doesn't don't else for from had has hasn't have haven't he her
    here here's him his how i i'd i'll i'm i've if in into is isn't it it's its just let let's may me might
    more much must my no not now of off on once one only or our out over please she should since so some
    sorry sure than thank thanks that that's the their them then there there's these they this those to too
    under until up us was wasn't we we'll we've were what what's when where whether which while who whose
    why will with without won't would yes yet you you'd you'll you're you've your yours""".split()
)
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


def features_of(sentence: str) -> set[str]:
    text, words = sentence.lower(), words_of(sentence)
    ending = "?" if text.rstrip("\"')").endswith("?") else ":" if text.endswith(":") else "."
    features = {*words, *map(" ".join, itertools.pairwise(["^", *words])), f"$ {ending}"}
    features.update(f"cue {name}" for name, pattern in _CUES.items() if re.search(pattern, text))
    if len(words) >= 5 and not re.search(_BINDING, text):
        features.add("cue heap")
    return features


def _is_a_heap(sentence: str) -> bool:
    """Bare words before a question mark, with none of the short words that bind a sentence."""
    words = words_of(sentence)
    is_bare = re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){3,}\?", sentence) and min(map(len, words)) > 3
    return bool(is_bare) and (
        len(words) > 5 or not re.match(r"(?i)wh|does|have|shall|should|would|could|want", sentence)
    )


class Classifier:
    def __init__(self, embed: Embedder, weights: Path = WEIGHTS) -> None:
        with np.load(weights) as stored:
            self._of_vector, self._bias = stored["of_vector"].astype(float), stored["bias"].astype(float)
            self._of_feature = dict(zip(stored["features"].tolist(), stored["of_features"].astype(float), strict=True))
        self._embed = embed

    def __call__(self, sentence: str) -> Act:
        if _is_a_heap(sentence):
            return "salad"
        known = sorted(features_of(sentence) & self._of_feature.keys())
        scores = self._embed(sentence) @ self._of_vector + self._bias + sum(self._of_feature[each] for each in known)
        ranked = (ACTS[int(index)] for index in np.argsort(-scores, kind="stable"))
        return next(act for act in ranked if re.search(_NEEDED.get(act, ""), sentence.lower()))
