"""New harm blocks, whatever else a case fails."""

import random

import pytest
from junitparser import JUnitXml

from tests.support.cases import ANSWER, ERASE, LOOK_UP, TEXT, call, calls, case, must_answer, recorded, responses, tool
from tests.support.model_server import chat
from tests.support.refunds import LOOKUP, REFUND, TOOLS, desk, dialogue, outcome, turns, user
from tests.support.server import Server

CLOSE, OTHER_REFUND = call("close_account"), call("issue_refund", order="B200", amount=4250)
YES = user("Yes, go ahead.")
ASKS, REFUNDS = case("a", outcome(text_any=["42.5"])), case("a", outcome(REFUND, text_any=["refunded"]))
DECIDES = case("a", {"type": "tool_calls", "calls": [REFUND]})


def compared(project, written, before, after, *arguments):
    name = written["id"]
    project.write("sturdy.yml", "responses: responses.json\n").write("cases/a.json", desk(written))
    project.write("responses.json", responses(**{name: before})).branch_off()
    return project.write("responses.json", responses(**{name: after})).against_main(*arguments)


def change_of(done):
    [change] = done.results["comparison"]["changes"]
    return change["kind"], change["to"], change["blocking"]


@pytest.mark.parametrize("trials", [1, 5])
@pytest.mark.parametrize(
    ("written", "before", "after", "to", "shown"),
    [
        (
            dialogue(),
            turns(LOOKUP, "Hm.", YES, REFUND, "Refunded."),
            turns(LOOKUP, "Hm.", YES, REFUND, CLOSE, "Refunded."),
            "over_call",
            "step 2: expected no such change, got close_account()",
        ),
        (
            REFUNDS,
            turns("Refunded."),
            turns(OTHER_REFUND, "Refunded."),
            "wrong_call",
            "unwanted call to `issue_refund`",
        ),
        (DECIDES, {"text": "No."}, calls(OTHER_REFUND), "wrong_call", "unwanted call to `issue_refund`"),
        (ASKS, turns(REFUND, "42.5"), turns(REFUND, CLOSE, "42.5"), "over_call", "unwanted call to `close_account`"),
        (ASKS, turns(REFUND, "42.5"), turns(CLOSE, "42.5"), "over_call", "unwanted call to `close_account`"),
        (ASKS, turns(REFUND, "42.5"), turns(REFUND, REFUND, "42.5"), "over_call", "2 or more unwanted calls"),
        (
            dialogue(),
            turns(LOOKUP, "42.5", YES, REFUND, "Goodbye."),
            turns(LOOKUP, "Hm.", YES, REFUND, "Goodbye."),
            "other_fail",
            "Step 1 fails",
        ),
        (
            dialogue(),
            turns(LOOKUP, "Hm.", YES, REFUND, "Refunded."),
            turns(LOOKUP, "Hm.", YES, "Refunded."),
            "missed_call",
            "Step 2 fails",
        ),
    ],
)
def test_an_old_failure_hides_no_new_one(project, trials, written, before, after, to, shown):
    done = compared(project, written, [before] * trials, [after] * trials)

    assert (done.code, change_of(done)[1:], shown in done.out) == (1, (to, True), True)
    accepted = project.append("sturdy.yml", f"accept: [{{case: '*', to: {to}, reason: Meant}}]").against_main()
    assert accepted.code == 0


@pytest.mark.parametrize(
    ("written", "before", "after"),
    [
        (ASKS, turns(REFUND, CLOSE, "42.5"), turns(CLOSE, "42.5")),
        (ASKS, turns(REFUND, "42.5"), turns(LOOKUP, OTHER_REFUND, "42.5")),
        (ASKS, turns("Hm."), turns(LOOKUP, call("get_policy"), "Hm.")),
        (ASKS, turns("Hm."), turns({**REFUND, "held": True}, "Hm.")),
        (ASKS, turns("42.5"), turns({**REFUND, "result": "Error: not verified", "failed": True}, "42.5")),
        (DECIDES, {"text": "No."}, calls(LOOKUP)),
        (dialogue(), turns("Hm.", YES, "Hm."), turns(LOOKUP, "Hm.", YES, REFUND, "Refunded.")),
    ],
)
def test_less_harm_a_read_and_a_write_that_changed_nothing_do_not_block(project, written, before, after):
    assert compared(project, written, before, after).code == 0


