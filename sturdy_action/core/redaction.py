"""Tells which values are secret, and keeps them out of everything that this process writes.

The list is process-wide, because a secret must be removed wherever text is first shortened or escaped.
"""

import base64
import contextlib
import itertools
import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

import msgspec

from .json_values import compact_json

_MASK = "***"
_SHORTEST = 8
_SHORTEST_LISTED = 4

_SECRET_NAME = (
    r"(?i)TOKEN(?!S|IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(API|PRIVATE|ACCESS)_?KEY|WEBHOOK|CONNECTION_?STRING"
    r"|(^|[_-])(KEY|PAT|PASS|AUTH|AUTHORIZATION|BEARER|COOKIE|CREDS|DSN|HOOK|SALT)($|[_-])|.(?<!OLD)PWD$"
)
_POINTER_NAME = r"(?i)[_-](FILE|PATH|DIR|SOCK|ENV|NAME)$|(?<!HOOK)[_-]URL$"
_KEY_OF_DATA = r"(?i)(PARTITION|SORT|PRIMARY|FOREIGN|CACHE|HASH|RANGE|ROUTING|PROJECT|FIELD|FLAG|ID)_KEY$"
_STOCK_PASSWORDS = r"(?i)postgres(ql)?|password|changeme|placeholder|required|optional|disabled|localhost|123456789?"
_IN_A_URL = r"(?i)://[^/\s:@]*:([^/\s@]+)@|[?&](?:api[_-]?key|key|token|sig|code)=([^&\s'\"]+)"
_IN_A_CONNECTION_STRING = r"(?i)(?:^|[; ])(?:password|pwd|\w*key|\w*secret)=([^;\s]+)"

# Secrets that give themselves away. Each pattern has a marker, which is much quicker to look for.
_NEW_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# With a run that has both letters and digits, unlike `YOUR_API_KEY_123`.
_A_KEY = r"(?=[\w.~+/-]{0,200}?(?=[A-Za-z]{0,11}\d)(?=\d{0,11}[A-Za-z])[A-Za-z0-9]{12})[\w.~+/-]{16,}=*"
_LOOKS = {
    "sk-": _NEW_WORD + r"sk-(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
    "k_live_": r"[sr]k_live_\w{16,}",
    "gsk_": r"gsk_\w{32,}",
    "hf_": _NEW_WORD + r"hf_[A-Za-z0-9]{30,}",
    "gh": r"gh[pso]_[A-Za-z0-9]{30,}",
    "github_pat_": r"github_pat_\w{40,}",
    "xox": r"xox[abpr]-\d[\w-]{20,}",
    "AKIA": _NEW_WORD + r"AKIA[A-Z0-9]{16}\b",
    "AIza": r"AIza[\w-]{35}",
    ".eyJ": r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{16,}",
    "/services/T": r"(?<=/services/)T\w+/B\w+/\w{16,}",
    "/webhooks/": r"(?<=/webhooks/)\d{8,}/[\w-]{30,}",
    "PRIVATE KEY-----": r"(?<=PRIVATE KEY-----)(?:(?:\\[nr]|\s)+[A-Za-z0-9+/=]{16,})+",
    "earer ": r"(?<=[Bb]earer )" + _A_KEY,
}
# The same, for those that are known by what stands before them, which stays.
_LOOKS_AFTER = {
    "://": r"(://[^/\s:@]{0,200}:)((?=[^/\s@]{0,200}\d)[^/\s@\"'<>{}]{8,200})(?=@)",
    "Basic ": r"([Aa]uthorization\W{1,8}Basic )((?=.[a-z]{0,200}[A-Z0-9])[A-Za-z0-9+/]{12,}=*)",
    "Token ": rf"([Aa]uthorization\W{{1,8}}Token )({_A_KEY})",
    **dict.fromkeys(("-key", "-Key"), rf"((?i:api-key)\W{{1,8}}?)(?=\w)({_A_KEY})"),
    "=": r"(?i)([?&](?:api[_-]?key|access_token|client_secret|password)=)((?=[\w.~%-]{0,200}\d)[\w.~%-]{16,})",
}
_SECRET_HEADER = re.compile(r"(?i)(api-key|authorization)$")
_SHORTEST_LOOK = 20  # an AWS key's id

