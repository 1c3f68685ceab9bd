"""Whether a request is for one thing: it must be nearer to that than to anything else that might be asked for."""

import re
from collections.abc import Iterator, Sequence

from sturdy_action.model import Topic

from .embedding import Embedder, Vector
from .sentences import GRAMMAR_WORDS, words_of

# Up to the thing itself: "To book it, could you please tell me the ...".
_PURPOSE = r"(?i)^(?:(?:in order )?to|before|so|if|once|sure|sorry|okay|also|for|just)\b[^,]*,\s*"
_LEAD_IN = (
    r"(?i)^.*?\b(?:provide|tell|give|share|specify|confirm|clarify|send|enter|indicate|need|know|have|get|missing)\b"
    r"(?: (?:me|us|with|to know|please))*\s+(?=\w)"
)
_TAIL = r"(?i),? (?:so (?:that )?(?:i|we)|and i(?:'ll| will| can)|in order to|before i|to (?:proceed|continue))\b.*"
# What follows the thing often names another: "the address for your order".
_AFTER_THE_THING = (
    r"(?i) (?:for|in|from|on|at|with|where|that|which|you|you'd|you're|would|do|does|did|should|shall|will|can|is|are"
    r"|of (?:the|your|this|that)|to|associated|linked)\b.*"
)
_JOINS = r"(?i),\s*(?:and |or )?| and | as well as | along with "
# What is often asked for: the words by which a parameter is of that kind, and the ways to ask for it.
_KINDS = {
    "a date": (r"date|day|deadline|due|check.?(in|out)", ("date", "which day", "when", "when would you like")),
    "a time": (r"time|hour|start|slot", ("time", "what time", "when")),
    "a name": (r"name|surname|title|subject|label|which", ("name", "your name", "surname", "what should it be called")),
    "a place": (
        r"address|location|city|town|place|destination|origin|street|area|region|venue|station|airport|store|room",
        ("address", "location", "where", "where should it go"),
    ),
    "an amount": (
        r"amount|price|cost|budget|sum|total|euro|dollar|usd|eur|pound|cent|fee",
        ("amount", "how much", "price", "value"),
    ),
    "a number of people": (
        r"guest|people|person|passenger|adult|attendee|seat|travell?er|party|diner|rider",
        ("number of people", "how many people", "party size", "how many of you", "just the two of you"),
    ),
    "a quantity": (r"quantity|count|qty|copies|number of|num", ("quantity", "how many")),
    "an email address": (r"e.?mail", ("email address",)),
    "a phone number": (r"phone|mobile", ("phone number",)),
    "a person": (
        r"recipient|receiver|contact|assignee|payee|e.?mail|owner|user|doctor|employee|customer|to",
        ("recipient", "who", "who should get it"),
    ),
    "a duration": (r"duration|length|minutes|hours|days|nights|weeks|months", ("duration", "how long")),
    "a reason": (r"reason|cause", ("reason", "why")),
    "an account": (r"iban|account", ("account number", "which account")),
    "a way to pay": (r"payment|card", ("payment method", "how would you like to pay")),
    "a code": (r"code|coupon|voucher|pin", ("code", "discount code")),
    "a text": (r"text|message|body|content|comment|note", ("message text", "what should it say")),
    "a level": (r"role|level|permission|priority|tier", ("level", "access level")),
    "a choice between matches": (r"which|id", ("which one", "which one do you mean")),
    "a confirmation": (
        r"confirm\w*|approval|consent|go.ahead",
        ("are you sure", "shall I go ahead", "would you like to proceed", "is that correct", "confirmation"),
    ),
    "more detail": (r"details?", ("more details", "more information", "what you mean", "tell me more")),
    "preferences": (r"preferences?", ("preferences", "special requests")),
}
_EITHER_OR = r"(?i)\b(mean|referring to|is (it|that|this)|^the|pick|choose)\b.* or |^(who|which one) (do|did) you mean"
_SUMS = r"[$€£]\s?\d|\d\s?[$€£]"
_TO_CONFIRM = (
    r"(?i)^(are you sure|.*confirm (that|if|whether) you"
    r"|(do|would) you (really )?(want|like) (me )?to|shall i|should i)\b(?!.* or )"
)
_FOR_A_SHARED_WORD = 0.2
# The tool's own parameters are likelier to be asked for than anything else.
_AGAINST_A_STRANGER = 0.05
_OF_THE_WHOLE = 0.3
_FARTHEST = 0.2


def matches(requests: Sequence[str], named: Sequence[Topic], embed: Embedder) -> Iterator[tuple[str, Topic | None]]:
    """The words for each thing that is asked for, and the topic nearest to them, if any: a `named` or a usual one."""
    own = list(map(_with_usual_words, named))
    taken = {kind for each in named for kind in _kinds(each)}
    strangers = [Topic(kind, ways) for kind, (_, ways) in _KINDS.items() if kind not in taken]
    topics = [*named, *strangers]
    for words, thing in dict.fromkeys(part for request in requests for part in _parts(request)):
        vector = _OF_THE_WHOLE * embed(words) + (1 - _OF_THE_WHOLE) * embed(thing)
        said = _stems(thing)
        scores = [_nearness(vector, topic, embed) + _FOR_A_SHARED_WORD * _share(topic.name, said) for topic in own]
        scores += [_nearness(vector, topic, embed) + _of_a_stranger(topic, said) for topic in strangers]
        best = max(scores)
        yield words, topics[scores.index(best)] if best >= _FARTHEST else None


def _nearness(vector: Vector, topic: Topic, embed: Embedder) -> float:
    return max(float(vector @ embed(way)) for way in topic.ways)


def _of_a_stranger(topic: Topic, said: set[str]) -> float:
    """What a topic that is not the tool's own gains or loses: an "email address" is no `address`."""
    is_named = len(_stems(topic.name)) > 1 and _share(topic.name, said) == 1
    return _FOR_A_SHARED_WORD if is_named else -_AGAINST_A_STRANGER


def _parts(request: str) -> Iterator[tuple[str, str]]:
    """Each part of a request, and the few words of it that name a thing."""
    text = re.sub(_TAIL, "", re.sub(_PURPOSE, "", request)).strip(" .?!:")
    if re.search(_EITHER_OR, text):
        yield text, "which one do you mean"
    if re.search(_SUMS, text) and " or " in text:
        yield text, "how much"
    if re.match(_TO_CONFIRM, text):
        yield text, "shall I go ahead"
        return
    if not re.match(r"(?i)(\w+ )?(what|which|when|where|who|how)\b", text):
        text = re.sub(_LEAD_IN, "", text)
    for part in map(str.strip, re.split(_JOINS, text)):
        named = re.sub(r"(?i)^(what|which)('s| is| are| was) ", "", part)
        thing = re.sub(_AFTER_THE_THING, "", named)
        is_enough = _stems(thing) or re.search(r"(?i)\b(when|where|who|why|how|which one)\b", thing)
        if is_enough or _stems(named):
            yield part, thing if is_enough else named


def _kinds(topic: Topic) -> list[str]:
    return [kind for kind, (words, _) in _KINDS.items() if re.search(rf"\b(?:{words})s?\b", topic.name.lower())]


def _with_usual_words(topic: Topic) -> Topic:
    return Topic(topic.name, (*topic.ways, *(way for kind in _kinds(topic) for way in _KINDS[kind][1])))


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in words_of(text) if word not in GRAMMAR_WORDS}


def _share(name: str, said: set[str]) -> float:
    stems = _stems(name)
    return len(stems & said) / len(stems) if stems else 0.0
