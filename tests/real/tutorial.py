"""Follows docs/tutorial.md as a reader would: saves each file, and types each command into one shell."""

import os
import re
import sys
from pathlib import Path

from tests.support.project import ENVIRON, ROOT, Project

from .programs import attempt

# The version that the other tests use, so that a new release of it cannot fail an unrelated change.
_FRAMEWORK = re.sub(r"\[.*\]", "", Path(__file__).with_name("frameworks.txt").read_text("utf-8").split()[-1])
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}


class Reader:
    def __init__(self, folder, clone):
        self.project = Project(folder / "refunds")
        self.last = None
        self._clone = clone
        page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        self.steps = dict(re.findall(r"(?ms)^## (\d)\. (.*?)(?=^## )", page))

    def follow(self, number):
        """A `text` block holds the starts of lines that the commands before it must have printed."""
        for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", self.steps[str(number)]):
            if language == "shell":
                self._type(block, is_first=number == 1)
            elif language == "text":
                printed = self.last.stdout.splitlines()
                missing = [line for line in block.splitlines() if not any(each.startswith(line) for each in printed)]
                assert missing == [], self.last.stdout + self.last.stderr
            else:
                self.project.write(block.partition("\n")[0].removeprefix("# "), block)
        return self.last

    def _type(self, commands, *, is_first):
        script = commands.replace("pydantic-ai-slim /path/to/sturdy-action", f"{_FRAMEWORK} {self._clone}")
        # Nothing of this checkout's environment is in reach, only the interpreter that it was made from.
        folders = [Path(sys.base_prefix, "bin"), *(each for each in os.get_exec_path() if sys.prefix not in each)]
        environ = {**os.environ, **ENVIRON, **_IDENTITY, "PATH": os.pathsep.join(map(str, folders))}
        folder, start = (
            (self.project.folder.parent, "") if is_first else (self.project.folder, ". .venv/bin/activate\n")
        )
        self.last = attempt("bash", "-e", "-c", start + script, cwd=folder, env=environ)
        is_blocked = self.last.returncode == 1 and "\nBlocked: " in self.last.stdout
        assert self.last.returncode == 0 or is_blocked, self.last.stdout + self.last.stderr
