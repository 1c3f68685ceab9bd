"""The commands and their flags."""

import functools
import itertools
import sys
from argparse import ArgumentParser, HelpFormatter, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from sturdy_action.api import COMPARE_ENDINGS
from sturdy_action.core import VERSION, SturdyError
from sturdy_action.settings import SETTINGS, Job

from . import commands

_SELECTION = ("cases", "theme", "case")
_LIVE_AGENT = (
    *("command", "function", "endpoint", "agent", "api", "model", "system-prompt", "params", "api-key-env"),
    *("headers", "python", "real-tools", "tool-code", "timeout", "max-steps", "retries", "concurrency", "repeats"),
    *("watch", "mask", "simulator"),
)
_OF_A_PULL = ("headers", "python", "timeout")
_OF_AN_AUDIT = ("judge", "meaning-model", "report", "verbose")

_WITHOUT_REPORTS = ("record", "validate", "list", "init", "import", "draft", "tools")


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=functools.partial(HelpFormatter, width=100), **options)

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise SturdyError(message)


def reports_and_other_words(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The reports that a command line names, and its other words, for one that cannot be parsed as a whole."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if parts[:1] and parts[0] in _WITHOUT_REPORTS:
        return [], parts
    pairs = list(itertools.pairwise(parts))
    reports = [word for flag, word in pairs if flag == "--report"]
    if parts[:1] == ["compare"]:  # a `.json` there is a run's results
        reports = [path for path in reports if path.lower().endswith(COMPARE_ENDINGS)]
    return reports, [word for flag, word in pairs if flag != "--report"]


def parser() -> ArgumentParser:
    top = _Parser(
        prog="sturdy",
        description="Test a whole AI agent's tool use against stubbed tools. Flags override `sturdy.yml`.",
        epilog="Exit codes: 0 the gate is open, 1 it blocks, 2 nothing trustworthy could be said.",
    )
    top.add_argument("--version", action="version", version=f"sturdy {VERSION}")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: Callable[[Job, Namespace], int], about: str, *settings: str) -> ArgumentParser:
        added = subparsers.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.set_defaults(handler=handler, reads_settings="cases" in settings)
        for setting in settings:
            _add_flag(added, setting)
        return added

    every_flag = (name for name in SETTINGS if name != "accept")
    runner = command("run", commands.run, "Grade an agent, and compare it with a base.", *every_flag)
    runner.add_argument("--debug", action="store_true", help="Run the agent on this terminal, to stop at a breakpoint.")
    about = "Save a live agent's replies as a recording."
    recorder = command("record", commands.record, about, *_SELECTION, *_LIVE_AGENT, "judge", "base", "confirm")
    recorder.add_argument("--out", metavar="PATH", help="The folder or file to write. Default: `responses`.")
    recorder.add_argument("--force", action="store_true", help="Ask again even for replies that are up to date.")
    recorder.add_argument("--prune", action="store_true", help="Drop the entries of cases that are not in the suite.")
    about = "Find cases that a naive agent passes, or that none can."
    auditor = command("audit", commands.audit, about, *_SELECTION, *_OF_AN_AUDIT)
    auditor.add_argument("--strict", action="store_true", help="Exit 1 on warnings too.")
    command("validate", commands.list_cases, "Check the case files.", *_SELECTION).set_defaults(each_case=False)
    command("list", commands.list_cases, "List the cases.", *_SELECTION).set_defaults(each_case=True)
    about = "Write settings, starter cases, responses and a workflow. Never overwrites."
    starter = command("init", commands.init, about, *_OF_A_PULL)
    sources = _add_sources(starter, required=False)
    sources.add_argument("--tools", metavar="FILE", help="A tools file or an OpenAPI document to draft cases from.")
    sources.add_argument("--full", action="store_true", help="Write the whole shipped suite.")
    _add_server_flag(starter)
    about = "Write cases for a tools file, with no model."
    drafter = command("draft", commands.draft, about, "meaning-model", "function", "python", "timeout")
    for each in (starter, drafter):
        each.add_argument("--prompt", metavar="FILE", help="The agent's prompt, for drafts that follow it.")
    drafter.add_argument("--tools", metavar="FILE", required=True, help="The tools to write cases for.")
    drafter.add_argument("--out", metavar="FOLDER", required=True, help="Where to add the cases that it lacks.")
    drafter.set_defaults(reads_settings=True)
    _add_puller(command("tools", commands.pull, "Keep a tools file in step with your agent."))
    merger = command("merge", commands.merge, "Join shards' results into one verdict.", "report", "verbose")
    merger.add_argument("files", nargs="+", metavar="RESULTS", help="Results files, or folders or globs of them.")
    about = "Set results files side by side, or draw the trend over the last commits."
    comparer = command("compare", commands.compare, about, *_SELECTION, "responses", "meaning-model", "verbose")
    comparer.add_argument(
        "files", nargs="*", metavar="RESULTS", help="Results files. The others are held against the first."
    )
    comparer.add_argument("--commits", type=int, metavar="N", help="Grade the recordings of this many commits.")
    comparer.add_argument("--report", action="append", metavar="PATH", help="Reports to write: `.html` or `.md`.")

    _add_importers(command("import", commands.import_cases, "Convert other formats to cases."))
    return top


