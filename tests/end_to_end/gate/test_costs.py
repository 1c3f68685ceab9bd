"""Remarks on tokens, latency and steps, and `max-increase`."""

import pytest

from benchmarks.cost_noise import share_blocked
from tests.support.cases import ANSWER, case, must_answer, recorded, responses, suite
from tests.support.refunds import LOOKUP, agents, desk, turns, with_desk
from tests.support.runner import Runner

IDS = [f"c{number}" for number in range(8)]
ACCEPT = 'accept: [{case: "%s", to: %s, reason: %s}]\n'


def reply(tokens=None, milliseconds=None):
    usage = {"usage": {"input_tokens": tokens - 1, "output_tokens": 1}} if tokens else {}
    return {**ANSWER, **usage, **({} if milliseconds is None else {"latency_ms": milliseconds})}


def by_case(replies):
    return dict(zip(IDS, replies, strict=False))


def changed(project, before, after, settings=""):
    recorded(project, list(map(must_answer, IDS[: len(before)])), **by_case(before))
    project.append("sturdy.yml", settings).branch_off()
    return project.write("responses.json", responses(**by_case(after)))


def headline(outcome):
    return outcome.out.splitlines()[-3]


def test_a_large_rise_is_remarked_on_everywhere_and_does_not_block(project):
    changed(project, [reply(31)] * 2, [reply(7667)] * 2)

    outcome = project.against_main("--report", "r.md", "--report", "r.html")

    assert (outcome.code, headline(outcome)) == (0, "Open: no regressions against `main`, tokens up 24,632%.")
    remark = "Tokens rose from 31 a case on `main` to 7,667 here (247 times as much)."
    assert remark in outcome.out
    assert remark in project.read("r.md")
    assert "to 7,667 here" in project.read("r.html")
    assert outcome.results["format"] == 10


@pytest.mark.parametrize(("after", "remark"), [(124, None), (125, "rose"), (81, None), (80, "fell")])
def test_only_a_large_change_in_tokens_gets_a_remark(project, after, remark):
    out = changed(project, [reply(100)], [reply(after)]).against_main().out

    assert [word for word in ("rose", "fell") if f"Tokens {word}" in out] == [remark] * bool(remark)


@pytest.mark.parametrize(("after", "code"), [(110, 0), (111, 1)])
def test_a_budget_blocks_once_it_is_exceeded(project, after, code):
    assert changed(project, [reply(100)], [reply(after)], "max-increase: {tokens: 0.1}").against_main().code == code


def test_an_overrun_names_the_budget_the_cases_and_the_way_to_accept_it(project, tmp_path):
    changed(project, [reply(100)] * 3, [reply(100), reply(400), reply(130)], "max-increase: {tokens: 25%}")

    outcome = project.against_main("--report", tmp_path / "r.json", "--report", "r.md")

    assert headline(outcome) == "Blocked: tokens up 110%, over the budget of 25%."
    for text in (outcome.out, project.read("r.md")):
        assert "Most in `c1` (100 → 400), `c2` (100 → 130)." in text
        assert '  - {case: "*", to: tokens, reason: "Say why this is intended"}' in text
    assert (outcome.results["format"], outcome.results["comparison"]["costs"]["tokens"]["state"]) == (10, "over")
    assert project.sturdy("merge", tmp_path / "r.json").out == outcome.out


def test_cases_are_paired_so_a_dear_new_one_costs_nothing_and_a_cheap_one_hides_nothing(project):
    changed(project, [reply(100)], [], "max-increase: {tokens: 0.25}\n")
    settings = project.read("sturdy.yml")

    def code(old, new):
        recorded(project, [must_answer("c0"), must_answer("new")], c0=reply(old), new=reply(new))
        return project.write("sturdy.yml", settings).against_main().code

    assert (code(100, 9000), code(150, 2)) == (0, 1)


