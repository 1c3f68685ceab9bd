"""Runs git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from sturdy_action.core import one_line

Config = Sequence[tuple[str, str]]

_SECONDS = 600
# Set inside git hooks, where they would point every command at the user's repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")


class BaseUnavailableError(Exception):
    """The base cannot be fetched or set up. It is no `SturdyError`, so no loader takes it for a problem in a file."""


class GitError(BaseUnavailableError):
    pass


class Git:
    def __init__(self, folder: Path, environ: Mapping[str, str], config: Config = ()) -> None:
        self.folder = folder
        self._environ = {name: value for name, value in environ.items() if name not in _LOCATIONS}
        self._environ.update(LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", GIT_LITERAL_PATHSPECS="0")
        # In the environment, since a command line would show the token to every process.
        always = [
            ("safe.directory", folder.as_posix()),
            ("safe.bareRepository", "all"),
            ("core.fsmonitor", "false"),
            ("maintenance.auto", "false"),
        ]
        earlier = int(self._environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate([*always, *config], earlier):
            self._environ.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
            self._environ["GIT_CONFIG_COUNT"] = str(number + 1)

    def run(self, *arguments: str, stdin: str = "", **environ: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env={**self._environ, **environ},
                input=os.fsencode(stdin),
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except FileNotFoundError:
            raise BaseUnavailableError("`git` is not installed. Install it, or set `baseline`.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"`git {arguments[0]}` did not finish in {_SECONDS} s") from None
        if done.returncode:
            raise GitError(one_line(done.stderr.decode(errors="replace"), 300).rstrip("."))
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *arguments: str, stdin: str = "") -> str:
        """The output, or nothing if git says no."""
        try:
            return self.run(*arguments, stdin=stdin)
        except GitError:
            return ""

    def commit(self, name: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipes = subprocess.PIPE
        return subprocess.Popen(
            ["git", *arguments],
            cwd=self.folder,
            env=self._environ,
            stdin=pipes,
            stdout=pipes,
            stderr=subprocess.DEVNULL,
        )
