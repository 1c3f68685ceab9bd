"""Which variables point an agent's process at its model, and where each truly points.

A variable is turned to the relay only if its true value is certain. A wrong guess would send a key to another host.
"""

import contextlib
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.core.lazy import dotenv
from sturdy_action.files import DiskTree, find_files
from sturdy_action.git import CheckoutTree, repository_root


class Vendor(NamedTuple):
    # Where its clients go if none of `variables` is set.
    default: str
    variables: tuple[str, ...]
    keys: tuple[str, ...]
    # With one of these, a client refuses `variables`, or goes elsewhere only while they are unset.
    rivals: tuple[str, ...]
    # Of its API's routes.
    pattern: str


VENDORS = (
    Vendor(
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL",),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_PROFILE"),
        r" messages$",
    ),
    Vendor(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        (),
        r"Content$",
    ),
    Vendor(
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
        "",
    ),
)
ADDRESS_VARIABLES = tuple(name for vendor in VENDORS for name in vendor.variables)

_PLAIN_URL = r"https?://[^\s/@?#]+(/[^\s?#]*)?"
_USUAL_FILES = (".env", ".env.local")
_OTHER_FILES = tuple(place + name for place in ("", "*/", "*/*/") for name in (".env*", "*.env"))
_NOT_CODE = r"(?i)^\.github/|\.(md|rst|example|sample|template|partial)$"
_MOST_BYTES = 2_000_000


def vendor_of(route: str) -> Vendor:
    return next(vendor for vendor in VENDORS if re.search(vendor.pattern, route))


class Addresses:
    def __init__(self, folder: Path, environ: Mapping[str, str], command: str, recording: str | None) -> None:
        self._folder = folder
        self._environ = environ
        self._command = command
        self._recording = posixpath.normpath(recording or "\0")

    @cached_property
    def values(self) -> dict[str, str]:
        """The variables that the agent has once it has loaded its `.env`."""
        return {
            name: value for source in (*self._usual_files, self._environ) for name, value in source.items() if value
        }

    @cached_property
    def named(self) -> dict[str, str]:
        """The addresses that variables give."""
        found = {name: self.values.get(name, "").strip().rstrip("/") for name in ADDRESS_VARIABLES}
        return {name: url for name, url in found.items() if re.fullmatch(_PLAIN_URL, url)}

    @cached_property
    def certain(self) -> dict[str, str]:
        """The true upstream of each variable that may be turned to the relay."""
        upstreams = {name: url for name, url in self.named.items() if name in self._environ or self._files_agree(name)}
        for vendor in filter(self._is_at_its_default, VENDORS):
            upstreams.update(dict.fromkeys(vendor.variables, vendor.default))
        return upstreams

    @cached_property
    def likely(self) -> dict[str, str]:
        """For a replay, where a wrong guess sends nothing anywhere."""
        unnamed = (vendor for vendor in VENDORS if self._has_only_a_key(vendor))
        return {**{name: vendor.default for vendor in unnamed for name in vendor.variables}, **self.named}

    def _has_only_a_key(self, vendor: Vendor) -> bool:
        names = self.values.keys()
        return not names.isdisjoint(vendor.keys) and names.isdisjoint((*vendor.variables, *vendor.rivals))

    def _files_agree(self, name: str) -> bool:
        return len({each[name] for each in (*self._usual_files, *self._other_files) if name in each}) == 1

    def _is_at_its_default(self, vendor: Vendor) -> bool:
        """Code that names a variable may have a default of its own for it, which ours would replace."""
        names = (*vendor.variables, *vendor.rivals)
        if not self._has_only_a_key(vendor) or any(name in each for each in self._other_files for name in names):
            return False
        return self._in_the_code.isdisjoint(names)

    @cached_property
    def _usual_files(self) -> list[dict[str, str]]:
        """From the project's folder and those above it in its repository, the nearest last."""
        root = repository_root(self._folder) or self._folder
        folders = [each for each in (*reversed(self._folder.parents), self._folder) if each.is_relative_to(root)]
        return _read(folder / name for folder in folders for name in _USUAL_FILES)

    @cached_property
    def _other_files(self) -> list[dict[str, str]]:
        paths: list[str] = []
        for pattern in _OTHER_FILES:
            with contextlib.suppress(SturdyError):  # a folder that cannot be listed
                paths += find_files(DiskTree(self._folder), pattern, hidden=True)
        return _read(self._folder / path for path in paths if not re.search(_NOT_CODE, path))

    @cached_property
    def _in_the_code(self) -> set[str]:
        names = [name for vendor in VENDORS for name in (*vendor.variables, *vendor.rivals)]
        found = {name for name in names if name in self._command}
        try:
            paths = find_files(CheckoutTree(self._folder), ".", recursive=True, hidden=True)
        except SturdyError:
            return set(names)
        for path in paths:
            if re.search(_NOT_CODE, path) or f"{path}/".startswith(f"{self._recording}/"):
                continue
            with contextlib.suppress(OSError):
                if 0 < (self._folder / path).stat().st_size < _MOST_BYTES:
                    content = (self._folder / path).read_bytes()
                    found.update(name for name in names if name.encode() in content)
        return found


def _read(paths: Iterable[Path]) -> list[dict[str, str]]:
    files = []
    for path in filter(Path.is_file, paths):
        with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
            files.append({name: value for name, value in dotenv.dotenv_values(stream=file).items() if value})
    return files
