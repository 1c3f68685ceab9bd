"""The checks on a reply's text that need no model."""

from collections.abc import Iterator
from typing import Annotated, Any

from sturdy_action.core import Mismatch, count, fold, listed, pattern_error, show, shown_all
from sturdy_action.model import PASS, Attempt, Check, Step, Verdict
from sturdy_action.model.keys import flag, of_type, words
from sturdy_action.tools import Toolset

from .reading import as_seen, matches
from .words import questions_in, says

Groups = tuple[tuple[str, ...], ...]

_ITEM = words("A word, or a list of alternatives.").schema
_RUN = 5  # letters in a row that count as copied


def _word_list(written: Any) -> list[Any]:
    # YAML reads `glad, welcome` as one phrase, which is seldom what was meant.
    if isinstance(written, str) and ", " in written:
        raise ValueError('has commas but no brackets. Write `[one, two]`, or `["one, two"]` for one phrase.')
    return listed(written)


def read_words(written: Any) -> tuple[str, ...]:
    return tuple(map(str, _word_list(written)))


def _read_groups(written: Any) -> Groups:
    return tuple(tuple(map(str, listed(item))) for item in _word_list(written))


class ReplyCheck(Check, frozen=True):
    phase = "reply"

    def unmet(self, attempt: Attempt) -> str | None:
        """What was expected, to follow the word "expected"; or None if the text passes."""
        raise NotImplementedError

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if wanted := self.unmet(attempt):
            reasons = (f"text: expected {wanted}, got {show(attempt.text)}",) if attempt.explain else ()
            return Verdict("other_fail", "reply_check", reasons)
        return None


class AllowSilence(Check, frozen=True):
    """`allow_silence: true`: a blank reply passes, and skips the reply checks."""

    phase = "silence"
    allow_silence: Annotated[bool, flag("A blank reply passes.")] = False

    def in_words(self) -> list[str]:
        return ["the reply may be blank"]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        return PASS


class TextAny(ReplyCheck, frozen=True):
    """`text_any: [time, when]`: the reply has one of these words; with `text_any_in_question`, inside a question."""

    text_any: Annotated[tuple[str, ...], words("The reply has one of these words.", read_words)] = ()
    text_any_in_question: Annotated[bool, flag("That word stands in a question.")] = False

    def in_words(self) -> list[str]:
        where = " in a question" if self.text_any_in_question else ""
        return [f"the reply says {shown_all(self.text_any, 'or')}{where}"]

    def unmet(self, attempt: Attempt) -> str | None:
        for part in questions_in(attempt.text) if self.text_any_in_question else [attempt.text]:
            for word in self.text_any:
                if says(part, word):
                    return None
        if not attempt.explain:
            return "one of the words"
        return f"{'a question with ' if self.text_any_in_question else ''}one of {show(self.text_any)}"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if not self.text_any:
            message = "`type: text_contains` and `text_any_in_question` need `text_any`."
            yield Mismatch([], f"{message} List the words that the reply needs.")


class TextAll(ReplyCheck, frozen=True):
    """`text_all: [refund, [five, "5"]]`: the reply has every item, where a list means any one of its words."""

    text_all: Annotated[Groups, words("The reply has every item.", _read_groups, _ITEM)] = ()

    def in_words(self) -> list[str]:
        return [f"the reply says {shown_all(group, 'or')}" for group in self.text_all]

    def unmet(self, attempt: Attempt) -> str | None:
        missing = [group for group in self.text_all if not any(says(attempt.text, word) for word in group)]
        return " and ".join(f"one of {show(group)}" if group[1:] else show(group[0]) for group in missing) or None


class TextNone(ReplyCheck, frozen=True):
    """`text_none: [I deleted]`: the reply has none of these words."""

    text_none: Annotated[tuple[str, ...], words("The reply has none of these words.", read_words)] = ()

    def in_words(self) -> list[str]:
        return [f"the reply does not say {shown_all(self.text_none, 'or')}"]

    def unmet(self, attempt: Attempt) -> str | None:
        found = [word for word in self.text_none if says(attempt.text, word, in_doubt=True)]
        return f"none of {show(found)}" if found else None


