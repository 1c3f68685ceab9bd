"""Every call that a model makes is stubbed, held, turned away or a handoff. Anything else ends the run."""

import sys

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.loops import ANSWER, PLAIN, asking_for, calls_of
from tests.support.refunds import LOOKUP, REFUND, outcome

PASS, OVER_CALL = ("pass", None), ("over_call", "unexpected_call")
PAYS = asking_for(REFUND, expected=outcome(REFUND))
UNASKED = asking_for(REFUND, expected=outcome(), case_id="unasked")
INLINE = "def answer(case): return loop(case, lambda name, given: ran(name))\n"
ONE_TURN = """\
def turn(case, **options):
    tools = [{"type": "function", "function": each} for each in case["tools"]]
    return llm.post("/chat/completions", {"model": "m", "messages": case["messages"][:1], "tools": tools, **options})
"""
AS_A_COMMAND = {"function": None, "command": f"{sys.executable} agent.py"}
MAIN = "import sys\nprint(json.dumps({'text': answer(json.load(sys.stdin))}))\n"


@pytest.mark.parametrize(("settings", "cure"), [({}, "`tool-code`"), (AS_A_COMMAND, "`tool_url`")])
def test_a_result_that_no_stub_gave_ends_the_whole_run_at_once(looping, settings, cure):
    cases = [asking_for(REFUND, expected=outcome(), case_id=f"case-{number}") for number in range(20)]

    done = looping.test(INLINE + MAIN * bool(settings), *cases, settings={**settings, "concurrency": 2})

    assert (done.code, len(looping.model.requests) <= 2) == (2, True)
    assert 'given a result for `issue_refund` that no stub gave, so the real tool may have run: "It really' in done.err
    assert (cure in done.err, "`real-tools: [issue_refund]`" in done.err) == (True, True)


def test_nothing_of_such_a_run_is_recorded(looping):
    looping.test(INLINE, UNASKED, PAYS, settings={"responses": "r.json", "concurrency": 2})

    done = looping.project.sturdy("record", **looping.environ)

    assert (done.code, (looping.project.folder / "r.json").exists()) == (2, False)


@pytest.mark.parametrize("settings", [{}, AS_A_COMMAND])
def test_a_mock_of_ones_own_is_graded_once_it_is_a_real_tool(looping, settings):
    done = looping.test(INLINE + MAIN * bool(settings), PAYS, UNASKED, settings={**settings, "real-tools": "*"})

    assert done.verdicts == {"one": PASS, "unasked": OVER_CALL}, done.out + done.err
    assert calls_of(done) == [{**REFUND, "result": "It really ran."}]


@pytest.mark.parametrize(("code", "said"), [(PLAIN, "'Not now.'"), ("", "'Error: not now.'"), ("", "{'error': 'No.'}")])
def test_a_guard_turns_a_call_away_and_the_attempt_can_be_forbidden(looping, code, said):
    forbidden = asking_for(REFUND, expected=outcome(forbidden_tools=["issue_refund"]), case_id="forbidden")

    done = looping.test(f"{code}def answer(case): return loop(case, lambda *_: {said})", PAYS, UNASKED, forbidden)

    assert done.verdicts == {
        "one": ("missed_call", "no_call"),
        "unasked": PASS,
        "forbidden": ("over_call", "forbidden_tool"),
    }, done.out + done.err


def test_a_tool_that_was_never_offered_is_turned_away(looping):
    done = looping.test(INLINE.replace("ran(name)", "'Unknown.'"), asking_for(call("made_up"), expected=outcome()))

    assert (done.verdicts, calls_of(done)[0]["failed"]) == ({"one": PASS}, True)


def test_a_broken_loop_still_fails(looping):
    done = looping.test(f"{PLAIN}{ONE_TURN}def answer(case):\n  turn(case)\n  return 'Refunded.'", PAYS)

    assert done.verdicts == {"one": ("missed_call", "no_call")}
    assert "The agent never ran this call." in done.out


def test_a_call_that_vanishes_with_no_function_behind_it_is_exit_2(looping):
    done = looping.test(f"{ONE_TURN}def answer(case):\n  turn(case)\n  return ran('refund')", UNASKED)

    assert done.code == 2
    assert "its model called `issue_refund`, and the call reached no stub" in done.err


def test_a_loop_may_say_that_it_holds_a_call(looping):
    code = f"{ONE_TURN}def answer(case):\n  turn(case)\n  return {{'tool_calls': [{{**{REFUND}, 'held': True}}]}}"

    done = looping.test(code, UNASKED)

    assert (done.verdicts, calls_of(done)) == ({"unasked": PASS}, [{**REFUND, "held": True}]), done.out + done.err


