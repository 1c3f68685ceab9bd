"""Settings from `sturdy.yml`, and the flags, inputs or keywords that override it.

The readers keep every good value, and add what is wrong with the rest to `problems`: even a run that cannot start must
know which reports were asked for.
"""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sturdy_action.core import Problem, SturdyError, is_remark, list_as_secret, suggest
from sturdy_action.files import Document, Tree, decode, load_document, read_document, read_text

from .definitions import FILE_NAMES, HELPERS, LIVE_AGENTS, Settings
from .secrets import learn_command
from .values import SETTINGS

Values = Mapping[str, Any]

# A key with its list, in a file that cannot be parsed as a whole.
_OWN_LINES = r"(?m)^(?:report|baseline):(?: *\[[^\]]*\]|.*(?:\n *(?:[-#].*)?$)*)"


def settings_from(in_file: Values, overrides: Values, problems: list[Problem]) -> Settings:
    """The file's values, overridden. Naming a live agent replaces the file's agent, and `mask` only adds to its own."""
    if any(name in overrides for name in LIVE_AGENTS):
        in_file = {name: value for name, value in in_file.items() if name not in (*LIVE_AGENTS, "responses")}
    values = {**in_file, **overrides, "mask": (*in_file.get("mask", ()), *overrides.get("mask", ()))}
    if len(agents := [f"`{name}`" for name in LIVE_AGENTS if name in values]) > 1:
        problems.append(Problem(f"{' and '.join(agents)} each name an agent. Keep one."))
    list_as_secret(values["mask"])
    for holder in (values, *(values.get(name, {}) for name in HELPERS)):
        for name in holder.keys() & {"endpoint", "command", "setup"}:
            learn_command(holder[name])
    return Settings(**{name.replace("-", "_"): value for name, value in values.items()})


def parse_overrides(given: Values, root: Path, spelling: str, problems: list[Problem]) -> dict[str, Any]:
    """The values of flags, inputs or keywords. `spelling` shows a name in a message, such as `--{}`."""
    values = {}
    for name, value in given.items():
        try:
            if isinstance(value, str) and not value.strip():
                # Most often an unset shell variable, and running without the setting could pass by accident.
                raise ValueError("is empty. Give it a value, or leave it out.")
            values[name] = _parsed(name, value)
        except ValueError as error:
            problems.append(Problem(f"{spelling.format(name)} {error}"))
            values.update(_sound_reports(name, value))
            continue
        if SETTINGS[name].is_path and name != "python":
            paths = values[name]
            values[name] = _inside(root, paths) if isinstance(paths, str) else tuple(_inside(root, p) for p in paths)
    return values


def _parsed(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise ValueError(f"is not a setting. {suggest(name, SETTINGS)}")
    return SETTINGS[name].parse(value)


def _sound_reports(name: str, value: Any) -> Values:
    """The good items of a bad `report` list, which one bad item must not hide."""
    if name != "report" or not isinstance(value, list | tuple):
        return {}
    return {name: SETTINGS[name].parse([each for each in value if isinstance(each, str) and each.strip()])}


def _inside(root: Path, path: str) -> str:
    """An absolute path into the project as a relative one, so that on the base's side it means the base's file."""
    if os.path.isabs(path):
        for spelled in (Path(path), Path(path).parent.resolve() / Path(path).name):
            if spelled.is_relative_to(root):
                return spelled.relative_to(root).as_posix() + path[len(path.rstrip("/")) :][:1]
    return path


def as_flags(values: Values) -> list[str]:
    """The command line that gives these values."""
    flags = []
    for name, value in values.items():
        if value is True:
            flags.append(f"--{name}")
        elif value is not False:
            for each in value if isinstance(value, tuple) else [value]:
                flags += [f"--{name}", json.dumps(each) if isinstance(each, dict) else str(each)]
    return flags


def read_settings_file(tree: Tree, problems: list[Problem]) -> dict[str, Any] | None:
    """The values in `sturdy.yml`, or None if there is no such file."""
    found = [name for name in FILE_NAMES if tree.kind(name) == "file"]
    if not found:
        return None
    if len(found) > 1:
        problems.append(Problem("Both `sturdy.yml` and `sturdy.yaml` exist. Keep one."))
    try:
        return _checked(read_document(tree, found[0]), found[0], problems)
    except SturdyError as error:
        problems += error.problems
    values: dict[str, Any] = {}
    with contextlib.suppress(SturdyError):  # the lines that name reports may be sound
        for lines in re.findall(_OWN_LINES, decode(tree.read(found[0]), found[0], errors="replace")):
            values.update(_checked(load_document(lines, found[0]), found[0], []))
    return values


def _checked(document: Document, path: str, problems: list[Problem]) -> dict[str, Any]:
    if not isinstance(document.data, dict | None):
        raise SturdyError(Problem("must hold `name: value` lines, such as `cases: cases`.", path, 1))
    values = {}
    for name, value in (document.data or {}).items():
        try:
            if name == "shard":  # a shard never blocks, so this line would switch the gate off
                raise ValueError("differs from job to job. Give it as a flag or an input.")
            if not is_remark(name) and (value is not None or name not in SETTINGS):
                values[name] = _parsed(name, value)
        except ValueError as error:
            problems.append(Problem(f"`{name}` {error}", path, document.line([name])))
            values.update(_sound_reports(name, value))
    return values


def system_prompt(tree: Tree, settings: Settings) -> str | None:
    return read_text(tree, settings.system_prompt).strip() if settings.system_prompt else None
