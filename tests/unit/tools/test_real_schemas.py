"""Schemas as vendors write them: their dialects, their patterns, and what a null means."""

import json
import random

import jsonschema
import pytest

from sturdy_action.model import Stub
from sturdy_action.tools import read_toolset
from sturdy_action.tools.dialects import portable
from tests.support.cases import INTEGER, TEXT, call, calls, tool, verdict

NULLABLE = {"type": ["string", "null"]}


def takes(schema, value):
    tools = read_toolset([tool("f", v=schema)])
    assert not tools.broken
    return not tools.by_name["f"].mismatches({"v": value})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "ARRAY", "items": {"type": "INTEGER"}, "minItems": "1"}, [1], []),
        ({"type": "ARRAY", "items": {"type": "STRING", "nullable": True, "enum": ["A"]}}, ["A", None], ["a"]),
        ({"type": "INTEGER", "format": "enum", "enum": ["101", "102"]}, 101, 103),
        ({"type": "TYPE_UNSPECIFIED", "any_of": [{"type": "STRING"}, {"type": "BOOLEAN"}]}, True, 1),
        (
            {"type": "OBJECT", "properties": {"type": {"type": "STRING", "const": "STRING"}}},
            {"type": "STRING"},
            {"a": 1},
        ),
        ({"type": "object", "properties": {"a": {**TEXT, "required": True}}}, {"a": ""}, {}),
        ({"type": "array", "items": {"nullable": True, "allOf": [INTEGER]}}, [1, None], ["1"]),
        ({"type": "array", "items": {**NULLABLE, "enum": ["a"]}}, [None], ["b"]),
        ({"type": "object", "properties": {}}, {"any": 1}, []),
        ({"type": "object", "properties": []}, {"any": 1}, []),
        ({"type": "object", "properties": {}, "additionalProperties": False}, {}, {"any": 1}),
        ({"anyOf": [{"properties": {"a": TEXT}, "type": "object"}, {"type": "object", "properties": {}}]}, {"b": 1}, 1),
        ({"properties": {}, "patternProperties": {r"^[\w-.]+$": INTEGER}}, {"a-b": 1}, {"a-b": ""}),
    ],
)
def test_a_dialect_is_checked_as_it_is_meant_and_offered_as_json_schema(schema, good, bad):
    assert takes(schema, good)
    assert not takes(schema, bad)
    tools = read_toolset([tool("f", v=schema)])
    jsonschema.Draft202012Validator(jsonschema.Draft202012Validator.META_SCHEMA).validate(
        tools.definitions[0]["parameters"]
    )
    assert read_toolset(tools.written()).definitions == tools.definitions


@pytest.mark.parametrize("parameters", [None, {}, {"type": "object", "properties": {}}, {"type": "OBJECT"}])
def test_a_tool_without_parameters_takes_none(parameters):
    schema = read_toolset([{"name": "f", "parameters": parameters}]).by_name["f"]

    assert schema.mismatches({}) == []
    assert schema.mismatches({"a": 1})
    assert schema.mismatches({"a": None})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?<n>\d)-\k<n>$", "1-1", "1-2"),
        (r"^\uD83D\uDE00\u{1F600}$", "😀😀", "a"),
        (r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "😀", "a"),
        (r"^[ -\uD7FF\uD800\uDC00-\uDBFF\uDFFF]+$", "a😀", "\n"),
        (r"^[^\uD800-\uDFFF]+$", "a", "😀"),
        (r"^\${{\w{1,2}}}$", "${{ab}}", "${{abc}}"),
        (r"^\<[\<\é]\>$", "<é>", "é"),
        (r"^[+-\d\W-a]+$", "-1a", "b"),
        (r"^a[]?[^]$", "a\n", "a"),
        (r"^[^]]\p{L}\Z", "[é", "]é"),
    ],
)
def test_javascripts_patterns(pattern, good, bad):
    assert takes({"pattern": pattern}, good)
    assert not takes({"pattern": pattern}, bad)


@pytest.mark.parametrize(("pattern", "rewritten"), [("[^]]", r"[^\]]"), ("[]a]", r"[\]a]"), ("[a]]", "[a]]")])
def test_a_bracket_that_starts_a_class_is_escaped_so_that_every_engine_reads_it_alike(pattern, rewritten):
    assert portable(pattern) == rewritten


def holding(schema, **more):
    return {"type": "object", "properties": {"a": INTEGER, "v": schema}, **more}


def passes(parameters, sent, **expected):
    wanted = {"type": "tool_calls", "calls": [{"name": "f", **expected}]}
    return verdict(wanted, calls(call("f", **sent)), [{"name": "f", "parameters": parameters}]).passed


