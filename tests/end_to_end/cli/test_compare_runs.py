"""`sturdy compare A.json B.json`."""

import re

import cmarkgfm
import pytest

from tests.support.cases import ANSWER, LOOK_UP, SILENCE, must_answer, recorded, suite
from tests.support.model_server import chat
from tests.support.project import ROOT, Project
from tests.support.server import Server


def run_of(project, name, replies, cases=None):
    ids = [f"c{number}" for number in range(len(replies))]
    recorded(project, cases or list(map(must_answer, ids)), **dict(zip(ids, replies, strict=True)))
    project.sturdy("run", "--report", name)
    return project


def row(out, label):
    return next(re.split(r"  +", line)[1:] for line in out.splitlines() if line.startswith(f"{label}  "))


@pytest.mark.parametrize("through_a_recording", [False, True])
def test_each_run_is_named_by_its_file_agent_and_model(project, through_a_recording):
    project.write("cases/birds.json", suite(must_answer("a")))
    with Server(lambda request: chat("A seabird." if request.json["model"] == "large" else "No idea.")) as server:
        for model in ("large", "small"):
            agent = ["--endpoint", server.url, "--model", model]
            if through_a_recording:
                project.sturdy("record", *agent, "--out", f"{model}.jsonl")
                agent = ["--responses", f"{model}.jsonl"]
            project.sturdy("run", *agent, "--report", f"runs/{model}.json")

    outcome = project.sturdy("compare", "runs", "--report=c.md", "--report=c.html")

    assert (outcome.code, row(outcome.out, "Model")) == (0, ["large", "small"])
    assert row(outcome.out, "Agent")[1] == ("responses:small.jsonl" if through_a_recording else "endpoint:small")
    assert row(outcome.out, "Case") == ["runs/large.json", "runs/small.json"]
    assert row(outcome.out, "Tokens a case") == ["12", "12"]
    assert "| Model | `large` | `small` |" in project.read("c.md")
    assert "<code>small</code>" in project.read("c.html")


@pytest.mark.parametrize(
    ("first", "second", "reading"),
    [
        (
            [ANSWER] * 10,
            [LOOK_UP] * 6 + [ANSWER] * 4,
            "`b.json` passes less often than `a.json`, beyond noise (p = 0.031).",
        ),
        (
            [LOOK_UP] * 6 + [ANSWER] * 4,
            [ANSWER] * 10,
            "`b.json` passes more often than `a.json`, beyond noise (p = 0.031).",
        ),
        ([ANSWER] * 10, [LOOK_UP] * 5 + [ANSWER] * 5, "only within noise (p = 0.062)."),
        ([ANSWER, LOOK_UP] * 5, [LOOK_UP, ANSWER] * 5, "only within noise (p = 1)."),
        ([ANSWER] * 3, [LOOK_UP] * 3, "on too few trials to tell from noise."),
        ([ANSWER, LOOK_UP], [ANSWER, SILENCE], "passes and fails the same cases as `a.json`."),
    ],
)
def test_with_one_trial_a_side_the_test_is_the_exact_sign_test(project, first, second, reading):
    run_of(run_of(project, "a.json", first), "b.json", second)

    assert reading in project.sturdy("compare", "a.json", "b.json").out


def test_more_runs_need_a_clearer_difference(project):
    run_of(run_of(project, "a.json", [ANSWER] * 6), "b.json", [LOOK_UP] * 6)

    assert "beyond noise" in project.sturdy("compare", "a.json", "b.json").out
    assert "beyond noise" not in project.sturdy("compare", "a.json", "b.json", "b.json").out


def test_directions_pass_k_costs_and_the_cases_that_differ(project):
    def trials(*replies, tokens, milliseconds):
        usage = {"input_tokens": tokens, "output_tokens": 0}
        return [{**each, "usage": usage, "latency_ms": milliseconds + 90 * n} for n, each in enumerate(replies)]

    cheap, dear = {"tokens": 100, "milliseconds": 500}, {"tokens": 300, "milliseconds": 505}
    run_of(project, "a.json", [trials(*[ANSWER] * 8, **cheap)] * 3)
    mixed = [[ANSWER] * 4 + [SILENCE], [LOOK_UP] * 5, [ANSWER] * 5]
    run_of(project, "b.json", [trials(*each, **dear) for each in mixed])

    out = project.sturdy("compare", "a.json", "b.json").out

    assert row(out, "Called when it should not have") == ["0", "1"]
    assert row(out, "pass^5") == ["100.0%", "33.3%"]
    assert row(out, "Tokens a case") == ["100", "300 (+200%)"]
    assert row(out, "Latency a case") == ["815 ms", "685 ms (−16%, within noise)"]
    assert "- `b.json` uses more tokens (+200%), beyond noise (p < 0.001)." in out
    assert [re.split(r"  +", line) for line in out.splitlines()[-2:]] == [
        ["c1", "✓ passes (8/8)", "✗ called when it should not have (0/5), beyond noise"],
        ["c0", "✓ passes (8/8)", "✓ passes (4/5)"],
    ]