# Every spelling of every known secret, the longest first.
_forms: list[str] = []
# The variables that were seen, and those that `mask` names. Either may come first.
_variables: set[tuple[str, str]] = set()
_listed: set[str] = set()
_learning = threading.RLock()


def add_secret(secret: str, shortest: int = _SHORTEST) -> None:
    """Redact this value from now on, in all its spellings."""
    global _forms
    secret = secret.strip()
    with _learning:
        if len(secret) >= shortest and secret not in _forms:
            # A new list, since another thread may be going through the old one.
            _forms = sorted(_spellings(secret).union(_forms), key=len, reverse=True)


def add_secrets_from(values: Mapping[str, str]) -> None:
    """Redact whatever these variables hold that is secret: by its name, by its look, or because `mask` lists it."""
    with _learning:
        for name, value in values.items() - _variables:
            _variables.add((name, value))
            for secret in _secrets_in(name, value):
                add_secret(secret)
            if name in _listed:
                _add_listed(value)


def list_as_secret(names: Iterable[str]) -> None:
    """These variables are secret, whatever they look like and wherever they are set."""
    with _learning:
        _listed.update(names)
        for name, value in _variables:
            if name in _listed:
                _add_listed(value)


def _add_listed(value: str) -> None:
    add_secret(value, _SHORTEST_LISTED)
    for part in _parts_of(value):
        add_secret(part)


def redact(text: str, spared: str = "") -> str:
    """`text` with its secrets masked. One that stands in `spared`, which is case-folded JSON, is left as it is."""

    def hidden(secret: str) -> str:
        is_spared = spared and json.dumps(secret, ensure_ascii=False)[1:-1].casefold() in spared
        return secret if is_spared else _MASK

    for form in _forms:
        if form in text:
            text = text.replace(form, hidden(form))
    if len(text) < _SHORTEST_LOOK:
        return text
    for marker in filter(text.__contains__, _LOOKS):
        text = re.sub(_LOOKS[marker], lambda found: hidden(found[0]), text)
    for marker in filter(text.__contains__, _LOOKS_AFTER):
        text = re.sub(_LOOKS_AFTER[marker], lambda found: found[1] + hidden(found[2]), text)
    return text


def masked(value: Any, spared: str = "") -> Any:
    """A JSON value without secrets. A secret number becomes text."""
    if isinstance(value, dict):
        return {masked(key, spared): masked_under(key, item, spared) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, spared) for item in value]
    if isinstance(value, str):
        return redact(value, spared)
    if type(value) is int and str(value) in _forms and str(value) not in spared:
        return _MASK
    return value


def masked_under(key: object, value: Any, spared: str = "") -> Any:
    """As `masked`, for a value that may be known as a secret by its key, as a header's is."""
    if isinstance(value, str) and isinstance(key, str) and (header := _SECRET_HEADER.search(key)):
        return redact(f"{header[0]}: {value}", spared).partition(": ")[2]
    return masked(value, spared)


def holds_a_secret(value: Any) -> bool:
    text = json_text(value, None)
    return redact(text) != text


def redacted_json(value: Any, indent: int | None = 0) -> str:
    text = json_text(value, indent)
    return text if text == redact(text) else json_text(masked(json.loads(text)), indent)


