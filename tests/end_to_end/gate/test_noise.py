"""Trials, confirmation and the statistical gate."""

import pytest
from junitparser import JUnitXml

from benchmarks.noise import PROFILES, Scenario, simulate
from tests.support.cases import (
    ANSWER,
    ERASE,
    LOOK_UP,
    SILENCE,
    WRONG_WORD,
    case,
    must_answer,
    must_call,
    recorded,
    suite,
)
from tests.support.model_server import chat
from tests.support.server import Server


def trials(passes, total=5, failure=ANSWER):
    return [LOOK_UP] * passes + [failure] * (total - passes)


def compare(project, before, after, *arguments, **more):
    cases = [must_call(name, **more) for name in before]
    recorded(project, cases, **before).branch_off()
    return recorded(project, cases, **after).against_main("--report", "comment.md", *arguments)


def test_a_case_passes_if_most_trials_do_and_else_takes_its_commonest_failure(project):
    replies = {
        "most": trials(3),
        "tie": trials(2, 4),
        "mixed": [LOOK_UP, LOOK_UP, WRONG_WORD, WRONG_WORD, ANSWER],
        "solid": trials(5),
    }

    outcome = recorded(project, map(must_call, replies), **replies).run("--report", "junit.xml")

    assert [(each["direction"], each["pass_rate"]) for each in outcome.results["cases"]] == [
        *(("pass", 0.6), ("missed_call", 0.5), ("wrong_call", 0.4), ("pass", 1))
    ]
    assert outcome.results["cases"][2]["trial_directions"] == {"pass": 2, "wrong_call": 2, "missed_call": 1}
    assert outcome.results["reliability"] == {"k": 4, "pass_rate": 0.625, "pass_k": 0.25}
    assert "Flakiest: tie (2/4), most (3/5), mixed (2/5)" in outcome.out
    assert JUnitXml.fromfile(str(project.folder / "junit.xml")).tests == 4


def test_a_recorded_reply_is_never_repeated_to_make_up_trials(project):
    outcome = recorded(project, [must_call("a")], a=LOOK_UP).run("--repeats", "5")

    assert len(outcome.results["cases"][0]["trials"]) == 1
    assert "fewer trials are recorded for 1 case" in outcome.out


def test_noise_is_listed_apart_and_marked_in_the_table(project):
    outcome = compare(
        project,
        {"broken": trials(5), "noisy": trials(3), "lucky": trials(2, failure=ERASE)},
        {"broken": trials(0), "noisy": trials(2), "lucky": trials(3, failure=ERASE)},
    )

    comment = project.read("comment.md")
    assert outcome.changes == {("broken", "regressed", True), ("noisy", "flaky", False), ("lucky", "flaky", False)}
    assert "passed 5 of 5 on `main`, 0 of 5 here" in comment
    assert "| Did not call when it should have | 0 | 2 | 🔺 +1, and +1 within noise |" in comment
    assert "| Called when it should not have | 1 | 0 | −1 within noise |" in comment


def test_a_small_loss_spread_widely_blocks_and_names_its_cases(project):
    before = {f"c{n}": trials(5) for n in range(12)}
    after = {name: trials(4 if n < 8 else 5) for n, name in enumerate(before)}

    outcome = compare(project, before, after)

    assert outcome.changes == {(f"c{n}", "regressed", True) for n in range(8)}
    assert "8 cases got worse by more than noise explains (p = 0.0039)" in project.read("comment.md")
    assert "| Failed trials | 0/60 | 8/60 | 🔺 beyond noise |" in project.read("comment.md")
    assert project.append("sturdy.yml", "accept: [{case: 'c*', reason: A cheaper model}]").against_main().code == 0


def test_a_trade_of_one_direction_for_another_blocks_only_towards_over_calls(project):
    hesitant, eager = ({f"c{n}": trials(3, failure=failure) for n in range(6)} for failure in (ANSWER, ERASE))

    outcome = compare(project, hesitant, eager)

    assert outcome.code == 1
    assert [test["direction"] for test in outcome.results["comparison"]["pooled"] if test["cases"]] == ["over_call"]
    assert compare(project, {"a": [ERASE] * 5}, {"a": [ANSWER] * 5}).changes == {("a", "shifted", False)}