def _add_flag(command: ArgumentParser, name: str) -> None:
    setting = SETTINGS[name]
    about = setting.meta("description")
    metavar = "|".join(setting.choices) or setting.meta("title") or "N"
    if setting.kind is bool:
        command.add_argument(f"--{name}", dest=name, action="store_true", default=None, help=about)
    else:
        action = "append" if setting.is_list or setting.has_pairs else "store"
        command.add_argument(f"--{name}", dest=name, action=action, metavar=metavar, help=about)


def _add_sources(command: ArgumentParser, *, required: bool) -> Any:
    sources = command.add_mutually_exclusive_group(required=required)
    sources.add_argument("--mcp", metavar="COMMAND", help="The shell command that starts an MCP server.")
    sources.add_argument("--mcp-url", metavar="URL", help="The address of an MCP server.")
    sources.add_argument("--mcp-config", metavar="FILE", help="A client's `mcp.json`. Its servers are started.")
    sources.add_argument("--function", metavar="MOD:AGENT", help="A framework's agent.")
    return sources


def _add_server_flag(command: ArgumentParser) -> None:
    about = "Only this server of `--mcp-config`. May be repeated."
    command.add_argument("--server", action="append", metavar="NAME", help=about)


def _add_puller(command: ArgumentParser) -> None:
    about = "Write the tools of an MCP server or an agent to a file. No tool is called."
    puller = command.add_subparsers(required=True, metavar="pull").add_parser("pull", help=about, description=about)
    _add_sources(puller, required=True)
    _add_server_flag(puller)
    puller.add_argument("--out", metavar="FILE", required=True, help="The tools file, as `.json` or `.yaml`.")
    puller.add_argument("--check", action="store_true", help="Write nothing, and exit 1 if the file is out of date.")
    for name in _OF_A_PULL:
        _add_flag(puller, name)
    puller.set_defaults(reads_settings=True)


def _add_importers(command: ArgumentParser) -> None:
    sources = command.add_subparsers(dest="source", required=True)
    bfcl = sources.add_parser("bfcl", help="A category of the Berkeley Function Calling Leaderboard.")
    bfcl.add_argument("questions", metavar="QUESTIONS")
    bfcl.add_argument("--answers", metavar="FILE", help="The category's accepted answers.")
    bfcl.add_argument("--out", metavar="FOLDER", required=True, help="Where to write the case file.")
    transcript = sources.add_parser("transcript", help="Logged conversations, traces or data sets, as draft cases.")
    transcript.add_argument("file", metavar="FILE")
    transcript.add_argument("--tools", metavar="FILE", help="The agent's tool definitions, if the log has none.")
    transcript.add_argument("--id", help="The new case's id. With many conversations, how each id starts.")
    form = transcript.add_mutually_exclusive_group()
    for flag, value, about in (
        ("--last-turn", "last-turn", "Expect only the agent's last decision."),
        ("--simulate-user", "simulated", "Let the simulator play the user, and grade the dialogue as a whole."),
    ):
        form.add_argument(flag, action="store_const", dest="form", const=value, help=about)
    transcript.add_argument("--out", metavar="FILE", help="Where to write the draft. Default: print it.")
