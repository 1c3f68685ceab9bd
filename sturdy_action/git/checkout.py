"""What can be asked of the git checkout around a folder, before any base is sought."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path


def repository_root(folder: Path) -> Path | None:
    # Not asked of git, which will not say before it is told that the answer is safe.
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def ignored_by_git(folder: Path, paths: Sequence[str]) -> set[str]:
    """Empty outside a repository, or without git."""
    root = repository_root(folder)
    inside = [path for path in paths if root and (folder / path).resolve().is_relative_to(root.resolve())]
    if not inside:
        return set()
    command = ["git", "-c", f"safe.directory={root}", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
    try:
        listed = subprocess.run(command, cwd=folder, input=os.fsencode("\0".join(inside)), capture_output=True).stdout
    except OSError:
        return set()
    return set(os.fsdecode(listed).split("\0"))
