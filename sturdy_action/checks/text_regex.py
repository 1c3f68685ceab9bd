from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Mismatch, pattern_error, search_pattern
from sturdy_action.model import Attempt, Step, words
from sturdy_action.tools import Toolset

from .reply_check import ReplyCheck


class TextRegex(ReplyCheck, frozen=True):
    """`text_regex: '[0-9]+ days'`: each of these patterns is found in the reply."""

    text_regex: Annotated[tuple[str, ...], words("Each of these patterns is found in the reply.")] = ()

    def unmet(self, attempt: Attempt) -> str | None:
        missing = [pattern for pattern in self.text_regex if not search_pattern(pattern, attempt.text)]
        return " and ".join(f"a match of /{pattern}/" for pattern in missing) or None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        return (Mismatch(["text_regex"], error) for error in map(pattern_error, self.text_regex) if error)
