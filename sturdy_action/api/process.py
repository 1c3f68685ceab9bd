"""What the two commands do with a process of their own. `run` does none of it."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import NoReturn

from sturdy_action.core import Log, SturdyError, add_secrets_from
from sturdy_action.process import end_all_process_trees

from .delivery import problems_in

_signals: list[int] = []


def guarded(work: Callable[[], int], environ: Mapping[str, str], log: Log) -> int:
    """No failure is a traceback, or any exit code but 2."""
    add_secrets_from(environ)
    try:
        return work()
    except (Exception, KeyboardInterrupt) as error:
        if environ.get("STURDY_TRACEBACK") and not isinstance(error, (SturdyError, KeyboardInterrupt)):
            log.status(traceback.format_exc())
        for problem in problems_in(error):
            log.status(f"error: {problem}")
        return 2


def _interrupt(number: int, _: object) -> None:
    """Only the first signal raises, so that no later one can cut the clean-up short."""
    if not _signals:
        _signals.append(number)
        raise KeyboardInterrupt


def run_as_script(main: Callable[[], int]) -> NoReturn:
    # A cancelled job must still end its agents, save its recording and write its reports.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under `nohup`
            signal.signal(number, _interrupt)
    code = main()
    end_all_process_trees()  # the signal may have landed in the clean-up itself
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # a closed pipe or a full disk; Python's own last flush would change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # or Python would search all of the run's objects for cycles, only to exit
    sys.exit(code)