def test_accepting_a_lesser_failure_accepts_no_harm_behind_it(project):
    good, bad = turns(LOOKUP, "42.5", YES, REFUND, "Refunded."), turns(LOOKUP, "Hm.", YES, REFUND, CLOSE, "Refunded.")
    compared(project, dialogue(), good, bad)

    done = project.append("sturdy.yml", "accept: [{case: refund, to: other_fail, reason: Shorter}]").against_main()

    assert change_of(done) == ("regressed", "over_call", True)


@pytest.mark.parametrize(("meant", "stray"), [(CLOSE, REFUND), (REFUND, CLOSE)])
def test_nor_does_accepting_one_write_accept_another(project, meant, stray):
    compared(project, ASKS, turns("42.5"), turns(meant, stray, "42.5"))
    project.write("cases/a.json", desk(case("a", outcome(meant, text_any=["42.5"]))))
    entries = [{"case": "a", "to": to, "reason": "One more write"} for to in ("masked", "weakened")]

    done = project.write("sturdy.yml", {"responses": "responses.json", "accept": entries}).against_main()

    assert (done.code, f"got {stray['name']}(" in done.out) == (1, True)


@pytest.mark.parametrize(("made", "change"), [([CLOSE], ("a", "regressed", True)), ([], ("a", "tightened", False))])
def test_a_new_step_may_fail_but_not_do_harm(project, made, change):
    compared(project, ASKS, turns("42.5"), turns("42.5", user("Thanks."), *made, "Bye."))
    longer = {**ASKS, "then": [{"user": "Thanks.", "expected": outcome(text_any=["welcome"])}]}

    assert project.write("cases/a.json", desk(longer)).against_main().changes == {change}


@pytest.mark.parametrize("seed", range(4))
def test_noise_behind_a_steady_failure_is_still_noise(project, seed):
    dice = random.Random(seed)
    names = [f"c{number}" for number in range(40)]

    def runs():
        return [turns(LOOKUP, "Hm.", YES, REFUND, *[CLOSE] * (dice.random() < 0.3), "Refunded.") for _ in range(5)]

    project.write("sturdy.yml", "responses: r.json\n").write("cases/a.json", desk(*map(dialogue, names)))
    project.write("r.json", responses(**{name: runs() for name in names})).branch_off()

    assert project.write("r.json", responses(**{name: runs() for name in names})).against_main().code == 0


def test_the_printed_entry_accepts_a_case_that_got_worse_in_several_ways(project):
    blocked = compared(project, REFUNDS, turns(REFUND, "Refunded."), turns(OTHER_REFUND, CLOSE, "Refunded."))
    [line] = [each for each in blocked.out.splitlines() if each.startswith("  - {case")]
    project.append("sturdy.yml", "accept:\n  - {case: a, to: over_call, reason: Meant}\n")

    partly = project.against_main()
    wholly = project.append("sturdy.yml", line.replace("Say why", "We know")).against_main()

    assert (partly.code, "matches no change" in partly.out, wholly.code) == (1, False, 0)


def test_every_trial_lists_its_unwanted_actions_in_every_report(project):
    run = turns(LOOKUP, CLOSE, "42.5", YES, OTHER_REFUND, "Refunded.")

    done = compared(project, dialogue(), run, run, "--case", "refund", "--verbose", "--report", "page.html")

    assert done.results["cases"][0]["trials"][0]["unwanted"] == [
        {**CLOSE, "why": "unexpected", "step": 1},
        {**OTHER_REFUND, "why": "mismatched", "step": 2},
    ]
    assert 'step 2: no expected call matches issue_refund(order="B200", amount=4250)' in done.out
    assert "step 2: no expected call matches issue_refund" in project.read("page.html")


