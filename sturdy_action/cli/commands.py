"""What each command does. Each returns its exit code."""

import contextlib
import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sturdy_action import pipeline
from sturdy_action.api import deliver, printed, reports_on_failure, run_job
from sturdy_action.core import Problem, SturdyError, count, one_line
from sturdy_action.files import DiskTree, find_files, write_file
from sturdy_action.gate import evaluate
from sturdy_action.model import Case
from sturdy_action.reports import (
    Document,
    Items,
    RunReport,
    agent_edit_entry,
    audit_console_document,
    audit_file,
    render_console,
)
from sturdy_action.settings import SETTINGS, Job
from sturdy_action.store import merge_files

if TYPE_CHECKING:
    from sturdy_action.starter import ToolSource


def run(job: Job, arguments: Namespace) -> int:
    if not arguments.debug:
        return run_job(job).exit_code
    with _terminal_restored():
        return run_job(_for_debugging(job)).exit_code


@contextlib.contextmanager
def _terminal_restored() -> Iterator[None]:
    """Puts the terminal's modes back. Ctrl-C ends the agent at its prompt, where nothing that is typed shows."""
    if not os.isatty(0):
        yield
        return
    import termios  # not on every system

    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)


def _for_debugging(job: Job) -> Job:
    """A job in which the agent may wait for a person: live, once a case, and with no base to have it asked again."""
    if not job.problems and job.settings.live_agent not in ("function", "command"):
        refusal = SturdyError("`--debug` needs your own code to run. Name it with `function` or `command`.")
        return replace(job, problems=refusal.problems)
    settings = replace(
        job.settings,
        responses=None,
        base=None,
        baseline=None,
        concurrency=1,
        repeats=job.overrides.get("repeats", 1),
        timeout=SETTINGS["timeout"].meta("le"),
    )
    job.log.status("Debugging: the agent runs live, one case at a time, with no base. What it prints is not masked.")
    return replace(job, settings=settings, is_debugging=True)


def merge(job: Job, arguments: Namespace) -> int:
    tree = DiskTree(job.folder)
    inputs = tuple(path for each in arguments.files for path in find_files(tree, each, recursive=True))
    job = replace(job, inputs=inputs)
    report = deliver(job, lambda: printed(job, RunReport(evaluate(merge_files(job.folder, arguments.files)))))
    return report.results.exit_code


def compare(job: Job, arguments: Namespace) -> int:
    from . import comparing  # this, the starter and the importers would add a fifth to every run's start-up

    return comparing.compare(job, arguments)


def record(job: Job, arguments: Namespace) -> int:
    job.check()
    out = arguments.out or (job.in_file or {}).get("responses")
    if not out:
        raise SturdyError(
            "`record` needs a place to write. Give `--out recordings/`, or set `responses` in `sturdy.yml`."
        )
    done = pipeline.record(job, out, force=arguments.force, prune=arguments.prune)
    job.log.say(f"{out}: recorded {count(done.asked, 'reply', 'replies')}, kept {done.kept:,} that were up to date.")
    if done.replayed:
        job.log.say(f"{out}: a replay showed that {done.replayed:,} of those still hold, with no call to the model.")
    if done.further or done.further_of_the_base:
        trials = f"{count(done.further, 'further trial')} here and {done.further_of_the_base:,} of the base"
        job.log.say(f"{out}: recorded {trials}, where a case looked worse.")
    if done.judged:
        job.log.say(f"{out}: recorded {count(done.judged, 'answer')} of the judge.")
    return 0


def audit(job: Job, arguments: Namespace) -> int:
    job = replace(job, reports=job.overrides.get("report", ()))  # those in `sturdy.yml` are a run's
    with reports_on_failure(job):
        cases, suite = pipeline.load_cases(job)
        audited, found = pipeline.audit_cases(job, cases, whole=len(cases) == len(suite.cases))
        job.log.say(render_console(audit_console_document(found, len(audited), verbose=job.settings.verbose)))
        for path in job.reports:
            write_file(job.folder / path, audit_file(path, found, audited, strict=arguments.strict))
    blocking = found.findings if arguments.strict else found.errors
    return 1 if blocking else 0


def list_cases(job: Job, arguments: Namespace) -> int:
    cases, _ = pipeline.load_cases(job)
    job.log.say("\n".join(_listing(cases, each_case=arguments.each_case)))
    return 0


def _listing(cases: Sequence[Case], *, each_case: bool) -> Iterator[str]:
    if each_case:
        width = min(40, max(len(case.id) for case in cases))
        for case in cases:
            about = case.description or case.opening.user
            yield f"{one_line(case.id):<{width}}  {case.opening.type:<13}  {one_line(about, 100)}"
        yield ""
    themes = Counter(case.theme for case in cases)
    for theme, number in sorted(themes.items()):
        yield f"{one_line(theme):<28} {number}"
    yield f"total: {count(len(cases), 'case')} in {count(len(themes), 'theme')}, all valid"


def _tool_source(job: Job, arguments: Namespace) -> "ToolSource":
    from sturdy_action.starter import ToolSource  # see `compare`

    if arguments.server and not arguments.mcp_config:
        raise SturdyError("`--server` picks from a client's `mcp.json`. Name that file with `--mcp-config`.")
    function = job.overrides.get("function")
    return ToolSource(arguments.mcp, arguments.mcp_url, function, arguments.mcp_config, arguments.server or ())


def init(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import write_starter  # see `compare`

    job.check()
    source = _tool_source(job, arguments)
    for line in write_starter(job, source, arguments.tools, full=arguments.full, prompt_file=arguments.prompt):
        job.log.say(line)
    return 0


def draft(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import read_briefing, write_drafts  # see `compare`

    job.check()
    briefing = read_briefing(job, job.settings.function, arguments.prompt)
    job.log.say("\n".join(write_drafts(job, arguments.tools, arguments.out, briefing)))
    return 0


def pull(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import pull_tools  # see `compare`

    job.check()
    source = _tool_source(job, arguments)
    pulled = pull_tools(job, source, arguments.out, check=arguments.check)
    if pulled.edits:
        edits = Items(pulled.edits, agent_edit_entry, "paragraphs")
        job.log.say(render_console(Document(None, [edits])))
    job.log.say(pulled.summary)
    return int(arguments.check and pulled.is_outdated)


def import_cases(job: Job, arguments: Namespace) -> int:
    from sturdy_action.importers import import_bfcl, import_transcript  # see `compare`

    job.check()
    tree = DiskTree(job.folder)
    if arguments.source == "bfcl":
        imported = import_bfcl(tree, arguments.questions, arguments.answers)
        out = os.path.join(arguments.out, imported.file_name)
    else:
        imported = import_transcript(tree, arguments.file, arguments.tools, arguments.id, arguments.form or "dialogue")
        out = arguments.out
        if out and not out.lower().endswith((".yaml", ".yml")):
            raise SturdyError(Problem("would hold YAML. End it in `.yaml`.", out))
    if out and tree.kind(out) and tree.read(out) != imported.text.encode(errors="replace"):
        raise SturdyError(Problem("exists with other content. Remove it, or choose another `--out`.", out))
    for note in imported.notes:
        job.log.status(note)
    if out:
        write_file(job.folder / out, imported.text)
        job.log.say(f"Wrote {count(imported.cases, 'case')} to {out}.")
        return 0
    job.log.print_file(imported.text)
    if job.log.lost:
        raise SturdyError(f"The cases cannot be printed: {job.log.lost.strerror}. Free some space, or give `--out`.")
    return 0
