"""Keeps secrets out of everything that this process writes.

The list is process-wide, because a secret must be removed wherever text is first shortened or escaped.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from .secret_values import LOOKS, SHORTEST, parts_of, secrets_in, spellings
from .values import compact_json

MASK = "***"
_SHORTEST_LISTED = 4
_SHORTEST_LOOK = 20

_forms: list[str] = []


def add_secret(secret: str, shortest: int = SHORTEST) -> None:
    """Redact this value from now on, in all its spellings."""
    secret = secret.strip()
    if len(secret) >= shortest and secret not in _forms:
        _forms[:] = sorted(spellings(secret).union(_forms), key=len, reverse=True)


def add_secrets_from(values: Mapping[str, str]) -> None:
    for name, value in values.items():
        for secret in secrets_in(name, value):
            add_secret(secret)


def add_listed_secrets(names: Iterable[str], environ: Mapping[str, str]) -> None:
    """These variables are secret, whatever they look like."""
    for value in filter(None, map(environ.get, names)):
        add_secret(value, _SHORTEST_LISTED)
        for part in parts_of(value):
            add_secret(part)


def redact(text: str, spared: str = "") -> str:
    """A secret that stands in `spared`, which is case-folded JSON, is left as it is."""

    def hidden(secret: str) -> str:
        is_spared = spared and json.dumps(secret, ensure_ascii=False)[1:-1].casefold() in spared
        return secret if is_spared else MASK

    for form in _forms:
        if form in text:
            text = text.replace(form, hidden(form))
    for marker in LOOKS if len(text) >= _SHORTEST_LOOK else ():
        if marker in text:
            text = re.sub(LOOKS[marker], lambda found: hidden(found[0]), text)
    return text


def masked(value: Any, spared: str = "") -> Any:
    """A JSON value without secrets. A secret number becomes text."""
    if isinstance(value, dict):
        return {masked(key, spared): masked(item, spared) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, spared) for item in value]
    if isinstance(value, str):
        return redact(value, spared)
    return MASK if type(value) is int and str(value) in _forms and str(value) not in spared else value


def holds_a_secret(value: Any) -> bool:
    text = json_text(value, None)
    return redact(text) != text


def redacted_json(value: Any, indent: int | None = 0) -> str:
    text = json_text(value, indent)
    return text if text == redact(text) else json_text(masked(json.loads(text)), indent)


def json_text(value: Any, indent: int | None = 0) -> str:
    """An `indent` of 0 gives one line, and None leaves out the spaces too."""
    try:
        data = compact_json(value)
    except UnicodeEncodeError:  # a file's name that is no text in this locale
        plain = msgspec.to_builtins(value, enc_hook=repr)
        data = json.dumps(plain, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return (data if indent is None else msgspec.json.format(data, indent=indent)).decode()
