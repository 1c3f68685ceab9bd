"""The values of a drafted call."""

import datetime

import pytest

from sturdy_action.starter.blanks import Blanks, is_blank
from sturdy_action.starter.briefing import Briefing, asks_for_a_yes
from sturdy_action.starter.sample_values import Sampler
from sturdy_action.tools import ArgumentSchema
from tests.support.cases import INTEGER, TEXT

DATE = {"type": "string", "format": "date"}
PORT = {"type": "string", "pattern": "^[A-Z]{3}$"}


def fields(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


@pytest.fixture
def sample(tmp_path):
    def values(prompt="", **properties):
        schema = ArgumentSchema(fields(**properties))
        tool = {"name": "set_it", "description": ""}
        found = Sampler(tool, schema, Briefing(prompt), Blanks(tmp_path, "cases"), {}).arguments()
        assert is_blank(found) or schema.mismatches(found) == []
        return found

    return values


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string", "examples": ["Oban"]}, "Oban"),
        ({"enum": ["slow", "fast"]}, "slow"),
        ({"type": "string", "description": "A code, e.g. 'XY-12'."}, "XY-12"),
        ({"type": "string", "description": "One of 'slow' or 'fast'."}, "slow"),
        ({"type": "string", "pattern": r"^[A-Z]{2}-\d{3}$"}, "KM-482"),
        ({"type": "integer", "minimum": 10}, 11),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.5),
        ({"type": "array", "items": {"enum": ["red"]}}, ["red"]),
        ({"anyOf": [fields(dock_id=TEXT), TEXT]}, {"dock_id": "K4821"}),
        ({"anyOf": [TEXT, fields(dock_id=TEXT)]}, {"dock_id": "K4821"}),
        ({**fields(dock_id=TEXT), "type": ["string", "object"]}, {"dock_id": "K4821"}),
        ({"type": "array", "items": {"oneOf": [TEXT, fields(dock_id=TEXT)]}}, [{"dock_id": "K4821"}]),
    ],
)
def test_a_value_comes_from_the_schema(sample, schema, value):
    assert sample(mode=schema) == {"mode": value}


@pytest.mark.parametrize(
    "schema",
    [
        *(TEXT, INTEGER, {}, {"type": "object"}, {"anyOf": [{"type": "object"}, TEXT]}),
        *({"type": "string", "pattern": each} for each in ("^(ab)+c(?=d)$", "^[a-z0-9_-]+$")),
        {"$ref": "#"},
    ],
)
def test_a_value_that_nothing_gives_is_a_blank(sample, schema):
    assert is_blank(sample(seat=schema))


@pytest.mark.parametrize(
    "schema",
    [PORT, DATE, {"enum": ["a", "b", "c"]}, {"type": "integer", "minimum": 1}, {"type": "string", "format": "email"}],
)
def test_no_two_places_share_a_value(sample, schema):
    found = sample(one=fields(inner=schema), many={"type": "array", "items": schema, "minItems": 2})

    assert (len({found["one"]["inner"], *found["many"]}), is_blank(found)) == (3, False)


def test_one_example_is_used_once_unless_there_is_no_choice(sample):
    port, only = {"type": "string", "examples": ["OBN"]}, {"const": "x"}

    assert is_blank(sample(origin=port, destination=port)["destination"])
    assert sample(a=only, b=only) == {"a": "x", "b": "x"}
    assert len(set(sample(oldText=TEXT, newText=TEXT).values())) == 2


@pytest.mark.parametrize(
    ("start", "end", "schema"),
    [
        ("check_in", "check_out", TEXT),
        ("departureDate", "returnDate", TEXT),
        ("start", "end", {"type": "string", "format": "date-time"}),
        ("start_time", "end_time", TEXT),
        ("min_price", "max_price", {"type": "number", "examples": [900]}),
        ("from_line", "to_line", {"type": "integer", "minimum": 1}),
    ],
)
def test_an_end_comes_after_its_start_in_any_order(sample, start, end, schema):
    found = sample(**{end: schema, start: schema})

    assert (found[start] < found[end], is_blank(found)) == (True, False)


def test_a_date_is_still_to_come(sample):
    assert sample(date={**DATE, "description": "Such as '2020-01-01'."})["date"] > str(datetime.date.today())


@pytest.mark.parametrize(
    ("name", "prompt", "value"),
    [
        ("new_seat", "Seats look like 14C.", "14C"),
        ("flight_number", "Flight numbers, e.g. PA441, have two letters.", "PA441"),
        ("tier", "Tiers are 'gold' or 'silver'.", "gold"),
        ("seat", "Never sell seat 1A.", None),
        ("door", "The password of door B-771 is known.", None),
        ("pin", "A pin such as 4821.", None),
    ],
)
def test_the_prompt_gives_examples_but_no_secrets_or_exceptions(sample, name, prompt, value):
    found = sample(prompt, **{name: TEXT})[name]

    assert (None if is_blank(found) else found) == value


def test_a_choice_that_the_prompt_rules_out_comes_last(sample):
    assert sample("Basic fares cannot be changed.", fare={"enum": ["basic", "flexible"]}) == {"fare": "flexible"}


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Obtain explicit user confirmation (yes) to proceed.", True),
        ("Name the amount, and refund only after a yes.", True),
        ("Ask for their confirmation number.", False),
        ("Never ask for confirmation.", False),
    ],
)
def test_a_rule_to_wait_for_a_yes_is_found(text, asks):
    assert asks_for_a_yes(text) == asks
