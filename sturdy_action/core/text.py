"""Turns values from agents and cases into short text that is safe to show."""

import re

from .redaction import redact, redacted_json

_ANSI = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
# Controls, what XML forbids, and the marks that reverse the text around them.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def printable(text: str) -> str:
    """`text` without secrets, colour codes or control characters. Tabs and line feeds stay."""
    text = redact(text)
    if text.isprintable():
        return text
    # Redacted again, since a colour code may have split a secret.
    text = redact(re.sub(_ANSI, "", text))
    return re.sub(_UNPRINTABLE, "\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def clip(text: str, length: int) -> str:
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


def json_type(value: object) -> str:
    return "null" if value is None else _TYPES.get(type(value), type(value).__name__)


def describe(value: object) -> str:
    """A value with its type, such as `string "5"`."""
    return "null" if value is None else f"{json_type(value)} {show(value)}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
