"""Reply checks that contradict each other."""

from __future__ import annotations

from collections.abc import Iterator

from sturdy_action.audit.findings import Finding
from sturdy_action.core import show
from sturdy_action.grading import fold, has_word
from sturdy_action.suite import Case, Expected


def check(case: Case) -> Iterator[Finding]:
    for contradiction, fix in _contradictions(case.expected, wants_calls=case.wants_calls):
        yield Finding("impossible-reply", "error", case, f"No reply can pass: {contradiction}.", fix)


def _contradictions(expected: Expected, *, wants_calls: bool) -> Iterator[tuple[str, str]]:
    banned, most = expected.get("text_none", []), expected.get("max_chars")
    needs_question = expected.get("asks_question") or "text_any_in_question" in expected
    if "text_any_in_question" in expected and expected.get("asks_question") is False:
        yield "`text_any_in_question` needs a question and `asks_question: false` forbids one", "Remove one of them."
    if needs_question and "?" in banned:
        yield "a question is needed and `text_none` forbids its mark", "Take the question mark out of `text_none`."
    if not banned and most is None:
        return
    groups = [*([expected["text_any"]] if "text_any" in expected else []), *expected.get("text_all", [])]
    for group in groups:
        if all(any(has_word(fold(word), ban) for ban in banned) for word in group):
            yield f"`text_none` forbids every word of `{show(group)}`", "Take one of them out of `text_none`."
    needs_text = not wants_calls and "allow_silence" not in expected
    least = max(
        expected.get("min_chars", 0), needs_text, *(min(len(word.strip()) for word in group) for group in groups)
    )
    if most is not None and most < least:
        yield f"the other checks need {least:d} characters and `max_chars` is {most}", "Raise `max_chars`."
