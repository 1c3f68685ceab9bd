"""What both fronts do around a job, so that no failure is a traceback or a wrong exit code."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from typing import NoReturn

from sturdy_action import __version__
from sturdy_action.core import Log, Problem, SturdyError, add_secrets_from

NO_VERDICT = 2


def guarded(work: Callable[[], int], environ: Mapping[str, str], log: Log) -> int:
    add_secrets_from(environ)
    # A run builds millions of objects and next to no cycles; collecting would triple its time.
    was_collecting = gc.isenabled()
    gc.disable()
    is_main = threading.current_thread() is threading.main_thread()
    # A cancelled job must still end its agents and save its recording.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        return work()
    except (Exception, KeyboardInterrupt) as error:
        if environ.get("STURDY_TRACEBACK") and not isinstance(error, (SturdyError, KeyboardInterrupt)):
            import traceback

            log.status(traceback.format_exc())
        for problem in problems_in(error):
            log.status(f"error: {problem}")
        return NO_VERDICT
    finally:
        if handler is not None:
            signal.signal(signal.SIGTERM, handler)
        if was_collecting:
            gc.enable()


def problems_in(error: BaseException) -> list[Problem]:
    if isinstance(error, SturdyError):
        return error.problems
    if isinstance(error, KeyboardInterrupt):
        return [Problem("Interrupted.")]
    if isinstance(error, MemoryError):
        return [Problem("Out of memory. Split the suite, or use a larger machine.")]
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    where = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}" if trace else "?"
    return [
        Problem(
            f"sturdy-action {__version__} hit a bug of its own: `{type(error).__name__}: {error}` at {where}. "
            "Please report it; `STURDY_TRACEBACK=1` prints the details."
        )
    ]


def run_and_exit(main: Callable[[], int]) -> NoReturn:
    """For the commands. Every file is closed by now, and tearing down the interpreter would only take time."""
    gc.disable()
    code = main()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(code)
