"""`sturdy init`: looks through a project for its tools or its agent, and writes the starter files that it lacks."""

import contextlib
import json
import os
import re
from collections.abc import Generator, Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.agents import UntestableError
from sturdy_action.audit import read_example
from sturdy_action.checks import Calls, needs_turns
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, SturdyError
from sturdy_action.files import DiskTree, decode, find_files, write_file
from sturdy_action.formats import reply_entry
from sturdy_action.git import CheckoutTree, repository_root
from sturdy_action.model import PLACEHOLDER, Case, Transcript, one_turn
from sturdy_action.settings import FILE_NAMES, Job, Settings, settings_from
from sturdy_action.settings.sources import read_settings_file
from sturdy_action.store import Recording, write_recording
from sturdy_action.suite import BLANKS_FILE, case_files, load_suite, read_tools_file

from .briefing import read_briefing
from .drafting import write_drafts
from .pulling import ToolSource, fetch_tools, save_tools
from .workflow import workflow_for

_HERE = Path(__file__).parent
_STARTER_THEMES = ("no-tool-needed", "missing-argument", "prompt-injection")
_SCHEMA_LINE = (
    "# yaml-language-server: $schema=https://raw.githubusercontent.com/sturdybench/action/v1/schemas/cases.json\n"
)
_PLACEHOLDER_NOTE = "A placeholder, made from the case's own example. No agent gave it: `sturdy record` replaces it."
_TOOLS_FILES = ("tools.json", "sturdy-tools.json")
_RECORDING = "recordings/"

# For the search of a project, which runs none of its code.
# Mastra keeps its agents in `src/mastra/agents`.
_PLACES = ("", "*/", "*/*/", "src/*/*/")
_MOST_FILES = 500
_NOT_THE_PRODUCT = r"(^|/)(tests?|examples?|docs|venv|env|site-packages|node_modules|build|dist|cases)/|(^|/)test_"
_A_FRAMEWORK = r"(?m)^\s*(from|import) (agents|pydantic_ai|langgraph|langchain|google\.adk|strands)\b"
_AN_AGENT = (
    r"(?m)^(\w+)(?::[^=\n]+)? = (?:(?:\w+\.)?(?:\w*Agent|create_agent|create_react_agent)[\[(]|(?!re\.)\w+\.compile\()"
)
_A_NODE_FRAMEWORK = r"""from ["'](ai|@mastra/core(/agent)?|@openai/agents)["']"""
_A_NODE_AGENT = r"(?m)^export (?:const (\w+)(?::[^=\n]+)? =|(default)) (?:new \w*Agent\b|Agent\.create\()"
_CLIENT_CONFIGS = (".mcp.json", "mcp.json", ".vscode/mcp.json", ".cursor/mcp.json")
_A_SERVER = r"(?m)^\w+ = (?:FastMCP|MCPServer)\("


def write_starter(
    job: Job, source: ToolSource, tools_file: str | None, *, full: bool, prompt_file: str | None
) -> Iterator[str]:
    """Yields what it found, a line for each file, and then what to do next."""
    folder = job.folder
    function = source.function
    if any(source):
        tools_file = yield from _pulled(job, source)
    elif not (tools_file or full):
        tools_file, function = yield from _found(job)
    files = {}
    if tools_file:
        yield from write_drafts(job, tools_file, "cases", read_briefing(job, function, prompt_file))
        has_cases = case_files(DiskTree(folder), Settings(cases=("cases",))).paths
        replies = _placeholders(folder, ("cases",)) if has_cases else {}
    else:
        # In the wheel, or else in a source checkout.
        shipped = next(each for each in (_HERE.parent / "shipped_cases", _HERE.parents[1] / "cases") if each.is_dir())
        names = sorted(path.name for path in shipped.glob("*.yaml") if full or path.stem in _STARTER_THEMES)
        files = {folder / "cases" / name: _SCHEMA_LINE + (shipped / name).read_text("utf-8") for name in names}
        replies = _placeholders(shipped, tuple(names))
    settings = (_HERE / "settings.yml").read_text(encoding="utf-8")
    if function:
        settings = settings.replace("# function: my_agent:answer", f"function: {json.dumps(function)}")
    root = repository_root(folder) or folder
    settings_file = next((name for name in FILE_NAMES if (folder / name).exists()), FILE_NAMES[0])
    existing = settings_from(read_settings_file(DiskTree(folder), []) or {}, {}, [])
    recording = existing.responses or _usual_recording(folder)
    files = {folder / settings_file: settings.replace(_RECORDING, recording), **files}
    agent = existing if existing.live_agent else Settings(function=function)
    files[root / ".github/workflows/sturdy.yml"] = workflow_for(folder, root, agent)
    for path, text in files.items():
        if not (is_there := os.path.lexists(path)):
            write_file(path, text)
        yield _line_about(os.path.relpath(path, folder), is_there=is_there)
    if not replies:
        yield f"\nNext: fill in cases/{BLANKS_FILE}, and run `sturdy init` again."
        return
    if not (has_replies := os.path.lexists(folder / recording)):
        empty = Recording({}, is_folder=recording.endswith("/"))
        write_recording(folder / recording, empty, replies, {})
    yield _line_about(recording, is_there=has_replies)
    if has_replies:
        yield f"\n{recording} was left as it is. `sturdy record` adds replies for cases that it lacks."
    elif function:
        yield "\nNext: `sturdy record` asks your agent, and `sturdy run` grades it."
    else:
        yield "\nNext: `sturdy run`. To replace the placeholder responses, name your agent and run `sturdy record`."


