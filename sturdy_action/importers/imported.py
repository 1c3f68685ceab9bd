"""What an importer hands back."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple


class Imported(NamedTuple):
    """One case file's suggested name and its content."""

    file_name: str
    text: str
    cases: int
    # Lines to print: what was dropped or skipped, and what to review.
    notes: list[str]


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.replace("\\", "/")))[0]


def safe_name(text: str) -> str:
    """`text` as the name of a visible file that stays in its folder."""
    return re.sub(r"[^\w.-]+", "-", text)[:60].strip(".-") or "imported"
