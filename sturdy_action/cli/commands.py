"""What each command does. Each returns its exit code."""

import os
from argparse import Namespace

from msgspec.structs import replace

from sturdy_action import pipeline
from sturdy_action.api import deliver, printed, reports_on_failure, run_job
from sturdy_action.core import Problem, SturdyError, count
from sturdy_action.files import DiskTree, find_files, write_file
from sturdy_action.gate import evaluate
from sturdy_action.reports import agent_edit_lines, audit_lines, listing_lines, view_of, write_audit_report
from sturdy_action.settings import Job
from sturdy_action.store import merge_files

from .debugging import run_with_a_debugger


def run(job: Job, arguments: Namespace) -> int:
    return run_with_a_debugger(job) if arguments.debug else run_job(job).exit_code


def merge(job: Job, arguments: Namespace) -> int:
    tree = DiskTree(job.folder)
    job = replace(
        job, inputs=tuple(path for each in arguments.files for path in find_files(tree, each, recursive=True))
    )
    view = deliver(job, lambda: printed(job, view_of(evaluate(merge_files(job.folder, arguments.files)))))
    return view.results.exit_code


def compare(job: Job, arguments: Namespace) -> int:
    from . import comparing  # as below: most runs need none of it

    return comparing.compare(job, arguments)


def record(job: Job, arguments: Namespace) -> int:
    job.check()
    out = arguments.out or (job.in_file or {}).get("responses")
    if not out:
        raise SturdyError("`record` needs a file to write. Give `--out FILE`, or set `responses` in `sturdy.yml`.")
    asked, kept, judged = pipeline.record(job, out, force=arguments.force, prune=arguments.prune)
    job.log.say(f"{out}: recorded {count(asked, 'reply', 'replies')}, kept {kept:,} that were up to date.")
    if judged:
        job.log.say(f"{out}: recorded {count(judged, 'answer')} of the judge.")
    return 0


def audit(job: Job, arguments: Namespace) -> int:
    job = replace(job, reports=job.overrides.get("report", ()))  # those in `sturdy.yml` are a run's
    with reports_on_failure(job):
        cases, suite = pipeline.load_cases(job)
        audited, found = pipeline.audit_cases(job, cases, whole=len(cases) == len(suite.cases))
        job.log.say("\n".join(audit_lines(found, len(cases), verbose=job.settings.verbose)))
        for path in job.reports:
            write_audit_report(job.folder / path, found, audited, strict=arguments.strict)
    return 1 if (found.findings if arguments.strict else found.errors) else 0


def list_cases(job: Job, arguments: Namespace) -> int:
    job.log.say("\n".join(listing_lines(pipeline.load_cases(job)[0], each_case=arguments.each_case)))
    return 0


def init(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import ToolSource, write_starter

    job.check()
    source = ToolSource(arguments.mcp, arguments.mcp_url, job.overrides.get("function"))
    for line in write_starter(job, source, arguments.tools, full=arguments.full):
        job.log.say(line)
    return 0


def draft(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import write_drafts

    job.check()
    job.log.say("\n".join(write_drafts(job, arguments.tools, arguments.out)))
    return 0


def pull(job: Job, arguments: Namespace) -> int:
    from sturdy_action.starter import ToolSource, pull_tools

    job.check()
    source = ToolSource(arguments.mcp, arguments.mcp_url, job.overrides.get("function"))
    pulled = pull_tools(job, source, arguments.out, check=arguments.check)
    job.log.say("\n".join([*agent_edit_lines(pulled.edits), pulled.summary]))
    return int(arguments.check and pulled.is_outdated)


def import_cases(job: Job, arguments: Namespace) -> int:
    from sturdy_action.importers import import_bfcl, import_transcript  # large, and no other command needs them

    tree = DiskTree(job.folder)
    if arguments.source == "bfcl":
        imported = import_bfcl(tree, arguments.questions, arguments.answers)
        out = os.path.join(arguments.out, imported.file_name)
    else:
        imported = import_transcript(tree, arguments.file, arguments.tools, arguments.id, last_turn=arguments.last_turn)
        out = arguments.out
        if out and not out.lower().endswith((".yaml", ".yml")):
            raise SturdyError(Problem("would hold YAML. End it in `.yaml`.", out))
    if out and tree.kind(out) and tree.read(out) != imported.text.encode(errors="replace"):
        raise SturdyError(Problem("exists with other content. Remove it, or choose another `--out`.", out))
    for note in imported.notes:
        job.log.status(note)
    if out:
        write_file(job.folder / out, imported.text)
    job.log.say(f"Wrote {count(imported.cases, 'case')} to {out}." if out else imported.text.removesuffix("\n"))
    if job.log.lost and not out:
        raise SturdyError(f"The cases cannot be printed: {job.log.lost.strerror}. Free some space, or give `--out`.")
    return 0