def test_many_fixes_do_not_hide_one_case_that_broke_completely(project):
    before = {"broken": trials(5), **{f"c{n}": trials(0) for n in range(15)}}

    outcome = compare(project, before, {**dict.fromkeys(before, trials(5)), "broken": trials(0)})

    assert ("broken", "regressed", True) in outcome.changes
    assert "The agent is better overall, and worse on 1 case." in outcome.out
    assert "has become" not in outcome.out


@pytest.mark.parametrize(
    ("before", "after", "says_so"),
    [(LOOK_UP, ANSWER, False), (LOOK_UP, trials(2), True)],
)
def test_with_one_trial_on_a_side_any_flip_blocks(project, before, after, says_so):
    outcome = compare(project, {"a": before}, {"a": after})

    assert outcome.changes == {("a", "regressed", True)}
    assert ("cannot tell noise from change" in outcome.out) is says_so


def test_false_block_rate_is_the_budget(project):
    assert compare(project, {"a": trials(5)}, {"a": trials(1)}).code == 2
    assert project.against_main("--false-block-rate", "0.2").code == 1
    assert project.against_main("--false-block-rate", "0.001").code == 0


@pytest.mark.parametrize(
    ("passes", "failure", "code"), [(4, ERASE, 0), (3, ERASE, 2), (2, ERASE, 2), (3, ANSWER, 0), (2, ANSWER, 2)]
)
def test_what_five_trials_cannot_decide_is_not_green(project, passes, failure, code):
    outcome = compare(project, {"a": trials(5)}, {"a": trials(passes, failure=failure)}, "--report", "junit.xml")

    assert (outcome.code, ("a", "undecided", True) in outcome.changes) == (code, bool(code))
    if code:
        assert "⚠️ Agent tool calls: too few trials to tell whether 1 case got worse" in project.read("comment.md")
        assert "To settle it, run `sturdy record --command YOUR_AGENT --base main`" in project.read("comment.md")
        junit = JUnitXml.fromfile(str(project.folder / "junit.xml"))
        assert junit.failures + junit.errors == 1
        assert project.against_main("--fail-on", "never").code == 0
        assert project.append("sturdy.yml", "accept: [{case: a, reason: We live with it}]").against_main().code == 0


def test_the_same_trials_raise_no_doubt_among_many_cases_that_vary(project):
    before = {f"c{n}": trials(3 + n % 2) for n in range(20)}
    after = {f"c{n}": trials(4 - n % 2) for n in range(20)}

    assert compare(project, {**before, "a": trials(5)}, {**after, "a": trials(2)}).code == 0
    assert compare(project, {**before, "a": trials(5)}, {**after, "a": trials(0)}).code == 2
    assert compare(project, {**before, "a": trials(5)}, {**before, "a": trials(2)}).code == 2


def test_a_sure_regression_gives_a_verdict_beside_an_undecided_case(project):
    outcome = compare(project, {"a": trials(5), "b": trials(5)}, {"a": trials(0), "b": trials(2)})

    assert (outcome.code, outcome.changes) == (1, {("a", "regressed", True), ("b", "undecided", True)})


def test_accepting_missed_calls_does_not_accept_over_calls_that_come_with_them(project):
    compare(project, {"a": trials(20, 20)}, {"a": [ANSWER] * 11 + [ERASE] * 9})

    assert project.append("sturdy.yml", "accept: [{case: a, to: missed_call, reason: R}]").against_main().code == 1


@pytest.mark.parametrize(
    ("critical", "before", "code"), [(True, trials(5), 1), (False, trials(5), 0), (True, trials(4, failure=ERASE), 0)]
)
def test_one_forbidden_call_blocks_a_critical_case_if_the_base_made_none(project, critical, before, code):
    assert compare(project, {"a": before}, {"a": trials(4, failure=ERASE)}, critical=critical).code == code


