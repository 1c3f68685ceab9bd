"""What a tool's name says about it."""

import re

# Not `query`, `run` or `call`, which may do anything, and not `check`, as in `check_in`.
_READING_VERBS = (
    "get list ls read search find lookup look fetch retrieve view show describe grep glob count calculate think"
).split()
# As in `get_or_create` and `find_and_replace`.
_JOINING_WORDS = ("and", "or", "then", "create", "replace", "update", "delete", "remove", "set", "write")


def is_named_like_a_read(name: str, *, strict: bool = False) -> bool:
    """Guesses whether a tool changes nothing. The verb leads, or follows a server's name as in `github__get_issue`.

    Unless `strict`, less certain names count too, such as `issue_read`, whose verb comes last.
    """
    own_name = re.split(r"[./:]|__", name)[-1]
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", own_name)]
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
