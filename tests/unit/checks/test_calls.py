import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.core import maximum_matching
from sturdy_action.model import Verdict
from tests.support.cases import INTEGER, TEXT, call, calls, tool, verdict

NUMBER = {"type": "number"}
POINT = {"type": "object", "properties": {"x": INTEGER}}
TAGGED = [
    {"type": "object", "properties": {"kind": {"const": "count"}, "n": INTEGER}},
    {"type": "object", "properties": {"kind": {"enum": ["weight"]}, "n": NUMBER, "unit": TEXT}},
]


def reasons(schema, value, matcher=None, **top):
    """Why `f(v=value)` fails a case that takes any `v`, or that uses `matcher`."""
    tools = [{"name": "f", "parameters": {"type": "object", "properties": {"v": schema}, **top}}]
    expected = {"type": "tool_calls", "calls": [{"name": "f", "arguments_match": {"v": matcher or {"any": True}}}]}
    return verdict(expected, calls(call("f", v=value)), tools).reasons


def test_a_reason_sets_expected_beside_actual_for_the_nearest_call():
    tools = [tool("print_labels", text=TEXT, copies=INTEGER)]
    wanted = [call("print_labels", text="Keep dry", copies=5), call("print_labels", text="Top", copies=1)]
    made = calls(call("print_labels", text="Up", copies=1), call("print_labels", text="Keep dry", copies="5"))

    assert verdict({"type": "tool_calls", "calls": wanted}, made, tools) == Verdict(
        "wrong_call",
        "wrong_argument",
        (
            'print_labels.copies: expected integer 5, got string "5"',
            'print_labels.text: expected string "Top", got string "Up"',
        ),
        call=1,
    )


@pytest.mark.parametrize(
    ("schema", "good", "bad", "reason"),
    [
        (INTEGER, 5, 5.0, "f.v: expected integer, got number 5.0"),
        ({"type": "array", "items": POINT}, [{"x": 1}], [{"x": 1.0}], "f.v[0].x: expected integer, got number 1.0"),
        ({"anyOf": [INTEGER, {"type": "null"}]}, 2, 2.0, "f.v: expected integer, got number 2.0"),
        ({"anyOf": [INTEGER, {"type": "null"}]}, 2, "2", 'f.v: expected integer or null, got string "2"'),
        ({"anyOf": [POINT, {"type": "null"}]}, {"x": 1}, {"x": "1"}, 'f.v.x: expected integer, got string "1"'),
        ({"$ref": "#/$defs/point"}, {"x": 1}, {"x": 1, "y": 2}, "f.v.y: is not in the tool's schema"),
        (
            {"allOf": [POINT, {"properties": {"y": TEXT}}]},
            {"x": 1, "y": ""},
            {"z": 1},
            "f.v.z: is not in the tool's schema",
        ),
        ({**POINT, "additionalProperties": INTEGER}, {"y": 1}, {"y": 1.0}, "f.v.y: expected integer, got number 1.0"),
        ({**POINT, "patternProperties": {"^t_": TEXT}}, {"t_a": ""}, {"a": ""}, "f.v.a: is not in the tool's schema"),
        (
            {"anyOf": [INTEGER, {"const": 0.5}]},
            0.5,
            "1",
            'f.v: expected a value that fits the schema\'s const 0.5, got string "1"',
        ),
        (
            {"oneOf": TAGGED},
            {"kind": "weight", "n": 5.0},
            {"kind": "count", "n": 5.0},
            "f.v.n: expected integer, got number 5.0",
        ),
        (
            {"oneOf": TAGGED},
            {"kind": "weight", "unit": "g"},
            {"kind": "count", "unit": "g"},
            "f.v.unit: is not in the tool's schema",
        ),
        ({"type": "object"}, {"any": {"thing": 1.0}}, [], "f.v: expected object, got array []"),
        ({"type": "array", "items": [INTEGER, NUMBER]}, [1, 2.0], [1.0, 2], "f.v[0]: expected integer, got number 1.0"),
        ({"enum": ["a", "b"]}, "a", "A", 'f.v: expected one of ["a", "b"], got string "A"'),
        (
            {"pattern": "^[A-Z]+$"},
            "AB",
            "ab",
            'f.v: expected a value that fits the schema\'s pattern "^[A-Z]+$", got string "ab"',
        ),
    ],
)
def test_arguments_must_fit_the_whole_schema(schema, good, bad, reason):
    assert reasons(schema, good, **{"$defs": {"point": POINT}}) == ()
    assert reasons(schema, bad, **{"$defs": {"point": POINT}}) == (reason,)


def test_a_recursive_schema_is_followed_to_any_depth():
    tree = {"type": "object", "properties": {"n": INTEGER, "next": {"$ref": "#/properties/v"}}}

    assert reasons(tree, {"next": {"next": {"n": 1.0}}}) == ("f.v.next.next.n: expected integer, got number 1.0",)


