"""Which variables point an agent's process at its model, and where each truly points.

A variable is turned to the relay only if its true value is certain. A wrong guess would send a key to another host.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.files import DiskTree, find_files
from sturdy_action.git import CheckoutTree, repository_root
from sturdy_action.settings.secrets import ENV_FILES, variables_in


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
        r"[ /]messages$",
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

_PLAIN_URL = r"https?://[^\s/@?#]+(/[^\s?#]*)?"
_OTHER_FILES = tuple(place + name for place in ("", "*/", "*/*/") for name in (".env*", "*.env"))
_NOT_CODE = r"(?i)^\.github/|\.(md|rst|example|sample|template|partial)$|ignore$"
_LOADS_A_FILE = "a .env file"
_SIGNS = {
    _LOADS_A_FILE: rb"(?i)dotenv|env[-_]file|decouple|[\"'/ ]\.env\b",
    **{name: name.encode() for vendor in VENDORS for name in (*vendor.variables, *vendor.rivals)},
}
_MOST_BYTES = 2_000_000


def vendor_of(route: str) -> Vendor:
    return next(vendor for vendor in VENDORS if re.search(vendor.pattern, route))


class Addresses:
    def __init__(self, folder: Path, environ: Mapping[str, str], command: str, recording: str | None) -> None:
        self._folder = folder
        self._environ = environ
        self._command = command
        # The agent may use code and settings from anywhere in its repository.
        self._root = repository_root(folder) or folder
        self._recording = os.path.normpath(folder / recording) if recording else None

    @cached_property
    def values(self) -> dict[str, str]:
        """The variables that the agent has once it has loaded its `.env`."""
        return {
            name: value for source in (*self._usual_files, self._environ) for name, value in source.items() if value
        }

    @cached_property
    def urls(self) -> dict[str, str]:
        """Those that hold an address."""
        found = {name: value.strip().rstrip("/") for name, value in self.values.items()}
        return {name: url for name, url in found.items() if re.fullmatch(_PLAIN_URL, url)}

    @cached_property
    def named(self) -> dict[str, str]:
        """Those of them that a vendor's clients read."""
        return {name: self.urls[name] for vendor in VENDORS for name in vendor.variables if name in self.urls}

    @cached_property
    def certain(self) -> dict[str, str]:
        """The true upstream of each variable that may be turned to the relay."""
        upstreams = {name: url for name, url in self.named.items() if name in self._environ or self._is_loaded(name)}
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

    def _is_loaded(self, name: str) -> bool:
        """Whether the agent takes this variable from a `.env` file, and all such files agree on it."""
        values = {each[name] for each in (*self._usual_files, *self._other_files) if name in each}
        return len(values) == 1 and _LOADS_A_FILE in self._in_the_code

    def _is_at_its_default(self, vendor: Vendor) -> bool:
        """Code that names a variable may have a default of its own for it, which ours would replace."""
        names = (*vendor.variables, *vendor.rivals)
        if not self._has_only_a_key(vendor) or any(name in each for each in self._other_files for name in names):
            return False
        # A file of variables that we have not found may hold an address.
        is_found = any(key in each for each in self._usual_files for key in vendor.keys)
        return self._in_the_code.isdisjoint(names if is_found else (*names, _LOADS_A_FILE))

    @cached_property
    def _usual_files(self) -> list[dict[str, str]]:
        """From the project's folder and those above it in its repository, the nearest last."""
        folders = [each for each in (*reversed(self._folder.parents), self._folder) if each.is_relative_to(self._root)]
        return _read(folder / name for folder in folders for name in ENV_FILES)

    @cached_property
    def _other_files(self) -> list[dict[str, str]]:
        paths: list[Path] = []
        for folder, pattern in itertools.product({self._folder, self._root}, _OTHER_FILES):
            with contextlib.suppress(SturdyError):  # a folder that cannot be listed
                found = find_files(DiskTree(folder), pattern, hidden=True)
                paths += [folder / path for path in found if not re.search(_NOT_CODE, path)]
        return _read(paths)

    @cached_property
    def _in_the_code(self) -> set[str]:
        """Which of `_SIGNS` the command or the repository's files show."""
        found = _signs_in(self._command.encode())
        try:
            paths = find_files(CheckoutTree(self._root), ".", recursive=True, hidden=True)
        except SturdyError:
            return _SIGNS.keys() - {_LOADS_A_FILE}
        for path in (self._root / path for path in paths if not re.search(_NOT_CODE, path)):
            is_recorded = self._recording and path.is_relative_to(self._recording)
            with contextlib.suppress(OSError):
                if not is_recorded and 0 < path.stat().st_size < _MOST_BYTES:
                    found |= _signs_in(path.read_bytes())
        return found


def _signs_in(content: bytes) -> set[str]:
    return {name for name, pattern in _SIGNS.items() if re.search(pattern, content)}


def _read(paths: Iterable[Path]) -> list[dict[str, str]]:
    return list(map(variables_in, paths))
