"""Writes the starter files that a project lacks, and leaves the rest alone."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.audit import read_example
from sturdy_action.checks import Calls
from sturdy_action.core import SturdyError, json_text
from sturdy_action.files import DiskTree, write_file
from sturdy_action.formats import reply_entry
from sturdy_action.git import repository_root
from sturdy_action.model import PLACEHOLDER, Case, ToolCall, Transcript, one_turn
from sturdy_action.settings import FILE_NAMES, Settings
from sturdy_action.suite import load_suite

_HERE = Path(__file__).parent
_STARTER_THEMES = ("no-tool-needed", "missing-argument", "prompt-injection")
_SCHEMA_LINE = (
    "# yaml-language-server: $schema=https://raw.githubusercontent.com/sturdybench/action/v1/schemas/cases.json\n"
)
_PLACEHOLDER_NOTE = "Placeholders made from the cases' own examples. No agent gave them: `sturdy record` replaces them."


def write_starter(folder: Path, *, full: bool) -> Iterator[str]:
    """Yields a line for each file, and then what to do next."""
    # In the wheel, or else in a source checkout.
    shipped = next(path for path in (_HERE.parent / "shipped_cases", _HERE.parent.parent / "cases") if path.is_dir())
    names = sorted(path.name for path in shipped.glob("*.yaml") if full or path.stem in _STARTER_THEMES)
    root = repository_root(folder) or folder
    settings = next((name for name in FILE_NAMES if (folder / name).exists()), FILE_NAMES[0])
    files = {
        folder / settings: (_HERE / "settings.yml").read_text(encoding="utf-8"),
        **{folder / "cases" / name: _SCHEMA_LINE + (shipped / name).read_text(encoding="utf-8") for name in names},
        folder / "responses.json": _responses(shipped, names),
        root / ".github/workflows/sturdy.yml": _workflow(folder.relative_to(root).as_posix()),
    }
    kept = [path for path in files if os.path.lexists(path)]
    for path, text in files.items():
        if path not in kept:
            write_file(path, text)
        yield f"{'kept   ' if path in kept else 'created'} {Path(os.path.relpath(path, folder)).as_posix()}"
    if folder / "responses.json" in kept:
        yield "\nresponses.json was left as it is. `sturdy record` adds replies for cases that it lacks."
    else:
        yield "\nNext: `sturdy run`. To replace the placeholder responses, name your agent and run `sturdy record`."


def _workflow(folder: str) -> str:
    text, step = (_HERE / "workflow.yml").read_text(encoding="utf-8"), "      - uses: sturdybench/action@v1\n"
    return (
        text
        if folder == "."
        else text.replace(step, f"{step}        with:\n          working-directory: {json.dumps(folder)}\n")
    )


def _responses(shipped: Path, names: list[str]) -> str:
    suite = load_suite(DiskTree(shipped), Settings(cases=tuple(names)))
    if suite.problems:
        raise SturdyError(*suite.problems)
    entries = ",\n".join(
        f"  {json_text({'case_id': case.id, **reply_entry(_good_reply(case), with_turns=case.runs_whole)})}"
        for case in suite.cases
    )
    return f'{{"_note": "{_PLACEHOLDER_NOTE}",\n "responses": [\n{entries}\n]}}\n'


def _good_reply(case: Case) -> Transcript:
    examples = (case.examples or {}).get("pass")
    calls = (ToolCall(call.name, call.arguments) for call in case.opening.check(Calls).calls)
    return replace(read_example(case, examples[0]) if examples else one_turn("", *calls), stamp=PLACEHOLDER)
