"""Keeps secrets out of everything that this process writes.

The list is process-wide, because a secret must be removed wherever text is first shortened or escaped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from .values import compact_json

MASK = "***"
_SHORTEST = 8
_SECRET_NAME = r"(?i)TOKEN(?!S|IZER)|SECRET|PASSW|CREDENTIAL|API_?KEY|(^|[_-])(KEY|PAT|PASS|AUTH|DSN)($|[_-])"
_POINTER_NAME = r"(?i)[_-](FILE|PATH|DIR|SOCK|ENV|NAME|URL)$"
_IN_A_URL = r"(?i)://[^/\s:@]*:([^/\s@]+)@|[?&](?:api[_-]?key|key|token|sig|code)=([^&\s'\"]+)"

_forms: list[str] = []
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def add_secret(secret: str) -> None:
    """Redact this value from now on, also where it is escaped for JSON, a URL or base64."""
    secret = secret.strip()
    if len(secret) < _SHORTEST or secret in _forms:
        return
    import base64

    data = secret.encode(errors="replace")
    forms = {secret, json.dumps(secret)[1:-1], _encode(secret)[1:-1], quote(data, safe="")}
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


def redacted_json(value: Any, *, compact: bool = False) -> str:
    """`value` as one line of JSON, with secrets masked inside its strings."""
    text = compact_json(value).decode() if compact else _encode(value)
    return _encode(_redact_strings(value)) if any(form in text for form in _forms) else text


def _redact_strings(value: Any) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact(key): _redact_strings(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_redact_strings(item) for item in value]
    return value
