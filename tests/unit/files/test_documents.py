"""JSON and YAML as values, with their lines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.core import SturdyError
from sturdy_action.files import decode, load_document
from tests.support.cases import TOOLS


def test_yaml_does_not_retype_values():
    text = "[NO, on, yes, 12:30, 2027-02-03, 007, 0x1F, 1_000, .inf, '5', 5, -1.5, true, null, !!str 6, {1: a, on: b}]"

    assert load_document(text, "a.yaml").data == [
        *("NO", "on", "yes", "12:30", "2027-02-03", "007", "0x1F", "1_000", ".inf", "5"),
        *(5, -1.5, True, None, "6", {"1": "a", "on": "b"}),
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("18446744073709551617", 18446744073709551617),
        ("[-0.0, 1E2, 1, 1.0, true]", [-0.0, 100.0, 1, 1.0, True]),
        (r'"\u0022\"\\"', '""\\'),
        (r'"\ud800 \ud83d\ude00"', "\ufffd 😀"),
    ],
)
def test_json_keeps_every_value(text, value):
    assert repr(load_document(text, "a.json").data) == repr(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "a": 1}', "appears twice"),
        (r'{"a": 1, "a": "\u0022\u0022"}', "appears twice"),
        ("[NaN]", "`NaN` is not a JSON value"),
        ("[1e999]", "too large"),
    ],
)
def test_json_that_would_lose_something_is_refused(text, message):
    with pytest.raises(SturdyError, match=message):
        load_document(text, "a.json")


@pytest.mark.parametrize("path", ["a.json", "a.yaml"])
def test_the_limit_on_nesting_is_exact(path):
    assert load_document("[" * 100 + "1" + "]" * 100, path).data
    with pytest.raises(SturdyError, match="nests deeper"):
        load_document("[" * 101 + "1" + "]" * 101, path)


def test_an_alias_counts_with_the_depth_of_what_it_names():
    deep = "[" * 60 + "1" + "]" * 60

    assert load_document(f"a: &a {deep}\nb: {'[' * 39}*a{']' * 39}", "a.yaml").data
    with pytest.raises(SturdyError, match=r"a\.yaml:2: nests deeper"):
        load_document(f"a: &a {deep}\nb: {'[' * 40}*a{']' * 40}", "a.yaml")


def test_an_anchor_may_be_defined_again():
    assert load_document("[&a 1, *a, &a 2, *a]", "a.yaml").data == [1, 1, 2, 2]


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}"

    assert load_document(text, "a.yaml").data["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n---\nb: 2", "a.yaml:3: holds a second YAML document"),
        ("a:\n  !!python/object x", "a.yaml:2: has the tag"),
        ("a: {<<: 1}", "merges something other than a mapping"),
        ("{[a]: 1}", "has a key that is not text"),
        ("a: *b", "names no earlier anchor"),
    ],
)
def test_yaml_that_is_no_json_value_is_refused(text, message):
    with pytest.raises(SturdyError, match=message):
        load_document(text, "a.yaml")


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.json", '{"a": [\n1,\n{"b":\t2,\n"c": 3}]}'), ("a.yaml", "a:\n- 1\n- b: 2\n  c: 3")],
)
def test_a_place_has_its_own_line_or_the_nearest(path, text):
    places = [["a"], ["a", 0], ["a", 1, "c"], ["a", 1, "gone", 7], ["a", 9]]

    assert list(map(load_document(text, path).line, places)) == [1, 2, 4, 3, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_is_the_same_in_every_encoding_and_with_any_line_end(encoding):
    assert decode("a: é\r\nb: 鸟\rc\n".encode(encoding), "a.yaml") == "a: é\nb: 鸟\nc\n"


def many_cases(odd_one='{"tools": []}'):
    """Enough cases for their repeated tools to be parsed only once. The lists differ only near their ends."""
    lists = [json.dumps([*TOOLS, {"name": f"tool-{n // 50}"}]) for n in range(600)]
    cases = "".join(f'{{"id": {n}, "tools": {each}}}, ' for n, each in enumerate(lists))
    return f'{{"cases": [{cases}{odd_one}]}}'


@pytest.mark.parametrize(
    ("odd_one", "is_shared"),
    [
        ('{"tools": [18446744073709551617]}', True),
        ('{"tools": "tools.json"}', False),
        ('{"tools":\n  [{"properties": {"tools": {}}}]}', True),
        ('{"tools" : []}', False),
        ('{"arguments": {"tools": [1]}}', False),
        ('{"tools": [{"default": {"tools": [1]}}]}', False),
        (r'{"my \"tools": [1], "text": "\"tools\": [2]"}', False),
        (r'{"tools": "\u00000", "x": {"tools": []}}', False),
    ],
)
def test_sharing_repeated_tools_changes_no_value(odd_one, is_shared):
    data = load_document(many_cases(odd_one), "a.json").data

    assert repr(data) == repr(json.loads(many_cases(odd_one)))
    assert (data["cases"][0]["tools"] is data["cases"][1]["tools"]) == is_shared


@pytest.mark.parametrize(
    ("odd_one", "message"),
    [
        ('{"tools": [], "tools": []}', "appears twice"),
        ('{"tools": [{"a": 1, "a": 2}]}', "appears twice"),
        ('{"tools":\xa0[]}', "is not valid JSON"),
        ('{"tools": ' + "[" * 98 + "1" + "]" * 98 + "}", "nests deeper"),
    ],
)
def test_sharing_hides_no_problem(odd_one, message):
    with pytest.raises(SturdyError, match=message):
        load_document(many_cases(odd_one), "a.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n}', "a.json:2: .* Remove the comma after the last item."),
        ('{"é": 1 // why\n}', "a.json:1: .* at column 9. JSON has no comments"),
        ("{'a': 1}", "Use straight double quotes."),
        ("```json\n{}\n```", "Remove the Markdown fence."),
        ("[1,\n<<<<<<< HEAD\n2]", "a.json:2: .* Resolve the merge conflict."),
        ('{"a": [1', "The text ends too early"),
        ("1], [2", "Correct the syntax there."),
    ],
)
def test_broken_json_is_named_with_its_line_and_fix(text, message):
    with pytest.raises(SturdyError, match=message):
        load_document(text, "a.json")


@given(st.lists(st.text(st.sampled_from(["a", "é", "😀", "\\", '"', "u", "\ud83d", "\ude00", "\n"])), max_size=4))
def test_yaml_reads_surrogate_escapes_as_json_does(texts):
    written = json.dumps({text: [text] for text in texts[:1]} | {"all": texts}, indent=1)

    assert load_document(f"# 😀 é\n{written}", "a.yaml").data == load_document(written, "a.json").data


def test_surrogate_escapes_outside_double_quotes_stay_text():
    pair = r"\uD83D\uDE00"
    document = load_document(f'a: \'{pair}\'\nb: {pair}\nc: |-\n  "{pair}"\nd: "{pair}"\ne: "\\\\uD83D"\n', "a.yaml")

    assert document.data == {"a": pair, "b": pair, "c": f'"{pair}"', "d": "😀", "e": r"\uD83D"}
    assert document.line(["e"]) == 6
