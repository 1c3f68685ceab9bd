"""Everywhere on GitHub that a step's results go: the log, annotations, the summary, outputs and the comment."""

import json
from collections.abc import Mapping

from sturdy_action.github import Annotation, ApiError, annotate, append_summary, explain, put_comment, set_outputs
from sturdy_action.reports import COMMENT_BYTES, Links, View, annotations_of, console_lines, render_markdown

from .step import Step


def announce(step: Step, view: View, links: Links) -> None:
    for problem in view.run.problems:
        step.log.say(f"error: {problem}")
    append_summary(step.environ, render_markdown(view, links))


def publish(step: Step, view: View, links: Links, paths: Mapping[str, str], *, verbose: bool) -> None:
    results = view.results
    announce(step, view, links)
    annotate(step.log, annotations_of(view))
    if results.cases or not view.run.problems:
        step.log.say("\n".join(console_lines(view, verbose=verbose)))
    values = {
        "blocked": results.blocked,
        "passed": results.passed,
        "total": results.total,
        "regressions": len({change.id for change in results.changes if change.is_regression}),
        "directions": results.directions,
        "deltas": results.deltas,
    }
    set_outputs(step.environ, {**{name: json.dumps(value) for name, value in values.items()}, **paths})


def comment(step: Step, view: View, links: Links, number: str, run_id: str) -> None:
    if not step.may_comment:
        return
    report = render_markdown(view, links, COMMENT_BYTES)
    try:
        step.log.say(put_comment(step.client, number, step.name, report, commit=links.commit, run_id=run_id))
    except ApiError as error:
        warn_of_no_comment(step, error)


def warn_of_no_comment(step: Step, error: ApiError) -> None:
    why = explain(error, step.client, "pull-requests: write")
    annotate(step.log, [Annotation("warning", "sturdy-action", f"The comment was not posted. {why}")])
