"""A tool and its arguments, in the words of a person who asks for it."""

import re
from collections.abc import Iterable
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json, listed

_VERBS = (
    "add approve archive assign book buy calculate cancel change charge check close compare convert copy create delete "
    "deploy dismiss download edit execute export fetch find fork generate get import invite issue list look manage "
    "mark merge move open order pause pay post publish push read refund remove rename reply request reserve "
    "reprioritize reset resolve restart retrieve return run save schedule search send set show star start stop submit "
    "summarize switch think track transfer translate trigger turn unresolve unstar update upload write"
).split()
_OF_SOMETHING_NEW = ("add", "book", "buy", "create", "find", "issue", "order", "schedule", "search", "send")
_LONGEST = 90
_LEAD_IN = r"(?i)^(use (this|the) tool to|this tool (can be used to |lets you )?|tool to|allows you to)\s*"
_ASIDE = (
    r"(?i)\s*\([^)]*\)|[:;].*|,\s.*|( with an? \w+)? (with|and) (an? )?optional.*| (using|by marking|when|if|after) .*"
)
# A person asks for one thing: of "set or remove the type", the first.
_OTHER_CHOICE = rf" (and/)?or ({'|'.join(_VERBS)})\b(?<!issue)( an existing)?| and/or \w+| or specified \w+"
_AS_THE_USER_SAYS_IT = {
    r"\bthe (?:authenticated |current )?user is\b": "I am",
    r"\bthe (?:authenticated|current) (?:GitHub )?user's|\bthe (?:requester|user)'s|\byour\b": "my",
    r"\bthe (?:authenticated |current )?(?:GitHub )?user\b": "me",
    r"\ban? (?:specific|single|given|existing|particular|whole) |\bthe (?:whole|given|specified) ": "the ",
    r"\b(?:specific|existing) ": "",
    r"\ban user": "a user",
}


def action_of(tool: Json, *, by_name: bool = False) -> str:
    """Such as "cancel the reservation". It comes from the description where that gives an order, else from the name."""
    sentence = re.sub(_LEAD_IN, "", re.split(r"(?<!e\.g)\.(?:\s|$)|\n", tool["description"].strip())[0])
    verb, _, rest = re.sub(_OTHER_CHOICE, "", re.sub(_ASIDE, "", sentence)).partition(" ")
    spellings = (verb.lower(), re.sub(r"s$", "", verb.lower()), re.sub(r"es$", "", verb.lower()))
    verb = next((each for each in spellings if each in _VERBS), "")
    if by_name or not verb or not 0 < len(rest) <= _LONGEST or rest.startswith("operations"):
        return _from_the_name(tool["name"])
    for written, said in _AS_THE_USER_SAYS_IT.items():
        rest = re.sub(written, said, rest)
    return f"{'get' if verb == 'return' else verb} {rest.strip()}"


def _from_the_name(name: str) -> str:
    words = in_words(re.split(r"__|[/:]", name)[-1]).replace("lookup", "look up").split() or ["use", name]
    verb = words[0] if words[0] in _VERBS and words[-1] not in ("read", "write", "get", "list") else words[-1]
    if verb not in _VERBS:
        return f"run {' '.join(words)}"
    words.remove(verb)
    phrase = [verb]
    if words and words[0] in ("up", "on", "off", "to"):
        phrase.append(words.pop(0))
    elif verb == "search":
        phrase.append("for")
    if words and not words[-1].endswith("s") and words[0] not in ("all", "my", "me"):
        phrase.append(_article(verb, words[0]))
    return " ".join(phrase + (words or ["it"]))


def _article(verb: str, next_word: str) -> str:
    if verb not in _OF_SOMETHING_NEW:
        return "the"
    return "an" if next_word[0] in "aei" else "a"


def spoken(name: str) -> str:
    return re.sub(r"\b(id|url|sha|ghsa)\b", lambda found: found[0].upper(), in_words(name)) or name


def details(arguments: Json) -> str:
    """Such as "The owner is example-org and the issue number is 142." """
    nested = {name: value for name, value in arguments.items() if any(isinstance(each, dict) for each in listed(value))}
    said = [f"the {spoken(name)} {_is(name, v)} {_value(v)}" for name, v in arguments.items() if name not in nested]
    sentences = [listing(said[start : start + 3]) for start in range(0, len(said), 3)]
    sentences += (f"for the {spoken(name)}, use {_value(value)}" for name, value in nested.items())
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences)


def _is(name: str, value: Any) -> str:
    return "are" if name.endswith("s") and not name.endswith(("ss", "us")) and not isinstance(value, str) else "is"


def _value(value: Any, *, is_inner: bool = False) -> str:
    if isinstance(value, dict):
        fields = listing(f"{spoken(name)} {_value(item, is_inner=True)}" for name, item in value.items())
        return f"({fields})" if is_inner else fields
    if isinstance(value, list):
        return listing(_value(item, is_inner=is_inner or len(value) > 1) for item in value) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    is_plain = not isinstance(value, str) or re.fullmatch(r"(?=.*[\d@/A-Z-])[^\s,]*\w", value)
    return str(value) if is_plain else f'"{value}"'


def listing(items: Iterable[str]) -> str:
    *leading, last = list(items) or [""]
    return f"{', '.join(leading)} and {last}" if leading else last
