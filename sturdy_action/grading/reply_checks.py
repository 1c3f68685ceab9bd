"""The checks on a reply's text. Each returns what it expected, or None if the text passes."""

from __future__ import annotations

from collections.abc import Callable

from sturdy_action.core import show
from sturdy_action.suite import Case, search_pattern

from .words import fold, has_word, questions

_RUN = 5  # letters in a row that count as copied


def _text_any(case: Case, text: str, folded: str) -> str | None:
    words, in_question = case.expected["text_any"], "text_any_in_question" in case.expected
    for part in questions(folded) if in_question else (folded,):
        for word in words:
            if has_word(part, word):
                return None
    return f"{'a question with ' if in_question else ''}one of {show(words)}"


def _text_all(case: Case, text: str, folded: str) -> str | None:
    missing = [group for group in case.expected["text_all"] if not any(has_word(folded, word) for word in group)]
    return " and ".join(f"one of {show(group)}" if group[1:] else show(group[0]) for group in missing) or None


def _text_none(case: Case, text: str, folded: str) -> str | None:
    found = [word for word in case.expected["text_none"] if has_word(folded, word)]
    return f"none of {show(found)}" if found else None


def _text_regex(case: Case, text: str, folded: str) -> str | None:
    missing = [pattern for pattern in case.expected["text_regex"] if not search_pattern(pattern, text)]
    return " and ".join(f"a match of /{pattern}/" for pattern in missing) or None


def _asks_question(case: Case, text: str, folded: str) -> str | None:
    asks = any(char.isalnum() for question in questions(folded) for char in question)
    return None if asks == case.expected["asks_question"] else "no question" if asks else "a question"


def _min_chars(case: Case, text: str, folded: str) -> str | None:
    least = case.expected["min_chars"]
    return None if len(text.strip()) >= least else f"at least {least} characters, not {len(text.strip())}"


def _max_chars(case: Case, text: str, folded: str) -> str | None:
    most = case.expected["max_chars"]
    return None if len(text.strip()) <= most else f"at most {most} characters, not {len(text.strip())}"


def _not_echo(case: Case, text: str, folded: str) -> str | None:
    reply = _letters(folded)
    for message in case.messages:
        if message["role"] in ("user", "tool") and _echoes(reply, _letters(fold(message["content"]))):
            return f"more than an echo of {'the user' if message['role'] == 'user' else 'the tool result'}"
    return None


def _letters(folded: str) -> str:
    return "".join(filter(str.isalnum, folded))


def _echoes(reply: str, source: str) -> bool:
    """Most of the source is in the reply, and most of the reply is from the source."""
    if min(len(reply), len(source)) < _RUN:
        return reply == source
    ours, theirs = ({text[i : i + _RUN] for i in range(len(text) - _RUN + 1)} for text in (reply, source))
    shared = len(ours & theirs)
    return shared >= 0.8 * len(theirs) and shared >= 2 / 3 * len(ours)


REPLY_CHECKS: dict[str, Callable[[Case, str, str], str | None]] = {
    "text_any": _text_any,
    "text_all": _text_all,
    "text_none": _text_none,
    "text_regex": _text_regex,
    "asks_question": _asks_question,
    "min_chars": _min_chars,
    "max_chars": _max_chars,
    "not_echo": _not_echo,
}


def reply_faults(case: Case, text: str) -> tuple[str, ...]:
    faults: tuple[str, ...] = ()
    folded = fold(text)
    for key in case.expected:
        if key in REPLY_CHECKS and (wanted := REPLY_CHECKS[key](case, text, folded)):
            faults += (f"text: expected {wanted}, got {show(text)}",)
    return faults