@pytest.mark.parametrize("edit", ["max-increase: {tokens: 1000}", ""])
def test_the_bases_budget_applies(project, edit):
    changed(project, [reply(100)], [reply(200)], "max-increase: {tokens: 0.25}")

    outcome = project.edit("sturdy.yml", "max-increase: {tokens: 0.25}", edit).against_main()

    assert (outcome.code, "This change edits `max-increase`" in outcome.out) == (1, True)


def test_a_new_budget_waits_until_it_is_merged(project):
    changed(project, [reply(100)], [reply(200)]).append("sturdy.yml", "max-increase: {tokens: 0.25}")

    assert project.against_main().code == 0


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        (ACCEPT % ("*", "tokens", "It reads the manual now"), 0),
        (ACCEPT % ("c1", "tokens", "It reads the manual now"), 0),
        (ACCEPT % ("c0", "tokens", "It reads the manual now"), 1),
        (ACCEPT % ("*", "latency", "It reads the manual now"), 1),
        (ACCEPT % ("*", "null", "It reads the manual now"), 1),
        (ACCEPT % ("*", "tokens", "Say why this is intended"), 1),
    ],
)
def test_only_an_entry_for_that_measure_and_the_dear_case_accepts_it(project, entry, code):
    changed(project, [reply(100)] * 2, [reply(100), reply(900)], "max-increase: {tokens: 0.25}\n")

    assert project.append("sturdy.yml", entry).against_main().code == code


def test_a_merged_entry_excuses_nothing_until_it_has_a_new_reason(project):
    changed(project, [reply(100)], [reply(200)], "max-increase: {tokens: 0.25}\n" + ACCEPT % ("*", "tokens", "Once"))

    assert project.against_main().code == 1
    assert project.edit("sturdy.yml", "Once", "Again").against_main().code == 0


def test_fail_on_never_lets_it_through_and_says_so(project):
    outcome = changed(project, [reply(100)], [reply(200)], "max-increase: {tokens: 0}\nfail-on: never").against_main()

    assert headline(outcome) == "Open: tokens up 100%, over the budget of 0%, let through by `fail-on: never`."


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ([500] * 8, [1100, 900, 1000, 1200, 950, 1050, 990, 1010], "over"),
        ([500] * 8, [500] * 7 + [20_000], "noise"),
        ([500, 900, 300, 700] * 2, [2000, 500, 1500, 400] * 2, "noise"),
        ([2] * 8, [20] * 8, "noise"),
        ([500] * 8, [700] * 8, "within"),
        ([[500, 480, 520] * 2] * 8, [[500, 480, 520] * 2] * 7 + [[20_000, 21_000, 19_000] * 2], "over"),
        ([500] * 8, [500] * 3 + [15_000] * 5, "over"),
        ([500] * 4, [5000] * 4, "too_few"),
        ([[500, 480, 520, 510, 490]], [[1500, 1480, 1520, 1510, 1490]], "over"),
        ([[500, 480, 520, 510, 490]], [[500, 480, 520, 510, 49_000]], "within"),
    ],
)
def test_latency_blocks_only_beyond_noise(project, before, after, state):
    def replies(times):
        return [[reply(None, ms) for ms in each] if isinstance(each, list) else reply(None, each) for each in times]

    outcome = changed(project, replies(before), replies(after), "max-increase: {latency: 0.5}").against_main()

    assert outcome.results["comparison"]["costs"]["latency"]["state"] == state
    assert outcome.code == {"over": 1, "too_few": 2}.get(state, 0)
    assert ("noise could explain it" in outcome.out) == (state == "noise")
    assert ("To settle it, run `sturdy record --command YOUR_AGENT --base main --repeats 5`" in outcome.out) == (
        state == "too_few"
    )


@pytest.mark.parametrize(
    ("measure", "before", "after"),
    [("tokens", None, None), ("tokens", None, 100), ("latency", 9, 9), ("steps", 9, 9)],
)
def test_a_budget_that_cannot_be_measured_says_so(project, measure, before, after):
    outcome = changed(project, [reply(before)], [reply(after)], f"max-increase: {{{measure}: 0.25}}").against_main()

    assert f"warning: The `max-increase` for {measure} cannot be measured: no case has" in outcome.out
    assert headline(outcome) == f"Open: no regressions against `main`, the budget for {measure} not measured."


