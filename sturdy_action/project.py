"""The change under test, which the pipeline loads and a base is sought for."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .core import Log
from .replies import Recording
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
    # None for a live agent.
    recording: Recording | None
    shelf: ToolShelf
    environ: Mapping[str, str]
    log: Log
    # Set in the action only.
    github: Client | None
