"""What a tool's name says about it. Many names are neither those of a read nor those of a write."""

import itertools
import re

# Not `query`, `run` or `call`, which may do anything, and not `check`, as in `check_in`.
_READING_VERBS = (
    "get list ls read search find lookup look fetch retrieve view show describe grep glob count calculate think"
).split()
# As in `get_or_create` and `find_and_replace`.
_JOINING_WORDS = ("and", "or", "then", "create", "replace", "update", "delete", "remove", "set", "write")
_WRITING_VERBS = (
    "add approve archive book buy cancel charge close create delete deploy destroy drop edit erase execute grant "
    "insert issue merge modify move pay publish purge push refund remove rename reset revoke send set submit transfer "
    "update upload wipe write"
).split()
# As in `refund_status`, whose first word is then a noun.
_SIGNS_OF_A_READ = ("get", "list", "read", "search", "find", "lookup", "check", "view", "show", "status", "preview")
# A name with one of these is not taken for a read on the strength of its nouns or its description.
_OTHER_CHANGES = (
    "accept adjust apply assign cache change check checkout claim clear commit confirm disable enable import index "
    "invite lock log make mark new open post put rebuild record refresh register reserve restore return run save "
    "schedule sell share star start stop store subscribe sync toggle trigger"
).split()
# As in `customer_balance`: a name without a verb, which ends in what the tool tells.
_FACTS = (
    "availability balance count detail details faq forecast history info information lookup price quote rate "
    "schedule search stats status summary tree weather"
).split()
# What such a fact is about. The verbs of writes are too many to list, so any other word might be one.
_SUBJECTS = (
    "account baggage base booking card currency current customer delivery device directory doc document employee "
    "exchange faq file flight hotel inventory job knowledge member order package parcel patient payment policy "
    "product reservation room seat server service shipment shipping stock subscription system ticket train "
    "transaction trip user weather web"
).split()
_SAYS_IT_READS = r"(?i)\s*(look(s? )?up|search(es)?|lists?|retrieves?|reads?|shows?|displays?)\b"
# "Get a taxi" and "Returns the parcel" may be writes.
_MAY_SAY_IT_READS = r"(?i)\s*(gets?|returns|fetch(es)?|finds?|checks?|tells?|gives?)\b"
# At the start of a description. The last six say nothing either way, as in "Performs a search".
_HARMLESS_VERBS = (
    *_READING_VERBS,
    *"analyse analyze browse check compare compute convert determine display download estimate examine explore".split(),
    *"extract give identify inspect load locate obtain preview provide query report return scan summarize".split(),
    *"tell track validate verify call do make perform run use".split(),
)
_LEAD_IN = r"(?i)^\s*(use (this|it|(this|the) tool) to|this tool( can be used to| lets you)?|tool to|allows you to) "
# What people outside a team can write to.
_OUTSIDE_CONTENT = (
    r"(e?mail|gmail|inbox|message|thread|web|webpage|page|url|html|feed|article|news|browse|scrape|crawl|file|document"
    r"|doc|pdf|attachment|ticket|issue|comment|review|post|tweet|discussion|pull|gist|log|diff)s?"
)
# As in `get_ticket_status`, which gives a fact about the thing and not its text.
_ONLY_ABOUT_IT = (
    r"(status|count|size|info|blame|id|type|label|field|price|address|setting|categor|dependenc)(y|ies|e?s)?"
)


def _words_of(name: str) -> list[str]:
    """The tool's own words, without a server's name as in `files.delete` and `github__get_issue`."""
    return words_in(re.split(r"[./:]|__", name)[-1])


