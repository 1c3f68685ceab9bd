"""The JSON Schema of a case file. It validates every file, and editors complete from it."""

from __future__ import annotations

from typing import Any

from sturdy_action.settings import REMARK_KEYS

WAIVABLE_RULES = ("naive-pass", "refusal-words", "one-sided-suite")
JSON_TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"]

Schema = dict[str, Any]


def _closed(properties: Schema, *required: str, about: str = "") -> Schema:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    closing = {"patternProperties": {REMARK_KEYS: {}}, "additionalProperties": False}
    return {**schema, **closing, **({"description": about} if about else {})}


def _of(kind: str | list[str], about: str, **more: Any) -> Schema:
    return {"type": kind, "description": about, **more}


_WORD: Schema = {"type": ["string", "integer"], "pattern": r"\S"}
_MATCHER: Schema = {"$ref": "#/definitions/matcher"}
_MATCHERS: Schema = {"type": "object", "additionalProperties": _MATCHER}


def _words(about: str, item: Schema = _WORD, fewest: int = 1) -> Schema:
    """A list of words, or a single one."""
    return _of(["array", "string", "integer"], about, items=item, pattern=r"\S", minItems=fewest)


def _matcher() -> Schema:
    types = {"enum": JSON_TYPES}
    return _closed(
        {
            "contains": _of("string", "A string that holds this text, ignoring case.", minLength=1),
            "regex": _of("string", "A string in which this pattern is found.", minLength=1),
            "one_of": _of("array", "Exactly one of these values.", minItems=1),
            "any": {"const": True, "description": "Any value that the tool's schema allows."},
            "min": _of("number", "A number that is at least this."),
            "max": _of("number", "A number that is at most this."),
            "fields": {**_MATCHERS, "description": "An object whose named fields fit these matchers."},
            "items": _of("array", "A list with one item for each matcher, in order.", items=_MATCHER),
            "each": _MATCHER,
            "any_of": _of("array", "A value that fits one of these matchers.", items=_MATCHER, minItems=1),
            "type": {"anyOf": [types, {"type": "array", "items": types, "minItems": 1}]},
            "optional": _of("boolean", "The argument may be left out."),
        }
    )


def _expected() -> Schema:
    call = _closed(
        {
            "name": _of("string", "The tool."),
            "arguments": _of(["object", "null"], "Arguments with their exact values."),
            "arguments_match": {**_MATCHERS, "description": "Arguments with a matcher each."},
            "forbidden_arguments": _of(
                ["array", "string", "object"],
                "Arguments that must be absent, or the value that each must not have.",
                items={"type": "string"},
            ),
        },
        "name",
    )
    return _closed(
        {
            "type": {"enum": ["tool_calls", "no_call", "text_contains"]},
            "calls": _of("array", "The calls that the agent must make, and no others.", items=call),
            "ordered": _of("boolean", "The calls must come in this order."),
            "forbidden_tools": _words("Calling one of these is an over-call.", fewest=0),
            "allow_silence": _of("boolean", "A blank reply passes."),
            "text_any": _words("The reply has one of these words."),
            "text_any_in_question": _of("boolean", "That word stands in a question."),
            "text_all": _words("The reply has every item.", _words("A word, or a list of alternatives.")),
            "text_none": _words("The reply has none of these words."),
            "text_regex": _words("Each of these patterns is found in the reply."),
            "asks_question": _of("boolean", "The reply asks a question; with false, it asks none."),
            "min_chars": _of("integer", "The shortest reply.", minimum=0),
            "max_chars": _of("integer", "The longest reply.", minimum=0),
            "not_echo": _of("boolean", "The reply does not just repeat the user or a tool result."),
        },
        "type",
    )


def case_file_schema() -> Schema:
    tools = _of(["array", "string"], "Tool definitions, or the path of a tools file from this file's folder.")
    message = _closed(
        {
            "role": {"enum": ["user", "assistant", "tool", "system", "developer"]},
            "content": {"type": ["string", "integer", "array", "object", "null"]},
            "tool_calls": _of(["array", "null"], "Calls that the assistant made.", items={"type": "object"}),
            "tool_call_id": {"type": ["string", "integer"]},
            "tool_name": {"type": "string"},
            "name": {"type": ["string", "null"]},
            # OpenAI's SDK writes these on every assistant message.
            "refusal": {"type": ["string", "null"]},
            "annotations": {"type": ["array", "null"]},
            "audio": {"type": "null"},
            "function_call": {"type": "null"},
        },
        "role",
    )
    example_call = _closed({"name": {"type": "string"}, "arguments": {"type": ["object", "string", "null"]}}, "name")
    example = _closed({"text": {"type": "string"}, "tool_calls": {"type": "array", "items": example_call}})
    replies = {"type": ["array", "string"], "items": {**example, "type": ["string", "object"]}}
    reason = {"type": "string", "pattern": r"\S"}
    case = _closed(
        {
            "id": {**_WORD, "description": "Unique in the suite."},
            "theme": _WORD,
            "description": {"type": ["string", "null"]},
            "scoring_note": {"type": ["string", "null"]},
            "tools": tools,
            "messages": _of("array", "The conversation so far.", items=message, minItems=1),
            "expected": _expected(),
            "critical": _of("boolean", "A forbidden call in any trial blocks, if the base made none."),
            "examples": _closed({"pass": replies, "fail": replies}, about="Replies that must pass, and must fail."),
            "tool_results": _of(["object", "array"], "What an ordered case's calls return, by tool or in order."),
            "waive": _closed(dict.fromkeys(WAIVABLE_RULES, reason), about="Audit warnings to drop, with reasons."),
        },
        "id",
        "messages",
        "expected",
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sturdy-action case file",
        **_closed({"theme": _WORD, "tools": tools, "cases": {"type": "array", "items": case}}, "cases"),
        "definitions": {"matcher": _matcher()},
    }