@pytest.mark.parametrize(("trials", "reading"), [(1, "119 (+18.8%, within noise)"), (20, "119 (+18.8%)")])
def test_the_test_is_of_the_sum_that_is_shown(project, trials, reading):
    def replies(*tokens):
        return [[{**ANSWER, "usage": {"input_tokens": each, "output_tokens": 0}}] * trials for each in tokens]

    run_of(run_of(project, "a.json", replies(*[100] * 100)), "b.json", replies(3000, 3000, *[60] * 98))

    out = project.sturdy("compare", "a.json", "b.json").out

    assert (row(out, "Tokens a case")[1], "fewer" in out) == (reading, False)


def test_an_older_recording_is_named_by_the_model_that_its_stamps_are_fresh_for(tmp_path):
    smollm2 = Project(ROOT / "examples/smollm2")
    smollm2.sturdy("run", "--report", tmp_path / "a.json")

    assert "smollm2" in row(smollm2.sturdy("compare", *[tmp_path / "a.json"] * 2).out, "Model")[0].lower()


def test_only_the_very_same_tests_are_counted_and_a_new_id_is_followed(project):
    run_of(project, "a.json", [ANSWER] * 4)
    looser = {**must_answer("c1"), "expected": {"type": "no_call", "text_any": ["a"]}}
    run_of(project, "b.json", [ANSWER] * 3, [must_answer("c0", said="About c3"), looser, must_answer("c2")])

    out = project.sturdy("compare", "a.json", "b.json").out

    assert out.startswith("2 runs side by side, on 2 cases")
    assert "That leaves out 2 cases of `a.json`, 1 case of `b.json`." in out


def test_an_outage_is_no_loss(project):
    run_of(run_of(project, "a.json", [ANSWER] * 9), "b.json", [{"error": "down"}] * 8 + [ANSWER])

    out = project.sturdy("compare", "a.json", "b.json").out

    assert ("beyond noise" in out, "warning: 8 cases of `b.json` could not be run" in out) == (False, True)


def test_outside_text_stays_in_its_cell(project):
    name = "a|b` @everyone <b>\\|"
    recorded(project, [must_answer(name)], **{name: {**ANSWER, "model": name}}).sturdy("run", "--report=a.json")
    recorded(project, [must_answer(name)], **{name: LOOK_UP}).sturdy("run", "--report=b`|.json")

    project.sturdy("compare", "a.json", "b`|.json", "--report=c.md")

    html = cmarkgfm.github_flavored_markdown_to_html(project.read("c.md"))
    assert {len(re.findall("<t[dh][ >]", each)) for each in re.findall(r"(?s)<tr>.*?</tr>", html)} == {3}
    assert html.count("@everyone") == len(re.findall(r"<code>[^<]*@everyone", html)) == 2


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_every_stored_format_can_be_compared(number):
    outcome = Project(ROOT / f"tests/stored/format-{number}").sturdy("compare", "results.json", "results.json")

    assert (outcome.code, outcome.out.splitlines()[-1]) == (0, "Every case has the same result in every run.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either two or more results files, or `--commits N`"),
        (["a.json", "a.json", "--commits=3"], "either two or more results files, or `--commits N`"),
        (["a.json"], "takes from 2 to 20 results files, not 1"),
        (["a.json"] * 21, "takes from 2 to 20 results files, not 21"),
        (["a.json", "nothing.json"], "nothing.json: names no results file"),
        (["a.json", "responses.json"], "responses.json: is not a results file"),
        (["a.json", "shard.json"], "shard.json: holds one shard"),
        (["a.json", "failed.json"], "failed.json: holds a run that graded nothing"),
        (["a.json", "other.json"], "No case is the same in all of these runs"),
        (["a.json", "a.json", "--theme=birds"], "`--theme` goes with `--commits`"),
        (["--commits=0"], "`--commits` must be from 1 to 500"),
        (["--commits=2"], "this folder is not in a repository"),
    ],
)
def test_bad_input_is_exit_2_and_replaces_an_earlier_report(project, words, message):
    run_of(project, "other.json", [ANSWER], [must_answer("c0", said="Else")])
    run_of(project, "a.json", [ANSWER]).sturdy("run", "--shard=1/2", "--report=shard.json")
    project.sturdy("run", "--case=none", "--report=failed.json")

    outcome = project.write("c.md", "An earlier report").sturdy("compare", *words, "--report=c.md")

    assert (outcome.code, message in outcome.err, "could not be checked" in project.read("c.md")) == (2, True, True)


@pytest.mark.parametrize("slip", [[], ["--no-such-flag"]])
def test_a_results_file_is_never_overwritten(project, slip):
    before = run_of(run_of(project, "a.json", [ANSWER]), "b.json", [ANSWER]).read("b.json")

    outcome = project.sturdy("compare", "a.json", "a.json", "--report", "b.json", *slip)

    assert (outcome.code, project.read("b.json")) == (2, before)
