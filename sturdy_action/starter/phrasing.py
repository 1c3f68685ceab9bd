"""A tool and its arguments, in the words of a person who asks for it."""

import re
from collections.abc import Iterable
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json, listed
from sturdy_action.tools import Shape, plain_forms, without_lead_in, words_in

VERBS = frozenset(
    "add apply approve archive assign attach block book buy calculate cancel capture change charge check "
    "clear click close compare complete compute convert copy create delete deploy disable dismiss display "
    "download drag drop edit emulate enable erase evaluate exchange execute export fetch fill find fork "
    "forward freeze generate get go grant handle hover ignore import insert install invite issue list lock "
    "look make manage mark merge modify move navigate notify open order pause pay place play post press print "
    "publish purge push rate read rebook record redeem refund register reject remove rename renew reply "
    "report reprioritize request reschedule reserve reset resize resolve restart restore retrieve return "
    "revoke run save schedule search select send set share show star start stop submit subscribe summarize "
    "switch take terminate track transfer translate trigger turn type unlock unresolve unstar unsubscribe "
    "update upgrade upload verify wait watch wipe write".split()
)
_OF_SOMETHING_NEW = "add book buy create find issue make order place request schedule search send take".split()
_OF_A_READ = ("check", "find", "get", "list", "read", "search", "show", "fetch")
_LONGEST = 90
_NO_VERB = r"\w+(ing|ed|ly)|given|for|from|with|within|if|when|once|after|before|only|in|on|to|by|as|about|is|are"
_ASIDE = (
    r"(?i)\s*\([^)]*\)|[:;].*|,\s.*|( with an? \w+)? (with|and) (an? )?optional.*"
    r"| (using|by marking|when|if|after|so|based on|with new|and return|in a single) .*|(?<!\ba)(?<!\bthe) given .*"
    r"| (by|for a given|for the given) (\w+ ){0,2}(id|name|number|email|username)\b.*"
    r"| (on|at) an? (specific|given) (date|time|ref)\b.*| one or (more|multiple)"
)
# A person asks for one thing: of "set or remove the type", the first.
_OTHER_VERB = rf" (and/)?or (\w+ly )?({'|'.join(sorted(VERBS))})\b(?<!issue)"
_OTHER_CHOICE = r" (and/)?or (?!more\b).*?(?= (in|from|to|of|on)\b|$)"
_AS_THE_USER_SAYS_IT = {
    r"\bthe (?:authenticated |current )?user is\b": "I am",
    r"\bthe (?:authenticated|current) (?:\w+ )?user's|\bthe (?:requester|user|customer)'s|\byour\b": "my",
    r"\bdetails of the (?:authenticated|current) (\w+ )?user\b": r"my \1profile",
    r"\bthe (?:authenticated |current )?(?:user|customer)\b(?! \w)": "me",
    r"\ban? (?:specific|single|given|existing|particular|whole) |\bthe (?:whole|given|specified) ": "the ",
    r"\b(?:specific|specified|existing|multiple) ": "",
    r"\ban user": "a user",
    r"^user id\b": "my user ID",
    r"\bsome (?=\w+s\b)": "",
}
_NOUNS = {"repo": "repository", "path": "file", "filename": "file", "username": "user", "org": "organization"}
_OWN_NOUNS = ("tag", "order", "ticket", "invoice", "booking")
_OF_ONE_WORD = {"ping": "send a ping", "refund": "issue a refund", "transfer": "make a transfer", "search": "search"}
_NAMES_A_THING = r" (id|number|code|name|slug)$"


def first_sentence(description: str) -> str:
    return " ".join(re.split(r"(?<!\.\w)\.(?:\s|$)|\n", description.strip()[:2000])[0].split())


def own_words(name: str) -> str:
    """A tool's name in words, without its server's."""
    return in_words(re.split(r"__|[/:]", name)[-1]).removesuffix(" tool")


