"""On `workflow_run`: posts what a fork's run found. That run holds the gate, so its verdict does not fail this one."""

from __future__ import annotations

from sturdy_action.core import SturdyError
from sturdy_action.github import ARTIFACT_PREFIX, ApiError, annotate, find_pull_requests, results_of_run
from sturdy_action.pipeline import problems_in
from sturdy_action.reports import Links, annotations_of
from sturdy_action.results import Note, Results, failed_run, judge, read_run

from .publishing import announce, comment, warn_of_no_comment
from .step import REPORT_FOLDER, Step

# `action_required` is a run that still waits for a maintainer's approval.
_DID_NOT_GRADE = ("cancelled", "skipped", "stale", "action_required")


def comment_for_first_run(step: Step) -> int:
    event = step.event
    run_id, conclusion = event.text("workflow_run.id"), event.text("workflow_run.conclusion")
    links = Links(
        event.repository_url, event.run_url(run_id), event.text("workflow_run.head_sha"), step.name, "This PR"
    )
    try:
        step.check_inputs()
    except SturdyError as error:
        announce(step, _failure(step, error), links)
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
        results, code = _uploaded_results(step, run_id), 0
    except Exception as error:  # the file is the fork's, and whatever it breaks must not leave an old verdict up
        results, code = _failure(step, error), 2
    run = results.run
    if not results.gate.blocked and conclusion not in ("success", ""):
        text = "These results come from the pull request's own run, and that run did not succeed."
        run.notes.insert(0, Note(text, warning=True))
    announce(step, results, links)
    # One branch can be proposed to several bases. The file chooses only among those pull requests.
    number = numbers.get(run.base.label or "" if run.base else "") or next(iter(numbers.values()))
    comment(step, results, links, number, run_id)
    return code


def _uploaded_results(step: Step, run_id: str) -> Results:
    name = step.input("results").removeprefix(ARTIFACT_PREFIX).strip() or REPORT_FOLDER
    run = read_run(results_of_run(step.client, run_id, name), name)
    if run.shard:
        raise SturdyError(f"The artifact `{name}` holds one shard, which has no verdict. Upload the merged results.")
    return judge(run)


def _failure(step: Step, error: Exception) -> Results:
    results = judge(failed_run(problems_in(error)))
    annotate(step.log, annotations_of(results))
    return results
