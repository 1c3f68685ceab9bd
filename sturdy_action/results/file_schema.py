"""What a results file must hold to be read. It may come from a fork, so nothing in it is taken on trust."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import limits
from sturdy_action.grading import LABELS
from sturdy_action.settings import SETTINGS
from sturdy_action.suite import case_file_schema

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_TEXT_OR_NULL: Schema = {"type": ["string", "null"]}
_SWITCH: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 0, "maximum": 10**9}


def _object(required: Schema, optional: Schema | None = None, *, nullable: bool = False) -> Schema:
    kind = ["object", "null"] if nullable else "object"
    return {"type": kind, "properties": {**required, **(optional or {})}, "required": list(required)}


def _list(item: Schema, **more: int) -> Schema:
    return {"type": "array", "items": item, **more}


def results_schema() -> Schema:
    case_file = case_file_schema()
    written = case_file["properties"]["cases"]["items"]
    trial = _object(
        {"direction": {"enum": list(LABELS)}, "reply": {"type": ["object", "null"]}},
        {"cause": _TEXT_OR_NULL, "reasons": _list(_TEXT)},
    )
    trials = _list(trial, minItems=1, maxItems=limits.TRIALS)
    definition = {**written, "required": ["messages", "expected"]}
    case = _object(
        {
            "id": _TEXT,
            "theme": _TEXT,
            "file": _TEXT,
            "line": _COUNT,
            "toolset": _COUNT,
            "case": definition,
            "trials": trials,
        },
        {"confirm": trials},
    )
    side = {
        "agent": _TEXT,
        "live": _SWITCH,
        "label": _TEXT,
        "commit": {**_TEXT_OR_NULL, "pattern": "^[0-9a-f]{40,64}$"},
        "invalid": _list(_TEXT),
        "complete": _SWITCH,
        "cases": _list(case),
    }
    accept = _list(_object({"case": _TEXT, "reason": _TEXT, "to": _TEXT_OR_NULL}))
    settings = {name: SETTINGS[name].kind.schema for name in ("fail-on", "confirm", "false-block-rate", "no-audit")}
    problem = _object(
        {"message": _TEXT, "file": _TEXT_OR_NULL, "line": {"type": ["integer", "null"]}, "case": _TEXT_OR_NULL}
    )
    place = {**_COUNT, "minimum": 1, "maximum": 9999}
    whole = {
        **side,
        "gate": _object(
            {"first_run": _SWITCH, "settings": _object({**settings, "accept": accept}), "base_accept": accept}
        ),
        "problems": _list(problem),
        "notes": _list(_object({"text": _TEXT, "warning": _SWITCH})),
        "whole_suite": _SWITCH,
        "folder": _TEXT,
        "reproduce": _TEXT,
        "shard": _object({"number": place, "of": place, "suite": _TEXT, "positions": _list(_COUNT)}, nullable=True),
        "base": _object(side, nullable=True),
        "toolsets": _list({"type": "array"}),
    }
    return {"$schema": case_file["$schema"], **_object(whole), "definitions": case_file["definitions"]}
