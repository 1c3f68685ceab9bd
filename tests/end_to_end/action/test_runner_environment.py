"""What the runner leaves in the environment, which the container gets whole."""

import pytest

from tests.support.cases import must_answer, suite

NOT_THERE = "/etc/company/certificates.pem"
SECURE = "https://127.0.0.1:9"


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_certificates_that_are_not_there_are_named(project, monkeypatch, variable):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    monkeypatch.setenv(variable, NOT_THERE)

    done = project.write("cases/a.json", suite(must_answer("a"))).run("--endpoint", SECURE, "--model", "m")

    assert done.code == 2
    assert f"`{variable}` names `{NOT_THERE}`, which is not there" in done.err


def test_they_cost_the_comment_and_not_the_verdict(runner, example, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", NOT_THERE)

    step = runner.pull_request(depth=2).run(GITHUB_API_URL=SECURE)

    assert step.code == 0
    assert f"The comment was not posted. `REQUESTS_CA_BUNDLE` names `{NOT_THERE}`" in step.log


def test_an_agent_sees_no_file_command(project):
    files = {
        "GITHUB_ARTIFACTS": "/elsewhere/artifacts",
        "GITHUB_ARTIFACTS_LIST": "/elsewhere/list",
        "GITHUB_NEXT_ONE": "/runner/_temp/_runner_file_commands/next",
        "GITHUB_JOB": "sturdy",
    }

    project.write("cases/a.json", suite(must_answer("a"))).run("--command", "env > seen; echo {}", **files)

    assert [name for name in files if f"{name}=" in project.read("seen")] == ["GITHUB_JOB"]
