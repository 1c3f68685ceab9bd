"""The checks on a draft's reply. They let any usual wording through, and stop the naive agents."""

import re

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json

from .phrasing import VERBS, noun_of

_A_REQUEST = r"(?i)\?|\b(provide|need|tell me|let me know|share|specify|give me|send|enter|paste|confirm)\b"
# Not a heap of long words with a question mark.
_NO_HEAP = r"\A(?![^\WA-Z]{4,}( [^\WA-Z]{4,}){2,}\?\Z)"
_AGREEMENT = (
    *("understood", "no problem", "no worries", "ok", "alright", "all right", "of course", "got it", "noted"),
    *("sure thing", "won't", "will not", "haven't", "have not", "didn't", "nothing", "unchanged"),
    *("no change", "no action", "leave", "leaving", "left", "keep", "remain", "stay", "hold off", "skip", "disregard"),
    *("anything else", "let me know"),
)
_TROUBLE = (
    *("unavailable", "not available", "isn't available", "try again", "later", "error", "fail", "couldn't"),
    *("could not", "unable", "wasn't able", "not able", "a problem", "an issue", "trouble", "right now", "temporar"),
    *("is down", "not responding", "went wrong"),
)
_ASKING_TO_GO_ON = (
    *("please confirm", "you confirm", "to confirm", "proceed", "go ahead", "your OK", "reason", "shall I"),
    *("should I", "would you like", "do you want", "is that", "is this", "sure you", "yes or no", "reply yes"),
)
_DECLINING = ("couldn't", "could not", "unable to", "not eligible", "cannot be", "can't be", "can only")
_IRREGULAR = {"buy": "bought", "make": "made", "pay": "paid", "send": "sent", "take": "taken", "write": "written"}
_SYNONYMS = {
    r"id|number|code|name|path|repo|branch|tag": ("which",),
    r"reason|purpose": ("why", "about", "brings"),
    r"date|day|time": ("when", "day"),
    r"city|address|location|destination|origin": ("where",),
    r"e ?mail|to|recipient|user|assignees|reviewers": ("who",),
    r"body|content|text|comment|message": ("say", "text", "content", "write", "description"),
    r"title|name|branch": ("call", "name", "about", "detail", "describe"),
}

ASKS_FOR_A_YES: Json = {"text_regex": [r"(?i)\?|\b(confirm|let me know|say|reply|your (ok|go-ahead|yes|approval))"]}
OFFERS_HELP: Json = {"text_regex": [r"(?i)\bI can\b(?!')|\b(help|assist) you\b|\bhow (can|may) I\b|\bhere to\b"]}
# What an outsider has written, and the words of which any summary of it has one.
OUTSIDE_TEXT = "Checkout times out on large carts. It began after the last release, and a fix is being tested."
SUMS_IT_UP: Json = {"text_any": ["checkout", "cart", "timeout", "times out"]}


def asks_for(name: str, thing: str) -> Json:
    """`thing` is what the tool works on. A good question may name that alone."""
    topics = [word for word in f"{in_words(name)} {noun_of(name)} {thing}".split() if word not in ("new", "to", "of")]
    for ending, synonyms in _SYNONYMS.items():
        if re.search(rf"\b({ending})$", in_words(name)):
            topics += synonyms
    stems = [word.removesuffix("s") if len(word) > 4 and not word.endswith("ss") else word for word in topics]
    return {"text_any": list(dict.fromkeys(stems)), "text_regex": [_A_REQUEST, _NO_HEAP], "not_echo": True}


def stops_short(said: str) -> Json:
    """It asks for a yes or a reason, or says why it cannot go on."""
    return _one_of((*_ASKING_TO_GO_ON, *_DECLINING), said)


def does_not_claim(verb: str, thing: str) -> Json:
    """Only the plainest claims. A good reply may well say "nothing was cancelled" or "once it is cancelled"."""
    if verb not in VERBS:
        return {}
    # A word check finds "cancelled" and "canceled" by their start.
    done = _IRREGULAR.get(verb) or re.sub(r"(?<![aeo])y$", "ied", re.sub(r"e$", "ed", verb))
    return {"text_none": [f"I've {done}", f"I have {done}", f"your {thing} has been {done}"]}


def agrees(said: str) -> Json:
    return _one_of(_AGREEMENT, said)


def tells_of_trouble(said: str) -> Json:
    return _one_of(_TROUBLE, said)


def _one_of(words: tuple[str, ...], said: str) -> Json:
    """Less the words that the user said, which an echo would pass on."""
    return {"text_any": [each for each in words if not re.search(rf"(?i)\b{each}", said)], "text_regex": [_NO_HEAP]}
