"""One `Settings` from `sturdy.yml`, flags and action inputs. A setting has the same name in all three."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from .core import (
    JsonError,
    Problem,
    SturdyError,
    Tree,
    add_secrets_from,
    describe,
    limits,
    parse_json,
    read_document,
    suggest,
)

FILE_NAMES = ("sturdy.yml", "sturdy.yaml")
LIVE_AGENTS = ("command", "function", "endpoint", "agent")
NAIVE_AGENTS = ("silent", "refuser", "echo", "vague", "eager")
# A change cannot loosen its own gate, so the base's values of these apply.
GATE_SETTINGS = ("fail-on", "missing-base", "no-audit", "watch", "confirm", "false-block-rate", "baseline")
ACCEPTABLE = ("over_call", "missed_call", "wrong_call", "other_fail", "removed", "masked", "weakened")

Values = Mapping[str, Any]


class Accept(NamedTuple):
    """Lets an intended change through the gate."""

    case: str
    reason: str
    to: str | None = None


class Kind(NamedTuple):
    """How a setting is read, from YAML or from text, and how the JSON Schema describes it."""

    parse: Callable[[Any], Any]
    schema: dict[str, Any]
    metavar: str


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)) or not str(value).strip() or "\0" in str(value):
        raise ValueError(f"must be text, not {describe(value)}.")
    return str(value).strip()


def _path(value: Any) -> str:
    return _text(value).replace("\\", "/")


def _several(one: Callable[[Any], str], metavar: str) -> Kind:
    def parse(value: Any) -> tuple[str, ...]:
        items = [line for line in value.split("\n") if line.strip()] if isinstance(value, str) else value
        return tuple(map(one, items if isinstance(items, list) else [items]))

    item = {"type": ["string", "integer"]}
    return Kind(parse, {"anyOf": [item, {"type": "array", "items": item}]}, metavar)


def _choice(*options: str) -> Kind:
    def parse(value: Any) -> str:
        if (text := _text(value)) not in options:
            raise ValueError(f"cannot be `{text}`. {suggest(text, options)}")
        return text

    return Kind(parse, {"enum": list(options)}, "|".join(options))


def _number(convert: type[int] | type[float], low: float, high: float, metavar: str = "N") -> Kind:
    def parse(value: Any) -> float:
        try:
            if low <= (number := convert(str(value))) <= high:
                return number
        except ValueError:
            pass
        noun = "whole number" if convert is int else "number"
        raise ValueError(f"must be a {noun} from {low:g} to {high:g}, not {describe(value)}.")

    return Kind(parse, {"type": "integer" if convert is int else "number", "minimum": low, "maximum": high}, metavar)


def _shaped(pattern: str, example: str, metavar: str) -> Kind:
    def parse(value: Any) -> str:
        if not re.fullmatch(pattern, text := _text(value)):
            raise ValueError(f"must look like `{example}`, not {describe(value)}.")
        return text

    return Kind(parse, {"type": "string", "pattern": f"^{pattern}$"}, metavar)


def parse_switch(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("true", "false", "yes", "no", "on", "off"):
        raise ValueError(f"must be `true` or `false`, not {describe(value)}.")
    return text in ("true", "yes", "on")


def _params(value: Any) -> dict[str, Any]:
    try:
        parsed = parse_json(value) if isinstance(value, str) else value
    except JsonError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ValueError(f'must be an object, such as `{{"temperature": 0}}`, not {describe(value)}.')
    return parsed


def _shard(value: Any) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", _text(value))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ValueError(f"must be I/N with I from 1 to N, such as `1/4`, not {describe(value)}.")
    return int(parts[1]), int(parts[2])


def _accepts(value: Any) -> tuple[Accept, ...]:
    entries = []
    for number, entry in enumerate(value if isinstance(value, list) else [value], 1):
        if not isinstance(entry, dict) or not all(str(entry.get(key) or "").strip() for key in ("case", "reason")):
            raise ValueError(f"entry {number} needs a case and a reason: `- {{case: ID, reason: Why it is meant}}`.")
        for key in entry:
            if key not in Accept._fields:
                raise ValueError(f"entry {number} has the unknown key `{key}`. {suggest(key, Accept._fields)}")
        to = None if entry.get("to") is None else _choice(*ACCEPTABLE).parse(entry["to"])
        entries.append(Accept(_text(entry["case"]), _text(entry["reason"]), to))
    return tuple(entries)


_STRING = {"type": "string"}
_ACCEPT_ENTRY = {
    "type": "object",
    "properties": {"case": {"type": ["string", "integer"]}, "reason": _STRING, "to": {"enum": list(ACCEPTABLE)}},
    "required": ["case", "reason"],
    "additionalProperties": False,
}
TEXT = Kind(_text, _STRING, "TEXT")
PATH = Kind(_path, _STRING, "PATH")
PATHS = _several(_path, "PATH")
NAMES = _several(_text, "NAME")
SWITCH = Kind(parse_switch, {"type": "boolean"}, "")
ACCEPTS = Kind(_accepts, {"type": "array", "items": _ACCEPT_ENTRY}, "")


def _setting(default: Any, kind: Kind, about: str) -> Any:
    return field(default=default, metadata={"kind": kind, "about": about})


@dataclass(frozen=True, eq=False, repr=False)
class Settings:
    cases: tuple[str, ...] = _setting(("cases",), PATHS, "Case files, folders or globs. Default: `cases`.")
    theme: tuple[str, ...] = _setting((), NAMES, "Run only these themes.")
    case: tuple[str, ...] = _setting((), NAMES, "Run only these case ids or globs.")

    responses: str | None = _setting(None, PATH, "A file of recorded replies to grade.")
    command: str | None = _setting(None, TEXT, "A shell command that reads a case on stdin and prints a reply.")
    function: str | None = _setting(
        None, _shaped(r"[^\s:]+:[^\s:]+", "package.module:function", "MOD:FN"), "A Python function that answers a case."
    )
    endpoint: str | None = _setting(
        None, _shaped(r"https?://\S+", "https://host/v1", "URL"), "The URL of a model's API, or of an agent service."
    )
    agent: str | None = _setting(None, _choice(*NAIVE_AGENTS), "A built-in naive agent.")
    api: str = _setting(
        "openai",
        _choice("openai", "openai-responses", "anthropic", "http"),
        "What `endpoint` speaks. Default: `openai`.",
    )
    model: str | None = _setting(None, TEXT, "The model to ask at `endpoint`.")
    system_prompt: str | None = _setting(None, PATH, "A file with the system prompt for `endpoint`.")
    params: dict[str, Any] | None = _setting(
        None, Kind(_params, {"type": "object"}, "JSON"), "Extra request parameters for `endpoint`, as an object."
    )
    api_key_env: str | None = _setting(
        None,
        TEXT,
        "The name of the variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`, by `api`.",
    )
    python: str | None = _setting(None, PATH, "The interpreter that runs `function`. Default: the active one.")
    timeout: float = _setting(60.0, _number(float, 0.01, 86400, "SECONDS"), "Seconds for one reply. Default: 60.")
    retries: int = _setting(4, _number(int, 0, 20), "Further tries when `endpoint` is busy or down. Default: 4.")
    concurrency: int | None = _setting(
        None, _number(int, 1, 512), "Replies asked for at once. Default: 8 for an endpoint, else the core count."
    )
    repeats: int | None = _setting(
        None, _number(int, 1, limits.TRIALS), "Trials for each case. Default: 1, and 5 for `sturdy record`."
    )
    watch: tuple[str, ...] = _setting((), PATHS, "Files, folders or globs whose change makes a recording stale.")

    base: str | None = _setting(
        None, TEXT, "A git ref; its merge base is the base. The action takes it from the event."
    )
    baseline: str | None = _setting(
        None, PATH, "Stored results, responses or `known_fails` to use as the base, or `artifact:NAME`."
    )
    setup: str | None = _setting(None, TEXT, "A shell command that prepares the base's copy for a live agent.")
    cache_dir: str | None = _setting(None, PATH, "A folder that keeps a live base's replies between runs.")

    fail_on: str = _setting(
        "regression",
        _choice("regression", "new-failure", "any-failure", "never"),
        "What blocks. Default: `regression`.",
    )
    missing_base: str = _setting(
        "error", _choice("error", "warn"), "What to do when the base cannot be read. Default: `error`."
    )
    confirm: int = _setting(
        8, _number(int, 0, limits.TRIALS), "Fresh trials a side before a live case blocks; 0 for none. Default: 8."
    )
    false_block_rate: float = _setting(
        0.05, _number(float, 0.0001, 0.5, "RATE"), "How often noise alone may block. Default: 0.05."
    )
    no_audit: bool = _setting(False, SWITCH, "Skip the audit of the suite.")
    accept: tuple[Accept, ...] = _setting((), ACCEPTS, "Intended changes to let through. Only in `sturdy.yml`.")

    shard: tuple[int, int] | None = _setting(
        None, Kind(_shard, _STRING, "I/N"), "Run only part I of N, to merge later."
    )
    report: tuple[str, ...] = _setting((), PATHS, "Reports to write, by ending: `.json`, `.md` or `.xml`.")
    verbose: bool = _setting(False, SWITCH, "List every case, with its reply.")

    @property
    def live_agent(self) -> str | None:
        """The setting that names an agent to run, if any does."""
        return next((name for name in LIVE_AGENTS if getattr(self, name)), None)

    def get(self, name: str) -> Any:
        return getattr(self, name.replace("-", "_"))


class Setting(NamedTuple):
    kind: Kind
    about: str


SETTINGS = {each.name.replace("_", "-"): Setting(**each.metadata) for each in fields(Settings)}


def settings_from(file_values: Values, overrides: Values) -> Settings:
    """Flags and inputs override the file. One that names a live agent replaces the file's agent."""
    if any(name in overrides for name in LIVE_AGENTS):
        file_values = {name: value for name, value in file_values.items() if name not in (*LIVE_AGENTS, "responses")}
    values = {**file_values, **overrides}
    if len(agents := [f"`{name}`" for name in LIVE_AGENTS if name in values]) > 1:
        raise SturdyError(f"{' and '.join(agents)} each name an agent. Keep one.")
    add_secrets_from({name: values[name] for name in ("endpoint", "command", "setup") if name in values})
    return Settings(**{name.replace("-", "_"): value for name, value in values.items()})


