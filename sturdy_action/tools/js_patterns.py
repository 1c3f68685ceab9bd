"""Rewrites what JavaScript's regular expressions allow and the validator's engine refuses or misreads."""

import re

_ASTRAL = "\U00010000-\U0010ffff"
_PAIR = r"(?i:\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2}))"
_SURROGATES = r"(?i:\\ud[89a-f][0-9a-f]{2}-\\ud[89a-f][0-9a-f]{2})"
_ESCAPE = r"\\[pPux]\{[^}]*\}|\\k<\w+>|\\."
# A `]` straight after `[` or `[^` closes the class, unless another one follows, as Python would write it.
_CLASS = r"\[\^?(?:\](?=[^\[\]\\]*\]))?(?:\\.|[^\]\\])*\]"
_TOKEN = rf"(?s){_ESCAPE}|{_CLASS}|\{{\d*,?\d*\}}|."
_IN_A_CLASS = rf"(?s){_SURROGATES}|{_ESCAPE}|."
_SHORTHANDS = frozenset((r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"))
_TOKENS = {"[^]": r"[\s\S]", "[]": r"[^\s\S]", "{": r"\{", "}": r"\}", "{}": r"\{\}", r"\Z": "$"}


def portable(pattern: str) -> str:
    # JavaScript counts UTF-16 units, so an emoji is a pair of escapes or of classes.
    pattern = re.sub(_PAIR, lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"), pattern)
    pattern = re.sub(rf"\[{_SURROGATES}\]\[{_SURROGATES}\]", f"[{_ASTRAL}]", pattern)
    return re.sub(_TOKEN, lambda token: _TOKENS.get(token[0]) or _rewritten(token[0]), pattern)


def _rewritten(token: str) -> str:
    if not token.startswith("["):
        return _without_needless_escape(token)
    members = re.findall(_IN_A_CLASS, token)
    for index, member in enumerate(members):
        if member == "-" and _SHORTHANDS.intersection(members[index - 1 : index + 2]):  # `[\w-.]` holds no range
            members[index] = r"\-"
        elif member == "]" and index < len(members) - 1:  # newer engines would close the class here
            members[index] = r"\]"
        else:
            members[index] = _ASTRAL if re.fullmatch(_SURROGATES, member) else _without_needless_escape(member)
    return "".join(members)


def _without_needless_escape(token: str) -> str:
    """To the engine, `\\<` is the start of a word and `\\é` an error."""
    is_escape = len(token) == 2 and token[0] == "\\"
    return token[1] if is_escape and (token[1] in "<>" or not token[1].isascii()) else token
