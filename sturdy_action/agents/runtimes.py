"""The program that runs a `function`: the user's Python, or Node."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.process import Workplace
from sturdy_action.settings import Settings

_HERE = Path(__file__).parent
_OLDEST_NODE = (22, 19)
_INSTALL_NODE = "Install Node 22.19 or later, and put it on the `PATH`. In a workflow, use `actions/setup-node`."
# The project's folders are off the path while the worker loads, or a `json.py` there would stand in for Python's.
# Our folder is loaded under a name of its own, since the interpreter need not have our package.
_START = """\
import sys
folder, plan, *roots = sys.argv[1:]
sys.path[:] = [path for path in sys.path if path and path not in roots]
ours = sys.modules["sturdy_worker_"] = type(sys)("sturdy_worker_")
ours.__path__ = [folder]
from sturdy_worker_.worker import main
main(plan)
"""
# Left by pipx, uv and the host action in an environment that holds only this program.
_PRIVATE_MARKS = ("pipx_metadata.json", "uv-receipt.toml", "sturdy-private")


class Runtime(NamedTuple):
    program: str
    # From a worker's plan.
    command: Callable[[str], list[str]]
    # For a function that cannot be loaded.
    advice: str


def runtime_of(settings: Settings, workplace: Workplace) -> Runtime:
    if settings.runs_in_node:
        node = _node(settings.function or "", workplace)
        # The worker reads the project's code with Node's own parser.
        flags = ["--expose-internals", "--disable-warning=ExperimentalWarning"]
        advice = " Check `function`, and that its packages are installed. If it needs a build, name the built file."
        return Runtime(node, lambda plan: [node, *flags, str(_HERE / "node" / "worker.ts"), plan], advice)
    python, roots = _interpreter(settings.python, workplace), workplace.import_roots()
    advice = " Check `function`, and that `python` is the interpreter with its packages."
    return Runtime(python, lambda plan: [python, "-c", _START, str(_HERE), plan, *roots], advice)


def _node(function: str, workplace: Workplace) -> str:
    cure = workplace.host_advice.strip() or _INSTALL_NODE
    if not (node := shutil.which("node", path=workplace.environ.get("PATH"))):
        raise SturdyError(f"`{function}` needs Node, and there is no `node` on the `PATH`. {cure}")
    try:
        options = {"cwd": workplace.folder, "env": workplace.environment(), "stdin": subprocess.DEVNULL}
        version = subprocess.run([node, "--version"], capture_output=True, text=True, timeout=60, **options).stdout  # type: ignore[call-overload]
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SturdyError(f"`{function}` needs Node, and `{node}` cannot be started: {error}. {cure}") from None
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_NODE:
        raise SturdyError(
            f"`{function}` needs a newer Node: `{node}` is {version.strip() or 'of no known version'}. {cure}"
        )
    return node


def _interpreter(named: str | None, workplace: Workplace) -> str:
    environ = workplace.environ
    if named and "/" in named:
        path = workplace.folder / named
        if workplace.base_paths and not path.exists():
            path = workplace.base_paths.checkout / workplace.folder.relative_to(workplace.base_paths.copy) / named
        return str(path)
    is_private = any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _PRIVATE_MARKS)
    if not named and not is_private and sys.prefix != sys.base_prefix:
        return sys.executable  # installed beside the user's own packages
    search = environ.get("PATH")
    found = (shutil.which(name, path=search) for name in ([named] if named else ["python", "python3"]))
    return next(filter(None, found), named or sys.executable)
