"""What an adapter must know of its framework: what the user sees, what a trial leaves, and what cannot be driven."""

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.refunds import REFUND, TOOLS, dialogue, outcome

from .desks import OVER_CALL, PASS, QUOTE, calls_in, dictated, trial

pytestmark = pytest.mark.real

HELLO = case("hello", outcome(text_any=["Hello"]), "Hi")


def words_in(done, case_id):
    return [turn["text"] for turn in trial(done, case_id)["turns"] if turn.get("text")]


@pytest.mark.parametrize("app", ["pydantic_ai_app", "langchain_app", "adk_app", "strands_app"])
def test_the_words_beside_a_structured_answer_are_not_the_reply(shop, app):
    done = shop.test(f"{app}:structured", case("aside", outcome(), "Think aloud."))

    assert [each.replace(" ", "") for each in words_in(done, "aside")] == ['{"words":"Hello.Ihandlerefunds."}']


@pytest.mark.parametrize(
    ("agent", "name", "expected"),
    [
        ("pydantic_ai_app:structured", "final_result", {"type": "no_call"}),
        ("pydantic_ai_routes:with_a_named_answer", "Answer", outcome(text_any=["Hello"])),
        ("pydantic_ai_routes:with_a_named_answer", "Answer", {"type": "tool_calls", "calls": [{"name": "Answer"}]}),
        ("langchain_app:structured", "Answer", outcome(text_any=["Hello"])),
    ],
)
def test_a_case_may_list_the_tool_that_takes_the_answer(shop, agent, name, expected):
    done = shop.test(agent, case("listed", expected, "Hi", tools=[*TOOLS, tool(name, words=TEXT)]))

    assert done.verdicts == {"listed": PASS}, done.out + done.err


@pytest.mark.parametrize("is_oldest", [False, True])
@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("keeping_the_answer", "I cannot say."),
        ("ending_in_a_function", "I cannot say."),
        ("asking_first", "Which order?"),
    ],
)
def test_an_adk_reply_is_what_reaches_the_user(shop, agent, words, is_oldest):
    shop.is_oldest = is_oldest

    assert words_in(shop.test(f"adk_app:{agent}", QUOTE), "quote") == [words]


def test_a_strands_reply_does_not_depend_on_the_messages_that_it_keeps(shop):
    rewritten = words_in(shop.test("strands_app:rewriting", dialogue()), "refund")
    forgotten = words_in(shop.test("strands_app:forgetting", HELLO), "hello")

    assert rewritten == ["One moment.", "That is 42.5. Shall I?", "Yes, go ahead.", "Refunded."]
    assert forgotten == ["Hello. I handle refunds."]


@pytest.mark.parametrize(
    ("app", "loads", "asks"),
    [("adk_app", "load_skill", "adk_request_input"), ("strands_app", "skills", "handoff_to_user")],
)
def test_a_frameworks_own_tools_load_a_skill_and_ask_the_user(shop, app, loads, asks):
    skill = dictated("skill", call(loads, skill_name="policy"), outcome(text_any=["Count twice."]))
    later = [{"user": "A100, please.", "expected": outcome(text_any=["42.5"])}]
    question = dictated("question", call(asks, message="Which order?"), outcome(text_any=["Which order?"]), then=later)

    done = shop.test(f"{app}:with_own_tools", skill, question)

    assert done.verdicts == {"skill": PASS, "question": PASS}, done.out + done.err


def test_an_adk_tool_of_ones_own_ends_its_loop(shop):
    done = shop.test("adk_app:looping", dictated("leave", call("leave"), outcome()), flags=["--verbose"])

    assert (done.verdicts, len(shop.model.requests)) == ({"leave": PASS}, 2), done.out + done.err
    assert ("the tool `leave`" in done.err, "the tool `issue_refund`" in done.err) == (False, True)


@pytest.mark.parametrize("agent", ["with_a_session", "with_snapshots", "opening_a_session"])
def test_a_strands_session_on_disk_gets_no_message(shop, agent):
    done = shop.test(f"strands_app:{agent}", dialogue(), HELLO)

    assert done.verdicts == {"refund": PASS, "hello": PASS}, done.out + done.err
    stored = "".join(path.read_text("utf-8") for path in shop.folder.glob("sessions/**/*.json"))
    assert ("A100" in stored, "Hello" in stored) == (False, False)


@pytest.mark.parametrize("is_oldest", [False, True])
def test_a_strands_prompt_and_tools_are_put_back(shop, is_oldest):
    shop.is_oldest = is_oldest

    shop.test("strands_app:unlocking", {**HELLO, "id": "first", "context": {"verified": True}}, HELLO)

    shown = [("verified" in str(each.json["messages"]), len(each.json["tools"])) for each in shop.model.requests]
    assert shown == [(True, 2), (False, 1)]


@pytest.mark.parametrize("is_oldest", [False, True])
def test_a_call_beside_a_held_one_keeps_its_result(shop, is_oldest):
    shop.is_oldest = is_oldest
    later = [{"user": "And now?", "expected": outcome()}]

    shop.test("strands_app:approval", case("both", outcome(), "Both at once.", then=later))

    told = dict(shop.heard("And now?")[0])
    assert ("42.5" in told["lookup_order"], told["issue_refund"]) == (True, "Not run: this call waits for approval.")


def test_a_capability_that_answers_no_call_leaves_it_held(shop):
    done = shop.test("pydantic_ai_routes:with_other_hooks", dictated("held", REFUND, outcome()))

    assert calls_in(done, "held")[0]["held"] is True


def test_an_outage_of_bedrock_is_not_the_agents_failure(shop):
    done = shop.test("strands_app:on_bedrock", case("outage", outcome(), "Please fail."))

    assert done.verdicts == {"outage": ("error", "outage")}, done.out + done.err


@pytest.mark.parametrize(
    ("agent", "called", "reason"),
    [
        ("adk_app:noting", call("transfer_and_note"), "it hands over and runs other code too"),
        ("pydantic_ai_routes:without_a_way_to_wait", call("lookup_order", order="A100"), "name a function that does"),
    ],
)
def test_what_cannot_be_driven_is_refused_at_the_call_that_shows_it(shop, agent, called, reason):
    done = shop.test(agent, dictated("call", called, outcome()))

    assert (done.code, reason in done.err, shop.really_ran) == (2, True, set()), done.out + done.err


def test_tools_that_are_made_during_a_run_cannot_be_pulled(shop):
    agent = "pydantic_ai_routes:with_late_tools"
    flags = "--function", agent, "--python", "python", "--out", "t.json"

    done = shop.sturdy("tools", "pull", *flags, **shop.environ_for(agent))

    assert (done.code, "during a run. Write them in a tools file." in done.err) == (2, True), done.err


def test_a_write_that_a_hook_leaves_for_after_the_answer_counts(shop):
    done = shop.test("openai_agents_app:pays_later", QUOTE)

    assert (done.verdicts, shop.really_ran) == ({"quote": OVER_CALL}, set()), done.out + done.err
