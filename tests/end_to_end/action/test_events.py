"""Which commit each event compares with."""

import pytest

from tests.support import events
from tests.support.project import git

MAIN = "refs/heads/main"


def verdict(step):
    """The exit code, and the commit that was the base."""
    return step.code, step.results["base"] and step.results["base"]["commit"]


def on_main(project, edit):
    """Commit an edit to `main`, and come back to the branch."""
    project.git("checkout", "--quiet", "main")
    edit()
    commit = project.commit()
    project.git("checkout", "--quiet", "change")
    return commit


def test_a_pull_request_is_not_blamed_for_what_its_base_did_meanwhile(runner, example):
    start, tip = example.git("rev-parse", "main"), on_main(example, example.make_eager)
    runner.pull_request()
    pull = runner.payload["pull_request"]

    assert pull["base"]["sha"] == start
    assert verdict(runner.run()) == (0, tip)
    assert verdict(runner.checkout(pull["head"]["sha"]).run()) == (0, start)


def test_a_head_that_merged_its_base_is_not_taken_for_the_test_merge(runner, example):
    start, tip = example.git("rev-parse", "main"), on_main(example, lambda: example.write("notes.txt", "news"))
    example.make_eager().commit()
    example.git("merge", "--quiet", "--no-edit", "main")
    head = example.git("rev-parse", "HEAD")
    runner.push_branches()
    runner.trigger("pull_request", events.pull_request(events.pull(start, head)), head, "refs/pull/7/merge")

    assert verdict(runner.run()) == (1, tip)


def test_a_pull_request_into_another_branch_compares_with_that_branch(runner, example, github):
    release = example.make_eager().commit()
    example.git("branch", "release/1.x")
    runner.pull_request("release/1.x")
    head = runner.payload["pull_request"]["head"]["sha"]

    step = runner.run()
    assert verdict(step) == (0, release)
    assert "against `release/1.x`" in step.summary

    git(github.bare, "branch", "--delete", "--force", "release/1.x")
    assert verdict(runner.checkout(head).run()) == (0, release)


def test_a_rerun_of_a_head_checkout_after_the_merge_is_still_red(runner, example, github):
    start = example.git("rev-parse", "main")
    example.make_eager()
    head = runner.pull_request().payload["pull_request"]["head"]["sha"]
    git(github.bare, "update-ref", MAIN, runner.sha)

    assert verdict(runner.checkout(head).run()) == (1, start)


def test_a_test_merge_that_lacks_the_newest_commit_gives_no_verdict(runner, example):
    lagging = runner.pull_request().sha
    example.make_eager()
    runner.pull_request().sha = lagging
    step = runner.checkout(lagging).run()

    assert step.code == 2
    assert "test merge is older than" in step.summary


def test_a_merge_group_compares_with_what_is_ahead_of_it_in_the_queue(runner, example, github):
    ahead, group = example.commit(), example.make_eager().commit()
    runner.push_branches()
    payload = events.merge_group(ahead, group)
    runner.trigger("merge_group", payload, group, payload["merge_group"]["head_ref"])

    assert verdict(runner.run()) == (1, ahead)
    assert github.comments == []
    assert runner.checkout(ahead).run().code == 2


def test_a_push_to_the_default_branch_compares_with_before(runner, example, github):
    before = example.git("rev-parse", "main")
    example.make_eager().commit()

    assert verdict(runner.push("main", before).run()) == (1, before)
    assert github.comments == []


def test_a_second_push_does_not_turn_a_branch_green(runner, example):
    start = example.git("rev-parse", "main")
    example.make_eager()

    assert verdict(runner.push("change", events.NO_COMMIT).run()) == (1, start)
    assert verdict(runner.push("change", runner.sha).run()) == (1, start)
    assert runner.checkout(start).run().code == 2