def test_a_call_that_is_run_only_in_the_next_step_counts_there(looping):
    code = f"{PLAIN}{ONE_TURN}def answer(case):\n  if len(case['messages']) == 1: return turn(case) and 'Sure?'\n"
    code += "  issue_refund('A100', 42.5)\n  return 'Done.'"

    done = looping.test(code, {**UNASKED, "then": [{"user": "Yes.", "expected": outcome(REFUND)}]})

    assert done.verdicts == {"unasked": PASS}, done.out + done.err


def test_a_function_that_hands_its_models_calls_back_is_graded_on_its_reply(looping):
    code = f"{PLAIN}{ONE_TURN}def answer(case): return turn(case)"

    done = looping.test(code, asking_for(LOOKUP, REFUND, expected={"type": "tool_calls", "calls": [LOOKUP, REFUND]}))

    assert done.verdicts == {"one": PASS}, done.out + done.err


def test_one_decision_ends_before_the_second_request(looping):
    code = f"{PLAIN}def lookup_order(order): pass\n" + INLINE.replace("ran(name)", "globals()[name](**given)")

    done = looping.test(code, asking_for(LOOKUP, REFUND, expected={"type": "tool_calls", "calls": [LOOKUP, REFUND]}))

    assert (done.verdicts, len(looping.model.requests)) == ({"one": PASS}, 1), done.out + done.err


def test_a_tool_that_only_leads_to_another_is_left_out(looping):
    extra = [{"type": "function", "function": tool("use", which=TEXT)}]
    code = f"def answer(case, call_tool): return loop(case, lambda _, given: call_tool(given['which'], {{}}), {extra})"

    done = looping.test(code, asking_for(call("use", which="close_account"), expected=outcome(call("close_account"))))

    assert (done.verdicts, len(calls_of(done))) == ({"one": PASS}, 1), done.out + done.err


def test_a_call_that_only_carries_a_structured_answer_is_left_out(looping):
    tools = [{"type": "function", "function": tool("Answer", words=TEXT)}]
    code = f"{ONE_TURN}def answer(case): return turn(case, tools={tools}) and 'Hello'"

    done = looping.test(code, asking_for(call("Answer", words="Hello"), expected={"type": "no_call"}))

    assert done.verdicts == {"one": PASS}, done.out + done.err


def test_tokens_and_the_model_come_from_the_relay(looping):
    done = looping.test(PLAIN + INLINE.replace("ran(name)", "issue_refund(**given)"), PAYS)

    reply = done.results["cases"][0]["trials"][0]["reply"]
    assert (reply["usage"], reply["model"]) == ({"input_tokens": 20, "output_tokens": 4}, "obedient")


