"""Finds the machine's Python interpreters."""

import os
import re
import sys
from pathlib import Path

from .installing import conda_environment
from .programs import attempt

OLDEST = (3, 10)


def oldest_python():
    return _interpreters().get(OLDEST) or conda_environment("python-3.10", {"python": "3.10"}) / "bin/python"


def newest_python():
    found = _interpreters()
    return found[max(found)]


def _interpreters():
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/*/bin")]
    if tool_cache := os.environ.get("RUNNER_TOOL_CACHE"):
        folders += Path(tool_cache).glob("Python/*/*/bin")
    found = {sys.version_info[:2]: Path(sys.executable)}
    for path in (path for folder in folders for path in folder.glob("python3.*")):
        name = re.fullmatch(r"python3\.(\d\d)", path.name)
        # A pyenv shim may not start, and Debian's Python may lack what `venv` needs.
        if name and (3, int(name[1])) not in found and attempt(path, "-c", "import ensurepip").returncode == 0:
            found[3, int(name[1])] = path
    return found
