"""The step that gives the verdict: it grades the change, or merges what shards graded."""

import shlex

from msgspec.structs import replace

from sturdy_action.api import deliver, failed_report, write_reports_of_failure
from sturdy_action.core import SturdyError
from sturdy_action.gate import evaluate
from sturdy_action.git import repository_root
from sturdy_action.github import Event, set_outputs
from sturdy_action.model import Note, Results
from sturdy_action.pipeline import run_stages
from sturdy_action.providers import MissingKeyError
from sturdy_action.reports import Links, RunReport, Subject
from sturdy_action.settings import SETTINGS, Job, as_flags, read_job
from sturdy_action.store import merge_files

from .step import REPORT_FOLDER, SETTING_INPUTS, Step, comment, publish

_OF_THIS_STEP = ("base", "shard", "report")


def run_gate(step: Step) -> int:
    event = step.event
    if event.deletes_a_branch:
        step.log.say("The branch was deleted, so there is nothing to test.")
        set_outputs(step.environ, {"blocked": "false"})
        return 0
    out = step.workspace / (step.input("output-dir") or REPORT_FOLDER)
    files = {"results": out / "results.json", "junit": out / "junit.xml", "html": out / "report.html"}
    job = _job(step, *map(str, (out / "summary.md", *files.values())))
    subject: Subject = "pull_request" if event.pull_number else "commit"
    flags = None if step.only_reports else job.flags_of_one_case
    links = Links(event.repository_url, event.run_url(event.run_id), event.head_sha, step.name, subject, flags)
    try:
        report = deliver(job, lambda: RunReport(_merge(step) if step.input("results") else _grade(step, job), links))
    except (Exception, KeyboardInterrupt) as error:
        report = _failure(step, job, error, links)
        written = write_reports_of_failure(job, report)
        files = {name: path for name, path in files.items() if str(path) in written}
    paths = {name: step.relative(path) for name, path in files.items()}
    publish(step, report, paths, verbose=job.settings.verbose)
    # The verdict that a pull request was merged on stays.
    if event.pull_number and not step.input("shard") and not event.is_merged:
        comment(step, report, event.pull_number, event.run_id)
    return report.results.exit_code


def _job(step: Step, *own_reports: str) -> Job:
    inputs = {name: step.input(name) or None for name in SETTING_INPUTS}
    job = read_job(step.folder, inputs, "The input `{}`", step.environ, step.log, with_file=not step.only_reports)
    return replace(
        job, github=step.client, reports=(*own_reports, *job.reports), problems=step.problems() or job.problems
    )


def _grade(step: Step, job: Job) -> Results:
    results = run_stages(job)
    run = results.run
    if run.base and run.base.commit:
        flags = as_flags({name: value for name, value in job.overrides.items() if name not in _OF_THIS_STEP})
        prefix = "" if run.folder == "." else f"cd {shlex.quote(run.folder)} && "
        run = replace(run, reproduce=prefix + shlex.join(["sturdy", "run", "--base", run.base.commit[:12], *flags]))
    if results.exit_code == 2 or any(result.cause == "crash" for result in results.cases):
        run = replace(run, notes=run.notes + _missing_secrets(step.event, job))
    return replace(results, run=run)


def _merge(step: Step) -> Results:
    event = step.event
    run = merge_files(step.workspace, SETTINGS["report"].parse(step.input("results")))
    commit = run.head.commit
    if commit and event.names_a_change and commit not in (event.sha, event.head_sha):
        raise SturdyError(
            f"The results are for `{commit[:7]}`, which is not this run's commit. Merge this run's own shards, "
            "and let them check out the event's commit."
        )
    return evaluate(run)


def _failure(step: Step, job: Job, error: BaseException, links: Links) -> RunReport:
    # Annotations name files from the repository's root, which a checkout's `path:` puts below the workspace.
    root = repository_root(step.folder)
    folder = step.folder.relative_to(root).as_posix() if root else step.relative(step.folder)
    if isinstance(error, MissingKeyError) and (why := _why_no_key(step.event)):
        return failed_report(SturdyError(why), links, folder)
    return failed_report(error, links, folder, _missing_secrets(step.event, job))


def _missing_secrets(event: Event, job: Job) -> tuple[Note, ...]:
    """A note that the key may be missing, since an agent's own code fails in its own way when it is."""
    why = job.settings.live_agent and not job.settings.responses and not job.problems and _why_no_key(event)
    return (Note(f"If the agent needs a key, this may be the cause. {why}", warning=True),) if why else ()


def _why_no_key(event: Event) -> str | None:
    if event.from_fork:
        return (
            "A fork's pull request has no key: GitHub gives it no secrets. "
            "Run it from a branch of this repository, or grade a recording."
        )
    if event.from_dependabot:
        return "Dependabot's pull request has no key: it sees only Dependabot secrets. Add the key there too."
    return None
