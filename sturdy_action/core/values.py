"""Questions about whole JSON values."""

from __future__ import annotations

import gc
import json
from typing import Any

import orjson

from . import limits


def too_deep(value: object, limit: int = limits.NESTING) -> bool:
    """Whether lists and objects nest beyond the limit."""
    level: list[object] = [value]
    for _ in range(limit + 1):
        # Lists the children of a whole level at C speed, and needs no recursion.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True


def compact_json(value: object, *, sort_keys: bool = False) -> bytes:
    """Many times quicker than `json`, which takes over for huge integers, named tuples and lone surrogates."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else None)
    except TypeError:
        return json.dumps(value, sort_keys=sort_keys, separators=(",", ":")).encode()


def same_json(left: object, right: object) -> bool:
    """Equality in which 1, 1.0 and true all differ, and the order of keys does not matter."""
    if left is right or left != right:
        return left is right
    return compact_json(left, sort_keys=True) == compact_json(right, sort_keys=True)


def fingerprint(value: Any) -> str:
    """A short hash of a JSON value. Recordings store it, so it must never change."""
    import hashlib

    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]


_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
