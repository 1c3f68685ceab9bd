"""Keeps secrets out of everything that this process writes.

The list is process-wide, because a secret must be removed wherever text is first shortened or escaped.
"""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from .values import compact_json

MASK = "***"
_SHORTEST = 8
_SECRET_NAME = r"(?i)TOKEN(?!S|IZER)|SECRET|PASSW|CREDENTIAL|API_?KEY|(^|[_-])(KEY|PAT|PASS|AUTH|DSN)($|[_-])"
_POINTER_NAME = r"(?i)[_-](FILE|PATH|DIR|SOCK|ENV|NAME|URL)$"
_IN_A_URL = r"(?i)://[^/\s:@]*:([^/\s@]+)@|[?&](?:api[_-]?key|key|token|sig|code)=([^&\s'\"]+)"

_forms: list[str] = []


def add_secret(secret: str) -> None:
    """Redact this value from now on, also where it is escaped for JSON, a URL or base64."""
    secret = secret.strip()
    if len(secret) < _SHORTEST or secret in _forms:
        return
    data = secret.encode(errors="replace")
    forms = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], quote(data, safe="")}
    forms.add(base64.b64encode(data).decode().rstrip("="))
    # Inside longer base64, as in Basic auth, only the groups that lie wholly within the secret are the same.
    for start in range(3):
        inner = base64.b64encode(data[start : start + (len(data) - start) // 3 * 3]).decode()
        forms.update([inner] if len(inner) >= _SHORTEST else [])
    _forms[:] = sorted(forms.union(_forms), key=len, reverse=True)


def add_secrets_from(values: Mapping[str, str]) -> None:
    """Redact the values of secret-looking variables, and passwords and keys inside URLs."""
    for name, value in values.items():
        found = [each for pair in re.findall(_IN_A_URL, value) for each in pair] if "://" in value else []
        found += map(unquote, found[:])
        if len(value) >= _SHORTEST and re.search(_SECRET_NAME, name) and not re.search(_POINTER_NAME, name):
            found.append(value)
        for secret in found:
            # A value such as "postgres" or "PLATFORM" is an ordinary word too; masking it would corrupt recordings.
            if not (len(secret) < 12 and secret.isalpha() and (secret.islower() or secret.isupper())):
                add_secret(secret)


def redact(text: str) -> str:
    for form in _forms:
        text = text.replace(form, MASK)
    return text


def masked(value: Any, *, numbers: bool = False) -> Any:
    """A JSON value without secrets in its strings. With `numbers`, a secret number becomes text too."""
    if isinstance(value, dict):
        return {masked(key): masked(item, numbers=numbers) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, numbers=numbers) for item in value]
    if isinstance(value, str) or (numbers and redact(str(value)) != str(value)):
        return redact(str(value)).encode(errors="replace").decode()
    return value


def redacted_json(value: Any, indent: int | None = 0) -> str:
    """`value` as JSON without secrets. An `indent` of 0 gives one line, and None leaves out the spaces too."""
    try:
        if (text := _formatted(value, indent)) == redact(text):
            return text
    except UnicodeEncodeError:  # a file's name that is no text in this locale, which `masked` mends
        pass
    return _formatted(masked(msgspec.to_builtins(value, enc_hook=repr)), indent)


def _formatted(value: Any, indent: int | None) -> str:
    data = compact_json(value)
    return (data if indent is None else msgspec.json.format(data, indent=indent)).decode()
