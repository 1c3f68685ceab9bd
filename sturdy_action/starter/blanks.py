"""The values that only the agent's owner knows. They are asked for in one file, and a draft waits until it has its own.

So no case file ever holds a blank, and no run can pass or fail because of one.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sturdy_action.core import (
    Json,
    Problem,
    SturdyError,
    clip,
    count,
    holds_a_secret,
    json_text,
    limits,
    one_line,
    redact,
)
from sturdy_action.files import DiskTree, load_document, read_text, write_file
from sturdy_action.files.yaml_text import comment
from sturdy_action.suite import BLANKS_FILE, DRAFTS_WAIT

_EMPTY = "FILL_IN"
_MOST_SHOWN = 3
_A_MARK = rf"<{_EMPTY} ([\w.-]+)>"
_HOW = (
    f"Replace each {_EMPTY} with a value. Make them up, and give no real secret. If you want none of these drafts, "
    "delete this file. Then run this, which rewrites the file and keeps your values:"
)


class _Typed(NamedTuple):
    text: str
    line: int

    def readings(self) -> list[Any]:
        """What it may mean, the likeliest first. The parameter's schema decides."""
        try:
            value = load_document(f"value: {self.text}", "value.yaml").data["value"]
        except SturdyError:
            return [self.text]
        if "\n" in self.text or re.fullmatch(r"""".*"|'.*'""", self.text):
            return [value]
        if isinstance(value, (list, dict)) or json_text(value) == self.text:
            return [value, self.text]
        return [self.text, {"yes": True, "no": False}.get(self.text.lower(), value)]


class Blank(NamedTuple):
    # The tools that share a parameter share its blank.
    key: str
    about: str
    # For a tool that needs another value than the others do.
    own_key: str = ""


def is_blank(value: Any) -> bool:
    return bool(re.search(_A_MARK, json_text(value)))


class Blanks:
    """The file of blanks in a folder of drafts."""

    def __init__(self, folder: Path, out: str) -> None:
        self.path = f"{out.rstrip('/')}/{BLANKS_FILE}"
        self._file = folder / self.path
        self._about: dict[str, str] = {}
        self._needed_by: dict[str, list[str]] = {}
        self.waiting = 0
        self._filled = self._read(read_text(DiskTree(folder), self.path)) if self._file.exists() else {}
        for key, typed in self._filled.items():
            if _EMPTY in typed.text:
                raise self._error(key, f"is only half filled in. Replace every {_EMPTY} in it.")
            if len(typed.text) > limits.BLANK_CHARS:
                raise self._error(key, f"is over the limit of {limits.BLANK_CHARS:,} characters. Shorten it.")
            if holds_a_secret(typed.text):
                raise self._error(key, "holds a secret, which would end up in a case. Make a value up.")

    def _read(self, text: str) -> dict[str, _Typed]:
        """Not as YAML, which would cut `12 Elm St #4` short and make a number of `1.10`."""
        entries: list[tuple[str, _Typed]] = []
        for number, line in enumerate(text.splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            if entries and line.startswith((" ", "\t", "- ")):
                key, so_far = entries.pop()
                entries.append((key, _Typed(f"{so_far.text}\n{line.rstrip()}", so_far.line)))
            elif found := re.fullmatch(r"\s*([\w.-]+)\s*:(.*)", line):
                entries.append((found[1], _Typed(found[2].strip(), number)))
            else:
                raise SturdyError(
                    Problem("is no line such as `seat: 14C`. Correct it, or remove it.", self.path, number)
                )
        filled: dict[str, _Typed] = {}
        for key, typed in entries:
            if typed.text not in ("", _EMPTY) and filled.setdefault(key, typed) != typed:
                raise SturdyError(Problem(f"`{clip(key, 80)}` has two values. Remove one.", self.path, typed.line))
        return filled

    def value(self, blank: Blank, misfit: Callable[[Any], str] = lambda _: "") -> Any:
        """What the owner has filled in, or else a mark. `misfit` says what is wrong with a value."""
        shared, own = (re.sub(r"[^\w.-]+", "_", each) for each in (blank.key, blank.own_key))
        key = own if own in self._filled else shared
        self._about.setdefault(key, blank.about)
        if key not in self._filled:
            return f"<{_EMPTY} {key}>"
        readings = self._filled[key].readings()
        for value in readings:
            if not misfit(value):
                return value
        other_way = f", or add a line for `{own}` alone" if own not in ("", key) else ""
        raise self._error(key, f"does not fit: {misfit(readings[0])}. Correct it{other_way}.")

    def hold_back(self, case: Json, context: Any) -> bool:
        """Whether the draft has blanks, which are then asked for, each under the requests that wait for it."""
        keys = [key for key in dict.fromkeys(re.findall(_A_MARK, json_text([case, context]))) if key in self._about]
        for key in keys:
            self._needed_by.setdefault(key, []).append(f"{case['id']}: {case['messages'][0]['content']}")
        self.waiting += bool(keys)
        return bool(keys)

    def save(self, command: str) -> Iterable[str]:
        """Yields what to tell the user. `command` drafts again."""
        for key in (key for key in self._filled if key not in self._about):
            yield f"warning: {self._error(key, 'is no blank of these tools. Correct its name, or remove it.')}"
        if not (self._needed_by or self._filled):
            self._file.unlink(missing_ok=True)
            return
        lines = (
            [DRAFTS_WAIT, *comment(_HOW), f"#   {one_line(command)}"]
            if self._needed_by
            else comment("Your values for `sturdy draft`.")
        )
        for key, drafts in self._needed_by.items():
            about = clip(one_line(redact(self._about[key])), 300)
            shown = [line for each in drafts[:_MOST_SHOWN] for line in comment(f"For {clip(redact(each), 400)}")]
            more = comment(f"And for {len(drafts) - _MOST_SHOWN:,} more.") if len(drafts) > _MOST_SHOWN else []
            lines += ["", *comment(about), *shown, *more, f"{key}: {_EMPTY}"]
        if self._filled:
            lines += ["", *(f"{key}: {typed.text}".replace(": \n", ":\n", 1) for key, typed in self._filled.items())]
        write_file(self._file, "\n".join([*lines, ""]))
        if self._needed_by:
            blanks, waiting = count(len(self._needed_by), "blank"), count(self.waiting, "more draft")
            yield f"warning: {self.path} has {blanks}. For {waiting}, fill it in and run `{command}`."

    def _error(self, key: str, message: str) -> SturdyError:
        return SturdyError(Problem(f"`{clip(key, 80)}` {message}", self.path, self._filled[key].line))
