"""The change under test, which the pipeline loads and a base is sought for."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .core import Log
from .settings import Settings, Values
from .suite import Case, ToolShelf

if TYPE_CHECKING:
    from .github import Client


class Project(NamedTuple):
    folder: Path
    file_values: Values
    overrides: Values
    settings: Settings
    cases: list[Case]
    shelf: ToolShelf
    environ: Mapping[str, str]
    log: Log
    # Set in the action only.
    github: Client | None
