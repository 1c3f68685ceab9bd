"""A user's project folder, with git and the command line."""

import contextlib
import io
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from sturdy_action.cli import main as cli

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "recorded"
NOWHERE = "http://127.0.0.1:9"

# The whole environment of whatever a test runs.
ENVIRON = {
    "PATH": os.environ["PATH"],
    "GITHUB_API_URL": NOWHERE,
    "GITHUB_SERVER_URL": NOWHERE,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "STURDY_TRACEBACK": "1",
    # No framework may send traces, or look for its own updates.
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "MASTRA_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def git(folder, *arguments):
    options = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "safe.directory=*"]
    done = subprocess.run(["git", *options, *arguments], cwd=folder, env=ENVIRON, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str
    results: dict | None = None

    @property
    def changes(self):
        """Each change as (case, kind, blocking)."""
        return {(each["case"], each["kind"], each["blocking"]) for each in self.results["comparison"]["changes"]}

    @property
    def verdicts(self):
        return {case["id"]: (case["direction"], case["cause"]) for case in self.results["cases"]}


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        """Text and bytes as they are; anything else as JSON, which is YAML too."""
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=1)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self

    def read(self, path):
        return (self.folder / path).read_text(encoding="utf-8")

    def edit(self, path, old, new):
        assert old in self.read(path)
        return self.write(path, self.read(path).replace(old, new))

    def append(self, path, text):
        return self.write(path, self.read(path) + text)

    def with_example(self, folder="."):
        shutil.copytree(EXAMPLE, self.folder / folder, dirs_exist_ok=True)
        return self

    def respond(self, case_id, path="responses.json", **entry):
        """Replace one case's recorded reply; with no fields, drop it."""
        entries = [each for each in json.loads(self.read(path))["responses"] if each["case_id"] != case_id]
        return self.write(path, {"responses": entries + ([{"case_id": case_id, **entry}] if entry else [])})

    def make_eager(self, folder="."):
        """Two regressions to over-calls, and two fixes."""
        return self.write(f"{folder}/responses.json", (EXAMPLE / "responses.eager.json").read_bytes())

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self, message="A change"):
        if not (self.folder / ".git").exists():
            self.git("init", "--quiet", "--template=", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch_off(self):
        """Commit what is here as `main`, and start the branch `change` from it."""
        self.commit("The base")
        self.git("checkout", "--quiet", "-B", "main")
        self.git("checkout", "--quiet", "-B", "change")
        return self

    def sturdy(self, *arguments, **environ):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = cli.main([str(each) for each in arguments], {**ENVIRON, **environ}, self.folder)
        assert "bug of its own" not in err.getvalue(), err.getvalue()
        return Outcome(code, out.getvalue(), err.getvalue())

    def run(self, *arguments, **environ):
        """`sturdy run`, with its results file read back."""
        path = self.folder.with_name(f"{self.folder.name}-results.json")
        path.unlink(missing_ok=True)
        outcome = self.sturdy("run", "--report", path, *arguments, **environ)
        return outcome._replace(results=json.loads(path.read_bytes()) if path.exists() else None)

    def against_main(self, *arguments, **environ):
        return self.run("--base", "main", *arguments, **environ)