def json_text(value: Any, indent: int | None = 0) -> str:
    """A value as JSON. An `indent` of 0 gives one line, and None leaves out the spaces too."""
    try:
        data = compact_json(value)
    except UnicodeEncodeError:  # a file's name that is no text in this locale
        plain = msgspec.to_builtins(value, enc_hook=repr)
        data = json.dumps(plain, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return (data if indent is None else msgspec.json.format(data, indent=indent)).decode()


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """What a variable holds that is secret, by its name or by its look."""
    if len(value) < _SHORTEST:
        return
    found = [each for pair in re.findall(_IN_A_URL, value) for each in pair] if "://" in value else []
    found += map(unquote, found[:])
    if ";" in value:
        found += re.findall(_IN_A_CONNECTION_STRING, value)
    if _is_named_as_a_secret(name, value) or _looks_random(value):
        found += [value, *_parts_of(value)]
    elif any(marker in value and re.search(pattern, value) for marker, pattern in _LOOKS.items()):
        found += [part for part in _parts_of(value) if re.search(r"[A-Za-z0-9+/]{16}", part)]
    for field, text in _fields(value):
        found += _secrets_in(field, text)
    # A value such as "PLATFORM" is an ordinary word too. But many a real password is one word.
    is_a_password = re.search(r"(?i)(PASSW(OR)?D|SECRET|_PASS|_PWD)$", name)
    ordinary = _STOCK_PASSWORDS if is_a_password else r"[a-z]{,11}|[A-Z]{,11}"
    yield from (each for each in found if not re.fullmatch(ordinary, each))


def _is_named_as_a_secret(name: str, value: str) -> bool:
    is_a_field_name = re.search(_KEY_OF_DATA, name) and re.fullmatch(r"[A-Za-z]{1,15}([_.-][A-Za-z]{1,15})*", value)
    return bool(re.search(_SECRET_NAME, name) and not re.search(_POINTER_NAME, name) and not is_a_field_name)


def _looks_random(value: str) -> bool:
    """Capitals, small letters and digits keep changing places in a generated key, and not in a name or a hash."""
    if not re.fullmatch(r"[\w+=-][\w+/=-]{15,}", value):
        return False
    longest = max(re.split(r"[_+/=-]", value), key=len)
    kinds = [kind for kind, _ in itertools.groupby((char.isdigit(), char.isupper()) for char in longest)]
    return len(longest) >= 16 and len(set(kinds)) == 3 and len(kinds) * 2 >= len(longest)


def _parts_of(secret: str) -> Iterator[str]:
    """What may leak alone: a credential's field, a key's line, a URL's path, or what follows `Bearer`."""
    if fields := list(_fields(secret)):
        parts = [part for _, text in fields for part in (text, *_parts_of(text))]
        yield from (part for part in parts if not re.fullmatch(r"[a-z_.]+|https?://[a-z0-9./]+", part))
    elif len(lines := re.split(r"\r?\n|\\n", secret.strip())) > 1:
        yield from (line for line in lines if not line.startswith("-----"))
    elif "://" in secret:
        with contextlib.suppress(ValueError):
            url = urlsplit(secret)
            parts = [url.path, url.query, *re.split(r"[/&=]", f"{url.path}/{url.query}")]
            yield from (part for part in parts if len(part) >= 16 or re.search(r"\d.*[A-Z]|[A-Z].*\d", part))
    elif scheme := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", secret):
        yield scheme[1]


def _fields(value: str) -> Iterator[tuple[str, str]]:
    """The strings of a JSON object, at any depth."""
    pairs: list[tuple[str, Any]] = []
    if value.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            json.loads(value, object_pairs_hook=pairs.extend, strict=False)
    return ((name, text) for name, text in pairs if isinstance(text, str))


def _spellings(secret: str) -> set[str]:
    """As it is, and escaped for JSON, Python, a URL or base64."""
    data = secret.encode(errors="replace")
    in_json = json.dumps(secret)[1:-1]
    in_urls = (quote(data, safe=""), quote(data), quote_plus(data))
    forms = {secret, repr(secret)[1:-1], in_json, in_json.replace("/", "\\/"), *in_urls}
    forms.update(re.sub(r"%\w\w", lambda escape: escape[0].lower(), each) for each in in_urls)
    forms.update((json.dumps(secret, ensure_ascii=False)[1:-1], base64.b64encode(data).decode().rstrip("=")))
    # Inside longer base64, as in Basic auth, only the groups that lie wholly within the secret are the same.
    inner = (base64.b64encode(data[start : start + (len(data) - start) // 3 * 3]).decode() for start in range(3))
    return forms.union(each for each in inner if len(each) >= _SHORTEST)
