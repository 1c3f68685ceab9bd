"""Change kinds, `fail-on`, `accept` and the first run, against a base in git."""

import re

import pytest

from tests.support.cases import (
    ANSWER,
    ERASE,
    LOOK_UP,
    SILENCE,
    WRONG_WORD,
    must_answer,
    must_call,
    recorded,
    responses,
    suite,
)


@pytest.fixture
def regressed(project):
    recorded(project, [must_call("a"), must_answer("b")], a=LOOK_UP, b=ANSWER).branch_off()
    return project.respond("a", **ANSWER)


def test_every_kind_of_change_in_replies(project):
    before = {
        "steady": LOOK_UP,
        "broke": LOOK_UP,
        "mended": ANSWER,
        "worse": ANSWER,
        "sideways": ANSWER,
        "known": ANSWER,
    }
    recorded(project, map(must_call, [*before, "lost", "dropped"]), **before, lost=LOOK_UP, dropped=ANSWER).branch_off()
    after = {**before, "broke": WRONG_WORD, "mended": LOOK_UP, "worse": ERASE, "sideways": WRONG_WORD}
    after.update(new_good=LOOK_UP, new_wrong=WRONG_WORD, new_eager=ERASE)
    recorded(project, map(must_call, [*after, "new_mute"]), **after)

    outcome = project.against_main()

    assert outcome.code == 1
    assert outcome.changes == {
        ("broke", "regressed", True),
        ("mended", "fixed", False),
        ("worse", "shifted", True),
        ("sideways", "shifted", False),
        ("lost", "removed", True),
        ("dropped", "removed", False),
        ("new_good", "added", False),
        ("new_wrong", "added", False),
        ("new_eager", "added", True),
        ("new_mute", "added", True),
    }
    assert outcome.results["comparison"]["deltas"] == {
        "over_call": 1,
        "missed_call": -3,
        "wrong_call": 2,
        "other_fail": 0,
    }


def test_a_regression_blocks_even_if_the_totals_are_level(example):
    outcome = example.make_eager().against_main()

    assert (outcome.code, outcome.results["passed"], outcome.results["base"]["passed"]) == (1, 4, 4)


def test_known_failures_do_not_block_and_identical_replies_are_pointed_out(example):
    outcome = example.against_main()

    assert (outcome.code, outcome.changes) == (0, set())
    assert "the agent itself was not run" in outcome.out


def test_the_base_is_the_merge_base_and_the_checkout_is_left_alone(regressed):
    regressed.commit()
    regressed.git("checkout", "--quiet", "main")
    regressed.respond("a", **ANSWER).commit("Main breaks the same case later")
    regressed.git("checkout", "--quiet", "change")
    files = {path: path.read_bytes() for path in regressed.folder.rglob("*") if path.is_file()}

    assert regressed.against_main().changes == {("a", "regressed", True)}
    assert {path: path.read_bytes() for path in regressed.folder.rglob("*") if path.is_file()} == files


def test_an_absolute_path_still_means_the_bases_own_file(regressed):
    assert regressed.against_main("--responses", regressed.folder / "responses.json").changes == {
        ("a", "regressed", True)
    }


@pytest.mark.parametrize(
    ("fail_on", "codes"),
    [("regression", (1, 0, 0)), ("new-failure", (1, 1, 0)), ("any-failure", (1, 1, 1)), ("never", (0, 0, 0))],
)
def test_fail_on(project, fail_on, codes):
    cases = [must_call("a"), must_call("known")]
    recorded(project, cases, a=LOOK_UP, known=ANSWER).branch_off()

    def code(cases, **replies):
        return recorded(project, cases, known=ANSWER, **replies).against_main("--fail-on", fail_on).code

    assert (
        code(cases, a=ANSWER),
        code([*cases, must_call("new")], a=LOOK_UP, new=ANSWER),
        code(cases, a=LOOK_UP),
    ) == codes
    assert project.run("--fail-on", fail_on).code == (0 if fail_on == "never" else 1)


def test_an_error_is_exit_2_even_under_never(regressed):
    outcome = regressed.respond("a", reply={"error": {"message": "Overloaded"}}).against_main("--fail-on", "never")

    assert (outcome.code, outcome.results["errors"], outcome.changes) == (2, 1, set())
    assert sum(outcome.results["directions"].values()) == 0


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ("{case: a, reason: R}", 0),
        ("{case: '*', to: missed_call, reason: R}", 0),
        ("{case: a, to: over_call, reason: R}", 1),
        ("{case: b, reason: R}", 1),
    ],
)
def test_accept_lets_through_only_what_it_names(regressed, entry, code):
    assert regressed.append("sturdy.yml", f"accept: [{entry}]").against_main().code == code


def test_an_accept_entry_counts_only_while_the_base_lacks_it(project):
    recorded(project, [must_call("a")], a=LOOK_UP).append(
        "sturdy.yml", "accept: [{case: a, reason: Long ago}]"
    ).branch_off()

    assert project.respond("a", **ANSWER).against_main().code == 1
    assert project.edit("sturdy.yml", "Long ago", "Today").against_main().code == 0


def paste_accept_lines(project):
    printed = re.search(r"```yaml\n(.*?)```", project.read("comment.md"), re.DOTALL)[1]
    project.append("sturdy.yml", printed.replace("Say why this is intended", "The tool is gone"))


