"""One setting's value, from the way that people type it. msgspec then checks it against the setting's type."""

import json
import os
import re
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from sturdy_action.core import describe, limits, listed, parse_json, suggest
from sturdy_action.model import MEASURES, Accept, Budgets
from sturdy_action.model.comparison import Acceptable

from .definitions import HELPER_KEYS, HELPER_KINDS, Settings

_SWITCHES = {**dict.fromkeys(("true", "yes", "on"), True), **dict.fromkeys(("false", "no", "off"), False)}


class Setting(Struct, frozen=True):
    # Of the value, or of one item of a list: as it is declared, and bare.
    declared: Any
    kind: Any
    is_list: bool
    # From the outermost inwards.
    annotations: tuple[Meta, ...]

    def meta(self, name: str) -> Any:
        """What the setting's `Meta` says, such as its `description`."""
        return next((value for each in self.annotations if (value := getattr(each, name)) is not None), None)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def is_path(self) -> bool:
        return bool(self.meta("title") == "PATH")

    @property
    def has_pairs(self) -> bool:
        return self.kind == Budgets or "pair" in (self.meta("extra") or ())

    def parse(self, value: Any) -> Any:
        """The setting's value. Raises `ValueError`, with words that follow the setting's name."""
        if self.kind is Accept:
            return tuple(_accept(entry, number) for number, entry in enumerate(listed(value), 1))
        if self.kind == Budgets:
            return _budgets(value)
        if self.has_pairs:
            return self._pairs(value)
        if "is_helper" in (self.meta("extra") or ()):
            return _helper(self._one(value))
        if not self.is_list:
            return self._one(value)
        items = [line for line in value.split("\n") if line.strip()] if isinstance(value, str) else listed(value)
        return tuple(map(self._one, items))

    def _pairs(self, value: Any) -> Any:
        """A mapping, as it is or as JSON, or `name: value` lines. A wrong one may be a key, and is not shown."""
        pairs = {}
        try:
            for item in listed(value):
                if isinstance(item, str) and not item.lstrip().startswith("{"):
                    lines = (line.split(":", 1) for line in item.split("\n") if line.strip())
                    item = {name.strip(): variable.strip() for name, variable in lines}
                pairs.update(parse_json(item) if isinstance(item, str) else item)
            return msgspec.convert(pairs, self.declared)
        except (TypeError, ValueError):
            most = self.meta("max_length")
            raise ValueError(f"must be up to {most:,} pairs such as {self.meta('extra')['pair']}.") from None

    def _one(self, value: Any) -> Any:
        try:
            return msgspec.convert(self._as_meant(value), self.declared)
        except ValueError:
            if self.choices and isinstance(value, str):
                raise ValueError(f"cannot be `{value.strip()}`. {suggest(value.strip(), self.choices)}") from None
            raise ValueError(f"must {self._wanted()}, not {describe(value)}.") from None

    def _as_meant(self, value: Any) -> Any:
        """The value in the setting's own type. Flags and inputs are always text, and YAML takes some for a number."""
        if self.kind is bool:
            return _SWITCHES.get(str(value).strip().lower(), value)
        if self.kind in (int, float):
            return self.kind(str(value))
        if get_origin(self.kind) is dict:
            return parse_json(value if isinstance(value, str) else json.dumps(value, default=repr))
        if isinstance(value, bool) or not isinstance(value, (str, int, os.PathLike)):
            raise ValueError
        text = str(value).strip()
        if get_origin(self.kind) is tuple:
            parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
            return (int(parts[1]), int(parts[2])) if parts and 1 <= int(parts[1]) <= int(parts[2]) else text
        return text.replace("\\", "/") if self.is_path else text

    def _wanted(self) -> str:
        if self.kind in (int, float):
            noun = "whole number" if self.kind is int else "number"
            return f"be a {noun} from {self.meta('ge'):g} to {self.meta('le'):g}"
        if self.choices:
            return f"be one of {', '.join(f'`{choice}`' for choice in self.choices)}"
        if examples := self.meta("examples"):
            return "look like " + " or ".join(f"`{example}`" for example in examples)
        return {
            bool: "be `true` or `false`",
            dict: 'be an object, such as `{"temperature": 0}`',
            tuple: "be I/N with I from 1 to N, such as `1/4`",
        }.get(get_origin(self.kind) or self.kind, "be text")


