"""Writes the starter files that a project lacks, and leaves the rest alone."""

import json
import os
from collections.abc import Generator, Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.audit import read_example
from sturdy_action.checks import Calls, needs_turns
from sturdy_action.conversation import ToolCall
from sturdy_action.core import SturdyError, json_text
from sturdy_action.files import DiskTree, write_file
from sturdy_action.formats import reply_entry
from sturdy_action.git import repository_root
from sturdy_action.model import PLACEHOLDER, Case, Transcript, one_turn
from sturdy_action.settings import FILE_NAMES, Job, Settings
from sturdy_action.suite import load_suite

from .drafting import write_drafts
from .finding import likely_agent, likely_server, likely_tools_file
from .pulling import ToolSource, pull_tools

_HERE = Path(__file__).parent
_STARTER_THEMES = ("no-tool-needed", "missing-argument", "prompt-injection")
_SCHEMA_LINE = (
    "# yaml-language-server: $schema=https://raw.githubusercontent.com/sturdybench/action/v1/schemas/cases.json\n"
)
_PLACEHOLDER_NOTE = "Placeholders made from the cases' own examples. No agent gave them: `sturdy record` replaces them."
_TOOLS_FILE = "tools.json"


def write_starter(job: Job, source: ToolSource, tools_file: str | None, *, full: bool) -> Iterator[str]:
    """Yields what it found, a line for each file, and then what to do next."""
    folder, function = job.folder, source.function
    if any(source):
        yield pull_tools(job, source, tools_file := _TOOLS_FILE).summary
    elif not (tools_file or full):
        tools_file, function = yield from _found(job)
    files, settings = {}, (_HERE / "settings.yml").read_text(encoding="utf-8")
    if tools_file:
        yield from write_drafts(job, tools_file, "cases")
        responses = _responses(folder, ("cases",))
    else:
        # In the wheel, or else in a source checkout.
        shipped = next(each for each in (_HERE.parent / "shipped_cases", _HERE.parents[1] / "cases") if each.is_dir())
        names = sorted(path.name for path in shipped.glob("*.yaml") if full or path.stem in _STARTER_THEMES)
        files = {folder / "cases" / name: _SCHEMA_LINE + (shipped / name).read_text("utf-8") for name in names}
        responses = _responses(shipped, tuple(names))
    if function:
        settings = settings.replace("# function: my_agent:answer", f"function: {json.dumps(function)}")
    root, name = (
        repository_root(folder) or folder,
        next((n for n in FILE_NAMES if (folder / n).exists()), FILE_NAMES[0]),
    )
    files = {folder / name: settings, **files, folder / "responses.json": responses}
    files[root / ".github/workflows/sturdy.yml"] = _workflow(folder.relative_to(root).as_posix())
    kept = [path for path in files if os.path.lexists(path)]
    for path, text in files.items():
        if path not in kept:
            write_file(path, text)
        yield f"{'kept   ' if path in kept else 'created'} {Path(os.path.relpath(path, folder)).as_posix()}"
    if folder / "responses.json" in kept:
        yield "\nresponses.json was left as it is. `sturdy record` adds replies for cases that it lacks."
    elif function:
        yield "\nNext: `sturdy record` asks your agent, and `sturdy run` grades it."
    else:
        yield "\nNext: `sturdy run`. To replace the placeholder responses, name your agent and run `sturdy record`."


def _found(job: Job) -> Generator[str, None, tuple[str | None, str | None]]:
    """The tools file and the agent to start from."""
    tools_file, function = likely_tools_file(job.folder), likely_agent(job.folder)
    yield from (f"Found {what} `{name}`." for what, name in (("tools in", tools_file), ("the agent", function)) if name)
    if function and not tools_file:
        try:
            yield pull_tools(job, ToolSource(function=function), _TOOLS_FILE).summary
        except SturdyError as error:
            yield f"Its tools could not be read, so the starter cases are about other tools. {error}"
            return None, None
        return _TOOLS_FILE, function
    if not tools_file and (server := likely_server(job.folder)):
        yield f"Found an MCP server. To start from its tools, run `sturdy init --mcp 'python {server}'`."
    return tools_file, function


def _workflow(folder: str) -> str:
    text, step = (_HERE / "workflow.yml").read_text(encoding="utf-8"), "      - uses: sturdybench/action@v1\n"
    return (
        text
        if folder == "."
        else text.replace(step, f"{step}        with:\n          working-directory: {json.dumps(folder)}\n")
    )


def _responses(folder: Path, cases: tuple[str, ...]) -> str:
    entries = ",\n".join(
        f"  {json_text({'case_id': case.id, **reply_entry(_good_reply(case), with_turns=needs_turns(case))})}"
        for case in load_suite(DiskTree(folder), Settings(cases=cases)).cases
    )
    return f'{{"_note": "{_PLACEHOLDER_NOTE}",\n "responses": [\n{entries}\n]}}\n'


def _good_reply(case: Case) -> Transcript:
    examples = (case.examples or {}).get("pass")
    calls = (ToolCall(call.name, call.arguments) for call in case.opening.check(Calls).calls)
    return replace(read_example(case, examples[0]) if examples else one_turn("", *calls), stamp=PLACEHOLDER)