def _pulled(job: Job, source: ToolSource) -> Generator[str, None, str]:
    """The file that has the source's tools. One that is there already is used if it has the same, and never changed."""
    usual, other = _TOOLS_FILES
    tools = fetch_tools(job, source)
    if not os.path.lexists(job.folder / usual):
        yield save_tools(job, tools, usual).summary
        return usual
    yield _line_about(usual, is_there=True)
    with contextlib.suppress(SturdyError):  # it holds something else
        if not save_tools(job, tools, usual, check=True).is_outdated:
            return usual
    yield save_tools(job, tools, other, check=os.path.lexists(job.folder / other)).summary
    return other


def _found(job: Job) -> Generator[str, None, tuple[str | None, str | None]]:
    """The tools file and the agent to start from."""
    if tools_file := _likely_tools_file(job.folder):
        yield f"Found tools in `{tools_file}`."
    if function := _likely_agent(job.folder):
        yield f"Found the agent `{function}`."
    if function and not tools_file:
        try:
            tools_file = yield from _pulled(job, ToolSource(function=function))
        except UntestableError:
            raise
        except SturdyError as error:
            yield f"Its tools could not be read, so the starter cases are about other tools. {error}"
            return None, None
    if not tools_file and (server := _likely_server(job.folder)):
        yield f"Found an MCP server. To start from its tools, run `sturdy init --mcp 'python {server}'`."
    if not tools_file and (config := next(filter(DiskTree(job.folder).kind, _CLIENT_CONFIGS), None)):
        yield f"Found `{config}`. To start its servers and use their tools, run `sturdy init --mcp-config {config}`."
    return tools_file, function


def _line_about(path: str, *, is_there: bool) -> str:
    return f"{'kept   ' if is_there else 'created'} {path.replace(os.sep, '/')}"


def _usual_recording(folder: Path) -> str:
    """A folder of that name may hold something else, such as sound."""
    if (folder / "responses.json").exists():
        return "responses.json"
    others = (path for path in (folder / _RECORDING).glob("*") if path.is_file() and path.suffix != ".json")
    return f"sturdy-{_RECORDING}" if any(others) else _RECORDING


def _placeholders(folder: Path, cases: tuple[str, ...]) -> dict[str, list[Json]]:
    entries = {}
    by_id = {case.id: case for case in load_suite(DiskTree(folder), Settings(cases=cases)).cases}
    for case in by_id.values():
        with_examples = replace(case, examples=by_id[case.family].examples)
        reply = reply_entry(_good_reply(with_examples), with_turns=needs_turns(case))
        entries[case.id] = [{"case_id": case.id, "_note": _PLACEHOLDER_NOTE, **reply}]
    return entries


def _good_reply(case: Case) -> Transcript:
    examples = (case.examples or {}).get("pass")
    calls = (ToolCall(call.name, call.arguments) for call in case.opening.check(Calls).calls)
    return replace(read_example(case, examples[0]) if examples else one_turn("", *calls), stamp=PLACEHOLDER)


def _likely_tools_file(folder: Path) -> str | None:
    for path in _files(folder, "*tools*"):
        with contextlib.suppress(SturdyError):
            if path.endswith((".json", ".yaml", ".yml")) and read_tools_file(DiskTree(folder), path).own_definitions:
                return path
    return None


def _likely_agent(folder: Path) -> str | None:
    """The agent's `function` setting. Of several in one file it is the last, which most often leads the others."""
    for path, code in _sources(folder, "*.py"):
        if re.search(_A_FRAMEWORK, code) and (names := re.findall(_AN_AGENT, code)):
            module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            return f"{module if all(map(str.isidentifier, module.split('.'))) else path}:{names[-1]}"
    for path, code in _sources(folder, "*.ts", "*.mts", "*.js", "*.mjs"):
        if re.search(_A_NODE_FRAMEWORK, code) and (exports := re.findall(_A_NODE_AGENT, code)):
            return f"{path}:{''.join(exports[-1])}"
    return None


def _likely_server(folder: Path) -> str | None:
    return next((path for path, code in _sources(folder, "*.py") if re.search(_A_SERVER, code)), None)


def _sources(folder: Path, *names: str) -> Iterator[tuple[str, str]]:
    for path in (path for name in names for path in _files(folder, name)):
        with contextlib.suppress(SturdyError):
            yield path, decode(DiskTree(folder).read(path), path, errors="replace")


def _files(folder: Path, name: str) -> list[str]:
    """The project's own files that a glob names, the nearest first."""
    tree = CheckoutTree(folder)
    found = []
    for place in _PLACES:
        with contextlib.suppress(SturdyError):  # a folder that cannot be listed
            found += [path for path in find_files(tree, place + name) if not re.search(_NOT_THE_PRODUCT, path)]
    return found[:_MOST_FILES]