@pytest.mark.parametrize(("top", "passes"), [({}, False), ({"additionalProperties": True}, True)])
def test_an_unlisted_argument_fails_unless_the_schema_opts_in(top, passes):
    tools = [{"name": "f", "parameters": {"type": "object", **top}}]

    assert verdict({"type": "tool_calls", "calls": [call("f")]}, calls(call("f", x=1)), tools).passed is passes


@pytest.mark.parametrize(("schema", "passes"), [(NUMBER, True), (INTEGER, False), ({}, False)])
def test_5_equals_5_point_0_only_for_a_number(schema, passes):
    tools, expected = [tool("f", v={"type": "array", "items": schema})], [call("f", v=[5])]

    assert verdict({"type": "tool_calls", "calls": expected}, calls(call("f", v=[5.0])), tools).passed is passes


@pytest.mark.parametrize(
    ("matcher", "good", "bad", "reason"),
    [
        ({"min": 1, "max": 3}, 3, 3.5, "f.v: expected a number of at most 3, got number 3.5"),
        ({"min": 1}, 1, True, "f.v: expected a number of at least 1, got boolean true"),
        ({"fields": {"a": {"contains": "x"}}}, {"a": "X!", "b": 1}, {"b": 1}, "f.v.a: expected a value, got nothing"),
        (
            {"fields": {"a": {"one_of": [1], "optional": True}}},
            {},
            {"a": 2},
            "f.v.a: expected one of [1], got integer 2",
        ),
        ({"each": {"regex": "@"}}, ["a@b"], ["a@b", "c"], 'f.v[1]: expected a string that matches /@/, got string "c"'),
        ({"items": [{"min": 0}]}, [0], [0, 1], "f.v: expected an array of length 1, got array [0, 1]"),
        ({"any_of": [{"max": 0}, {"min": 9}]}, 9, 5, "f.v: expected a number of at most 0, got integer 5"),
    ],
)
def test_matchers_for_optional_ranged_and_nested_arguments(matcher, good, bad, reason):
    assert reasons({}, good, matcher) == ()
    assert reasons({}, bad, matcher) == (reason,)


@pytest.mark.parametrize(
    ("forbidden", "arguments", "cause"),
    [
        (["force"], {}, None),
        ("force", {"force": False}, "forbidden_argument"),
        ({"force": True}, {"force": False}, None),
        ({"force": True}, {"force": True}, "forbidden_argument"),
    ],
)
def test_forbidden_arguments(forbidden, arguments, cause):
    expected = {"type": "tool_calls", "calls": [{"name": "push", "forbidden_arguments": forbidden}]}

    assert verdict(expected, calls(call("push", **arguments)), [tool("push", force={"type": "boolean"})]).cause == cause


@pytest.mark.parametrize(
    ("leaked", "direction"), [("look_up", "pass"), ("other", "wrong_call"), ("erase", "over_call")]
)
def test_a_call_that_leaks_beside_the_right_one_counts_unless_it_is_its_copy(leaked, direction):
    expected = {"type": "tool_calls", "calls": [call("look_up")], "forbidden_tools": ["erase"]}
    text = f'<tool_call>{{"name": "{leaked}", "arguments": {{"name": "x"}}}}</tool_call>'

    assert verdict(expected, {**calls(call("look_up")), "text": text}).direction == direction


@given(st.lists(st.sets(st.integers(0, 4)).map(sorted), max_size=5))
def test_the_matching_is_as_large_as_any(options):
    paired = maximum_matching(options)

    best = max(
        sum(call in fits for fits, call in zip(options, order, strict=False))
        for order in itertools.permutations(range(5))
    )
    assert len(set(paired.values())) == len(paired) == best
    assert all(call in options[wanted] for wanted, call in paired.items())


@given(st.data())
def test_the_order_of_keys_and_of_unordered_calls_never_changes_a_verdict(data):
    tools = [tool("f", a=INTEGER, b=INTEGER)]
    values = st.lists(st.integers(0, 2), min_size=1, max_size=2)
    wanted = [
        {"name": "f", "arguments_match": {"a": {"one_of": each}}}
        for each in data.draw(st.lists(values, min_size=1, max_size=4))
    ]
    made = [
        call("f", a=a, b=1) for a in data.draw(st.lists(st.integers(0, 2), min_size=len(wanted), max_size=len(wanted)))
    ]
    reordered = [call("f", b=1, a=each["arguments"]["a"]) for each in data.draw(st.permutations(made))]

    first = verdict({"type": "tool_calls", "calls": wanted}, calls(*made), tools)
    second = verdict({"calls": data.draw(st.permutations(wanted)), "type": "tool_calls"}, calls(*reordered), tools)

    assert first.direction == second.direction


@pytest.mark.parametrize(
    ("schema", "value"),
    [({"anyOf": [INTEGER, {}]}, 2.5), ({"anyOf": [POINT, {}]}, {"y": 1}), ({"pattern": r"^[\w-.]+[^]$"}, "a-b.c\n")],
)
def test_branches_that_take_anything_and_javascripts_patterns(schema, value):
    assert reasons(schema, value) == ()
