"""`sturdy`, the command line."""

from __future__ import annotations

import argparse
import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from . import __version__
from .audit import audit_suite
from .core import DiskTree, Log, Problem, SturdyError, count, write_file
from .pipeline import Job, guarded, load_cases, load_settings, merge_files, record, run_and_exit, run_job
from .reports import (
    Links,
    audit_lines,
    check_report_paths,
    console_lines,
    listing_lines,
    write_audit_report,
    write_report,
)
from .results import Results, failed_run, judge
from .settings import NAMES, PATHS, SETTINGS, SWITCH, Values, parse_overrides

_SELECTION = ("cases", "theme", "case")
_LIVE_AGENT = (
    *("command", "function", "endpoint", "agent", "api", "model", "system-prompt", "params", "api-key-env"),
    *("python", "timeout", "retries", "concurrency", "repeats", "watch"),
)
# With a fixed width, building the parser need not ask the terminal once for every flag.
_HELP = functools.partial(argparse.HelpFormatter, width=100)


class _Call(NamedTuple):
    arguments: argparse.Namespace
    overrides: Values
    folder: Path
    environ: Mapping[str, str]
    log: Log
    kept: list[Results]


def main(
    argv: Sequence[str] | None = None,
    environ: Mapping[str, str] | None = None,
    folder: Path | None = None,
    kept: list[Results] | None = None,
) -> int:
    log, variables = Log(sys.stdout, sys.stderr), os.environ if environ is None else environ
    try:
        arguments = _parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)

    def work() -> int:
        here = (folder or Path.cwd()).resolve()
        flags = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
        if empty := [name for name, value in flags.items() if isinstance(value, str) and not value.strip()]:
            # Most often an unset shell variable, and running without the setting could pass by accident.
            raise SturdyError(*(f"--{name} is empty. Give it a value, or leave it out." for name in empty))
        return int(
            arguments.handler(
                _Call(
                    arguments, parse_overrides(flags, here, "--{}"), here, variables, log, [] if kept is None else kept
                )
            )
        )

    return guarded(work, variables, log)


def script() -> NoReturn:
    """The `sturdy` command. Freeing a large run object by object would take a twentieth of its time."""
    kept: list[Results] = []
    run_and_exit(lambda: main(kept=kept))


def _run(call: _Call) -> int:
    settings = load_settings(call.folder, call.overrides)
    job = Job(call.folder, call.overrides, call.environ, call.log)
    return _report(call, lambda: run_job(job), settings.report, verbose=settings.verbose)


def _merge(call: _Call) -> int:
    paths, verbose = call.overrides.get("report", ()), call.overrides.get("verbose", False)
    return _report(call, lambda: merge_files(call.folder, call.arguments.files), paths, verbose=verbose)


def _report(call: _Call, produce: Callable[[], Results], paths: Sequence[str], *, verbose: bool) -> int:
    check_report_paths(paths)
    try:
        results = produce()
    except SturdyError as error:
        # Reports are written even so, or an earlier run's would be left to speak for this one.
        results = judge(failed_run(error.problems))
    call.kept.append(results)
    for problem in results.run.problems:
        call.log.status(f"error: {problem}")
    if results.run.head.results or not results.run.problems:
        call.log.say("\n".join(console_lines(results, verbose=verbose)))
    for path in paths:
        write_report(call.folder / path, results, Links())
    return results.gate.exit_code


def _record(call: _Call) -> int:
    settings, arguments = load_settings(call.folder, call.overrides), call.arguments
    out = arguments.out or load_settings(call.folder, {}).responses
    if not out:
        raise SturdyError("`record` needs a file to write. Give `--out FILE`, or set `responses` in `sturdy.yml`.")
    outcome = record(call.folder, settings, out, call.environ, call.log, force=arguments.force, prune=arguments.prune)
    if outcome.problems:
        raise SturdyError(
            *dict.fromkeys(outcome.problems), "Nothing else was lost. Run `record` again to ask for these."
        )
    call.log.say(
        f"{out}: recorded {count(outcome.asked, 'reply', 'replies')}, kept {outcome.kept:,} that were up to date."
    )
    return 0


def _audit(call: _Call) -> int:
    settings, paths = load_settings(call.folder, call.overrides), call.overrides.get("report", ())
    check_report_paths(paths)
    cases, suite = load_cases(call.folder, settings, call.log)
    audit, strict = audit_suite(cases, whole=len(cases) == len(suite.cases)), call.arguments.strict
    call.log.say("\n".join(audit_lines(audit, len(cases))))
    for path in paths:
        write_audit_report(call.folder / path, audit, cases, strict=strict)
    return 1 if (audit.findings if strict else audit.errors) else 0


