"""Questions about whole JSON values."""

import json
from typing import Any

import msgspec

from . import limits
from .lazy import hashlib

Json = dict[str, Any]

REMARK_KEYS = r"^(_|x-|\$schema$)"
_CONTAINERS = frozenset((dict, list))


def is_remark(key: str) -> bool:
    """Keys that users may add anywhere, for notes and YAML anchors."""
    return key.startswith(("_", "x-")) or key == "$schema"


def listed(value: Any) -> list[Any]:
    """Where a list is wanted, a single item stands for a list of one."""
    return list(value) if isinstance(value, (list, tuple)) else [value]


def too_deep(value: Any, limit: int = limits.NESTING) -> bool:
    """Whether lists and objects nest beyond the limit. It goes level by level, and so needs no recursion."""
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(limit):
        if not level:
            return False
        children = (each.values() if type(each) is dict else each for each in level)
        level = [item for items in children for item in items if type(item) in _CONTAINERS]
    return any(level)


compact_json = msgspec.json.Encoder(enc_hook=repr).encode
_stable_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_sorted_json = msgspec.json.Encoder(order="sorted").encode


def same_json(left: object, right: object) -> bool:
    """Equality in which 1, 1.0 and true all differ, and the order of keys does not matter."""
    return left == right and _sorted_json(left) == _sorted_json(right)


def equal_json(left: Any, right: Any) -> bool:
    """Equality in which 1 is 1.0, and neither is true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal_json(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal_json, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def fingerprint(value: Any) -> str:
    """A short hash of a JSON value. Recordings store it, so it must never change."""
    return hashlib.sha256(_stable_json(value).encode()).hexdigest()[:12]