def action_of(tool: Json, *, is_a_read: bool = False, by_name: bool = False) -> str | None:
    """Such as "cancel the reservation". It comes from the description where that gives an order, else from the name."""
    sentence = without_lead_in(first_sentence(tool["description"]))
    sentence = re.sub(rf"^(\w+){_OTHER_VERB}", r"\1", re.sub(_ASIDE, "", sentence))
    verb, _, whole = re.sub(r"(?i)^lookup", "look up", sentence).partition(" ")
    rest = re.sub(_OTHER_CHOICE, "", re.sub(f"{_OTHER_VERB}.*", "", whole))
    verb = _as_an_order(verb.lower(), whole, tool["name"])
    first, *others = words_in(tool["name"]) or [""]
    lost = {*in_words(whole).split()} - {*in_words(rest).split()} - VERBS - {"or"}
    is_odd = re.search(r"\w_\w|\b(tool|operations|function|context)\b|[`{<]", rest) or not 0 < len(rest) <= _LONGEST
    # For `get_refund_status`, "Refund status of an order" starts with a noun.
    is_a_noun = is_a_read and first in _OF_A_READ and any(word.startswith(verb) for word in others)
    if by_name or not verb or is_odd or is_a_noun or lost.intersection(others):
        return _from_the_name(tool["name"], is_a_read=is_a_read)
    for written, said in _AS_THE_USER_SAYS_IT.items():
        rest = re.sub(written, said, rest)
    return f"{'get' if verb == 'return' and is_a_read else verb} {rest.strip()}"


def _as_an_order(word: str, rest: str, name: str) -> str:
    """A description's first word as "rent" for "Rents", or blank if it is no verb. An article after it shows one."""
    has_an_object = re.match(r"(an?|the|all|my|your|one) ", rest) and not re.fullmatch(_NO_VERB, word)
    known = {*VERBS, *in_words(name).split()} if has_an_object else VERBS
    if verb := next((each for each in plain_forms(word) if each in known), ""):
        return verb
    return word if has_an_object and word.isalpha() and not word.endswith("s") else ""


def _from_the_name(name: str, *, is_a_read: bool) -> str | None:
    words = own_words(name).replace("look up", "lookup").split()
    if len(words) == 1 and words[0] in _OF_ONE_WORD:
        return _OF_ONE_WORD[words[0]]
    places = [0, -1, 1] if words[-1:] not in (["read"], ["write"], ["get"], ["list"]) else [-1]
    verb = next((words[at] for at in places if at < len(words) and words and words[at] in {*VERBS, "lookup"}), "")
    if is_a_read and verb not in _OF_A_READ:
        words, verb = [word for word in words if word != "lookup"], "look up"
    elif verb:
        words.remove(verb)
    if not verb or not words or verb in ("run", "execute"):
        return None
    phrase = [verb]
    if words[0] in ("up", "on", "off", "to", "in", "out", "for", "back"):
        phrase.append(words.pop(0))
    elif verb == "search" and len(words) > 1:
        phrase.append("for")
    if words and not re.search(r"[^su]s$", words[-1]) and words[0] not in ("all", "my", "me"):
        phrase.append("the" if phrase == ["search"] else _article(verb, words[0]))
    return " ".join(phrase + words)


def _article(verb: str, next_word: str) -> str:
    if verb not in _OF_SOMETHING_NEW:
        return "the"
    return "an" if next_word[0] in "aei" else "a"


def spoken(name: str) -> str:
    words = re.sub(r"^address ?(\d)$", r"address line \1", re.sub(r"(?<=[a-z])(\d)$", r" \1", name))
    words = f"{in_words(words.rstrip('0123456789'))} {words[len(words.rstrip('0123456789')) :]}".strip()
    words = re.sub(r"\bdob\b", "date of birth", {"to": "recipient"}.get(words, words))
    return re.sub(r"\b(id|url|sha|ghsa)(?=s?\b)", lambda found: found[0].upper(), words) or name


def noun_of(name: str) -> str:
    """The thing that a parameter points at: `order` for `order_id`."""
    return _NOUNS.get(name.removesuffix("s")) or re.sub(r" (id|number|code|name|slug)s?$", "", in_words(name))


