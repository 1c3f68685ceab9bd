"""Times whole processes."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

STURDY = [sys.executable, "-m", "sturdy_action"]
NOWHERE = {"GITHUB_API_URL": "http://127.0.0.1:9", "GITHUB_SERVER_URL": "http://127.0.0.1:9"}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: Sequence[str], folder: Path, exit_code: int, **environ: str) -> Cost:
    started = time.perf_counter()
    variables = {**os.environ, **NOWHERE, **environ}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}, not {exit_code}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024))


def quickest(costs: Sequence[Cost]) -> Cost:
    """Other load only ever adds time, so the quickest run is the steadiest figure."""
    return min(costs)