def _setting(declared: Any) -> Setting:
    kind = declared
    is_list = False
    annotations: list[Meta] = []
    while True:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            annotations += reversed(arguments[1:])
        elif origin is tuple and arguments[-1] is ...:
            declared = arguments[0]
            is_list = True
        elif origin not in (Union, UnionType):
            return Setting(declared, kind, is_list, tuple(annotations))
        kind = arguments[0]


def _accept(entry: Any, number: int) -> Accept:
    if not isinstance(entry, dict) or not all(str(entry.get(key) or "").strip() for key in ("case", "reason")):
        raise ValueError(f"entry {number} needs a case and a reason: `- {{case: ID, reason: Why it is meant}}`.")
    for key in entry:
        if key not in Accept.__struct_fields__:
            raise ValueError(f"entry {number} has the unknown key `{key}`. {suggest(key, Accept.__struct_fields__)}")
    to = None if entry.get("to") is None else _setting(Acceptable).parse(entry["to"])
    return Accept(_setting(str).parse(entry["case"]), _setting(str).parse(entry["reason"]), to)


def _helper(given: dict[str, Any]) -> dict[str, Any]:
    helper = {}
    for key, value in given.items():
        if key not in HELPER_KEYS:
            raise ValueError(f"has the unknown key `{key}`. {suggest(key, HELPER_KEYS)}")
        try:
            helper[key] = SETTINGS[key].parse(value)
        except ValueError as error:
            raise ValueError(f"has a `{key}` that {error}") from None
    if sum(kind in helper for kind in HELPER_KINDS) != 1:
        raise ValueError("needs one of `endpoint`, `function` and `command`, such as `{function: app:answer}`.")
    if "endpoint" in helper and ("model" not in helper or helper.get("api") == "http"):
        raise ValueError("needs a model behind its `endpoint`. Name it in `model`, or use a `command` or `function`.")
    return helper


def _budgets(value: Any) -> Budgets:
    """The `max-increase` setting, from a mapping or from text such as `tokens: 25%, latency: 0.5`."""
    budgets: Budgets = {}
    for name, share in (pair for item in listed(value) for pair in _measures_in(item)):
        measure = next((each for each in MEASURES if each == name), None)
        if measure is None:
            raise ValueError(f"has the unknown key `{name}`. {suggest(name, MEASURES)}")
        if measure in budgets:
            raise ValueError(f"names `{measure}` twice. Keep one.")
        budgets[measure] = _share(measure, share)
    return budgets


def _measures_in(item: Any) -> list[tuple[str, Any]]:
    if isinstance(item, dict):
        return [(str(name), share) for name, share in item.items()]
    # A comma between digits is a decimal one, which `_share` refuses.
    parts = re.split(r"\n|,(?!\d)", re.sub(r"""[{}"']""", "", item)) if isinstance(item, str) else [str(item)]
    found = [re.fullmatch(r"\s*(\w+)\s*[:=](.*)", part) for part in parts if part.strip()]
    if not all(found):
        example = "`{tokens: 0.25, latency: 0.5}`"
        raise ValueError(f"must give each measure a share, such as {example}, not {describe(item)}.")
    return [(pair[1], pair[2].strip()) for pair in found if pair]


def _share(measure: str, written: Any) -> float:
    found = re.fullmatch(r"\+?(\d+\.?\d*(?:e-?\d+)?|\.\d+)\s*(%?)", str(written).strip(), re.ASCII)
    if found:
        share = float(found[1]) / 100 if found[2] else float(found[1])
        if share <= limits.INCREASE:
            return share
    wanted = f"a number from 0 to {limits.INCREASE:,}, such as `0.25` or `25%`"
    raise ValueError(f"must give `{measure}` {wanted}, not {describe(written)}.")


def as_switch(text: str) -> bool:
    return bool(_setting(bool).parse(text))


SETTINGS = {field.encode_name: _setting(field.type) for field in msgspec.structs.fields(Settings)}