def parse_overrides(given: Mapping[str, Any], root: Path, spelling: str) -> dict[str, Any]:
    """Checked values of flags or inputs, where blank means unset. `spelling` shows a name, such as `--{}`."""
    values, problems = {}, []
    for name, value in given.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        kind = SETTINGS[name].kind
        try:
            values[name] = kind.parse(value)
        except ValueError as error:
            problems.append(f"{spelling.format(name)} {error}")
            continue
        if kind is PATHS:
            values[name] = tuple(_inside(root, path) for path in values[name])
        elif kind is PATH and name != "python":
            values[name] = _inside(root, values[name])
    if problems:
        raise SturdyError(*problems)
    return values


def as_flags(values: Values) -> list[str]:
    """The command line that gives these values."""
    flags = []
    for name, value in values.items():
        if isinstance(value, bool):
            flags += [f"--{name}"] * value
        else:
            for each in value if isinstance(value, tuple) else [value]:
                flags += [f"--{name}", json.dumps(each) if isinstance(each, dict) else str(each)]
    return flags


def _inside(root: Path, path: str) -> str:
    """An absolute path into the project must mean the base's own file on the base's side."""
    if os.path.isabs(path):
        for spelled in (Path(path), Path(path).parent.resolve() / Path(path).name):
            if spelled.is_relative_to(root):
                return spelled.relative_to(root).as_posix()
    return path


