"""The step that gives the verdict: it grades the change, or merges what shards graded."""

from __future__ import annotations

import contextlib
import shlex

from sturdy_action.agents import MissingKeyError
from sturdy_action.core import SturdyError, repository_root
from sturdy_action.github import Event, set_outputs
from sturdy_action.pipeline import Job, load_settings, merge_files, problems_in, run_job
from sturdy_action.reports import Links, check_report_paths
from sturdy_action.results import Note, Results, failed_run, judge
from sturdy_action.settings import PATHS, Settings, Values, as_flags, parse_overrides, settings_from

from .publishing import comment, publish, write_reports
from .step import SETTING_INPUTS, Step


def run_gate(step: Step) -> int:
    event = step.event
    if event.deletes_a_branch:
        step.log.say("The branch was deleted, so there is nothing to test.")
        set_outputs(step.environ, {"blocked": "false"})
        return 0
    title = "This PR" if event.pull_number else "This commit"
    links = Links(event.repository_url, event.run_url(event.run_id), event.head_sha, step.name, title)
    settings = Settings()
    try:
        overrides, settings = _settings(step)
        results = _merge(step) if step.input("results") else _grade(step, overrides)
    except Exception as error:
        results = _failure(step, error)
    if settings.live_agent and not settings.responses:
        _note_missing_secrets(event, results)
    try:
        paths = write_reports(step, results, links, settings.report)
    except Exception as error:  # whatever was written before it must not stay green
        results, paths = _failure(step, error), {}
        with contextlib.suppress(SturdyError):
            paths = write_reports(step, results, links, ())
            write_reports(step, results, links, settings.report)
    publish(step, results, links, paths, verbose=settings.verbose)
    if event.pull_number and not step.input("shard"):
        comment(step, results, links, event.pull_number, event.run_id)
    return results.gate.exit_code


def _settings(step: Step) -> tuple[Values, Settings]:
    step.check_inputs()
    overrides = parse_overrides({name: step.input(name) for name in SETTING_INPUTS}, step.folder, "The input `{}`")
    settings = settings_from({}, overrides) if step.only_reports else load_settings(step.folder, overrides)
    check_report_paths(settings.report)
    return overrides, settings


def _grade(step: Step, overrides: Values) -> Results:
    results = run_job(Job(step.folder, overrides, step.environ, step.log, step.client, step.input("github-token")))
    run = results.run
    if run.base and run.base.commit:
        flags = as_flags({name: value for name, value in overrides.items() if name not in ("base", "shard", "report")})
        prefix = "" if run.folder == "." else f"cd {shlex.quote(run.folder)} && "
        run.reproduce = prefix + shlex.join(["sturdy", "run", "--base", run.base.commit[:12], *flags])
    return results


def _merge(step: Step) -> Results:
    event, results = step.event, merge_files(step.workspace, PATHS.parse(step.input("results")))
    commit = results.run.head.commit
    if commit and event.names_a_change and commit not in (event.sha, event.head_sha):
        raise SturdyError(
            f"The results are for `{commit[:7]}`, which is not this run's commit. Merge this run's own shards, "
            "and let them check out the event's commit."
        )
    return results


def _failure(step: Step, error: Exception) -> Results:
    if isinstance(error, MissingKeyError) and (why := _why_no_key(step.event)):
        error = SturdyError(why)
    # Annotations name files from the repository's root, which a checkout's `path:` puts below the workspace.
    root = repository_root(step.folder)
    folder = step.folder.relative_to(root).as_posix() if root else step.relative(step.folder)
    return judge(failed_run(problems_in(error), folder))


def _note_missing_secrets(event: Event, results: Results) -> None:
    """An agent's own code fails in its own way when its key is empty."""
    run, why = results.run, _why_no_key(event)
    has_failed = results.gate.exit_code == 2 or any(each.verdict.cause == "crash" for each in run.head.results)
    if why and has_failed and not any(problem.message == why for problem in run.problems):
        run.notes.append(Note(f"If the agent needs a key, this may be the cause. {why}", warning=True))


def _why_no_key(event: Event) -> str | None:
    if event.from_fork:
        return (
            "A fork's pull request has no key: GitHub gives it no secrets. "
            "Run it from a branch of this repository, or grade a recording."
        )
    if event.from_dependabot:
        return "Dependabot's pull request has no key: it sees only Dependabot secrets. Add the key there too."
    return None
