"""Keeps the base's agent from the change's files, by turning paths into the checkout to the base's copy."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

# A path stands alone, or after the slashes of a URL such as `file://` or `sqlite:///`.
_START = r"(?:(?<![\w./-])|(?<=://)|(?<=:///))"


class BasePaths:
    def __init__(self, checkout: Path, copy: Path, is_in_change: Callable[[Path], bool]) -> None:
        self.checkout = checkout
        self.copy = copy
        self._is_in_change = is_in_change
        self._known: dict[Path, bool] = {}
        self._pattern: re.Pattern[str] | None = None

    def turned(self, text: str, environ: Mapping[str, str], *, always: bool) -> str:
        """Unless `always`, a path stays if only the checkout has it and git does not, such as a credential's."""

        def turn(match: re.Match[str]) -> str:
            inside = match[1] or ""
            path = Path(f"{self.checkout}{inside}")
            # A virtual environment holds no code of the change's own, and is not in git.
            is_installed = any(os.path.exists(folder / "pyvenv.cfg") for folder in path.parents)
            stays = is_installed or not (always or os.path.exists(f"{self.copy}{inside}") or self._is_ours(path))
            return match[0] if stays else f"{self.copy}{inside}"

        if self._pattern is None:
            spellings = "|".join(map(re.escape, sorted(self._spellings(environ), key=len, reverse=True)))
            self._pattern = re.compile(rf"{_START}(?:{spellings})(/[^\s\"':;,]*)?(?![\w.-])")
        return self._pattern.sub(turn, text)

    def _is_ours(self, path: Path) -> bool:
        """What does not exist yet is for the agent to write, which it must not do in the checkout."""
        if path not in self._known:
            self._known[path] = not os.path.exists(path) or self._is_in_change(path)
        return self._known[path]

    def _spellings(self, environ: Mapping[str, str]) -> set[str]:
        """The job may reach the checkout through a link."""
        known = filter(None, map(environ.get, ("GITHUB_WORKSPACE", "PWD")))
        guesses = (os.path.join(each, os.path.relpath(self.checkout, os.path.realpath(each))) for each in known)
        linked = (each for each in map(os.path.normpath, guesses) if Path(each).resolve() == self.checkout)
        return {str(self.checkout), *filter(os.path.isabs, linked)}