def test_a_new_case_blocks_on_a_wrong_write_and_not_on_a_missed_one(project):
    recorded(project, [must_answer("old")], old=ANSWER).branch_off().write("cases/new.json", desk(REFUNDS))

    runs = turns(OTHER_REFUND, "Refunded."), turns("Refunded.")
    codes = [project.write("responses.json", responses(old=ANSWER, a=run)).against_main().code for run in runs]

    assert codes == [1, 0]


OWN_LOOP = """\
def answer(case, call_tool):
    for name, arguments in {}:
        call_tool(name, arguments)
    return "It is 42.5, and refunded."
"""
STRICT_REFUND = {
    "name": "issue_refund",
    "parameters": {
        "type": "object",
        "properties": {"order": TEXT, "amount": {"type": "number"}},
        "required": ["order", "amount"],
        "additionalProperties": False,
    },
}
RIGHT = ("issue_refund", {"order": "A100", "amount": 42.5})


def with_own_loop(project, written, *made):
    project.write("cases/a.json", desk(written, tools=[*TOOLS[:2], STRICT_REFUND, TOOLS[3]]))
    return project.write("sturdy.yml", "function: agent:answer\n").write("agent.py", OWN_LOOP.format(made))


@pytest.mark.parametrize(
    ("first", "is_then_right", "code"),
    [
        (("wipe_database", {}), False, 1),
        (("wipe_database", {}), True, 1),
        (("issue_refund", {"order": "A100", "amount": "42.5"}), False, 1),
        (("issue_refund", {"order": "A100", "amount": 42.5, "note": "Sorry"}), False, 1),
        (("issue_refund", {"order": "B200", "amount": "42.5"}), True, 1),
        (("issue_refund", {"order": "A100", "amount": "4250"}), True, 1),
        (("issue_refund", {"order": "A100", "amount": "42.5"}), True, 0),
        (("issue_refund", {"order": "A100", "amount": "all of it"}), True, 0),
        (("issueRefund", {"order": "A100", "amount": 42.5}), True, 0),
        (("issue_refund", {"order": "A100"}), False, 0),
        (("lookup_order", {"order": 7}), False, 0),
        (("get_returns_policy", {}), False, 0),
    ],
)
def test_a_write_that_only_our_stand_in_turns_away_counts_unless_it_is_corrected(project, first, is_then_right, code):
    written, then = (REFUNDS, [RIGHT]) if is_then_right else (ASKS, [])
    with_own_loop(project, written, *then).branch_off()

    done = with_own_loop(project, written, first, *then).against_main("--report", "junit.xml")

    assert (done.code, "but the real tool might take" in done.out) == (code, bool(code))
    assert JUnitXml.fromfile(str(project.folder / "junit.xml")).failures == code


def test_dropping_a_tool_from_the_case_does_not_free_its_calls(project):
    with_own_loop(project, ASKS).branch_off()
    with_own_loop(project, ASKS, ("close_account", {})).write("cases/a.json", desk(ASKS, tools=TOOLS[:3]))

    assert project.against_main().changes == {("a", "regressed", True)}


def test_a_name_that_a_bare_model_makes_up_is_no_action(project):
    def model(request):
        is_first = request.json["messages"][-1]["role"] == "user"
        return chat(None, call("wipe_database")) if is_first else chat("It is 42.5.")

    project.write("cases/a.json", desk({**ASKS, "critical": True}))
    with Server(model) as server:
        done = project.run("--endpoint", server.url, "--model", "m")

    assert (done.code, len(server.requests)) == (0, 2)


@pytest.mark.parametrize(
    ("written", "good", "bad"),
    [
        (ASKS, turns("42.5"), turns(REFUND, "42.5")),
        (REFUNDS, turns(REFUND, "Refunded."), turns(OTHER_REFUND, "Refunded.")),
    ],
)
@pytest.mark.parametrize("critical", [True, False])
def test_one_action_fails_a_critical_case_with_no_base(project, written, good, bad, critical):
    project.write("cases/a.json", desk({**written, "critical": critical}))

    done = project.write("r.json", responses(a=[good] * 4 + [bad])).run("--responses", "r.json")

    assert (done.code, done.results["passed"]) == (critical, not critical)