def _list(call: _Call) -> int:
    cases, _ = load_cases(call.folder, load_settings(call.folder, call.overrides), call.log)
    call.log.say("\n".join(listing_lines(cases, each_case=call.arguments.each_case)))
    return 0


def _init(call: _Call) -> int:
    from .starter import write_starter

    call.log.say("\n".join(write_starter(call.folder, full=call.arguments.full)))
    return 0


def _import(call: _Call) -> int:
    from .importers import import_bfcl, import_transcript

    arguments, tree = call.arguments, DiskTree(call.folder)
    if arguments.source == "bfcl":
        imported = import_bfcl(tree, arguments.questions, arguments.answers)
        out = os.path.join(arguments.out, imported.file_name)
    else:
        imported, out = import_transcript(tree, arguments.file, arguments.tools, arguments.id), arguments.out
        if out and not out.lower().endswith((".yaml", ".yml")):
            raise SturdyError(Problem("would hold YAML. End it in `.yaml`.", out))
    if out and tree.kind(out) and tree.read(out) != imported.text.encode(errors="replace"):
        raise SturdyError(Problem("exists with other content. Remove it, or choose another `--out`.", out))
    for note in imported.notes:
        call.log.status(note)
    if out:
        write_file(call.folder / out, imported.text)
    call.log.say(f"Wrote {count(imported.cases, 'case')} to {out}." if out else imported.text.removesuffix("\n"))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sturdy",
        formatter_class=_HELP,
        description="Test an AI agent's tool-calling decisions. Flags override `sturdy.yml`.",
        epilog="Exit codes: 0 the gate is open, 1 it blocks, 2 nothing trustworthy could be said.",
    )
    parser.add_argument("--version", action="version", version=f"sturdy {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: Callable[[_Call], int], about: str, *settings: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False, formatter_class=_HELP)
        added.set_defaults(handler=handler)
        for setting in settings:
            kind, help_text = SETTINGS[setting]
            if kind is SWITCH:
                added.add_argument(f"--{setting}", dest=setting, action="store_true", default=None, help=help_text)
            else:
                action = "append" if kind in (PATHS, NAMES) else "store"
                added.add_argument(f"--{setting}", dest=setting, action=action, metavar=kind.metavar, help=help_text)
        return added

    command(
        "run", _run, "Grade an agent, and compare it with a base.", *(name for name in SETTINGS if name != "accept")
    )
    recorder = command("record", _record, "Save a live agent's replies as a responses file.", *_SELECTION, *_LIVE_AGENT)
    recorder.add_argument("--out", metavar="FILE", help="The file to write. Default: the `responses` setting.")
    recorder.add_argument("--force", action="store_true", help="Ask again even for replies that are up to date.")
    recorder.add_argument("--prune", action="store_true", help="Drop the entries of cases that are not in the suite.")
    auditor = command("audit", _audit, "Find cases that a naive agent passes, or that none can.", *_SELECTION, "report")
    auditor.add_argument("--strict", action="store_true", help="Exit 1 on warnings too.")
    command("validate", _list, "Check the case files.", *_SELECTION).set_defaults(each_case=False)
    command("list", _list, "List the cases.", *_SELECTION).set_defaults(each_case=True)
    starter = command("init", _init, "Write settings, starter cases, responses and a workflow. Never overwrites.")
    starter.add_argument("--full", action="store_true", help="Write the whole shipped suite.")
    merger = command("merge", _merge, "Join shards' results into one verdict.", "report", "verbose")
    merger.add_argument("files", nargs="+", metavar="RESULTS", help="Results files, or folders or globs of them.")
    _add_importers(command("import", _import, "Convert other formats to cases."))
    return parser


def _add_importers(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(dest="source", required=True)
    bfcl = sources.add_parser(
        "bfcl", formatter_class=_HELP, help="A category of the Berkeley Function Calling Leaderboard."
    )
    bfcl.add_argument("questions", metavar="QUESTIONS")
    bfcl.add_argument("--answers", metavar="FILE", help="The category's accepted answers.")
    bfcl.add_argument("--out", metavar="FOLDER", required=True, help="Where to write the case file.")
    transcript = sources.add_parser("transcript", formatter_class=_HELP, help="A logged conversation, as a draft case.")
    transcript.add_argument("file", metavar="FILE")
    transcript.add_argument("--tools", metavar="FILE", help="The agent's tool definitions, if the log has none.")
    transcript.add_argument("--id", help="The new case's id.")
    transcript.add_argument("--out", metavar="FILE", help="Where to write the draft. Default: print it.")
