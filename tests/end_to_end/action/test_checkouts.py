"""The base is found whatever the checkout looks like, and the checkout is left as it was."""

import base64
import os
import shutil

import pytest

from tests.support.github import APP_TOKEN, REPOSITORY, TOKEN
from tests.support.project import Project, git
from tests.support.runner import Runner
from tests.support.server import Response

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def head_of(runner):
    return runner.payload["pull_request"]["head"]["sha"]


def fetch_all_branches(runner, source):
    """As `fetch-depth: 0` does."""
    git(runner.workspace, "fetch", "--quiet", "--unshallow", source.as_uri(), "refs/heads/*:refs/remotes/origin/*")


def test_the_checkout_is_only_read(runner, example):
    example.make_eager()
    before = contents(runner.pull_request().workspace)

    assert runner.run({"output-dir": "../out"}).code == 1
    assert contents(runner.workspace) == before


def test_a_full_clone_needs_no_fetch(runner, example, github):
    example.make_eager()
    fetch_all_branches(runner.pull_request().checkout(head_of(runner)), github.bare)

    assert runner.run({"comment": "false"}).code == 1
    assert github.requests == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_workspace_of_another_user_is_read_and_keeps_its_owner(runner, example):
    example.make_eager()
    runner.pull_request()
    for path in (runner.workspace, *runner.workspace.rglob("*")):
        os.chown(path, 1001, 121)

    assert runner.run({"output-dir": "out/agent"}).code == 1
    assert {(path.stat().st_uid, path.stat().st_gid) for path in runner.workspace.rglob("*")} == {(1001, 121)}


def test_a_checkout_of_anything_but_the_pull_request_gives_no_verdict(runner, example):
    example.git("checkout", "--quiet", "-b", "develop")
    develop = example.write("notes.txt", "other work").commit()
    example.git("checkout", "--quiet", "change")
    example.make_eager()
    runner.pull_request()

    for commit in (example.git("rev-parse", "main"), develop):
        step = runner.checkout(commit).run({"missing-base": "warn", "fail-on": "never"})
        assert step.code == 2
        assert "Remove `ref:`" in step.summary


def test_commits_that_earlier_steps_made_do_not_become_the_base(runner, example):
    example.make_eager()
    runner.pull_request()

    for commit in (runner.sha, head_of(runner)):
        Project(runner.checkout(commit).workspace).write("built.txt", "built").commit()
        step = runner.run()
        assert (step.code, step.results["base"]["commit"]) == (1, example.git("rev-parse", "main"))


def test_a_forks_own_main_is_not_the_base(runner, example, tmp_path):
    regression = example.make_eager().commit()
    runner.pull_request(fork=True).checkout(head_of(runner))
    # The checkout step names the fork as its `repository`, and the fork's `main` has the regression already.
    git(tmp_path, "clone", "--quiet", "--bare", str(example.folder), "fork")
    git(tmp_path / "fork", "update-ref", "refs/heads/main", regression)
    git(runner.workspace, "remote", "set-url", "origin", (tmp_path / "fork").as_uri())
    fetch_all_branches(runner, tmp_path / "fork")

    assert runner.run().code == 1


def test_projects_of_a_monorepo_below_a_checkout_path_are_kept_apart(project, github, tmp_path):
    project.with_example("agents/mail").with_example("agents/shop").branch_off().make_eager("agents/shop")
    runner = Runner(project, github, tmp_path / "runner").pull_request()
    runner.checkout(runner.sha, "src")
    mail, shop = (runner.run({"working-directory": f"src/agents/{name}"}) for name in ("mail", "shop"))

    assert (mail.code, shop.code, len(github.own_comments())) == (0, 1, 2)
    assert "::error file=agents/shop/cases/hold-back.yaml,line=12," in shop.log
    assert f"{github.url}/{REPOSITORY}/blob/{runner.sha}/agents/shop/cases/hold-back.yaml#L12" in shop.summary

    (runner.workspace / "src/agents/mail/sturdy.yml").write_text("fail_on: never\n")
    assert "::error file=agents/mail/sturdy.yml,line=1," in runner.run({"working-directory": "src/agents/mail"}).log


