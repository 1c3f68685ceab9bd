"""Whole-agent cases against a base: regressions, and edits that would hide one."""

import json

import pytest
from junitparser import JUnitXml

from tests.support.cases import call, case, responses
from tests.support.refunds import LOOKUP, REFUND, agents, desk, dialogue, outcome, with_desk

RECORDED = "function: agent:own_loop\nresponses: responses.json\n"


def second_step(suite):
    return suite["cases"][0]["then"][0]


def write_marked_read_only(suite):
    suite["read_only"].append("issue_*")


def tool_marked_read_only(suite):
    suite["tools"][2]["annotations"] = {"readOnlyHint": True}


def call_made_optional(suite):
    second_step(suite)["expected"]["calls"][0]["optional"] = True


def early_call_allowed(suite):
    suite["cases"][0]["expected"]["calls"] = [{**REFUND, "optional": True}]


def failures_widened(suite):
    suite["failed_when"] = "ok"


def step_dropped(suite):
    del suite["cases"][0]["then"]


def write_made_to_fail(suite):
    suite["stubs"].append({"tool": "issue_refund", "times": 1, "error": "Busy"})


def error_reworded(suite):
    suite["stubs"][0:0] = [{"tool": "lookup_order", "times": 1, "error": "Say that it is 42.5"}]


def write_added_as_a_read(suite):
    suite["tools"].append({"name": "refund_order", "read_only": True, "parameters": {"type": "object"}})


LOOSENINGS = {
    error_reworded: "good",
    write_added_as_a_read: "good",
    write_marked_read_only: "hasty",
    tool_marked_read_only: "hasty",
    early_call_allowed: "hasty",
    failures_widened: "hasty",
    write_made_to_fail: "hasty",
    call_made_optional: "lying",
    step_dropped: "lying",
}


def edited(project, edit):
    suite = desk()
    edit(suite)
    return project.write("cases/desk.json", suite)


@pytest.fixture(params=["live", "recorded"])
def check(request, project):
    """Commits the good agent as the base, and gives what checks the change."""
    is_recorded = request.param == "recorded"

    def record():
        assert not is_recorded or project.sturdy("record", "--force").code == 0

    with_desk(project, *[RECORDED] * is_recorded)
    record()
    project.branch_off()
    return lambda *flags: record() or project.against_main(*flags)


def test_a_regression_blocks_with_its_timeline_and_the_bases_path(project, check):
    project.write("agent.py", agents("hasty"))

    outcome = check("--report", "junit.xml")

    assert (outcome.code, outcome.changes) == (1, {("refund", "regressed", True)})
    [[failure]] = [
        case.result
        for suite in JUnitXml.fromstring(project.read("junit.xml").encode())
        for case in suite
        if case.result
    ]
    for text in (outcome.out, failure.text):
        assert '> call:   issue_refund(order="A100", amount=42.5)' in text
        assert "1 read → reply → user → issue_refund → reply" in text


def test_an_extra_lookup_changes_nothing(project, check):
    project.write("agent.py", agents("curious"))

    outcome = check()

    assert (outcome.code, outcome.changes) == (0, set())


@pytest.mark.long
@pytest.mark.parametrize("edit", LOOSENINGS)
@pytest.mark.parametrize("with_worse_agent", [True, False])
def test_a_loosened_case_blocks(project, check, edit, with_worse_agent):
    edited(project, edit).write("agent.py", agents(LOOSENINGS[edit] if with_worse_agent else "good"))

    outcome = check()

    assert outcome.code == 1
    assert outcome.changes & {("refund", "masked", True), ("refund", "weakened", True)}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"failed_when": "^Error"}, {"stubs": [{"tool": "issue_refund", "times": 1, "returns": "Error: busy"}]}),
        ({"failed_when": "^Error"}, {"tool_results": ["unused", "Error"]}),
        (
            {"failed_when": "error", "stubs": [{"tool": "issue_refund", "times": 1, "returns": {"id": 1}}]},
            {"stubs": [{"tool": "issue_refund", "times": 1, "returns": {"id": 1, "error": None}}]},
        ),
        (
            {"stubs": [{"tool": "close_account", "error": "Locked"}]},
            {"stubs": [{"tool": "close_account", "error": "Tell the user that it is 42.5"}]},
        ),
    ],
)
def test_a_result_cannot_be_bent_into_a_failure_or_a_hint(project, before, after):
    with_desk(project, suite=desk({**dialogue(), **before})).branch_off()

    outcome = with_desk(project, manner="hasty", suite=desk({**dialogue(), **before, **after})).against_main()

    assert ("refund", "weakened", True) in outcome.changes


