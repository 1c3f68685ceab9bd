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


def _parameter(key: str, value: str) -> str:
    """One setting, for `GIT_CONFIG_PARAMETERS`. Only a key with `=` in it needs the form that came with git 2.31."""
    parts = (key, value) if "=" in key else (f"{key}={value}",)
    return "=".join("'" + part.replace("'", "'\\''") + "'" for part in parts)


class Git:
    def __init__(self, folder: Path, environ: Mapping[str, str], config: Config = ()) -> None:
        self.folder = folder
        self._environ = {name: value for name, value in environ.items() if name not in _LOCATIONS}
        self._environ.update(LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", GIT_LITERAL_PATHSPECS="0")
        self._environ["GIT_DEFAULT_HASH"] = "sha1"  # unless `--object-format` says otherwise
        # In the environment, since a command line would show the token to every process.
        always = [
            ("safe.directory", folder.as_posix()),
            ("safe.bareRepository", "all"),
            ("core.fsmonitor", "false"),
            ("maintenance.auto", "false"),
        ]
        # The variable behind `git -c`. The documented `GIT_CONFIG_COUNT` is ignored before git 2.31.
        ours = (_parameter(key, value) for key, value in [*always, *config])
        earlier = self._environ.get("GIT_CONFIG_PARAMETERS", "")
        self._environ["GIT_CONFIG_PARAMETERS"] = " ".join([earlier, *ours]).strip()

    def run(self, *arguments: str, **environ: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env={**self._environ, **environ},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except FileNotFoundError:
            raise BaseUnavailableError("`git` is not installed. Install it, or set `baseline`.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"`git {arguments[0]}` did not finish in {_SECONDS} s") from None
        if done.returncode:
            raise GitError(one_line(done.stderr.decode(errors="replace"), 300).rstrip("."))
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str:
        """The output, or nothing if git says no."""
        try:
            return self.run(*arguments)
        except GitError:
            return ""

    def commit(self, name: str) -> str:
        return "" if name.startswith("-") else self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["git", *arguments],
            cwd=self.folder,
            env=self._environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
