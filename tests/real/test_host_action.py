"""The host action, in a workflow that act runs."""

import json
import os
import shutil
import sys

import pytest

from tests.support.github import REPOSITORY, TOKEN
from tests.support.project import ENVIRON, ROOT
from tests.support.runner import Runner
from tests.support.shop import Shop

from .installing import conda_tool
from .interpreters import oldest_python
from .programs import attempt

pytestmark = [pytest.mark.real, pytest.mark.every_core]

WORKFLOW = """\
on: pull_request
jobs:
  sturdy:
    runs-on: ubuntu-latest
    steps:
      # act's stand-in for actions/checkout leaves out `.git`.
      - run: cp -a "$CHECKOUT/." .
      - name: Set up a Python with a package that no other has
        run: |
          "$BASE_PYTHON" -m venv --without-pip "$RUNNER_TEMP/job"
          packages=$("$RUNNER_TEMP/job/bin/python" -c 'import site; print(site.getsitepackages()[0])')
          echo 'FAREWELL = "Glad to help."' > "$packages/only_in_the_job.py"
          echo "$RUNNER_TEMP/job/bin" >> "$GITHUB_PATH"
      - id: sturdy
        uses: sturdybench/action/host@v1
        with:
          output-dir: out
      - if: ${{ !cancelled() }}
        env:
          OUTPUTS: ${{ toJSON(steps.sturdy.outputs) }}
          RESULTS: ${{ steps.sturdy.outputs.results }}
        run: |
          echo "$OUTPUTS" > "$KEPT/outputs.json"
          cp "$RESULTS" "$KEPT/results.json"
"""


def run_workflow(runner, github, source, tmp_path):
    act = conda_tool("act")
    event = runner.pull_request().environment()["GITHUB_EVENT_PATH"]
    variables = {
        "GITHUB_API_URL": github.api_url,
        "GITHUB_SERVER_URL": github.url,
        "GITHUB_GRAPHQL_URL": f"{github.url}/api/graphql",
        "GITHUB_REPOSITORY": REPOSITORY,
        "BASE_PYTHON": sys.executable,
        "CHECKOUT": runner.workspace,
        "KEPT": tmp_path,
    }
    own_folders = {f"XDG_{kind}_HOME": str(tmp_path / "act") for kind in ("CONFIG", "STATE", "DATA")}

    return attempt(
        *(act, "pull_request", "--eventpath", event, "--platform", "ubuntu-latest=-self-hosted"),
        *("--local-repository", f"sturdybench/action@v1={source.folder}", "--action-offline-mode"),
        *("--action-cache-path", tmp_path / "act", "--secret", f"GITHUB_TOKEN={TOKEN}"),
        # Its defaults are not loopback.
        *("--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
        *("--container-daemon-socket", "-"),
        *(f"--env={name}={value}" for name, value in variables.items()),
        cwd=runner.workspace,
        env={**os.environ, **ENVIRON, **own_folders, "ACT_DISABLE_VERSION_CHECK": "1"},
    )


def test_an_edit_to_a_function_agent_is_blocked(runner, example, github, source, tmp_path):
    example.write("agent.py", (ROOT / "examples/function/agent.py").read_bytes())
    example.edit("agent.py", "import re\n", "import re\nfrom only_in_the_job import FAREWELL\n")
    example.edit("agent.py", '"Glad to help."', "FAREWELL")
    example.write("sturdy.yml", "function: agent:answer\n").write(".github/workflows/sturdy.yml", WORKFLOW)
    example.branch_off()
    example.edit("agent.py", 'return {"text": "What time does it start?"}', 'start = "09:00"')

    done = run_workflow(runner, github, source, tmp_path)

    log = done.stdout + done.stderr
    assert done.returncode == 1, log
    assert (tmp_path / "results.json").exists(), log
    outputs = json.loads((tmp_path / "outputs.json").read_bytes())
    assert [outputs[name] for name in ("blocked", "passed", "total", "regressions")] == ["true", "5", "6", "1"], log
    assert json.loads(outputs["deltas"])["over_call"] == 1
    assert outputs["results"] == "out/results.json"
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert (results["gate"]["exit_code"], results["base"]["passed"]) == (1, 6)
    [comment] = github.own_comments()
    assert "1 regression against `main`" in comment
    assert "event-without-time" in comment


def test_a_dependency_bump_is_proven_harmless_with_no_key_and_no_commit(desk_model, github, source, tmp_path):
    shop = Shop(tmp_path / "shop", desk_model).write(".github/workflows/sturdy.yml", WORKFLOW).recorded()
    shop.write("requirements.txt", "left-pad==2.0\n").append("wording.py", "import only_in_the_job\n")

    done = run_workflow(Runner(shop, github, tmp_path / "runner"), github, source, tmp_path)

    assert (done.returncode, desk_model.asked()) == (0, 0), done.stdout + done.stderr
    [comment] = github.own_comments()
    assert "The agent was replayed in 3 cases" in comment


@pytest.mark.parametrize(("example_name", "installs"), [("meaning", True), ("recorded", False)])
def test_the_meaning_extra_is_installed_only_when_a_case_needs_it(
    project, github, source, tmp_path, example_name, installs
):
    shutil.copytree(ROOT / "examples" / example_name, project.folder, dirs_exist_ok=True)
    runner = Runner(project.branch_off(), github, tmp_path / "runner").pull_request()
    path = f"{oldest_python().parent}{os.pathsep}{os.environ['PATH']}"

    done = attempt(
        "bash",
        source.folder / "host/run.sh",
        cwd=runner.workspace,
        env={**os.environ, **runner.environment(), "PATH": path},
    )

    assert (done.returncode, "Installing the `meaning` extra." in done.stdout) == (0, installs), (
        done.stdout + done.stderr
    )