def words_in(name: str) -> list[str]:
    """`html` and `body`, of `html_body` or `HTMLBody`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)]


def is_named_like_a_write(name: str) -> bool:
    words = _words_of(name)
    return bool(words) and words[0] in _WRITING_VERBS and not set(words).intersection(_SIGNS_OF_A_READ)


def is_named_like_a_read(name: str, *, strict: bool = False, description: str = "") -> bool:
    """Guesses whether a tool changes nothing. In doubt it says no, since an unwanted call to a read passes.

    Unless `strict`, less certain names count too, such as `issue_read`, whose verb comes last.
    """
    words = [word for word in _words_of(name) if word != "tool"]
    description = without_lead_in(description[:2000])
    starts_as_a_read = has_a_reading_verb(name, strict=True)
    if not words or (description and _says_it_changes(description, may_start_with_a_noun=starts_as_a_read)):
        return False
    changes = {*_WRITING_VERBS, *_OTHER_CHANGES, *_JOINING_WORDS}
    if starts_as_a_read:
        return len(words) < 3 or words[-1] not in ("add", "clear", "insert", "rebuild", "reset", "save", "send")
    # In `actions_list` the last word is a verb, and in `empty_list` it is a noun.
    is_about_a_list = words[-1] == "list" and not any(word.endswith("s") or word in _SUBJECTS for word in words[-2:-1])
    if has_a_reading_verb(name, strict=strict) and not is_about_a_list:
        return words[0] == "preview" or not changes.intersection(words) - {"issue"}
    tells_a_fact = words[-1] in _FACTS and not (strict and len(words) == 1)
    if tells_a_fact and all(word.removesuffix("s") in _SUBJECTS for word in words[:-1]):
        return words[-1] not in changes or bool(re.match(_SAYS_IT_READS, description))
    if changes.intersection(words):
        return False
    if words[-1] == "lookup" or re.match(_SAYS_IT_READS, description):
        return True
    return tells_a_fact and bool(re.match(_MAY_SAY_IT_READS, description))


def without_lead_in(description: str) -> str:
    return re.sub(_LEAD_IN, "", description)


def plain_forms(verb: str) -> tuple[str, ...]:
    """What a verb such as "empties" may be without its ending."""
    return verb, verb.removesuffix("es"), verb.removesuffix("s"), re.sub("ies$", "y", verb)


def _says_it_changes(description: str, *, may_start_with_a_noun: bool) -> bool:
    """As "Empties the list" does, and "Finds the mail and marks it as read". "Refund status" may be a noun."""
    affirmed = re.sub(r"(\b(not|never|cannot)|n't)\b[^.,;]*", "", description.lower()).strip()
    order = re.match(r"(?!for|from|with|given|within)([a-z]{3,}) (an?|the) ", affirmed)
    if order and set(plain_forms(order[1])).isdisjoint(_HARMLESS_VERBS):
        return True
    nouns_too = {"check", "commit", "index", "issue", "log", "new", "open", "record", "return", "run"}
    verbs = "|".join({*_WRITING_VERBS, *_OTHER_CHANGES, "replace"} - nouns_too)
    if not may_start_with_a_noun and re.match(rf"({verbs})(e?s)?\b", affirmed):
        return True
    goes_on = rf"(\b(and|or|then|also|this) ({verbs})(e?s)?|\. ({verbs})e?s) (it|them|the|an?|its|one)\b"
    return bool(re.search(goes_on, affirmed))


def has_a_reading_verb(name: str, *, strict: bool = False) -> bool:
    """The narrower guess that grading and the gate use. Stored cases' verdicts depend on it, so it must not move."""
    words = _words_of(name)
    if words[:1] == ["web"]:
        del words[0]
    if not words or set(words).intersection(_JOINING_WORDS):
        return False
    if words[0] == "check":
        return words[1:2] not in ([], ["in"], ["out"], ["off"])
    if words[0] in _READING_VERBS:
        return True
    has_verb_last = words[-1] in ("get", "list", "read") and words[0] != "mark"
    return not strict and (has_verb_last or words[0] in ("status", "preview"))


def is_named_like_outside_content(name: str) -> bool:
    """Guesses whether a read returns mail, pages, files, tickets or the like."""
    words = _words_of(name)
    if words == ["fetch"]:
        return True
    # In `find_user_by_email`, the mail is only how it is found.
    nouns = [word for word in itertools.takewhile("by".__ne__, words) if word not in _READING_VERBS]
    return any(re.fullmatch(_OUTSIDE_CONTENT, word) for word in nouns) and not re.fullmatch(_ONLY_ABOUT_IT, nouns[-1])


def letters_of(name: str) -> str:
    """The same for every spelling of a name, such as `On topic` and `on_topic`."""
    return re.sub(r"[\W_]", "", name.casefold())