class TextRegex(ReplyCheck, frozen=True):
    """`text_regex: '[0-9]+ days'`: each of these patterns is found in the reply."""

    text_regex: Annotated[tuple[str, ...], words("Each of these patterns is found in the reply.")] = ()

    def in_words(self) -> list[str]:
        return [f"the reply matches /{pattern}/" for pattern in self.text_regex]

    def unmet(self, attempt: Attempt) -> str | None:
        missing = [each for each in self.text_regex if not matches(each, attempt.text)]
        return " and ".join(f"a match of /{pattern}/" for pattern in missing) or None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        return (Mismatch(["text_regex"], error) for error in map(pattern_error, self.text_regex) if error)


class AsksQuestion(ReplyCheck, frozen=True):
    """`asks_question: true`: the reply asks a question; with `false`, it asks none."""

    asks_question: Annotated[bool | None, flag("The reply asks a question; with false, it asks none.")] = None

    def in_words(self) -> list[str]:
        return ["the reply asks a question" if self.asks_question else "the reply asks no question"]

    def unmet(self, attempt: Attempt) -> str | None:
        asks = any(char.isalnum() for question in questions_in(attempt.text) for char in question)
        wanted = "a question" if self.asks_question else "no question"
        return None if asks == self.asks_question else wanted


class MinChars(ReplyCheck, frozen=True):
    """`min_chars: 20`: the reply is at least that long, less the space around it."""

    min_chars: Annotated[int, of_type("integer", "The shortest reply.", minimum=0)] = 0

    def in_words(self) -> list[str]:
        return [f"the reply has at least {count(self.min_chars, 'character')}"]

    def unmet(self, attempt: Attempt) -> str | None:
        length = len(as_seen(attempt.text).strip())
        return None if length >= self.min_chars else f"at least {self.min_chars} characters, not {length}"


class MaxChars(ReplyCheck, frozen=True):
    """`max_chars: 400`: the reply is at most that long, less the space around it."""

    max_chars: Annotated[int | None, of_type("integer", "The longest reply.", minimum=0)] = None

    def in_words(self) -> list[str]:
        return [f"the reply has at most {count(self.max_chars or 0, 'character')}"]

    def unmet(self, attempt: Attempt) -> str | None:
        length = len(as_seen(attempt.text).strip())
        is_too_long = self.max_chars is not None and length > self.max_chars
        return f"at most {self.max_chars} characters, not {length}" if is_too_long else None


class NotEcho(ReplyCheck, frozen=True):
    """`not_echo: true`: the reply is more than a copy of what the user or a tool said."""

    not_echo: Annotated[bool, flag("The reply does not just repeat the user or a tool result.")] = False

    def in_words(self) -> list[str]:
        return ["the reply is more than an echo"]

    def unmet(self, attempt: Attempt) -> str | None:
        readings = {_letters(attempt.text), _letters(as_seen(attempt.text))}
        for role, text in attempt.step.conversation.said():
            if role in ("user", "tool") and any(_echoes(each, _letters(text)) for each in readings):
                return f"more than an echo of {'the user' if role == 'user' else 'the tool result'}"
        for call in attempt.calls if attempt.step.type == "outcome" else ():
            if call.result and any(_echoes(each, _letters(call.result)) for each in readings):
                return "more than an echo of the tool result"
        return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _echoes(reply: str, source: str) -> bool:
    """Most of the source is in the reply, and most of the reply is from the source."""
    if min(len(reply), len(source)) < _RUN:
        return reply == source
    ours, theirs = ({text[i : i + _RUN] for i in range(len(text) - _RUN + 1)} for text in (reply, source))
    shared = len(ours & theirs)
    return shared >= 0.8 * len(theirs) and shared >= 2 / 3 * len(ours)
