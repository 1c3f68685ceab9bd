"""Notices what the agent comes to hold that may be secret. The other end decides what is."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

# With a long run of both letters and digits. Anything else is more likely a dict's `key` than a service's.
_LIKE_A_KEY = re.compile(r"(?=[A-Za-z]{0,99}\d)(?=\d{0,99}[A-Za-z])[A-Za-z0-9]{16}")
_A_KEYS_NAME = re.compile(r"(?i)key|token|secret|passw|auth|cred")
_MOST_CHARS = 4000
_MOST_FRAMES = 50
_MOST_CAUSES = 20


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
    scopes: dict[int, dict[str, Any]] = {}
    error = sys.exc_info()[1]
    with contextlib.suppress(Exception):  # an object of the agent's may fail at any look
        said = traceback.format_exc()
        for _ in range(_MOST_CAUSES if _LIKE_A_KEY.search(said) else 0):
            if error is None:
                break
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            for frame in frames[:_MOST_FRAMES] + frames[-_MOST_FRAMES:]:
                scopes.update({id(frame.f_globals): frame.f_globals, id(frame): dict(frame.f_locals)})
            error = error.__cause__ or error.__context__
        for name, text in (each for scope in scopes.values() for each in _texts(scope)):
            if _A_KEYS_NAME.search(name) and len(text) <= _MOST_CHARS and _LIKE_A_KEY.search(text) and text in said:
                found[name] = text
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
