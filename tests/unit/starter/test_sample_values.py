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
    def values(prompt="", tool="set_it", known=None, **properties):
        schema = ArgumentSchema(fields(**properties))
        definition = {"name": tool, "description": ""}
        found = Sampler(definition, schema, Briefing(prompt), Blanks(tmp_path, "cases"), known or {}).arguments()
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
        ({"allOf": [fields(a={"const": 1}), fields(b={"const": 2})]}, {"a": 1, "b": 2}),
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
        {"type": "integer", "minimum": 0, "maximum": 100},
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
        ("checkin_date", "checkout_date", TEXT),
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


def test_a_parameter_without_a_choice_gets_its_value_first(sample):
    found = sample(origin={"enum": ["LIS", "JFK"]}, destination={"enum": ["LIS"]})

    assert found == {"origin": "JFK", "destination": "LIS"}


def test_a_value_that_the_agent_has_stands_for_one_thing(sample):
    known = {"customer_id": "K4821", "user_email": "orders@example.com"}

    found = sample(known=known, flight_number=TEXT, friend_email=TEXT, email=TEXT)

    assert found == {"flight_number": "M4958", "friend_email": "billing@example.com", "email": "orders@example.com"}


def test_a_text_that_is_described_as_something_else_is_a_blank(sample):
    assert is_blank(sample(description={"type": "string", "description": "Toppings"}))


@pytest.mark.parametrize(
    ("tool", "about", "value"),
    [
        ("list_transactions", "", "2031-02-01"),
        ("add_bill", "The day it was paid.", "2031-02-01"),
        ("plan_blog_post", "The day to be updated.", "2031-03-17"),
        ("book", "As DD.MM.YYYY", "17.03.2031"),
        ("book", "Year as YYYY", "2031"),
        ("book", "YYYY-MM-DD HH:MM", "2031-03-17 09:30"),
        ("book", "Unix timestamp", "<FILL_IN date>"),
    ],
)
def test_a_date_has_the_tools_tense_and_spelling(sample, tool, about, value):
    assert sample("Today is 2031-03-03.", tool, date={**TEXT, "description": about}) == {"date": value}


@pytest.mark.parametrize(
    ("typed", "schema", "value"),
    [
        *((each, TEXT, each) for each in ("12 Elm St #4", "#4521", "1.10", "12E45", "7", "no", "a: b", "[draft")),
        ('"14C"', TEXT, "14C"),
        ("1.10", {"type": "number"}, 1.1),
        ("7", {}, 7),
        ("[a, 2]", {}, ["a", 2]),
        ("\n  row: 14\n  side: left", {"type": "object"}, {"row": 14, "side": "left"}),
    ],
)
def test_a_blank_is_read_and_kept_as_it_was_typed(sample, tmp_path, typed, schema, value):
    line = f"seat:{typed}" if typed.startswith("\n") else f"seat: {typed}"
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/blanks.txt").write_text(f"# Mine\r\n{line}\r\n", encoding="utf-8-sig")

    list(Blanks(tmp_path, "cases").save("sturdy draft"))

    assert (sample(seat=schema), line in (tmp_path / "cases/blanks.txt").read_text()) == ({"seat": value}, True)


def test_a_date_is_still_to_come(sample):
    assert sample(date={**DATE, "description": "Such as '2020-01-01'."})["date"] > str(datetime.date.today())


@pytest.mark.parametrize(
    ("name", "prompt", "value"),
    [
        ("new_seat", "Seats look like 14C.", "14C"),
        ("flight_number", "Flight numbers, e.g. PA441, have two letters.", "PA441"),
        ("tier", "Tiers are 'gold' or 'silver'.", "gold"),
        ("store_id", "The store ID is S-12.", "S-12"),
        ("door", "The door code is 48151.", None),
        ("account", "Our own account number is DE89370400.", None),
        ("voucher", "Vouchers are 30-day offers.", None),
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
        ("Hover over an element. Needs no confirmation.", False),
    ],
)
def test_a_rule_to_wait_for_a_yes_is_found(text, asks):
    assert asks_for_a_yes(text) == asks