OPTIONAL = {
    "plain": holding(TEXT),
    "OpenAPI": holding({**TEXT, "nullable": True}),
    "pydantic": holding({"anyOf": [TEXT, {"type": "null"}], "default": None}),
    "strict mode": holding(NULLABLE, required=["a", "v"], additionalProperties=False),
}


@pytest.mark.parametrize("parameters", OPTIONAL.values(), ids=OPTIONAL)
def test_null_for_an_optional_argument_means_absent(parameters):
    sent = {"a": 1, "v": None}

    assert passes(parameters, sent, arguments={"a": 1})
    assert passes(parameters, sent, forbidden_arguments=["v"])
    assert passes(parameters, sent, arguments_match={"v": {"contains": "x", "optional": True}})
    assert not passes(parameters, sent, arguments_match={"v": {"any": True}})
    assert not passes(parameters, sent, arguments={"v": "x"})
    assert not passes(parameters, {"a": 1, "v": ""}, forbidden_arguments=["v"])


@pytest.mark.parametrize("inner", OPTIONAL.values(), ids=OPTIONAL)
def test_also_in_nested_objects_and_for_stubs(inner):
    parameters = {"properties": {"rows": {"type": "array", "items": inner}}}
    wanted, sent, other = ({"rows": [{"a": 1, **more}]} for more in ({}, {"v": None}, {"v": "x"}))
    stub, tools = Stub("f", wanted), read_toolset([{"name": "f", "parameters": parameters}])

    assert passes(parameters, sent, arguments=wanted)
    assert stub.fits("f", sent, tools)
    assert not passes(parameters, other, arguments=wanted)
    assert not stub.fits("f", other, tools)


def test_a_null_that_the_schema_allows_and_the_case_names_is_a_value():
    clears = holding(NULLABLE)

    for expected in ({"arguments": {"v": None}}, {"arguments_match": {"v": {"one_of": [None, "x"]}}}):
        assert passes(clears, {"v": None}, **expected)
        assert not passes(clears, {}, **expected)
    assert passes(clears, {}, forbidden_arguments={"v": None})
    assert not passes(clears, {"v": None}, forbidden_arguments={"v": None})


def test_an_expected_null_that_the_schema_does_not_allow_means_absent():
    assert [passes(holding(TEXT), sent, arguments={"v": None}) for sent in ({}, {"v": None}, {"v": "x"})] == [
        *(True, True, False)
    ]


def test_null_is_no_absence_where_it_is_refused_or_overrides_a_default():
    assert not passes(holding(TEXT, required=["v"]), {"v": None})
    assert not passes(holding(TEXT, additionalProperties=False), {"v": None})
    assert not passes(holding({**NULLABLE, "default": "x"}), {"v": None}, forbidden_arguments=["v"])
    assert not passes(holding({"type": "object"}), {"v": {"k": None}}, arguments={"v": {}})


def valid_value(schema, chance):
    """Made from the schema alone, with free keys in each object that lists none."""
    if options := schema.get("anyOf") or schema.get("oneOf"):
        rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        return valid_value(rest | chance.choice(options), chance)
    if "enum" in schema or "const" in schema:
        return chance.choice(schema.get("enum") or [schema["const"]])
    kind = chance.choice(schema["type"]) if isinstance(schema.get("type"), list) else schema.get("type", "string")
    if kind == "object":
        listed, required = schema.get("properties", {}), schema.get("required", ())
        given = {
            key: valid_value(each, chance) for key, each in listed.items() if key in required or chance.random() < 0.5
        }
        return given if listed or "additionalProperties" in schema else {"free": 1}
    if kind == "array":
        return [valid_value(schema.get("items", {}), chance) for _ in range(schema.get("minItems", 1) or 1)]
    number = chance.randint(schema.get("minimum", 1), schema.get("maximum", 99))
    return {"string": "x" * schema.get("minLength", 1), "boolean": True, "null": None}.get(kind, number)


def test_githubs_117_tools_load_and_accept_valid_calls(reference):
    tools, chance = read_toolset(json.loads((reference / "github-mcp/tools.json").read_bytes())), random.Random(7)

    assert (len(tools.definitions), tools.broken) == (117, {})
    for name, schema in tools.by_name.items():
        for _ in range(10):
            arguments = valid_value(schema.offered, chance) if schema.offered["properties"] else {}
            assert jsonschema.Draft202012Validator(schema.offered).is_valid(arguments), (name, arguments)
            assert schema.mismatches(arguments) == [], (name, arguments)
        assert schema.mismatches({**arguments, "made_up": 1}), name


def test_items_after_the_leading_ones_share_a_schema():
    row = {"type": "array", "prefixItems": [{"type": "number"}], "items": INTEGER}
    schema = read_toolset([{"name": "f", "parameters": {"properties": {"row": row}}}]).by_name["f"]

    assert [each.place for each in schema.mismatches({"row": [1.0, 2.0, 3, 4.0]})] == [("row", 1), ("row", 3)]