def test_so_does_one_that_covers_only_some_cases_or_has_no_base(project):
    changed(project, [reply(100), reply(), reply()], [reply(100)] * 3, "max-increase: {tokens: 0.25}")

    assert "for tokens covers only 1 of 3 cases" in project.against_main().out
    assert "for tokens cannot be measured, since there is no base" in project.run().out


def test_a_reworded_case_does_not_leave_the_budget_unnoticed_but_a_new_one_was_never_in_it(project):
    changed(project, [reply(100)] * 2, [reply(100), reply(9000), reply(9000)], "max-increase: {tokens: 0.25}")
    project.write("cases/birds.json", suite(*map(must_answer, IDS[:3]))).edit("cases/birds.json", "About c1", "On c1")

    assert "for tokens covers only 1 of 2 cases. The others lack a figure, or their" in project.against_main().out


def test_a_new_context_does_not_take_a_case_out_of_the_budget(project):
    changed(project, [reply(100)], [reply(9000)], "max-increase: {tokens: 0.25}")

    assert (
        project.write("cases/birds.json", suite(must_answer("c0", context={"mood": "fine"}))).against_main().code == 1
    )


def test_reworded_cases_leave_nothing_to_measure(project):
    changed(project, [reply(31)], [reply(7000)], "max-increase: {tokens: 0.25}").edit("cases/birds.json", "About", "On")

    assert "cannot be measured: no case ran on both sides with the same conversation" in project.against_main().out


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ([100] * 3, [100, 300, 100], "over"),
        ([100] * 3, [60, 300, 100], "too_few"),
        ([100] * 8, [90, *[300] * 7], "over"),
        ([100] * 8, [99, 5000, *[100] * 6], "too_few"),
        ([100] * 8, [60, 500, 80, 130, 90, 110, 70, 140], "noise"),
        ([[100, 101, 102]] * 8, [[100, 50_000, 50_000], *[[102, 100, 101]] * 7], "too_few"),
        ([[100] * 4 + [2000]], [[100] * 3 + [2000] * 2], "noise"),
        ([[90, 110, 100, 95, 105]], [[190, 210, 200, 195, 205]], "over"),
        ([[100] * 5] * 2, [[60] * 5, [300] * 5], "over"),
    ],
)
def test_tokens_block_only_beyond_noise(project, before, after, state):
    def replies(counts):
        return [list(map(reply, each)) if isinstance(each, list) else reply(each) for each in counts]

    changed(project, replies(before), replies(after), "max-increase: {tokens: 0.25}")

    outcome = project.against_main("--report=r.xml")

    assert outcome.results["comparison"]["costs"]["tokens"]["state"] == state
    assert outcome.code == {"over": 1, "too_few": 2, "noise": 0}[state]
    assert ('<failure type="max-increase" message="tokens up ' in project.read("r.xml")) == (state != "noise")


def test_steps_block_only_beyond_noise(project):
    def write(long_runs):
        runs = [turns(*[LOOKUP] * (12 if trial < long_runs else 1), "It is 42.5.") for trial in range(5)]
        return project.write("responses.json", responses(a=runs))

    project.write("cases/a.json", desk(case("a", {"type": "outcome", "text_any": ["42.5"]})))
    write(1).write("sturdy.yml", "responses: responses.json\nmax-increase: {steps: 0.25}").branch_off()

    assert [write(long_runs).against_main().code for long_runs in (2, 5)] == [0, 1]


