"""Shows a blocked pull request: the recorded example on `main`, and an eager agent on a branch."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent / "recorded"
REPORTS = EXAMPLE.parents[1] / "sturdy-report"


def git(folder: str, *arguments: str) -> None:
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        git(folder, "init", "--initial-branch=main")
        git(folder, "add", ".")
        git(folder, "commit", "--message=A cautious agent")
        git(folder, "checkout", "-b", "stop-asking")
        shutil.copy(EXAMPLE / "responses.eager.json", Path(folder, "responses.json"))
        git(folder, "commit", "--all", "--message=Tell the agent to stop asking")
        print("A pull request tells the agent to stop asking. It passes as many cases as before.\n")
        print("$ sturdy run --base main\n", flush=True)
        reports = [f"--report={REPORTS / name}" for name in ("summary.md", "junit.xml", "results.json")]
        code = subprocess.call([sys.executable, "-m", "sturdy_action", "run", "--base=main", *reports], cwd=folder)
    print(f"\nExit code {code}. The pull request's comment is in {REPORTS.name}/summary.md.")
    return 0 if code == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
