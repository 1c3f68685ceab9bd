"""What a tool's name says about it. Many names are neither those of a read nor those of a write."""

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
# What people outside a team can write to.
_OUTSIDE_CONTENT = (
    r"(e?mail|gmail|inbox|message|thread|web|webpage|page|url|html|feed|article|news|browse|scrape|crawl|file|document"
    r"|doc|pdf|attachment|ticket|issue|comment|review|post|tweet|discussion|pull|gist|log|diff)s?"
)
# As in `get_ticket_status`, which gives a fact about the thing and not its text.
_ONLY_ABOUT_IT = r"(status|count|size|id|type|label|field|price|address|setting|categor|dependenc)(y|ies|e?s)?"


def _words_of(name: str) -> list[str]:
    """The tool's own words, without a server's name as in `files.delete` and `github__get_issue`."""
    return words_in(re.split(r"[./:]|__", name)[-1])


def words_in(name: str) -> list[str]:
    """`html` and `body`, of `html_body` or `HTMLBody`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)]


def is_named_like_a_write(name: str) -> bool:
    words = _words_of(name)
    return bool(words) and words[0] in _WRITING_VERBS and not set(words).intersection(_SIGNS_OF_A_READ)


def is_named_like_a_read(name: str, *, strict: bool = False) -> bool:
    """Guesses whether a tool changes nothing, by the verb that leads its name.

    Unless `strict`, less certain names count too, such as `issue_read`, whose verb comes last.
    """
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
    nouns = [word for word in words if word not in _READING_VERBS]
    return any(re.fullmatch(_OUTSIDE_CONTENT, word) for word in nouns) and not re.fullmatch(_ONLY_ABOUT_IT, nouns[-1])


def letters_of(name: str) -> str:
    """The same for every spelling of a name, such as `On topic` and `on_topic`."""
    return re.sub(r"[\W_]", "", name.casefold())
