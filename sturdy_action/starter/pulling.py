"""`sturdy tools pull`: keeps a tools file in step with an MCP server or a framework's agent."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from sturdy_action.core import (
    Json,
    Place,
    Problem,
    SturdyError,
    clip,
    count,
    holds_a_secret,
    is_remark,
    masked,
    same_json,
)
from sturdy_action.core.extras import require_extra
from sturdy_action.files import DiskTree, read_document, read_text, write_file
from sturdy_action.files.yaml_text import yaml_lines
from sturdy_action.gate import tool_edits
from sturdy_action.model import AgentEdit
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.settings.secrets import learn_command
from sturdy_action.suite import read_tools_file
from sturdy_action.tools import ToolError, read_toolset
from sturdy_action.tools.toolset import entries

from .mcp_config import Address, Choice, Program, read_config

_PULLED_KEYS = ("name", "description", "parameters", "annotations")


class ToolSource(NamedTuple):
    mcp: str | None = None
    mcp_url: str | None = None
    function: str | None = None
    mcp_config: str | None = None
    servers: Sequence[str] = ()


class Pulled(NamedTuple):
    summary: str
    is_outdated: bool
    edits: list[AgentEdit]


def pull_tools(job: Job, source: ToolSource, out: str, *, check: bool = False) -> Pulled:
    if not out.lower().endswith((".json", ".yaml", ".yml")):
        raise SturdyError(Problem("names no format for a tools file. End it in `.json` or `.yaml`.", out))
    return save_tools(job, fetch_tools(job, source), out, check=check)


def save_tools(job: Job, fetched: list[Json], out: str, *, check: bool = False) -> Pulled:
    earlier = _in_file(job, out)
    marks = {each["name"]: each for each in earlier or ()}
    tools = [_written(each, marks.get(each["name"], {})) for each in fetched]
    tools.sort(key=lambda each: each["name"])
    try:
        toolset = read_toolset(tools)
    except ToolError as error:
        raise SturdyError(f"The pulled tools cannot be used: {error}") from None
    for broken in toolset.broken.values():
        job.log.status(f"warning: {out}: {broken.message} Until then, no case can expect a call to it.")
    edits = tool_edits(read_toolset(earlier or []), toolset)
    is_outdated = earlier is None or not same_json(sorted(earlier, key=lambda each: each["name"]), tools)
    if not is_outdated:
        state = "is up to date"
    elif check:
        state = "is out of date"
    else:
        state = "was written"
        if earlier is not None:
            _refuse_any_loss(job, out)
        is_json = out.lower().endswith(".json")
        text = json.dumps(tools, indent=2, ensure_ascii=False) if is_json else "\n".join(yaml_lines(tools))
        write_file((job.folder / out).resolve(), f"{text}\n")
    return Pulled(f"{out} {state}: {count(len(tools), 'tool')}.", is_outdated, edits if earlier else [])


def _in_file(job: Job, path: str) -> list[Json] | None:
    """The tools in the file, if there is one. A file that holds anything else is somebody's work, and is refused."""
    tree = DiskTree(job.folder)
    if not (job.folder / path).exists() or not tree.read(path).strip():
        return None
    document = read_document(tree, path)
    if isinstance(document.data, dict) and "cases" in document.data:
        raise SturdyError(Problem("holds cases. Choose another `--out`.", path, document.line(())))
    read_tools_file(tree, path)  # which says what else is wrong with it
    return [each.written for each in entries(document.data) if "name" in each.written]


def _refuse_any_loss(job: Job, path: str) -> None:
    """A file is replaced only if it holds nothing but what a pull writes or keeps."""
    tree = DiskTree(job.folder)
    document = read_document(tree, path)
    data = document.data
    lost = ""
    place: Place = ()
    if not isinstance(data, list):
        lost = "more than a list of tools"
    elif other := next(_other_keys(data), None):
        lost, place = f"the key `{clip(other[1], 80)}`", other
    elif read_text(tree, path).count("#") > json.dumps(data).count("#"):
        lost = "a comment, which a `_note` key could hold"
    if lost:
        message = f"is not replaced, since that would lose {lost}. Choose another `--out`, or remove the file."
        raise SturdyError(Problem(message, path, document.line(place)))


def _other_keys(tools: list[Any]) -> Iterator[tuple[int, str]]:
    for index, tool in enumerate(tools):
        keys = tool if isinstance(tool, dict) else [str(tool)]
        yield from ((index, key) for key in keys if key not in _PULLED_KEYS and not _is_the_users(key))


def _is_the_users(key: str) -> bool:
    return key == "read_only" or is_remark(key)


def fetch_tools(job: Job, source: ToolSource) -> list[Json]:
    workplace = Workplace(job.folder, job.environ, ProcessTree())
    learn_command(source.mcp or source.mcp_url or "", job.folder)
    if source.function:
        from sturdy_action.agents.function import FunctionAgent

        with contextlib.ExitStack() as cleanup:
            cleanup.callback(workplace.processes.end)
            agent = FunctionAgent(replace(job.settings, function=source.function), workplace)
            cleanup.callback(agent.close)
            return agent.definitions()
    choices = _choices(job, source)
    require_extra("mcp", "An MCP server's tools need", job.environ, job.log)
    from .mcp_tools import tools_of

    tools = tools_of(choices, workplace, job.settings.timeout, job.log)
    for tool in filter(holds_a_secret, tools):
        job.log.status(f"warning: The tool `{clip(tool['name'], 80)}` holds a secret, which is written as `***`.")
    return tools


def _choices(job: Job, source: ToolSource) -> list[Choice]:
    # Those in `sturdy.yml` are for the model's endpoint, and must not go to another server.
    headers = job.overrides.get("headers", {})
    if source.mcp_config:
        if headers:
            raise SturdyError("`--headers` is for `--mcp-url`. Put each server's own `headers` in the file.")
        return read_config(job, source.mcp_config, source.servers)
    if source.mcp_url:
        from sturdy_action.providers.credentials import header_values

        return [Choice(Address(source.mcp_url.partition("?")[0], source.mcp_url, header_values(headers, job.environ)))]
    command = source.mcp or ""
    shell, flag = ("cmd", "/c") if os.name == "nt" else ("/bin/sh", "-c")
    return [Choice(Program(command, shell, [flag, command], {}, job.folder))]


def _written(tool: Json, earlier: Json) -> Json:
    """A tool as the file holds it, with the user's own mark and remarks from its earlier version."""
    schema = tool.get("inputSchema") or tool.get("parameters") or {"type": "object", "properties": {}}
    written = {"name": tool["name"], "description": tool.get("description") or "", "parameters": schema}
    own = {key: value for key, value in earlier.items() if _is_the_users(key)}
    hints = {"annotations": tool["annotations"]} if tool.get("annotations") else {}
    return {**masked(written | hints), **own}