@pytest.mark.parametrize(
    ("measure", "after"),
    [("tokens", [reply(None, 9)] * 2), ("tokens", [reply(9, 9), [reply(9), reply()]]), ("latency", [reply(9)] * 2)],
)
def test_a_budget_that_only_the_base_could_measure_is_not_passed(project, measure, after):
    changed(project, [reply(9, 9)] * 2, after, f"max-increase: {{{measure}: 0.25}}")

    done = project.against_main()

    assert done.code == 2
    assert f"No verdict: the budget for {measure} can no longer be checked in" in done.out
    assert f"`c1` had a figure for {measure}, which is missing here" in done.out
    accepted = project.append("sturdy.yml", f"\naccept: [{{case: '*', to: {measure}, reason: It is not reported}}]")
    assert accepted.against_main().code == 0


def test_a_live_agent_that_takes_more_steps_is_over_its_budget(project):
    with_desk(project, "function: agent:one_decision\nmax-increase: {steps: 0.2}\n").branch_off()

    outcome = project.write("agent.py", agents("curious")).against_main()

    assert headline(outcome) == "Blocked: turns up 25%, over the budget of 20%."
    assert "Turns rose from 4 a case on `main` to 5 here (+25%)." in outcome.out


@pytest.mark.parametrize(
    "flags",
    [
        ['{"tokens": 0.25, "latency": 0.5}'],
        ["{tokens: 0.25, latency: 0.5}"],
        ["tokens: 25%\nlatency: 50 %\n"],
        ["tokens=.25", "latency:+50%"],
        ["tokens=0.25,latency=0.5"],
    ],
)
def test_the_ways_to_type_a_budget(project, flags):
    recorded(project, [must_answer("a")], a=ANSWER)

    outcome = project.run(*(f"--max-increase={each}" for each in flags))

    assert outcome.results["gate"]["settings"]["max-increase"] == {"tokens": 0.25, "latency": 0.5}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{token: 0.25}", "has the unknown key `token`. Did you mean `tokens`?"),
        ("0.25", "must give each measure a share"),
        ("{tokens: -0.1}", "must give `tokens` a number from 0 to 1,000,000"),
        ("{tokens: true}", "must give `tokens` a number"),
        ("{tokens: null}", "must give `tokens` a number"),
        ("{tokens: 1.5x}", "must give `tokens` a number"),
        ("{tokens: 2000000}", "must give `tokens` a number"),
        ("'tokens: 0,25'", "must give `tokens` a number"),
        ("[{tokens: 1}, {tokens: 2}]", "names `tokens` twice"),
    ],
)
def test_a_bad_budget_is_named_with_its_line(project, written, message):
    outcome = recorded(project, [must_answer("a")], a=ANSWER).append("sturdy.yml", f"max-increase: {written}").run()

    assert (outcome.code, f"sturdy.yml:2: `max-increase` {message}" in outcome.err) == (2, True)


def test_a_percentage_without_its_sign_gets_a_warning(project):
    outcome = changed(project, [reply(100)], [reply(100)], "max-increase: {tokens: 25}").against_main()

    assert "allows 2,500% more. If you meant 25%, write `25%`." in outcome.out


@pytest.mark.parametrize("sharded", [False, True])
def test_the_action_blocks_annotates_and_comments(project, github, tmp_path, sharded):
    changed(project, [reply(100)] * 8, [reply(200)] * 8, "max-increase: {tokens: 0.25}")
    runner = Runner(project, github, tmp_path / "runner").pull_request()
    for number in (1, 2) if sharded else ():
        assert runner.run({"shard": f"{number}/2", "output-dir": f"../shards/{number}"}).code == 0

    step = runner.run({"results": "../shards"} if sharded else None)

    assert (step.code, step.outputs["blocked"]) == (1, "true")
    assert "::error title=max-increase::Tokens up 100%25, over the budget" in step.log
    assert "### ❌ Agent tool calls: tokens up 100%, over the budget of 25%" in github.own_comments()[0]


@pytest.mark.parametrize("measure", ["latency", "tokens"])
def test_noisy_figures_seldom_block_and_a_real_rise_does(measure):
    assert share_blocked(measure, 10, 1, 1, 300) <= 0.05
    assert share_blocked(measure, 10, 3, 1.5, 300) <= 0.07
    assert share_blocked(measure, 10, 5, 3, 50) >= 0.9
