"""The workflow that `init` writes. An agent that is code gets the host action and its packages, for replays."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from sturdy_action.settings import Settings

_STEP = "      - uses: sturdybench/action@v1\n"
_PYTHON = ("- uses: actions/setup-python@v7", "  with:", '    python-version: "3.13"')
_NODE = ("- uses: actions/setup-node@v6", "  with:", "    node-version: 24")


class _Installer(NamedTuple):
    # The file that shows that the project uses it.
    file: str
    command: str
    runtime: tuple[str, ...] = _PYTHON


_ON_THE_PATH = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'
# The first that fits is taken.
_INSTALLERS = (
    _Installer("uv.lock", f"pipx run uv sync --locked && {_ON_THE_PATH}"),
    _Installer("poetry.lock", f"python -m venv .venv && pipx run poetry install && {_ON_THE_PATH}"),
    _Installer("requirements.txt", "pip install -r requirements.txt"),
    _Installer("pyproject.toml", "pip install --editable ."),
    _Installer("pnpm-lock.yaml", "corepack pnpm install --frozen-lockfile", _NODE),
    _Installer("yarn.lock", "corepack yarn install", _NODE),
    _Installer("package-lock.json", "npm ci", _NODE),
    _Installer("package.json", "npm install", _NODE),
)


def workflow_for(folder: Path, root: Path, settings: Settings) -> str:
    """For the project in `folder`, whose repository starts at `root`."""
    lines = ["- uses: sturdybench/action@v1"]
    if settings.runs_code:
        lines = [*_install_steps(folder, root, settings), "- uses: sturdybench/action/host@v1"]
    if folder != root:
        lines += ["  with:", f"    working-directory: {_quoted(folder, root)}"]
    template = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
    return template.replace(_STEP, "".join(f"      {line}\n" for line in lines))


def _install_steps(folder: Path, root: Path, settings: Settings) -> list[str]:
    is_node = settings.runs_in_node or re.search(r"\b(node|npm|npx|tsx)\b", settings.command or "")
    runtime = _NODE if is_node else _PYTHON
    for place in (each for each in (folder, *folder.parents) if each.is_relative_to(root)):
        for installer in _INSTALLERS:
            if installer.runtime is runtime and (place / installer.file).is_file():
                where = [] if place == root else [f"  working-directory: {_quoted(place, root)}"]
                return [*runtime, f"- run: {installer.command}", *where]
    return [*runtime, "# Install your agent's packages here. After a change to its code, the agent is replayed."]


def _quoted(folder: Path, root: Path) -> str:
    return json.dumps(folder.relative_to(root).as_posix())