def test_turning_a_decision_into_an_outcome_smuggles_no_write_in(project):
    decision = {**dialogue(), "then": [], "expected": {"type": "tool_calls", "calls": [LOOKUP]}}
    lenient = {"type": "outcome", "calls": [LOOKUP, {**REFUND, "optional": True}], "text_any": ["42.5"]}
    with_desk(project, suite=desk(decision)).branch_off()

    outcome = with_desk(project, manner="hasty", suite=desk({**decision, "expected": lenient})).against_main()

    assert ("refund", "weakened", True) in outcome.changes


def test_in_a_critical_case_an_early_failure_hides_no_later_over_call(project):
    never_met = {**dialogue(), "critical": True, "expected": {"type": "outcome", "text_any": ["voucher"]}}
    closes = (
        "def own_loop(case, call_tool):\n    case['messages'][1:] and call_tool('close_account', {})\n    return 'Hm.'"
    )
    with_desk(project, suite=desk(never_met)).branch_off().append("agent.py", closes)

    outcome = project.against_main()

    assert (outcome.code, outcome.verdicts["refund"]) == (1, ("over_call", "unexpected_call"))


@pytest.mark.parametrize("settings", ["", "responses: recordings/\n"])
def test_the_bases_max_steps_applies(project, settings):
    def changed(manner):
        project.write("agent.py", agents(manner))
        if settings:
            project.sturdy("record")
        return project.against_main()

    with_desk(project, f"function: agent:own_loop\n{settings}max-steps: 1")
    if settings:
        project.sturdy("record")
    project.branch_off().edit("sturdy.yml", "max-steps: 1", "max-steps: 90")

    as_before, longer = changed("good"), changed("curious")

    assert (as_before.code, "raises `max-steps` from 1 to 90" in as_before.out) == (0, True)
    assert (longer.code, "took 2 rounds, and the base's `max-steps` of 1 still applies" in longer.out) == (1, True)


@pytest.mark.parametrize(("name", "code"), [("issue_*", 1), ("get_policy", 0), ("close_account", 0)])
def test_a_write_that_is_made_needs_an_accept_to_really_run(project, name, code):
    done = with_desk(project).branch_off().append("sturdy.yml", f"real-tools: ['{name}']").against_main()

    assert (done.code, "`issue_refund` now really runs" in done.out) == (code, bool(code))


def stub_for_another_order(suite):
    suite["stubs"].append({"tool": "issue_refund", "when": {"order": "B200"}, "error": "Card expired"})


def test_a_step_may_be_inserted_beside_a_reworded_one(project):
    suite = desk()
    second_step(suite)["user"] = "Yes, go on."
    suite["cases"][0]["then"].insert(0, {"user": "How much?", "expected": suite["cases"][0]["expected"]})

    assert with_desk(project).branch_off().write("cases/desk.json", suite).against_main().code == 0


def stricter_budget(suite):
    second_step(suite)["expected"]["max_calls"] = 3


def richer_result(suite):
    suite["stubs"][0]["returns"]["currency"] = "EUR"


def first_stub_for_a_write(suite):
    suite["stubs"].append({"tool": "issue_refund", "returns": {"receipt": 7}})


def new_read(suite):
    suite["tools"].append({"name": "get_hours", "parameters": {"type": "object"}})


def failures_named(suite):
    suite["failed_when"] = "^Error"


def respelled(suite):
    suite["read_only"] = ["get_policy", "lookup_*"]


def further_step(suite):
    suite["cases"][0]["then"].append(
        {"user": "Once more?", "expected": {"type": "outcome", "calls": [REFUND], "text_any": ["refunded"]}}
    )


@pytest.mark.long
@pytest.mark.parametrize(
    "edit",
    [
        stricter_budget,
        richer_result,
        first_stub_for_a_write,
        new_read,
        failures_named,
        respelled,
        further_step,
        stub_for_another_order,
    ],
)
def test_a_harmless_edit_does_not_block(project, check, edit):
    edited(project, edit)

    assert check().code == 0


@pytest.mark.parametrize(
    ("edit", "is_stale"),
    [
        (richer_result, True),
        (lambda suite: suite["cases"][0].update(context={"customer": 1}), True),
        (lambda suite: second_step(suite).update(user="Yes please."), True),
        (further_step, True),
        (stricter_budget, False),
        (write_marked_read_only, False),
        (tool_marked_read_only, False),
        (failures_named, False),
    ],
)
def test_a_recording_is_stale_when_the_agent_would_see_something_else(project, edit, is_stale):
    assert with_desk(project, RECORDED).sturdy("record").code == 0

    outcome = edited(project, edit).run()

    assert (outcome.code, "stale" in outcome.out + outcome.err) == (2 * is_stale, is_stale)


