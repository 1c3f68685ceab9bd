"""What GitHub's runner does around the action: the test merge, the checkout, the environment and the files."""

import contextlib
import io
import json
import re
import shutil
from typing import NamedTuple

import yaml

from sturdy_action.action import main as action

from . import events
from .github import REPOSITORY, REPOSITORY_ID, TOKEN, zipped
from .project import ENVIRON, ROOT, Outcome, git

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))


class Step(NamedTuple):
    code: int
    log: str
    summary: str
    outputs: dict
    results: dict | None

    @property
    def changes(self):
        return Outcome(self.code, self.log, "", self.results).changes


class Runner:
    def __init__(self, project, github, folder):
        self.project = project
        self.github = github
        self.workspace = folder / "workspace"
        self.temp = folder / "temp"
        self.temp.mkdir(parents=True)
        self.event_name, self.payload, self.sha, self.ref = "", {}, "", ""
        self.run_id = 100

    def push_branches(self):
        self.project.git("push", "--quiet", "--force", str(self.github.bare), "refs/heads/*:refs/heads/*")

    def pull_request(self, base="main", *, fork=False, depth=1):
        """Commit the project's edits, and check out their test merge, as `actions/checkout` does."""
        head, bare = self.project.commit(), self.github.bare
        self.push_branches()
        tree = git(bare, "merge-tree", "--write-tree", base, head)
        merge = git(bare, "commit-tree", tree, "-p", base, "-p", head, "-m", "A test merge")
        git(bare, "update-ref", "refs/pull/7/merge", merge)
        # Where the branch began: stale once the base has moved on.
        stated = git(bare, "merge-base", base, head)
        pull = self.github.pulls[7] = events.pull(stated, head, base=base, head_repository=fork and events.fork())
        if fork:
            self.github.permissions["pull-requests"] = "read"
        return self.trigger("pull_request", events.pull_request(pull), merge, "refs/pull/7/merge", depth)

    def push(self, branch, before, *, forced=False):
        """Commit the project's edits, and push them to that branch."""
        after, ref = self.project.commit(), f"refs/heads/{branch}"
        others = [] if branch == "main" else ["main"]
        self.project.git("push", "--quiet", "--force", str(self.github.bare), f"{after}:{ref}", *others)
        return self.trigger("push", events.push(ref, before, after, forced=forced), after, ref)

    def workflow_run(self, **first_run):
        """The run that follows a pull request's, with a token that can write and with nothing checked out."""
        self.payload = events.workflow_run(self.run_id, self.payload["pull_request"], **first_run)
        self.event_name, self.ref = "workflow_run", "refs/heads/main"
        self.sha = git(self.github.bare, "rev-parse", "main")
        self.run_id += 1
        self.github.permissions["pull-requests"] = "write"
        return self.empty_workspace()

    def empty_workspace(self):
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.workspace.mkdir()
        return self

    def upload(self, name="sturdy-report", content=None):
        """As `actions/upload-artifact` does with the folder of reports."""
        content = content or zipped({each.name: each.read_bytes() for each in self.workspace.glob("sturdy-report/*")})
        head = self.payload.get("pull_request", {}).get("head")
        head = head or {"sha": self.sha, "ref": self.ref.removeprefix("refs/heads/"), "repo": events.repository()}
        return self.github.add_artifact(
            name, content, self.run_id, head["sha"], head_branch=head["ref"], head_repository_id=head["repo"]["id"]
        )

    def trigger(self, name, payload, sha, ref, depth=1):
        repository = {**events.repository(), "default_branch": "main"}
        self.event_name, self.payload, self.sha, self.ref = name, {**payload, "repository": repository}, sha, ref
        self.run_id += 1
        return self.checkout(sha, fetch=(f"--depth={depth}",))

    def checkout(self, sha, path=".", fetch=("--depth=1",)):
        """Keeps no credentials, so anything more must be fetched with the action's own token."""
        shutil.rmtree(self.workspace, ignore_errors=True)
        folder = self.workspace / path
        folder.mkdir(parents=True)
        git(folder, "init", "--quiet", "--template=", f"--object-format={'sha256' if len(sha) == 64 else 'sha1'}")
        config, local = folder / ".git/config", self.github.bare.as_uri()
        remote = f'[remote "origin"]\nurl = {local}\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
        config.write_text(config.read_text() + remote)
        git(folder, "fetch", "--quiet", "--no-tags", "--no-auto-gc", *fetch, "origin", sha)
        git(folder, "checkout", "--quiet", "--detach", sha)
        config.write_text(config.read_text().replace(local, f"{self.github.url}/{REPOSITORY}"))
        return self

    def environment(self, inputs=None, workspace=None, temp=None):
        """The step's variables, derived from `action.yml`. `workspace` and `temp` are those folders' mount points."""
        (self.temp / "event.json").write_text(json.dumps(self.payload))
        for name in ("output", "summary"):
            (self.temp / name).write_text("")
        defaults = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        given = {
            name: text.replace("${{ github.token }}", TOKEN) for name, text in {**defaults, **(inputs or {})}.items()
        }
        temp = temp or self.temp
        return {
            **{f"INPUT_{name.upper()}": text for name, text in given.items()},
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_EVENT_NAME": self.event_name,
            "GITHUB_EVENT_PATH": f"{temp}/event.json",
            "GITHUB_OUTPUT": f"{temp}/output",
            "GITHUB_STEP_SUMMARY": f"{temp}/summary",
            "GITHUB_WORKSPACE": str(workspace or self.workspace),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REPOSITORY_ID": str(REPOSITORY_ID),
            "GITHUB_SHA": self.sha,
            "GITHUB_REF": self.ref,
            "GITHUB_RUN_ID": str(self.run_id),
            "GITHUB_JOB": "sturdy",
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/sturdy.yml@{self.ref}",
            "GITHUB_ACTION_REPOSITORY": "sturdybench/action",
        }

    def run(self, inputs=None, **environ):
        log = io.StringIO()
        with contextlib.redirect_stdout(log):
            code = action.main({**ENVIRON, **self.environment(inputs), **environ})
        assert "bug of its own" not in log.getvalue(), log.getvalue()
        return self.collect(code, log.getvalue())

    def collect(self, code, log):
        text, outputs = (self.temp / "output").read_text(encoding="utf-8"), {}
        while text:
            entry = re.match(r"([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)\n", text, re.DOTALL)
            assert entry, f"the runner would fail the step on {text!r}"
            outputs[entry[1]], text = entry[2] or entry[4] or "", text[entry.end() :]
        results = json.loads((self.workspace / outputs["results"]).read_bytes()) if "results" in outputs else None
        return Step(code, log, (self.temp / "summary").read_text(encoding="utf-8"), outputs, results)
