"""An argument that is left out has its schema's default."""

import pytest

from tests.support.cases import TEXT, call, calls, tool, verdict

FLAG = {"type": "boolean", "default": True}
OPTIONS = {"type": "object", "properties": {"notify": FLAG, "note": TEXT}}
EITHER = {
    "anyOf": [
        {"type": "object", "properties": {"kind": {"const": kind}, "days": {"type": "integer", "default": days}}}
        for kind, days in (("post", 3), ("courier", 1))
    ]
}
TOOLS = [tool("book", seats={"type": "integer", "default": 1}, notify=FLAG, options=OPTIONS, by=EITHER, town=TEXT)]


def graded(expected, **sent):
    return verdict({"type": "tool_calls", "calls": [{"name": "book", **expected}]}, calls(call("book", **sent)), TOOLS)


@pytest.mark.parametrize(
    ("expected", "sent", "passes"),
    [
        ({"arguments": {"seats": 1}}, {}, True),
        ({"arguments": {"seats": 2}}, {}, False),
        ({"arguments": {"seats": 1}}, {"seats": None}, True),
        ({"arguments": {"seats": 1}}, {"seats": 2}, False),
        ({"arguments": {"town": "Ghent"}}, {}, False),
        ({"arguments": {"options": {"notify": True}}}, {"options": {}}, True),
        ({"arguments": {"options": {}}}, {"options": {"notify": True}}, True),
        ({"arguments": {"options": {}}}, {"options": {"notify": False}}, False),
        ({"arguments": {"by": {"kind": "post", "days": 3}}}, {"by": {"kind": "post"}}, True),
        ({"arguments": {"by": {"kind": "courier", "days": 3}}}, {"by": {"kind": "courier"}}, False),
        ({"arguments_match": {"seats": {"max": 2}}}, {}, True),
        ({"arguments_match": {"seats": {"min": 2}}}, {}, False),
        ({"arguments_match": {"seats": {"any": True}}}, {}, False),
        ({"arguments_match": {"options": {"fields": {"notify": {"one_of": [True]}}}}}, {"options": {}}, True),
        ({"forbidden_arguments": {"notify": True}}, {}, False),
        ({"forbidden_arguments": {"notify": True}}, {"notify": None}, False),
        ({"forbidden_arguments": {"notify": True}}, {"notify": False}, True),
        ({"forbidden_arguments": {"notify": False}}, {}, True),
        ({"forbidden_arguments": {"options": {"notify": True}}}, {"options": {}}, False),
        ({"forbidden_arguments": ["notify"]}, {}, True),
    ],
)
def test_verdict(expected, sent, passes):
    assert graded(expected, **sent).passed is passes


@pytest.mark.parametrize(
    ("expected", "sent", "reason"),
    [
        ({"forbidden_arguments": {"notify": True}}, {}, "book.notify: is forbidden,"),
        ({"arguments": {"notify": False}}, {}, "book.notify: expected boolean false,"),
        (
            {"arguments": {"options": {"notify": False}}},
            {"options": {}},
            "book.options.notify: expected boolean false,",
        ),
        ({"arguments_match": {"notify": {"one_of": [False]}}}, {}, "book.notify: expected one of [false],"),
    ],
)
def test_the_reason_names_the_default(expected, sent, reason):
    assert graded(expected, **sent).reasons == (f"{reason} got nothing, so it has its default, boolean true",)
