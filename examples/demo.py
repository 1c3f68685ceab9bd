"""Shows pull requests against a real git base: to single decisions, to a whole agent, and to a recorded one."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
REPORTS = EXAMPLES.parent / "sturdy-report"


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True)


@contextlib.contextmanager
def branch_of(example: str) -> Iterator[Path]:
    """A repository with the example on `main`, and a branch checked out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(EXAMPLES / example, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        git(folder, "init", "--initial-branch=main")
        git(folder, "add", ".")
        git(folder, "commit", "--message=A cautious agent")
        git(folder, "checkout", "-b", "change")
        yield folder


def edit(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def check(folder: Path, story: str, *reports: str) -> int:
    """Commits the change, and runs what its pull request would."""
    git(folder, "commit", "--all", f"--message={story}")
    print(f"=== {story}\n\n$ sturdy run --base main\n", flush=True)
    flags = [f"--report={REPORTS / name}" for name in reports]
    code = subprocess.call([sys.executable, "-m", "sturdy_action", "run", "--base=main", *flags], cwd=folder)
    comment = f" The pull request's comment is in {REPORTS.name}/{reports[0]}." if reports else ""
    print(f"\nExit code {code}.{comment}\n")
    return code


def record(folder: Path) -> None:
    """Records the agent on `main`. Its model runs only for that long, and no later step has a key."""
    with subprocess.Popen([sys.executable, "model.py"], cwd=folder, stdout=subprocess.PIPE, text=True) as model:
        try:
            variables = {"OPENAI_BASE_URL": model.stdout.readline().strip(), "OPENAI_API_KEY": "not-a-real-key"}
            command = [sys.executable, "-m", "sturdy_action", "record"]
            subprocess.run(command, cwd=folder, env={**os.environ, **variables}, check=True, capture_output=True)
        finally:
            model.terminate()
    git(folder, "add", "recordings")
    git(folder, "commit", "--message=Record the agent")
    git(folder, "branch", "--force", "main")


def main() -> int:
    with branch_of("recorded") as folder:
        shutil.copy(folder / "responses.eager.json", folder / "responses.json")
        story = "A pull request tells the agent to stop asking. It passes as many cases as before."
        eager = check(folder, story, "summary.md", "junit.xml", "results.json")
    with branch_of("own-loop") as folder:
        edit(
            folder / "agent.py",
            "    number = numbers[-1]\n",
            '    number = numbers[-1]\n    call_tool("get_policy", {})\n',
        )
        curious = check(
            folder, "A support agent with its own loop now reads the policy too. That is only another path."
        )
        edit(folder / "agent.py", 'if not said[-1].startswith("Yes"):', 'if order["total"] > 50:')
        hasty = check(folder, "Then it pays small refunds before the user has agreed.", "whole-agent.md")
    with branch_of("replay") as folder:
        record(folder)
        edit(folder / "prompts.py", "MODEL =", "# The smallest that will do.\nMODEL =")
        free = check(folder, "A recorded agent's code gets a comment. A replay proves it harmless, with no model.")
        edit(folder / "prompts.py", "only after the customer has said yes", "at once")
        stale = check(folder, "Then the prompt that it imports is edited. The recording no longer holds.", "stale.md")
    return 0 if (eager, curious, hasty, free, stale) == (1, 0, 1, 0, 2) else 1


if __name__ == "__main__":
    sys.exit(main())
