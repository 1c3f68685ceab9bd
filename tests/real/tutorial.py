"""Follows docs/tutorial.md as a reader would: saves each file, and types each command into one shell."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.project import ENVIRON, ROOT, Project

# The version that the other tests use, so that a new release of it cannot fail an unrelated change.
_VERSION = Path(__file__).with_name("frameworks.txt").read_text("utf-8").rpartition("==")[2].strip()
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
}
_END = "The block has ended with"


class Typed(NamedTuple):
    # Of each command that failed.
    codes: list[int]
    printed: str


class Reader:
    def __init__(self, folder, clone, shell):
        self.project = Project(folder / "refunds")
        self._shell = shell
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        page = page.replace("/path/to/sturdy-action", str(clone)).replace("8765", str(port))
        page = page.replace("[openai]'", f"[openai]=={_VERSION}'")
        self.steps = dict(re.findall(r"(?ms)^## (\d)\. (.*?)(?=^## )", page))

    def follow(self, number):
        """Gives the exit codes of what failed. A `text` block holds the starts of lines that were just printed."""
        codes, printed = [], ""
        for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", self.steps[str(number)]):
            if language == "shell":
                failed, printed = self.type(block)
                codes += failed
            elif language == "text":
                assert [line for line in block.splitlines() if f"\n{line}" not in f"\n{printed}"] == [], printed
            else:
                self.project.write(block.partition("\n")[0].removeprefix("# "), block)
        return codes

    def type(self, commands):
        self._shell.stdin.write(f'failed=\n{{ {commands}\n}} < /dev/null\necho "\n{_END}$failed"\n')
        self._shell.stdin.flush()
        printed = ""
        for line in self._shell.stdout:
            if line.startswith(_END):
                return Typed(list(map(int, line.removeprefix(_END).split())), printed)
            printed += line
        raise AssertionError(f"the shell has ended:\n{printed}")


@contextlib.contextmanager
def reader_in(folder, clone):
    # Nothing of this checkout's environment is in reach, only the interpreter that it was made from.
    folders = [Path(sys.base_prefix, "bin"), *(each for each in os.get_exec_path() if sys.prefix not in each)]
    environ = {**os.environ, **ENVIRON, **_IDENTITY, "PATH": os.pathsep.join(map(str, folders))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["bash"], cwd=folder, env=environ, start_new_session=True, **pipes) as shell:
        try:
            shell.stdin.write("trap 'failed+=\" $?\"' ERR\n")
            yield Reader(folder, clone, shell)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)  # and the model that it has started
