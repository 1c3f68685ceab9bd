"""A stub's value for async code, which may use it with `await` or without."""

from __future__ import annotations

import json
import sys
from typing import Any


class _Awaitable:
    value: Any

    def __await__(self) -> Any:
        return self.value
        yield

    def send(self, _: Any) -> Any:  # with these three, `asyncio.create_task` takes it too
        raise StopIteration(self.value)

    def throw(self, error: Any, *_: Any) -> Any:
        raise error

    def close(self) -> None:
        pass

    def __hash__(self) -> int:
        return id(self)

    def __reduce_ex__(self, _: Any) -> Any:  # a copy, as in a framework's checkpoint, is the plain value
        return json.loads, (json.dumps(self.value),)


def awaitable(value: Any) -> Any:
    # `None` and `bool` have no subclasses.
    base = {bool: int, type(None): str}.get(type(value), type(value))
    result = type(base.__name__, (_Awaitable, base), {})("" if value is None else value)
    result.value = value
    return result


def running_loop() -> Any:
    try:
        return sys.modules["asyncio"].get_running_loop()
    except (KeyError, RuntimeError):
        return None


def is_awaitable(value: Any) -> bool:
    return hasattr(value, "__await__") and not isinstance(value, _Awaitable)