def request(action: str, arguments: Json, shape: Shape) -> str:
    """Such as "cancel order K4821. The reason is..." What the action has no place for follows it."""
    rest = {name: value for name, value in arguments.items() if value is not None}
    if isinstance(rest.get("owner"), str) and isinstance(rest.get("repo"), str):
        where = f"{rest.pop('owner')}/{rest.pop('repo')}"
        the_repository = r"\b((an?|the) (?!new )(\w+ )?|(?<=in )[A-Z]\w+ )repository\b(?! \w+ion)"
        action, is_placed = re.subn(the_repository, lambda _: where, action, count=1)
        action = action if is_placed else f"{action} in {where}"
    if isinstance(rest.get("query"), str) and action.startswith(("search", "find")):
        link = "matching" if re.search(r"^find| for ", action) else "for"
        action = f'{action} {link} "{rest.pop("query")}"'
    if "url" in rest and "a URL" in action:
        action = action.replace("a URL", str(rest.pop("url")), 1)
    for name, value in list(rest.items()):
        points = name in (*_NOUNS, *_OWN_NOUNS) or re.search(_NAMES_A_THING, in_words(name))
        if points and isinstance(value, str | int) and (found := re.search(_a_thing(noun_of(name)), action)):
            action = f"{action[: found.start()]}{found[1]} {_value(value)}{action[found.end() :]}"
            del rest[name]
    if not rest and action.startswith(("get", "list")):  # "the commits of a branch" would need the branch
        action = re.sub(r" of an? \w+(?= in )", "", action)
    return f"{action}. {details(rest, shape)}".strip()


def _a_thing(noun: str) -> str:
    """As "a pending order" is, and "a new order" and "the order of the rows" are not."""
    adjectives = r"(?:(?!(?:of|to|on|for|in|a)\b)[\w-]+ ){0,2}"
    return rf"\b(?:an?|the) (?!new )({adjectives}{re.escape(noun)}(?: request)?)(?=$| (in|from|to|on|as|with|for)\b)"


def details(arguments: Json, shape: Shape) -> str:
    """Such as "The cabin is economy and the date is 2027-05-14." """
    said, apart = [], []
    for name, given in arguments.items():
        label, value = _label(name, shape.child(name)), given
        if isinstance(given, list) and len(given) == 1 and not label.endswith(("ss", "us")):
            label, value = label.removesuffix("s"), given[0]
        if isinstance(value, bool) or value in ("yes", "no") or any(isinstance(each, dict) for each in listed(value)):
            apart.append(f"{label.removeprefix('is ')}: {_value(value)}")
        elif shape.child(name).keyword("enum") and re.fullmatch(r"[a-z_]+|[A-Z_]{4,}", str(value or "")):
            said.append(f"the {label} is {str(value).lower().replace('_', ' ')}")
        elif value is not None:
            said.append(f"the {label} {_is(label, value)} {_value(value)}")
    sentences = [listing(said[start : start + 3]) for start in range(0, len(said), 3)]
    return " ".join(f"{each[:1].upper()}{each[1:]}." for each in (*sentences, *apart))


def _label(name: str, shape: Shape) -> str:
    """A short description, such as "Commit message", says more than the name `message`."""
    label = spoken(name)
    if shape.keyword("enum") and name in ("content", "event", "state", "type", "value"):
        kind = re.match(r"The ((?:[a-z]+ ){1,2}[a-z]+?)(?:$| (?:to|of|for) )", str(shape.keyword("description")))
        return kind[1] if kind else label
    short = re.fullmatch(r"(?:[Tt]he )?((?:[A-Za-z]+ ){1,3}[a-z]+)\.?", str(shape.keyword("description")))
    if short and label.endswith(short[1].split()[-1]) and not re.search(r"\b(of|the|to|for|or|an?)\b", short[1]):
        return short[1] if short[1][:2].isupper() else short[1].lower()
    return label


def _is(name: str, value: Any) -> str:
    return "are" if name.endswith("s") and not name.endswith(("ss", "us")) and not isinstance(value, str) else "is"


def _value(value: Any, *, is_inner: bool = False) -> str:
    if isinstance(value, dict):
        given = {name: item for name, item in value.items() if item is not None}
        fields = ", ".join(f"{spoken(name)} {_value(item, is_inner=True)}" for name, item in given.items())
        return f"({fields})" if is_inner else fields
    if isinstance(value, list):
        return listing(_value(item, is_inner=is_inner or len(value) > 1) for item in value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    is_plain = not isinstance(value, str) or re.fullmatch(r"(?=.*[\d@/A-Z.-])[^\s,]*\w|yes|no", value)
    return str(value) if is_plain else f'"{value}"'


def listing(items: Iterable[str]) -> str:
    *leading, last = list(items) or [""]
    return f"{', '.join(leading)} and {last}" if leading else last
