"""Sets the clock that the project's own code reads. A library keeps the real one, for its signatures and certificates.

The date and the time of day stand still, so that a prompt is the same on every run. `time.time()` runs on from there,
so that a deadline still comes.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8. That also rules out
time-machine and freezegun, which the user's interpreter does not have.
"""

from __future__ import annotations

import contextvars
import functools
import gc
import os
import re
import sys
import time
from typing import Any, NamedTuple

from .stubbing.functions import is_the_projects

# These read the clock for whoever calls them.
_GO_BETWEENS = r"(arrow|pendulum|dateutil|dateparser|humanize|babel|pandas|jinja2|pydantic|django\.utils)(\.|$)"


class _Setting(NamedTuple):
    moment: Any
    # By `time.monotonic`.
    since: float


_own: contextvars.ContextVar[_Setting | None] = contextvars.ContextVar("clock", default=None)
# For a thread, which inherits no context.
_latest: _Setting | None = None


def set_to(now: str) -> None:
    """`now` has its offset. Without it, the clock is the real one."""
    global _latest
    _latest = _Setting(_patched().datetime.fromisoformat(now), time.monotonic()) if now else None
    _own.set(_latest)


def take_the_zone_of(now: str) -> None:
    """For the whole process, so that local time is the same on every machine."""
    if now and hasattr(time, "tzset"):
        sign, hours, minutes = now[-6], now[-5:-3], now[-2:]
        name = "UTC" if hours + minutes == "0000" else f"<{sign}{hours}{minutes}>"
        os.environ["TZ"] = f"{name}{'-' if sign == '+' else '+'}{hours}:{minutes}"  # POSIX counts westwards
        time.tzset()


def _setting_for_the_caller() -> _Setting | None:
    setting = _own.get() or _latest
    frame: Any = sys._getframe(2) if setting else None
    while frame and re.match(_GO_BETWEENS, str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    return setting if frame and is_the_projects(frame.f_code.co_filename) else None


class _Reading:
    """In place of a function of `time`. Like one, it is not bound when a class holds it."""

    def __init__(self, real: Any, fake: Any, arity: int) -> None:
        """It reads the clock if it is given only `arity` arguments."""
        functools.update_wrapper(self, real)
        self._real, self._fake, self._arity = real, fake, arity

    def __call__(self, *given: Any) -> Any:
        setting = _setting_for_the_caller() if given[self._arity :] in ((), (None,)) else None
        return self._fake(setting, *given[: self._arity]) if setting else self._real(*given)


def _seconds(setting: _Setting) -> float:
    return float(setting.moment.timestamp()) + time.monotonic() - setting.since


def _with_its_zone(moment: Any) -> time.struct_time:
    return time.struct_time((*moment.timetuple()[:8], 0, moment.tzname(), int(moment.utcoffset().total_seconds())))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _patched() -> Any:
    """The `datetime` module, once it and `time` ask for the setting."""
    import datetime

    strftime, gmtime = time.strftime, time.gmtime
    for name, arity, fake in (
        ("time", 0, _seconds),
        ("time_ns", 0, lambda setting: int(_seconds(setting) * 1e9)),
        ("localtime", 0, lambda setting: _with_its_zone(setting.moment)),
        ("gmtime", 0, lambda setting: gmtime(setting.moment.timestamp())),
        ("ctime", 0, lambda setting: setting.moment.ctime()),
        ("asctime", 0, lambda setting: setting.moment.ctime()),
        ("strftime", 1, lambda setting, form: strftime(form, _with_its_zone(setting.moment))),
    ):
        setattr(time, name, _Reading(getattr(time, name), fake, arity))

    def local(kind: Any, moment: Any, tz: Any = None) -> Any:
        if tz:
            return kind.fromtimestamp(moment.timestamp(), tz)
        return kind(*moment.timetuple()[: 6 if issubclass(kind, datetime.datetime) else 3])

    _replace(datetime.date, "today", local)
    _replace(datetime.datetime, "now", local)
    _replace(datetime.datetime, "utcnow", lambda kind, moment: kind(*moment.utctimetuple()[:6]))
    return datetime


def _replace(kind: type, name: str, fake: Any) -> None:
    """In the built-in class itself. A subclass in its place would break code that goes by the exact type."""
    import ctypes

    [members] = gc.get_referents(vars(kind))
    real = members[name]

    def read(own_kind: Any, *arguments: Any, **keywords: Any) -> Any:
        if setting := _setting_for_the_caller():
            return fake(own_kind, setting.moment, *arguments, **keywords)
        return real.__get__(None, own_kind)(*arguments, **keywords)

    read.__name__ = read.__qualname__ = name
    members[name] = classmethod(read)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
