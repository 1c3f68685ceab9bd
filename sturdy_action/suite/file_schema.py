"""The JSON Schema of a case file. It validates every file, and editors complete from it."""

import functools
from typing import Any

import jsonschema_rs

from sturdy_action.audit import RULES
from sturdy_action.checks import Matcher, expected_schema
from sturdy_action.core import Json, Mismatch, limits
from sturdy_action.formats import MESSAGE_SCHEMA
from sturdy_action.model import TOOL_RESULTS, Case, closed_object, of_type, schemas_of
from sturdy_action.model.keys import WORD

from .schema_errors import explained
from .stubbing import FILE_KEYS


@functools.cache
def case_file_schema() -> Json:
    about = "Tool definitions, or the path of a tools file from this file's folder."
    tools = {"type": ["array", "string"], "description": about}
    reasons = {rule.id: {"type": "string", "pattern": r"\S"} for rule in RULES if rule.level != "error"}
    step = closed_object(
        {"user": {**WORD, "description": "What the user says next."}, "expected": expected_schema()}, "user", "expected"
    )
    case = {
        "id": {**WORD, "description": "Unique in the suite."},
        "theme": WORD,
        "scoring_note": {"type": ["string", "null"]},
        "tools": tools,
        "messages": of_type("array", "The conversation so far.", items=MESSAGE_SCHEMA, minItems=1).schema,
        "expected": expected_schema(),
        "then": {
            "type": "array",
            "description": "Further steps of a dialogue.",
            "items": step,
            "maxItems": limits.STEPS,
        },
        **schemas_of(Case),
        "tool_results": TOOL_RESULTS.schema,
    }
    case["waive"] = closed_object(reasons, **case["waive"])
    cases = {"type": "array", "items": closed_object(case, "id", "messages", "expected")}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sturdy-action case file",
        **closed_object(
            {"theme": WORD, "tools": tools, **{key: case[key] for key in FILE_KEYS}, "cases": cases}, "cases"
        ),
        "definitions": {"matcher": closed_object(schemas_of(Matcher))},
    }


@functools.cache
def _validator() -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(case_file_schema(), offline=True)


def schema_mismatches(case_file: Any) -> list[Mismatch]:
    errors = () if _validator().is_valid(case_file) else _validator().iter_errors(case_file)
    return [mismatch for error in errors for mismatch in explained(error, case_file_schema())]
