"""`sturdy compare --commits N`."""

import re

import pytest

from tests.support.cases import ANSWER, LOOK_UP, case, must_answer, recorded
from tests.support.project import Project
from tests.support.refunds import agents, with_desk


def commit(project, subject, cases=None, **replies):
    return recorded(project, cases or list(map(must_answer, replies)), **replies).commit(subject)[:7]


def breakages(project, *flags):
    out = project.sturdy("compare", "--commits", 20, *flags).out
    return dict(re.findall(r"(?m)^- `(\S+)` [^.]*\. (.*)", out))


def test_the_trend_and_the_commit_where_each_failing_case_broke(project):
    first = commit(project, "Start", old=LOOK_UP, early=ANSWER, late=ANSWER, mended=ANSWER)
    second = commit(project, "Be bold", old=LOOK_UP, early=LOOK_UP, late=LOOK_UP, mended=LOOK_UP)
    third = commit(project, "Calm down", old=LOOK_UP, early=LOOK_UP, late=ANSWER, mended=ANSWER, new=LOOK_UP)
    last = commit(project, "Slip", old=LOOK_UP, early=LOOK_UP, late=LOOK_UP, mended=ANSWER, new=LOOK_UP)
    project.respond("mended", **LOOK_UP)  # not committed, and so no part of the trend

    outcome = project.sturdy("compare", "--commits=9", "--report=../t.md", "--report=../t.html")

    rows = [re.split(r"  +", line) for line in outcome.out.splitlines()[3:7]]
    assert [(row[0], row[2].count("█"), row[1], row[4], row[3]) for row in rows] == [
        (last, 4, "1/5", "4", "Slip"),
        (third, 8, "2/5", "3", "Calm down"),
        (second, 0, "0/4", "4", "Be bold"),
        (first, 15, "3/4", "1", "Start"),
    ]
    assert breakages(project) == {
        "late": f"It broke in `{last}` (`Slip`).",
        "new": f"It has failed since it was added in `{third}` (`Calm down`).",
        "early": f"It broke in `{second}` (`Be bold`).",
        "old": f"It already failed in `{first}` (`Start`), its oldest result here.",
    }
    assert (outcome.code, project.git("status", "--short")) == (0, "M responses.json")
    assert f"It broke in `{second}`" in project.read("../t.md")
    assert project.read("../t.html").count("<circle") == 4
    assert list(breakages(project, "--case=late")) == ["late"]


def test_a_case_is_followed_through_a_new_id_and_an_edit_to_it_is_named(project):
    stricter = case("b", {"type": "no_call", "text_any": ["tern"]})
    commit(project, "Start", a=ANSWER, b=ANSWER)
    broke = commit(project, "Both", [must_answer("a"), stricter], a=LOOK_UP, b=ANSWER)
    commit(project, "Rename", [must_answer("z", said="About a"), stricter], z=LOOK_UP, b=ANSWER)

    assert breakages(project) == {
        "z": f"It broke in `{broke}` (`Both`).",
        "b": f"It broke in `{broke}` (`Both`). The case itself was edited there.",
    }


@pytest.mark.parametrize(
    "spoil",
    [
        lambda project: project.write("responses.json", "{"),
        lambda project: project.write("cases/birds.json", "{"),
        lambda project: project.write("sturdy.yml", "respones: x"),
        lambda project: project.write("sturdy.yml", "function: agent:answer"),
        lambda project: project.respond("a", error="The provider is down"),
        lambda project: project.respond("a"),
    ],
)
def test_a_commit_without_a_result_is_not_blamed_and_does_not_clear_the_next(project, spoil):
    first = commit(project, "Start", a=ANSWER, b=ANSWER)
    spoil(project).commit("Spoil")
    last = commit(project, "Mend", a=LOOK_UP, b=ANSWER)

    assert breakages(project) == {"a": f"It broke after `{first}` (`Start`), and by `{last}` (`Mend`)."}


def test_a_flip_that_may_be_noise_says_so(project):
    commit(project, "Start", a=[ANSWER] * 3 + [LOOK_UP] * 2, b=[ANSWER] * 5)
    commit(project, "Again", a=[ANSWER] * 2 + [LOOK_UP] * 3, b=[LOOK_UP] * 5)

    found = breakages(project)

    assert (found["a"].endswith("3/5 to 2/5, which may be noise."), found["b"].endswith("5/5 to 0/5.")) == (True, True)


def test_a_merged_branch_is_one_step_in_a_project_below_the_root(project):
    inner = Project(project.folder / "agents/birds")
    project.commit("Before the project")
    recorded(inner, [must_answer("a")], a=ANSWER)
    project.branch_off()
    recorded(inner, [must_answer("a")], a=LOOK_UP)
    project.commit("On the branch")
    project.git("checkout", "--quiet", "main")
    project.git("merge", "--no-ff", "--quiet", "--message=The merge", "change")

    out = inner.sturdy("compare", "--commits=9").out

    assert ("On the branch" in out, "(no recording)" in out, "(`The merge`)." in out) == (False, True, True)


def test_no_agent_runs_and_a_stale_recording_is_marked(project):
    with_desk(project, "function: agent:own_loop\nresponses: r.json\n").sturdy("record", "--repeats=1")
    project.commit("Record")
    project.write("agent.py", agents() + "open('ran', 'w')").commit("Edit without recording")

    out = project.sturdy("compare", "--commits=2").out

    assert "warning: The newest recording is stale for 1 case" in out
    assert not (project.folder / "ran").exists()


def test_a_commit_that_only_records_again_is_not_blamed_alone(project):
    with_desk(project, "function: agent:own_loop\nresponses: r.json\nrepeats: 1").sturdy("record")
    first = project.commit("Record")[:7]
    project.write("agent.py", agents("hasty")).commit("Break it")
    project.sturdy("record")
    last = project.commit("Record again")[:7]

    assert breakages(project) == {"refund": f"It broke after `{first}` (`Record`), and by `{last}` (`Record again`)."}
    assert "No case has the id `refnud`. Did you mean" in project.sturdy("compare", "--commits=3", "--case=refnud").err


def test_recorded_answers_of_a_judge_are_used_and_it_is_not_asked(project):
    project.write("cases/a.json", {"tools": [], "cases": [case("a", {"type": "no_call", "judge": "Is kind"})]})
    project.write("responses.json", [{"case_id": "a", **ANSWER}])
    project.write("judge.sh", """echo >> asked; echo '{"pass": true, "reason": "It is."}'""")
    project.write("sturdy.yml", "responses: responses.json\njudge: {command: sh judge.sh}").sturdy("record")
    project.commit("Judged")
    project.respond("a", text="Go away.").commit("Not judged")

    out = project.sturdy("compare", "--commits=2").out

    assert (out.splitlines()[0], project.read("asked")) == (
        "The last 2 commits: 1/1 passed at first, and 0/1 pass now",
        "\n",
    )
    assert "gives no result for 1 case" in out


def test_a_shallow_clone_says_how_to_get_more(project, tmp_path):
    commit(project, "Start", a=ANSWER)
    commit(project, "Slip", a=LOOK_UP)
    project.git("clone", "--quiet", "--depth=1", project.folder.as_uri(), str(tmp_path / "clone"))

    out = Project(tmp_path / "clone").sturdy("compare", "--commits=5").out

    assert ("`git fetch --deepen=5`" in out, "It broke" in out) == (True, False)


def test_with_no_recording_at_all_it_says_what_it_needs(project):
    with_desk(project).commit()

    outcome = project.sturdy("compare", "--commits=5")

    assert (outcome.code, "needs the `responses` of `sturdy record` in git" in outcome.err) == (2, True)