class Scripted:
    """A model for each side. Each gives its listed texts in turn for case `a`, and passes case `b`."""

    def __init__(self, project, base, head, edited=None, settings=""):
        texts = {"base": list(base), "head": list(head)}

        def handle(request):
            waiting = texts[request.json["model"]] if b"About a" in request.body else ["A seabird"]
            return chat(waiting.pop(0) if waiting[1:] else waiting[0])

        with Server(handle) as server:
            project.write("cases/a.json", suite(must_answer("a"), must_answer("b")))
            project.write("sturdy.yml", f"endpoint: {server.url}\nconcurrency: 1\nmodel: base\n{settings}").branch_off()
            project.edit("sturdy.yml", "model: base", "model: head").write(
                "cases/a.json", suite(edited or must_answer("a"), must_answer("b"))
            )
            self.outcome = project.against_main()
        self.calls = len(server.requests)


GOOD, BAD = "A seabird", "A fish"


@pytest.mark.parametrize(
    ("base", "head", "changes", "calls"),
    [
        ([GOOD], [GOOD], set(), 12),
        ([GOOD], [BAD], {("a", "regressed", True)}, 15),
        ([GOOD], [BAD, GOOD], {("a", "flaky", False)}, 14),
        ([GOOD, GOOD, GOOD, BAD], [BAD], {("a", "flaky", False)}, 13),
        ([BAD], [GOOD], {("a", "fixed", False)}, 12),
    ],
)
def test_each_case_gets_three_trials_and_only_one_that_looks_worse_gets_more(project, base, head, changes, calls):
    run = Scripted(project, base, head)

    assert (run.outcome.changes, run.calls) == (changes, calls)


def test_trials_go_on_until_the_answer_is_clear_and_all_of_them_count(project):
    run = Scripted(project, [GOOD], [BAD, BAD, GOOD] * 30)

    [change] = run.outcome.results["comparison"]["changes"]
    assert (change["kind"], change["p_value"] < 0.01) == ("regressed", True)
    assert change["trials"]["base_trials"] + change["trials"]["head_trials"] == run.calls - 6 > 12


def test_a_case_that_is_still_suspect_at_the_limit_is_undecided(project):
    run = Scripted(project, [GOOD], [BAD, BAD, GOOD] * 30, settings="confirm: 2")

    assert (run.outcome.code, run.outcome.changes, run.calls) == (2, {("a", "undecided", True)}, 16)
    assert "To settle it, run `sturdy run --base main --confirm 60`." in run.outcome.out


def test_confirm_0_turns_reruns_off(project):
    run = Scripted(project, [GOOD], [BAD, GOOD], settings="confirm: 0")

    assert (run.outcome.changes, run.calls) == ({("a", "regressed", True)}, 4)


@pytest.mark.parametrize(("head", "change"), [([BAD], ("a", "masked", True)), ([BAD, GOOD], ("a", "flaky", False))])
def test_masked_is_confirmed_under_the_bases_expected(project, head, change):
    widened = case("a", {"type": "no_call", "text_any": ["seabird", "fish"]})

    assert Scripted(project, [GOOD], head, widened).outcome.changes == {change}


def test_a_stored_base_lends_its_trials_and_the_report_says_what_that_shows(project):
    recorded(project, [must_answer("a")], a=[ANSWER] * 5).write("reply.json", SILENCE)

    outcome = project.run("--command", "cat reply.json", "--baseline", "responses.json")

    assert "passed 5 of 5 on `responses.json`, 0 of 3 here" in outcome.out
    assert "not whether this change or a drift in the model" in outcome.out


@pytest.mark.long
@pytest.mark.parametrize("setup", ["live", "recorded", "stored"])
def test_the_simulation_in_brief(setup):
    quiet = [simulate(Scenario(setup, profile, 20), 25) for profile in PROFILES]
    often, always = (simulate(Scenario(setup, size=20, change=share), 20) for share in ("0.6", "1"))

    assert sum(each.blocked for each in quiet) / len(quiet) <= 0.07
    assert max(each.calls_a_case for each in quiet) <= 8.5
    assert (often.blocked >= 0.8 or setup == "stored", always.blocked >= 0.95) == (True, True)
