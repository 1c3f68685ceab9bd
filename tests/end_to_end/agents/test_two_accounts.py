"""Two accounts are of one call only if nothing contradicts that, so that neither hides a write."""

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.loops import ANSWER, PLAIN, asking_for, calls_of
from tests.support.refunds import REFUND, outcome

PASS = ("pass", None)
OTHER = call("issue_refund", order="B200", amount=900)
PAYS = asking_for(REFUND, expected=outcome(REFUND))


def made(done):
    return [each["arguments"] for each in calls_of(done)]


def sending_and_returning(returned):
    reply = {"text": "Done.", "tool_calls": returned}
    return f"def answer(case, call_tool):\n  call_tool(**{REFUND})\n  return {reply}"


@pytest.mark.parametrize(
    "other", [OTHER, {**OTHER, "result": "Paid."}, call("issue_refund", order="A100", amount=900)], ids=str
)
def test_a_returned_call_is_not_taken_for_another_that_was_sent(looping, other):
    done = looping.test(sending_and_returning([other]), case("one", outcome(REFUND)))

    assert (done.code, made(done)) == (1, [REFUND["arguments"], other["arguments"]])


@pytest.mark.parametrize(
    "arguments", [{"order": "A100"}, {"order": "A100", "amount": "42.50"}, {**REFUND["arguments"], "note": ""}], ids=str
)
def test_a_call_that_a_wrapper_has_tidied_counts_once(looping, arguments):
    done = looping.test(sending_and_returning([call("issue_refund", **arguments)]), case("one", outcome(REFUND)))

    assert (done.verdicts, made(done)) == ({"one": PASS}, [REFUND["arguments"]])


def test_a_models_call_that_is_returned_is_not_taken_for_one_that_the_code_sent(looping):
    code = "def answer(case, call_tool):\n  tools = [{'type': 'function', 'function': t} for t in case['tools']]\n"
    code += "  reply = llm.post('/chat/completions', {'model': 'm', 'messages': case['messages'], 'tools': tools})\n"
    code += f"  call_tool(**{REFUND})\n  return reply"

    done = looping.test(code, asking_for(OTHER, expected=outcome(REFUND)))

    assert made(done) == [REFUND["arguments"], OTHER["arguments"]]


def test_a_call_that_an_adapter_adds_to_the_same_tool_counts(looping):
    reply = {"tool_calls": [REFUND, OTHER], "raw": {"tool_calls": [REFUND]}}
    code = f"def answer(case): return {reply} if len(case['messages']) == 1 else 'Done.'"

    done = looping.test(code, case("one", outcome(REFUND)))

    assert (done.code, made(done)) == (1, [REFUND["arguments"], OTHER["arguments"]])


@pytest.mark.parametrize(
    ("way", "graded"),
    [
        ("issue_refund('B200', 900)", [OTHER]),
        ("issue_refund('B200', 42.5)", [call("issue_refund", order="B200", amount=42.5)]),
        ("[issue_refund('B200', 900), issue_refund(**given)][1]", [OTHER, REFUND]),
        ("issue_refund(' a100', __import__('decimal').Decimal('42.50'))", [REFUND]),
        ("issue_refund(type('Order', (), {'__str__': lambda _: 'An order'})(), 42.5)", [REFUND]),
    ],
)
def test_a_tool_that_gets_other_values_than_the_model_sent_is_graded_on_those(looping, way, graded):
    done = looping.test(PLAIN + ANSWER.format(way), PAYS)

    assert made(done) == [each["arguments"] for each in graded], done.err


@pytest.mark.parametrize(
    ("added", "direction"), [("rush=True", "wrong_call"), ("rush=False", "pass"), ("verify=False", "wrong_call")]
)
def test_an_argument_that_the_loop_adds_is_graded(looping, added, direction):
    flags = {"rush": {"type": "boolean"}, "verify": {"type": "boolean", "default": True}}
    keys = {"tools": [tool("issue_refund", order=TEXT, amount={"type": "number"}, **flags)], "stubs": []}
    careful = asking_for(REFUND, expected=outcome({**REFUND, "forbidden_arguments": list(flags)}))
    code = "def issue_refund(order, amount, rush=False, verify=True): pass\n"

    done = looping.test(code + ANSWER.format(f"issue_refund(**given, {added})"), careful, read_only=[], **keys)

    assert done.verdicts["one"][0] == direction