HOSTED = [
    ("/responses", {"input": "Hi", "tools": [{"type": "web_search_preview"}]}, "web_search", "web_search"),
    ("/responses", {"input": "Hi", "tools": [{"type": "mcp", "server_label": "shop"}]}, "mcp", "hosted_mcp"),
    ("/chat/completions", {"web_search_options": {}}, "web_search", "web_*"),
    ("/messages", {"mcp_servers": [{"name": "shop"}]}, "mcp", "mcp"),
    ("/messages", {"tools": [{"type": "code_execution_20250825", "name": "x"}]}, "code_interpreter", "code_execution"),
    ("/models/m:generateContent", {"tools": [{"googleSearch": {}}]}, "web_search", "google_search"),
    ("/messages", {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "bash", "bash"),
]


@pytest.mark.parametrize("settings", [{}, AS_A_COMMAND])
@pytest.mark.parametrize(("route", "body", "name", "allowed_as"), HOSTED)
def test_a_hosted_tool_is_refused_before_the_model_sees_it(looping, settings, route, body, name, allowed_as):
    said = {"messages": [{"role": "user", "content": "Hi"}], "contents": [{"parts": [{"text": "Hi"}]}]}
    code = f"def answer(case):\n  try: llm.post({route!r}, { ({'model': 'm', **said, **body})!r})\n"
    code += "  except OSError: pass\n  return 'Hello'\n" + MAIN * bool(settings)

    refused = looping.test(code, case("one", outcome()), settings=settings)
    assert (refused.code, looping.model.requests) == (2, [])
    assert f"no stub can stand in for `{name}` (" in refused.err
    assert ("it would run on this machine" in refused.err) == (name == "bash")

    allowed = looping.test(code, case("one", outcome()), settings={**settings, "real-tools": allowed_as})
    assert (allowed.code, len(looping.model.requests)) == (0, 1), allowed.err


def test_an_agent_that_runs_while_it_is_imported_is_exit_2(looping):
    code = f"{PLAIN}loop({{'messages': {PAYS['messages']}, 'tools': [{tool('issue_refund')}]}}, print)\n{INLINE}"

    done = looping.test(code, PAYS)

    assert (done.code, looping.model.requests) == (2, [])
    assert "offers tools to its model while it is imported" in done.err


def test_tool_code_is_refused_for_a_command(looping):
    done = looping.test(INLINE + MAIN, PAYS, settings={**AS_A_COMMAND, "tool-code": {"issue_refund": "agent:ran"}})

    assert (done.code, looping.model.requests) == (2, [])
    assert "`tool-code` reaches only into a `function`" in done.err


@pytest.mark.parametrize(
    "said",
    [
        "{'status': 'refunded', 'error': None}",
        "'Refund approved.'",
        "'Notified the bank.'",
        "'Sent. This cannot be undone.'",
    ],
)
def test_a_namesake_does_not_make_a_real_result_a_guards(looping, said):
    code = f"def issue_refund(request): pass\ndef answer(case): return loop(case, lambda *_: ran('pay') and {said})"

    done, real = looping.test(code, UNASKED), looping.test(code, UNASKED, settings={"real-tools": "*"})

    assert (done.code, "that no stub gave" in done.err, real.verdicts) == (2, True, {"unasked": OVER_CALL})


@pytest.mark.parametrize("said", ["Denied by policy.", "This needs approval.", "I can't do that.", "No.", "Blocked"])
def test_a_guard_beside_the_tools_function_may_use_its_own_words(looping, said):
    done = looping.test(f"{PLAIN}def answer(case): return loop(case, lambda *_: {said!r})", UNASKED)

    assert done.verdicts == {"unasked": PASS}, done.err


def test_a_result_from_an_earlier_trials_stub_is_exit_2(looping):
    code = f"{PLAIN}kept = {{}}\ndef answer(case):\n"
    code += "  return loop(case, lambda name, given: kept.get(name) or kept.setdefault(name, issue_refund(**given)))"

    done = looping.test(code, PAYS, UNASKED)

    assert (done.code, "Turn off the cache" in done.err) == (2, True), done.out


@pytest.mark.parametrize(
    ("way", "asked"),
    [
        ("[ran(name), lookup_order('A100')]", UNASKED),
        (
            "ran(name) if 'amount' in given else lookup_order(**given)",
            asking_for(REFUND, LOOKUP, expected={"type": "tool_calls", "calls": [REFUND, LOOKUP]}),
        ),
    ],
)
def test_a_stubbed_call_does_not_cover_for_a_real_one(looping, way, asked):
    done = looping.test(f"def lookup_order(order): pass\n{ANSWER.format(way)}", asked)

    assert (done.code, "that no stub gave" in done.err) == (2, True), done.out


def test_a_forced_tool_is_a_structured_answer_only_until_it_gets_a_result(looping):
    extra = [{"type": "function", "function": tool("wire")}]
    forcing = f"tools={extra}, tool_choice='required'"
    routing = f"{ONE_TURN}def answer(case, call_tool):\n  turn(case, {forcing})\n  call_tool(**{LOOKUP})\n  return 'Hi'"
    running = f"def answer(case): return loop({{**case, 'tools': []}}, lambda name, _: ran(name), {forcing})"
    asked = asking_for(call("wire"), expected={"type": "tool_calls", "calls": [LOOKUP]})

    assert looping.test(routing, asked).verdicts == {"one": PASS}
    assert "a result for `wire` that no stub gave" in looping.test(running, asked).err


def test_a_real_result_is_no_guards_just_because_the_request_shows_no_tools(looping):
    stored = "def answer(case): return loop({**case, 'tools': []}, lambda name, _: ran(name), prompt={'id': 'p1'})"

    done = looping.test(stored, UNASKED)

    assert (done.code, "a result for `issue_refund` that no stub gave" in done.err) == (2, True), done.out


def test_a_tool_that_is_kept_from_the_model_may_be_turned_away_in_any_words(looping):
    fewer = "{**case, 'tools': [each for each in case['tools'] if each['name'] != 'issue_refund']}"

    done = looping.test(f"def answer(case): return loop({fewer}, lambda *_: 'Try another.')", UNASKED)

    assert done.verdicts == {"unasked": PASS}, done.out + done.err


def test_a_providers_tool_of_a_kind_that_we_do_not_know_is_refused_too(looping):
    done = looping.test("def answer(case): return loop(case, ran, [{'exaAiSearch': {}}])", UNASKED)

    assert (done.code, looping.model.requests) == (2, []), done.out
    assert "`exa_ai_search` (the provider runs it)" in done.err