def read_settings_file(tree: Tree) -> dict[str, Any] | None:
    """The checked values of `sturdy.yml`, or None if there is no such file."""
    found = [name for name in FILE_NAMES if tree.kind(name) == "file"]
    if not found:
        return None
    if len(found) > 1:
        raise SturdyError("Both `sturdy.yml` and `sturdy.yaml` exist. Keep one.")
    document = read_document(tree, found[0])
    if not isinstance(document.data, dict | None):
        raise SturdyError(Problem("must hold `name: value` lines, such as `cases: cases`.", found[0], 1))
    values, problems = {}, []
    for name, value in (document.data or {}).items():
        try:
            if name == "shard":  # a shard never blocks, so this line would switch the gate off
                raise ValueError("differs from job to job. Give it as a flag or an input.")
            if name in SETTINGS and value is not None:
                values[name] = SETTINGS[name].kind.parse(value)
            elif name not in SETTINGS and not is_remark(name):
                raise ValueError(f"is not a setting. {suggest(name, SETTINGS)}")
        except ValueError as error:
            problems.append(Problem(f"`{name}` {error}", found[0], document.line([name])))
    if problems:
        raise SturdyError(*problems)
    return values


REMARK_KEYS = r"^(_|x-|\$schema$)"


def is_remark(key: str) -> bool:
    """Keys that users may add anywhere, for notes and YAML anchors."""
    return key.startswith(("_", "x-")) or key == "$schema"


def settings_schema() -> dict[str, Any]:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sturdy.yml",
        "type": "object",
        "properties": {
            name: {"description": about, **kind.schema} for name, (kind, about) in SETTINGS.items() if name != "shard"
        },
        "patternProperties": {REMARK_KEYS: {}},
        "additionalProperties": False,
    }
