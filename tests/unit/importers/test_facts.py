"""An imported case holds the facts of its log, and not the agent's wording."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sturdy_action.checks import grade
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.model import Transcript
from sturdy_action.trial import Stubs
from tests.support.logs import calling, drafted, load, run, saying, user, using
from tests.support.project import Project

ASK = user('My kettle from Leeds came broken. It is order A100. Tell Ana "We are closed today" as well.')
LOOKUP = using("get_order", {"order": "A100"}, {"total": 1250.5, "item": "Steel kettle 2 litres", "on": "2027-03-01"})
DONE = saying("Done.")


def passes(case, name, arguments):
    return grade(case, Transcript((Turn("assistant", "Done.", (ToolCall(name, arguments, result="Sent."),)),))).passed


@pytest.mark.parametrize(
    ("key", "logged", "good", "bad"),
    [
        ("body", "We refund $1,250.50 for A100.", "A100: 1250.5 is on its way", "We refund $11,250.50 for A100."),
        ("summary", "The customer's order A100 broke.", "Broken kettle (a100)", "The customer's order A1000 broke."),
        ("summary", "A kettle from Leeds is in pieces.", "Leeds: broken kettle", "A kettle from York is in pieces."),
        ("x", "Please send a new one for order A100 soon.", "Replace A100.", "Please send a new one soon."),
        ("body", "ご注文 A100 を返金します。", "A100 の返金です。", "ご注文を返金します。"),
        ("reason", "came broken", "It came broken.", "late"),
        ("place", "Leeds, England", "Leeds", "York, England"),
        ("text", "It is 2 litres, and we pay $2.", "We pay 2 dollars.", "We pay $200."),
        ("title", "Kettle from Leeds came broken", "Broken kettle came from Leeds", "Kettle from Leeds came late"),
        ("when", "tomorrow at 3 pm for half an hour", "at 3 pm tomorrow", "next Friday at 9 am"),
        ("term", "annual", "Annual plan", "monthly"),
        (
            "mail",
            {"to": "Ana", "text": "Sorry about A100."},
            {"to": "Ana", "text": "A100!"},
            {"to": "B", "text": "A100"},
        ),
        ("notes", ["Call back about A100.", "Be kind."], ["A100 needs a call."], ["Call back."]),
        ("lines", [{"n": 2, "note": "For A100, sorry"}], [{"n": 2, "note": "A100"}], [{"n": 3, "note": "A100"}]),
    ],
)
def test_other_wording_passes_and_another_fact_fails(tmp_path, key, logged, good, bad):
    case = load(tmp_path, run(tmp_path, [ASK, *LOOKUP, *using("send", {key: logged}, "Sent."), DONE]).text)
    assert [passes(case, "send", {key: each}) for each in (logged, good, bad)] == [True, True, False]


@pytest.mark.parametrize(
    "arguments",
    [
        {"order": "A100", "amount": 625.25, "limit": 3, "urgent": True},
        {"body": "We are closed today"},
        {"title": "Steel kettle 2 litres"},
        {"day": "2027-03-02", "at": "2027-03-02 10:00", "airport": "LBA", "cabin": "basic economy"},
        {"text": "625.25"},
        {"command": "git push origin carts/A100", "query": "DELETE FROM carts WHERE id = 'A100'"},
        {"path": "My Documents/report on the kettle A100.docx", "to": "Leeds North", "name": "Ana Smith"},
        {"items": ["A100", "B2"], "to": {"town": "Leeds"}},
    ],
)
def test_what_was_told_chosen_or_worked_out_is_pinned(tmp_path, arguments):
    (case,) = drafted(tmp_path, [ASK, *LOOKUP, *using("send", arguments, "Sent."), DONE])
    assert case["expected"]["calls"] == [{"name": "send", "arguments": arguments}]


PIECES = (
    "A100",
    "-18",
    "$8",
    "1 000",
    "3.10",
    "1,250.50",
    "Leeds",
    "Leeds,",
    "cafe\u0301",
    "soft\u00adly",
    "'",
    "the",
    "返金。",
)
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join)


@settings(max_examples=100, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    TEXTS, TEXTS, st.dictionaries(st.sampled_from(["body", "query", "x", "notes"]), TEXTS | st.lists(TEXTS, max_size=2))
)
def test_any_call_passes_its_own_draft(tmp_path, said, result, arguments):
    log = [user(f"See {said}"), *using("get_order", {}, result), *using("send", arguments, "Sent."), DONE]
    assert passes(load(tmp_path, run(tmp_path, log).text), "send", arguments)


def test_a_choice_that_the_schema_lists_is_pinned_under_any_name(tmp_path):
    schema = {"properties": {"reason": {"enum": ["no longer needed", "a mistake"]}}}
    log = {
        "tools": [{"name": "send", "parameters": schema}],
        "messages": [ASK, calling("send", {"reason": "a mistake"})],
    }
    assert drafted(tmp_path, log)[0]["expected"]["calls"] == [{"name": "send", "arguments": {"reason": "a mistake"}}]


def test_text_without_a_fact_of_its_own_is_free_and_the_draft_says_so(tmp_path):
    arguments = {"order": "A100", "note": "So sorry about A100, on 2027-03-01.", "idempotency_key": "f81d4fae-7dec"}
    log = [ASK, *LOOKUP, *using("send", arguments, "Sent."), DONE]
    assert drafted(tmp_path, log)[0]["expected"]["calls"] == [{"name": "send", "arguments": {"order": "A100"}}]
    assert "# Any wording passes for `send.note`, `send.idempotency_key`." in run(tmp_path, log).text


def test_a_result_that_repeats_the_agents_words_makes_them_no_fact(tmp_path):
    words = {"text": "Kettle A100 is in pieces."}
    (case,) = drafted(tmp_path, [ASK, *using("draft", words, words), *using("send", words, "Sent."), DONE])
    assert [call["arguments_match"] for call in case["expected"]["calls"]] == [{"text": {"mentions": ["A100"]}}] * 2


def test_a_search_keeps_its_facts_and_not_its_page_size(tmp_path):
    (case,) = drafted(tmp_path, [ASK, calling("search", {"query": "kettle from Leeds", "limit": 5, "shop": 7})])
    assert case["expected"]["calls"] == [
        {"name": "search", "arguments": {"shop": 7}, "arguments_match": {"query": {"mentions": ["Leeds"]}}}
    ]


def test_stubs_answer_a_search_in_other_words(tmp_path):
    searches = [
        *using("search", {"query": "warranty rules"}, "Two years."),
        *using("search", {"query": "rules"}, "None."),
    ]
    stubs = Stubs(load(tmp_path, run(tmp_path, [ASK, *searches, DONE]).text))
    answers = [stubs.answer(ToolCall("search", {"query": words}))[0].result for words in ("kettle warranty", "returns")]
    assert answers == ["Two years.", "None."]


def test_a_courtesy_at_the_end_is_not_demanded(tmp_path):
    (case,) = drafted(tmp_path, [ASK, *LOOKUP, saying("It has shipped. Anything else?")])
    assert case["expected"] == {"type": "outcome", "calls": [{"name": "get_order", "arguments": {"order": "A100"}}]}


AGENT = """
def answer(case):
    said = [each["content"] for each in case["messages"] if each["role"] == "user"]
    if case["messages"][-1]["role"] == "tool":
        return "Refunded."
    if len(said) < 3:
        return ["Shall I refund it?", "Which order?"][len(said) - 1]
    return {"tool_calls": [{"name": "refund", "arguments": {"order": ORDER, "note": "Broken"}}]}


def customer(talk):
    left = talk["knows"][::-1][len(talk["messages"]) // 2 - 1 :]
    return {"say": left[0]} if left else {"done": True}
"""


@pytest.mark.parametrize(("order", "verdict"), [("said[2]", "pass"), ("'B200'", "wrong_call")])
def test_with_a_simulated_user_the_agent_may_ask_in_another_order(tmp_path, order, verdict):
    log = [
        *(user("My kettle is broken."), saying("Which order?"), user("A100"), saying("Refund it?"), user("Yes")),
        *(*using("refund", {"order": "A100", "note": "It came in pieces."}, "Sent."), DONE),
    ]
    project = Project(tmp_path).write("log.json", json.dumps(log)).write("app.py", AGENT.replace("ORDER", order))
    project.write("sturdy.yml", "function: app:answer\nsimulator: {function: 'app:customer'}\n")
    assert project.sturdy("import", "transcript", "log.json", "--simulate-user", "--out", "cases/log.yaml").code == 0
    assert project.run().verdicts["log"][0] == verdict