def test_a_new_branch_with_no_commit_of_its_own_says_so(runner, example):
    tip = example.git("rev-parse", "main")
    runner.push_branches()
    step = runner.trigger("push", events.push("refs/heads/new", events.NO_COMMIT, tip), tip, "refs/heads/new").run()

    assert step.code == 0
    assert "The base is the checked-out commit itself" in step.summary


def test_a_force_push_compares_with_the_commit_that_it_replaced(runner, example, github):
    replaced = runner.push("main", example.git("rev-parse", "main")).sha
    example.git("reset", "--quiet", "--hard", "main")
    example.make_eager()

    assert verdict(runner.push("main", replaced, forced=True).run()) == (1, replaced)

    git(github.bare, "prune", "--expire=now")
    step = runner.run()
    assert step.code == 2
    assert f"`{replaced[:12]}` cannot be fetched" in step.summary


def test_the_first_push_of_all_is_a_first_run(runner):
    step = runner.push("main", events.NO_COMMIT).run()

    assert (step.code, step.results["gate"]["first_run"]) == (0, True)


def test_a_deleted_branch_has_nothing_to_test(runner, example):
    tip = example.git("rev-parse", "main")
    runner.push_branches()
    step = runner.trigger("push", events.push("refs/heads/old", tip, events.NO_COMMIT), tip, MAIN).run()

    assert (step.code, step.outputs) == (0, {"blocked": "false"})
    assert "deleted" in step.log


def test_manual_and_scheduled_runs_on_the_default_branch_compare_with_the_parent(runner, example):
    parent = example.commit()
    example.make_eager()
    tip = runner.push("main", parent).sha

    assert verdict(runner.trigger("workflow_dispatch", events.workflow_dispatch(MAIN), tip, MAIN).run()) == (1, parent)
    runner.event_name, runner.payload = "schedule", events.schedule()
    assert verdict(runner.run()) == (1, parent)


def test_a_manual_run_of_another_branch_compares_with_its_merge_base(runner, example):
    start, ref = example.git("rev-parse", "main"), "refs/heads/change"
    example.make_eager().commit()
    tip = runner.push("change", events.NO_COMMIT).sha

    assert verdict(runner.trigger("workflow_dispatch", events.workflow_dispatch(ref), tip, ref).run()) == (1, start)
    # Started on `main`, with the branch named in the checkout step.
    runner.trigger("workflow_dispatch", events.workflow_dispatch(MAIN), start, MAIN)
    assert verdict(runner.checkout(tip).run()) == (1, start)


def test_pull_request_target_is_refused(runner, example):
    example.make_eager()
    runner.pull_request().trigger("pull_request_target", runner.payload, example.git("rev-parse", "main"), MAIN)
    step = runner.run()

    assert step.code == 2
    assert "compared with itself" in step.summary
    assert "docs/guides/forks.md" in step.summary


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("is_eager", [False, True])
def test_after_the_merge_the_result_is_graded_and_the_comment_stays(runner, example, github, how, is_eager):
    (example.make_eager() if is_eager else example).commit()
    example.write("README.md", "A second commit")
    runner.pull_request().run()
    pull, comment, bare = runner.payload["pull_request"], github.comments[0]["body"], github.bare
    base, head = pull["base"]["sha"], pull["head"]["sha"]
    below = git(bare, "commit-tree", f"{head}^^{{tree}}", "-p", base, "-m", "Rebased") if how == "rebase" else base
    merged = git(bare, "commit-tree", f"{head}^{{tree}}", "-p", below, *["-p", head] * (how == "merge"), "-m", "Merged")
    git(bare, "update-ref", "refs/heads/main", merged)
    closed = {**events.pull_request({**pull, "state": "closed", "merged": True}), "action": "closed"}

    step = runner.trigger("pull_request", closed, merged, "refs/heads/main").run()

    assert (step.code, step.outputs["regressions"]) == ((1, "2") if is_eager else (0, "0")), step.log
    assert [each["body"] for each in github.comments] == [comment]