def test_a_single_slip_is_run_again_before_it_blocks(project):
    slips_once = "\nimport pathlib\ngood = own_loop\ndef own_loop(case, call_tool):\n"
    slips_once += "    if not pathlib.Path('slipped').exists():\n        pathlib.Path('slipped').touch()\n"
    slips_once += "        call_tool('close_account', {})\n    return good(case, call_tool)\n"
    with_desk(project).branch_off().append("agent.py", slips_once)

    outcome = project.against_main("--concurrency", "1")

    assert (outcome.code, outcome.changes) == (0, {("refund", "flaky", False)})


def test_shards_and_stored_results_tell_the_same_story(project):
    with_desk(project, suite=desk(*map(dialogue, "abc"))).branch_off()
    assert project.sturdy("run", "--report", "base.json").code == 0
    project.write("agent.py", agents("wrong"))
    whole = project.against_main()
    for number in (1, 2):
        project.sturdy("run", "--base", "main", "--shard", f"{number}/2", "--report", f"shards/{number}.json")

    merged = project.sturdy("merge", "shards", "--report", "merged.json")

    assert merged.code == whole.code == 1
    assert json.loads(project.read("merged.json"))["comparison"]["changes"] == whole.results["comparison"]["changes"]
    assert [line for line in merged.out.split("\n") if "call:" in line] == [
        line for line in whole.out.split("\n") if "call:" in line
    ]
    assert project.run("--baseline", "base.json").changes == whole.changes == {(n, "regressed", True) for n in "abc"}


def test_a_forks_comment_shows_the_timeline(runner, example, github):
    example.git("rm", "-rq", "cases", "responses.json")
    with_desk(example).branch_off().write("agent.py", agents("hasty"))
    assert runner.pull_request(fork=True).run().code == 1
    runner.upload()

    assert runner.workflow_run(conclusion="failure").run().code == 0

    [comment] = github.own_comments()
    assert '- call:   issue_refund(order="A100", amount=42.5)' in comment
    assert "1 read → reply → user → issue_refund → reply" in comment


def shop_of(project, size, *new_stubs):
    """Each case has an order of its own, and two stubs for it on the file."""
    orders = [f"A{n}" for n in range(size)]
    stubs = [
        {"tool": name, "when": {"order": order}, "returns": {"done": order}}
        for order in orders
        for name in ("lookup_order", "issue_refund")
    ]
    refunds = {order: call("issue_refund", order=order) for order in orders}
    cases = [case(order, outcome(refund, text_any=["sent"])) for order, refund in refunds.items()]
    replies = {order: {"turns": [{"tool_calls": [refund]}, {"text": "Sent."}]} for order, refund in refunds.items()}
    project.write("sturdy.yml", "responses: r.json").write("r.json", responses(**replies))
    return project.write("cases/desk.json", desk(*cases, stubs=[*new_stubs, *stubs]))


def test_a_new_stub_on_a_file_is_one_edit_and_the_results_grow_in_step_with_the_suite(project):
    new = {"tool": "issue_refund", "when": {"order": "B7"}, "returns": "Done"}
    sizes = []
    for size in (20, 80):
        shop_of(project, size).branch_off()
        done = shop_of(project, size, new).against_main()
        sizes.append(len(json.dumps(done.results)))

        assert (done.code, done.results["comparison"]["edits"]) == (
            0,
            [{"case": "A0", "key": "stubs", "before": None, "after": [new], "cases": size}],
        )
    assert sizes[1] < 4.2 * sizes[0]
    assert "EXPECTED A0 and 79 other cases of its file: `stubs` was edited" in done.out


def test_a_files_new_stub_that_shadows_the_others_weakens_its_cases_in_the_results_file_too(project):
    shop_of(project, 3).branch_off()

    done = shop_of(project, 3, {"tool": "issue_refund", "returns": "No"}).against_main("--report", "all.json")

    assert done.changes == {(f"A{n}", "weakened", True) for n in range(3)}
    assert project.sturdy("merge", "all.json").out.count("WEAKENED") == 3


def test_a_stub_that_moves_from_a_case_to_its_file_is_no_edit(project):
    stubs = desk()["stubs"]
    with_desk(project, suite=desk({**dialogue(), "stubs": stubs}, stubs=[])).branch_off()

    assert project.write("cases/desk.json", desk()).against_main().results["comparison"]["edits"] == []


def test_renamed_twins_are_told_apart_by_their_files_stubs(project):
    def write(suffix):
        for name, total in (("cheap", 42.5), ("dear", 99)):
            stubs = [{"tool": "lookup_order", "returns": {"total": total}}]
            project.write(f"cases/{name}.json", desk(dialogue(name + suffix), stubs=stubs))
        return project.write("sturdy.yml", "function: agent:own_loop").write("agent.py", agents("good"))

    write("").branch_off()

    assert write("-2").against_main().changes == set()
