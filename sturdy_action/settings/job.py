"""What a front asks for, with its settings parsed once."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from sturdy_action.core import Log, Problem, SturdyError
from sturdy_action.files import DiskTree
from sturdy_action.github import Client

from .definitions import Settings
from .secrets import learn_project
from .sources import Values, as_flags, parse_overrides, read_settings_file, settings_from

_OF_A_SUITE = ("case", "theme", "shard", "report", "verbose", "accept", "base", "baseline", "max-increase")


class AgentObject(Struct, frozen=True):
    """An agent that is handed over as the object itself, and runs in the caller's process."""

    # A function, or a framework's agent.
    function: Any
    # Its value of the `function` setting.
    name: str
    # Whether that name leads to it, and so to the base's own version of it.
    is_importable: bool
    # The folder in the project that holds its package, which may be on the caller's `sys.path` alone.
    import_root: str | None


class Job(Struct, frozen=True):
    folder: Path
    environ: Mapping[str, str]
    log: Log
    # None without a `sturdy.yml`.
    in_file: Values | None
    overrides: Values
    settings: Settings
    # Every report to write, from the folder.
    reports: tuple[str, ...]
    # What is wrong with the settings, which then hold the good values only.
    problems: tuple[Problem, ...]
    agent_object: AgentObject | None = None
    # Set in the action only.
    github: Client | None = None
    # Results files that the command reads, besides the baseline.
    inputs: tuple[str, ...] = ()
    # Under `--debug`.
    is_debugging: bool = False

    @property
    def disposable_reports(self) -> list[str]:
        """Those that a run without results may remove or replace. An input is needed for the next try."""
        read = {os.path.realpath(self.folder / path) for path in (*self.inputs, self.settings.baseline) if path}
        return [path for path in self.reports if os.path.realpath(self.folder / path) not in read]

    @property
    def flags_of_one_case(self) -> tuple[str, ...]:
        """What the command line needs, besides `--case`, to run a case as this job does."""
        return tuple(as_flags({name: value for name, value in self.overrides.items() if name not in _OF_A_SUITE}))

    def check(self) -> None:
        if self.problems:
            raise SturdyError(*self.problems)


def read_job(
    folder: Path, given: Values, spelling: str, environ: Mapping[str, str], log: Log, *, with_file: bool = True
) -> Job:
    """The job for a folder. What is `given` and not None overrides the file. `spelling` is such as `--{}`."""
    problems = learn_project(folder, environ)
    given = {name: value for name, value in given.items() if value is not None}
    agent = None
    if is_object(given.get("function")):
        agent = _agent_object(given["function"], folder)
        given["function"] = agent.name
    overrides = parse_overrides(given, folder, spelling, problems)
    in_file = read_settings_file(DiskTree(folder), problems) if with_file else None
    if agent and "responses" in overrides:
        problems.append(Problem("`responses` would be graded, and the object given as the agent never run. Keep one."))
    if agent and agent.import_root:
        import_path = os.pathsep.join(filter(None, (agent.import_root, environ.get("PYTHONPATH"))))
        environ = {**environ, "PYTHONPATH": import_path}
    if agent and "python" not in {**(in_file or {}), **overrides}:
        overrides["python"] = sys.executable  # the base needs the packages that the caller has
    settings = settings_from(in_file or {}, overrides, problems)
    if not all(name.replace("-", "_").isidentifier() for name in settings.mask):  # it may be the secret itself
        problems.append(Problem("`mask` takes the names of variables, such as `ALERT_URL`, one to an item."))
    return Job(folder, environ, log, in_file, overrides, settings, settings.report, tuple(problems), agent)


def is_object(value: Any) -> bool:
    """Whether this is the agent itself, and not a setting's value."""
    return callable(value) or not (isinstance(value, str | os.PathLike) or type(value).__module__ == "builtins")


def _names_of(function: Any, folder: Path) -> tuple[str, str]:
    """Its module, and its name there. A framework's agent knows neither, so the project's modules are asked."""
    modules = {} if callable(function) else sys.modules.copy()
    for name, module in modules.items():
        variables = getattr(module, "__dict__", {})
        found = next((key for key, value in list(variables.items()) if value is function), None)
        if found and Path(variables.get("__file__") or "/").resolve().is_relative_to(folder):
            return name, found
    module_name = getattr(function, "__module__", None) or type(function).__module__
    return module_name, getattr(function, "__qualname__", type(function).__qualname__)


def _agent_object(function: Any, folder: Path) -> AgentObject:
    module_name, name = _names_of(function, folder)
    module = sys.modules.get(module_name)
    found: object = getattr(module, name, None)
    file = Path(getattr(module, "__file__", None) or "/").resolve()
    # A module may owe its name to the caller's `sys.path`, as a test's does. Its file is found without that.
    if "." not in module_name and file.stem == module_name and file.parent != folder and file.is_relative_to(folder):
        module_name = file.relative_to(folder).as_posix()
    # Importing the caller's own script would run it again.
    is_importable = found is function and module_name != "__main__" and " " not in module_name
    depth = getattr(module, "__name__", "").count(".")
    if file.stem == "__init__":
        depth += 1
    root = file.parents[depth] if 0 < depth < len(file.parents) else None
    is_ours = root and root.is_relative_to(folder) and not root.is_relative_to(Path(sys.prefix).resolve())
    setting = f"{module_name}:{name}".replace(" ", "_")
    return AgentObject(function, setting, is_importable, str(root) if is_ours else None)
