"""The action against a forge that we did not write. Gitea's comment routes match GitHub's."""

import sys
import time

import lxml.html
import pytest
import requests

from tests.support.github import REPOSITORY
from tests.support.project import ENVIRON, git

from .gitea import running_gitea
from .programs import attempt

pytestmark = pytest.mark.real

OWNER, NAME = REPOSITORY.split("/")


@pytest.fixture
def gitea():
    with running_gitea(OWNER) as server:
        server.ask("POST", "/user/repos", name=NAME, default_branch="main")
        yield server


def push(project, gitea):
    head = project.commit()
    project.git("push", "--quiet", gitea.git_url(REPOSITORY), "main", "change")
    deadline = time.monotonic() + 60
    while gitea.ask("GET", f"/repos/{REPOSITORY}")["empty"]:  # Gitea takes a push in through a queue
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return head


def run_step(runner, gitea, pull, head):
    """On a shallow checkout of the head, as Gitea's runner makes, so the base must come from Gitea."""
    runner.push_branches()
    payload = {"number": pull["number"], "pull_request": {**pull, "head": {**pull["head"], "sha": head}}}
    runner.trigger("pull_request", payload, head, f"refs/pull/{pull['number']}/head")
    git(runner.workspace, "remote", "set-url", "origin", f"{gitea.url}/{REPOSITORY}")
    variables = runner.environment({"github-token": gitea.token})
    variables.update(GITHUB_API_URL=gitea.api_url, GITHUB_SERVER_URL=gitea.url)
    done = attempt(sys.executable, "-m", "sturdy_action.action", cwd=runner.workspace, env={**ENVIRON, **variables})
    return runner.collect(done.returncode, done.stdout + done.stderr)


def shown_comment(pull, comment):
    page = lxml.html.fromstring(requests.get(pull["html_url"], timeout=60).text)
    return page.get_element_by_id(f"issuecomment-{comment['id']}").find_class("render-content")[0]


def test_the_action_comments_and_then_edits_that_comment(gitea, runner, example):
    good = example.read("responses.json")
    head = push(example.make_eager(), gitea)
    pull = gitea.ask("POST", f"/repos/{REPOSITORY}/pulls", base="main", head="change", title="Ask fewer questions")
    comments = f"/repos/{REPOSITORY}/issues/{pull['number']}/comments"
    step = run_step(runner, gitea, pull, head)

    assert step.code == 1, step.log
    [posted] = gitea.ask("GET", comments)
    shown = shown_comment(pull, posted)
    assert "2 regressions against main" in shown.findall(".//h3")[0].text_content()
    rows = [[cell.text_content() for cell in row] for row in shown.iter("tr")]
    assert ["Called when it should not have", "0", "2"] in [row[:3] for row in rows]
    assert "sturdy-action:" not in shown.text_content()  # the marker stays hidden
    case_links = [link for link in shown.xpath(".//a/@href") if "/blob/" in link]
    assert case_links
    assert all(requests.get(link, timeout=60).ok for link in case_links)

    head = push(example.write("responses.json", good), gitea)
    step = run_step(runner, gitea, pull, head)

    assert step.code == 0, step.log
    [edited] = gitea.ask("GET", comments)
    assert edited["id"] == posted["id"]
    assert "no regressions against `main`" in edited["body"]
