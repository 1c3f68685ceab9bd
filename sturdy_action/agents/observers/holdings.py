"""Notices what the agent comes to hold that may be secret. The other end decides what is."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

# What is shorter, or has no digit, is more likely a dict's `key` than a service's.
_LIKE_A_KEY = r"(?=.*\d)\S{16,4000}"


def watch_holdings(files: str, tell: Callable[[dict[str, Any]], None]) -> None:
    """Tells of each variable that is set and each such file that is opened: at once, as the agent may die."""
    is_wanted = re.compile(files, re.IGNORECASE).search

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.putenv", "open"):
            with contextlib.suppress(Exception):  # it would be raised in the agent
                name = os.fsdecode(arguments[0])
                if event == "os.putenv":
                    tell({"variables": {name: os.fsdecode(arguments[1])}})
                elif is_wanted(name) and not arguments[2] & os.O_WRONLY:
                    tell({"file": os.path.abspath(name)})

    tell({"variables": dict(os.environ)})  # a wrapper of the interpreter may have added some
    sys.addaudithook(hear)


def quoted_variables() -> dict[str, str]:
    """The variables of the code that raised the current exception, if the exception quotes them."""
    found: dict[str, str] = {}
    error = sys.exc_info()[1]
    with contextlib.suppress(Exception):  # an object of the agent's may fail at any look
        said = traceback.format_exc()
        for _ in range(20):
            if error is None:
                break
            for frame, _ in traceback.walk_tb(error.__traceback__):
                held = _texts({**frame.f_globals, **frame.f_locals})
                found.update((name, text) for name, text in held if text in said and re.fullmatch(_LIKE_A_KEY, text))
            error = error.__cause__ or error.__context__
    return found


def _texts(variables: dict[Any, Any], levels: int = 1) -> Iterator[tuple[str, str]]:
    """With those in a dict of headers, or on a client."""
    for name, value in list(variables.items()):
        if type(value) is str:
            yield str(name), value.rpartition(" ")[2]
        elif levels and not str(name).startswith("__") and not issubclass(type(value), (type, type(sys))):
            with contextlib.suppress(AttributeError):  # past any proxy, which may connect at its first use
                inner = value if type(value) is dict else object.__getattribute__(value, "__dict__")
                yield from _texts(inner, levels - 1)