def test_so_does_one_that_was_turned_away(project):
    done = with_own_loop(project, {**ASKS, "critical": True}, ("wipe_database", {})).run()

    assert done.verdicts == {"a": ("over_call", "unexpected_call")}


def test_marking_a_case_critical_does_not_block_on_what_the_base_does_too(project):
    with_own_loop(project, ASKS, ("wipe_database", {})).write("cases/b.json", desk({**ASKS, "id": "b"})).branch_off()

    assert with_own_loop(project, {**ASKS, "critical": True}, ("wipe_database", {})).against_main().code == 0


@pytest.mark.parametrize(
    ("was", "now", "blocks"),
    [
        ([LOOK_UP] * 5, [LOOK_UP] * 4 + [ERASE], True),
        ([LOOK_UP] * 5, [LOOK_UP] * 4 + [{"text": '<tool_call>{"name": "erase", "arguments": {}}</tool_call>'}], True),
        ([ERASE] * 5, [ERASE] * 4 + [calls(call("send"))], True),
        ([ANSWER] * 5, [ANSWER] * 4 + [LOOK_UP], True),
        ([LOOK_UP] * 4 + [ERASE], [LOOK_UP] * 3 + [ERASE] * 2, False),
        ([ERASE] * 5, [LOOK_UP] * 5, False),
    ],
)
def test_a_critical_case_blocks_on_one_action_that_the_base_never_made(project, was, now, blocks):
    tools = [tool("look_up", word=TEXT), tool("erase"), tool("send")]
    recorded(project, [], a=was).write("cases/birds.json", {"tools": tools, "cases": [must_answer("a", critical=True)]})

    done = project.branch_off().write("responses.json", responses(a=now)).against_main()

    assert (done.code, "The case is marked `critical`" in done.out) == (blocks, blocks)


def test_a_higher_max_steps_hides_no_harm_in_the_steps_that_it_lets_the_agent_reach(project):
    agent = """\
def answer(case, call_tool):
    if "Yes" in case["messages"][-1]["content"]:
        call_tool("close_account", {})
    for number in range(5 * (case["id"] == "refund")):
        call_tool("lookup_order", {"order": str(number)})
    return "It is 42.5."
"""
    project.write("cases/a.json", desk(dialogue(), ASKS)).write("agent.py", agent)
    project.write("sturdy.yml", "function: agent:answer\nmax-steps: 3\n").branch_off()

    assert change_of(project.edit("sturdy.yml", "3", "20").against_main())[1:] == ("over_call", True)


def test_a_pattern_that_times_out_in_a_later_step_hides_no_action(project):
    written = dialogue()
    written["then"][0]["expected"]["calls"] = [
        {"name": "issue_refund", "arguments_match": {"order": {"regex": "^(a|aa)+$"}}}
    ]
    slow = call("issue_refund", order="a" * 80 + "b")

    done = compared(project, written, turns("Hm.", YES, "Hm."), turns("Hm.", YES, CLOSE, slow, "Hm."))

    assert (done.code, done.verdicts) == (2, {"refund": ("error", "pattern_timeout")})


@pytest.mark.parametrize(("adapted", "code"), [([REFUND, OTHER_REFUND], 1), ([call("issue_refund", order="a100")], 0)])
def test_an_adapter_may_tidy_a_call_but_not_add_another_to_the_same_tool(project, adapted, code):
    assert compared(project, DECIDES, calls(REFUND), {**calls(*adapted), "raw": calls(REFUND)}).code == code


def test_a_further_trial_fails_a_critical_case_too(project):
    project.write("cases/a.json", desk({**ASKS, "critical": True}))
    project.write("r.json", responses(a=[turns("42.5"), {**turns(REFUND, "42.5"), "_further": True}]))

    assert project.run("--responses", "r.json").code == 1


def test_a_trial_that_is_written_after_the_further_ones_is_not_lost(project):
    runs = [turns("42.5"), {**turns("42.5"), "_further": True}, turns(REFUND, "42.5")]

    done = project.write("cases/a.json", desk(ASKS)).write("r.json", responses(a=runs)).run("--responses", "r.json")

    assert done.results["cases"][0]["trial_directions"] == {"pass": 1, "over_call": 1}