@pytest.mark.parametrize("case_id", ["plain-1", "true", "12", "a[0]*", 'x: "y", {z} #', "né\u2028e😀"])
def test_the_printed_accept_lines_work_when_pasted(project, case_id):
    recorded(project, [must_call(case_id), must_call("gone")], **{case_id: LOOK_UP}, gone=LOOK_UP).branch_off()
    recorded(project, [must_call(case_id)], **{case_id: ERASE})
    assert project.against_main("--report", "comment.md").code == 1

    paste_accept_lines(project)

    assert project.against_main().changes == {(case_id, "regressed", False), ("gone", "removed", False)}


@pytest.mark.parametrize(
    "line", ["fail-on: never", "baseline: responses.json", "false-block-rate: 0.0001", "no-audit: true"]
)
def test_a_change_cannot_loosen_its_own_gate(regressed, line):
    outcome = regressed.append("sturdy.yml", line).against_main()

    assert outcome.code == 1
    assert f"This change edits `{line.partition(':')[0]}`" in outcome.out


def test_a_first_sturdy_yml_cannot_loosen_the_gate_either(project):
    project.write("cases/a.json", suite(must_call("a"))).write("responses.json", responses(a=LOOK_UP)).branch_off()
    project.respond("a", **ANSWER).write("sturdy.yml", "responses: responses.json\nfail-on: never")

    assert project.against_main().changes == {("a", "regressed", True)}


def test_the_first_run_reports_everything_and_blocks_nothing(project):
    project.write("README.md", "Hello").branch_off()
    unchecked = {**must_answer("b"), "expected": {"type": "no_call"}}
    recorded(project, [must_call("a"), unchecked], a=ERASE, b=SILENCE).commit()

    outcome = project.against_main()

    assert (outcome.code, outcome.results["gate"]["first_run"]) == (0, True)
    assert "first run" in outcome.out
    assert "FAIL a called when it should not have" in outcome.out
    assert project.against_main("--fail-on", "new-failure").code == 1


def test_moving_the_whole_suite_is_not_a_first_run(project):
    project.write("old/cases/a.json", suite(must_call("a"))).write("old/r.json", responses(a=LOOK_UP)).branch_off()
    project.git("mv", "old", "new")
    project.write("new/r.json", responses(a=ANSWER)).commit()

    assert project.against_main("--cases", "new/cases", "--responses", "new/r.json").changes == {
        ("a", "regressed", True)
    }


def test_cases_that_git_ignores_are_not_a_first_run_for_ever(project):
    recorded(project, [must_call("a")], a=LOOK_UP).write(".gitignore", "cases/").branch_off()

    assert project.respond("a", **ANSWER).against_main().changes == {("a", "regressed", True)}


@pytest.mark.parametrize(
    ("path", "broken"),
    [
        ("cases/birds.json", suite({**must_call("a"), "typo": 1})),
        ("cases/birds.json", "{"),
        ("responses.json", "{"),
        ("sturdy.yml", "respones: responses.json"),
    ],
)
def test_a_broken_base_can_be_repaired_but_hides_no_failure(project, path, broken):
    recorded(project, [must_call("a")], a=LOOK_UP).write(path, broken).branch_off()

    repaired = recorded(project, [must_call("a")], a=LOOK_UP).against_main()
    failing = project.respond("a", **WRONG_WORD).against_main()

    assert (repaired.code, repaired.changes) == (0, {("a", "uncompared", False)})
    assert (failing.code, failing.changes) == (1, {("a", "uncompared", True)})


def test_a_missing_base_is_exit_2_unless_softened(project):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()

    strict, soft = project.run("--base", "mian"), project.run("--base", "mian", "--missing-base", "warn")

    assert (strict.code, strict.results["passed"]) == (2, 1)
    assert "no remote to fetch `mian` from" in strict.err
    assert (soft.code, soft.results["comparison"]) == (0, None)
    assert "Nothing was compared" in soft.out
    assert project.respond("a", **ANSWER).run("--base", "mian", "--missing-base", "warn").code == 1


def test_responses_that_are_not_in_git_ask_for_a_baseline_whatever_the_change_says(project):
    recorded(project, [must_call("a")], a=LOOK_UP).write(".gitignore", "responses.json").branch_off()

    outcome = project.append("sturdy.yml", "missing-base: warn").against_main()

    assert outcome.code == 2
    assert "set `baseline: artifact:" in outcome.err


def test_mending_an_old_globs_reason_does_not_accept_everything_again(project):
    recorded(project, [must_call("a")], a=LOOK_UP).append(
        "sturdy.yml", "accept: [{case: '*', reason: New modle}]"
    ).branch_off()

    assert project.edit("sturdy.yml", "modle", "model").respond("a", **ERASE).against_main().code == 1


def test_an_accept_entry_that_misses_is_pointed_out_and_new_lines_fit_under_it(regressed):
    regressed.append("sturdy.yml", "accept:\n  - {case: aa, reason: Meant}\n")

    outcome = regressed.against_main("--report", "comment.md")

    assert "The new `accept` entry for `aa` matches no change" in outcome.out
    paste_accept_lines(regressed)
    assert regressed.against_main().code == 0
