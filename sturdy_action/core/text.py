"""Text for messages: values from agents and cases made short and safe to show, and hints."""

import re
from collections.abc import Iterable, Sequence

from .errors import Place
from .lazy import difflib
from .redaction import redact, redacted_json

_ANSI = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
# Controls, what XML forbids, and the marks that reverse the text around them.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}

_MOST_OPTIONS = 16


def printable(text: str) -> str:
    """`text` without secrets, colour codes or control characters. Tabs and line feeds stay."""
    text = redact(text)
    if text.isprintable():
        return text
    # Redacted again, since a colour code may have split a secret.
    text = redact(re.sub(_ANSI, "", text))
    return re.sub(_UNPRINTABLE, "\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def clip(text: str, length: int) -> str:
    """`text` without secrets, and cut to at most `length` characters."""
    text = redact(text)
    return text if len(text) <= length else text[: length - 1] + "…"


def last_part(text: str, length: int) -> str:
    """The printable end of `text`. Secrets go first, so that the cut leaves no half of one."""
    text = printable(text).strip("\n").rstrip()
    return text if len(text) <= length else "…" + text[1 - length :]


def one_line(text: str, length: int = 2000) -> str:
    return clip(printable(text).strip().replace("\n", " ").replace("\t", " "), length)


def show(value: object, length: int = 160) -> str:
    """A value as short JSON."""
    return clip(redacted_json(value), length)


def shown_all(values: Sequence[object], conjunction: str) -> str:
    """Such as `"a", "b" or "c"`."""
    *first, last = [show(value) for value in values] or ["nothing"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def json_type(value: object) -> str:
    return "null" if value is None else _TYPES.get(type(value), type(value).__name__)


def describe(value: object) -> str:
    """A value with its type, such as `string "5"`."""
    return "null" if value is None else f"{json_type(value)} {show(value)}"


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as `1 case` or `1,200 cases`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def dotted(place: Place) -> str:
    """A place in a value, such as `.calls[0].name`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{clip(step, 80)}" for step in place)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A question that names the nearest known word, if any is near."""
    nearest = difflib.get_close_matches(word[:200].lower(), list(known), n=1, cutoff=0.7)
    return f"Did you mean `{nearest[0]}`?" if nearest else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else the first few of them."""
    options = list(known)
    if not options:
        return "There are none to choose from."
    names = ", ".join(f"`{option}`" for option in options[:_MOST_OPTIONS])
    ending = ", ..." if len(options) > _MOST_OPTIONS else "."
    return did_you_mean(word, options) or f"Use one of {names}{ending}"