def test_a_checkout_path_without_working_directory_names_the_cure(runner):
    step = runner.pull_request().checkout(runner.sha, "src").run()

    assert step.code == 2
    assert "Set `working-directory`" in step.summary


def test_a_sparse_partial_checkout_is_compared_and_not_filled_in(runner, example, github):
    example.make_eager().write("large/model.bin", "weights")
    workspace = runner.pull_request().empty_workspace().workspace
    git(workspace, "init", "--quiet", "--template=")
    git(workspace, "remote", "add", "origin", github.bare.as_uri())
    git(workspace, "fetch", "--quiet", "--depth=2", "--filter=blob:none", "origin", runner.sha)
    git(workspace, "sparse-checkout", "set", "cases")
    git(workspace, "checkout", "--quiet", "--detach", runner.sha)
    before = contents(workspace / ".git")

    assert runner.run().code == 1
    assert contents(workspace / ".git") == before

    git(workspace, "sparse-checkout", "set", "docs")
    step = runner.run()
    assert step.code == 2
    assert "This is a sparse checkout" in step.summary


def test_the_checkouts_credentials_serve_when_the_token_cannot_fetch(runner, example, github):
    example.make_eager()
    login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    runner.pull_request()

    step = runner.run({"github-token": APP_TOKEN})
    assert step.code == 2
    assert "`contents: read`" in step.summary

    git(runner.workspace, "config", f"http.{github.url}/.extraheader", f"AUTHORIZATION: basic {login}")
    assert runner.run({"github-token": APP_TOKEN}).code == 1
    assert runner.run().code == 1


def test_one_failed_fetch_does_not_turn_the_check_red(runner, github):
    github.fail(f"GET /{REPOSITORY}/info/refs", Response(502))

    assert runner.pull_request().run().code == 0


def test_an_archive_in_place_of_a_clone_names_the_cause(runner):
    shutil.rmtree(runner.pull_request().workspace / ".git")
    step = runner.run()

    assert step.code == 2
    assert "There is no `.git` here. Check out with git 2.18 or later" in step.summary


def test_an_lfs_pointer_on_either_side_names_the_cause(runner, example):
    recording = example.read("responses.json")
    example.write("responses.json", LFS_POINTER).branch_off()

    step = runner.pull_request().run()
    assert step.code == 2
    assert "`lfs: true`" in step.summary

    (runner.workspace / "responses.json").write_text(recording)
    step = runner.run()
    assert step.code == 2
    assert "Keep this file out of LFS" in step.summary


def test_a_sha256_repository(project, github, tmp_path):
    shutil.rmtree(github.bare)
    github.create_repository("--object-format=sha256")
    project.git("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha256")
    project.with_example().branch_off().make_eager()
    runner = Runner(project, github, tmp_path / "runner").pull_request()

    assert len(runner.sha) == 64
    assert runner.run().code == 1
    assert runner.checkout(head_of(runner)).run().code == 1


@pytest.mark.parametrize("base", ["origin/main", "HEAD~2"])
def test_the_command_line_finds_the_base_of_a_shallow_clone(example, tmp_path, base):
    example.make_eager().commit()
    git(tmp_path, "clone", "--quiet", "--depth=1", "--branch=change", example.folder.as_uri(), "clone")
    clone = Project(tmp_path / "clone")
    clone.commit("Not pushed")
    before = contents(clone.folder)
    outcome = clone.sturdy("run", "--base", base, "--report", tmp_path / "junit.xml")

    assert outcome.code == 1, outcome.err
    assert "<failure" in (tmp_path / "junit.xml").read_text(encoding="utf-8")
    assert contents(clone.folder) == before


def test_the_command_line_warns_a_ci_job_whose_base_is_its_own_commit(example):
    example.make_eager().commit()

    assert "The base is the checked-out commit itself" in example.run("--base", "change", CI="true").out
