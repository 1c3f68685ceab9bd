"""From the runner's environment to the step's exit code: the gate, or on `workflow_run` a fork's comment."""

import os
import sys
from collections.abc import Mapping

from msgspec.structs import replace

from sturdy_action.api import failed_report, guarded
from sturdy_action.core import Log, SturdyError
from sturdy_action.gate import evaluate
from sturdy_action.github import ARTIFACT_PREFIX, ApiError, annotate, find_pull_requests, results_of_run
from sturdy_action.model import Note
from sturdy_action.reports import Links, RunReport, annotations_of
from sturdy_action.store import read_run

from .gate import run_gate
from .step import REPORT_FOLDER, Step, announce, comment, warn_of_no_comment

# `action_required` is a run that still waits for a maintainer's approval.
_DID_NOT_GRADE = ("cancelled", "skipped", "stale", "action_required")


def main(environ: Mapping[str, str] | None = None) -> int:
    log = Log(sys.stdout, sys.stdout)  # one stream, so that the runner keeps lines in order
    variables = os.environ if environ is None else environ

    def run() -> int:
        step = Step(variables, log)
        return _comment_for_first_run(step) if step.event.name == "workflow_run" else run_gate(step)

    return guarded(run, variables, log)


def _comment_for_first_run(step: Step) -> int:
    """Posts what a fork's run found. That run holds the gate, so its verdict does not fail this one."""
    event = step.event
    run_id = event.text("workflow_run.id")
    conclusion = event.text("workflow_run.conclusion")
    commit = event.text("workflow_run.head_sha")
    links = Links(event.repository_url, event.run_url(run_id), commit, step.name, "pull_request")
    if problems := step.problems():
        announce(step, _failure(step, SturdyError(*problems), links))
        return 2
    is_running = event.text("action") in ("requested", "in_progress")
    if event.text("workflow_run.event") != "pull_request" or is_running or conclusion in _DID_NOT_GRADE:
        step.log.say("The first run did not test a pull request to its end, so there is nothing to post.")
        return 0
    try:
        numbers = find_pull_requests(step.client)
    except ApiError as error:
        warn_of_no_comment(step, error)
        return 0
    if not numbers:
        step.log.say("No open pull request has that run's commit as its head, so there is nothing to post.")
        return 0
    try:
        report = _uploaded_report(step, run_id, conclusion, links)
        code = 0
    except Exception as error:  # the file is the fork's, and whatever it breaks must not leave an old verdict up
        report = _failure(step, error, links)
        code = 2
    announce(step, report)
    # One branch can be proposed to several bases. The file chooses only among those pull requests.
    number = numbers.get(report.run.base.label if report.run.base else "") or next(iter(numbers.values()))
    comment(step, report, number, run_id)
    return code


def _uploaded_report(step: Step, run_id: str, conclusion: str, links: Links) -> RunReport:
    name = step.input("results").removeprefix(ARTIFACT_PREFIX).strip() or REPORT_FOLDER
    run = read_run(results_of_run(step.client, run_id, name), name)
    if run.shard:
        raise SturdyError(f"The artifact `{name}` holds one shard, which has no verdict. Upload the merged results.")
    results = evaluate(run)
    if not results.blocked and conclusion not in ("success", ""):
        note = Note("These results come from the pull request's own run, and that run did not succeed.", warning=True)
        results = replace(results, run=replace(run, notes=(note, *run.notes)))
    return RunReport(results, links)


def _failure(step: Step, error: Exception, links: Links) -> RunReport:
    report = failed_report(error, links)
    annotate(step.log, annotations_of(report))
    return report
