"""Everywhere that a step's results go: files, the log, annotations, the summary, outputs and the comment."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from sturdy_action.github import ApiError, annotate, append_summary, explain, put_comment, set_outputs
from sturdy_action.grading import DIRECTIONS
from sturdy_action.reports import (
    COMMENT_BYTES,
    Annotation,
    Links,
    annotations_of,
    console_lines,
    render_markdown,
    write_report,
)
from sturdy_action.results import Results

from .step import REPORT_FOLDER, Step


def write_reports(step: Step, results: Results, links: Links, extra: Iterable[str]) -> dict[str, str]:
    """Returns the outputs that are paths."""
    out = step.workspace / (step.input("output-dir") or REPORT_FOLDER)
    paths = {"results": out / "results.json", "junit": out / "junit.xml"}
    for path in (out / "summary.md", *paths.values(), *(step.folder / each for each in extra)):
        write_report(path, results, links)
    return {name: step.relative(path) for name, path in paths.items()}


def announce(step: Step, results: Results, links: Links) -> None:
    for problem in results.run.problems:
        step.log.say(f"error: {problem}")
    append_summary(step.environ, render_markdown(results, links))


def publish(step: Step, results: Results, links: Links, paths: Mapping[str, str], *, verbose: bool) -> None:
    run, _, comparison, gate = results
    announce(step, results, links)
    annotate(step.log, annotations_of(results))
    if run.head.results or not run.problems:
        step.log.say("\n".join(console_lines(results, verbose=verbose)))
    counts = run.head.count()
    regressions = {each.case.id for each in comparison.changes if each.is_regression} if comparison else ()
    values = {
        "blocked": gate.blocked,
        "passed": counts["pass"],
        "total": len(run.head.results),
        "regressions": len(regressions),
        "directions": {direction: counts[direction] for direction in DIRECTIONS},
        "deltas": comparison.deltas if comparison else None,
    }
    set_outputs(step.environ, {**{name: json.dumps(value) for name, value in values.items()}, **paths})


def comment(step: Step, results: Results, links: Links, number: str, run_id: str) -> None:
    if not step.may_comment:
        return
    report = render_markdown(results, links, COMMENT_BYTES)
    try:
        step.log.say(put_comment(step.client, number, step.name, report, commit=links.commit, run_id=run_id))
    except ApiError as error:
        warn_of_no_comment(step, error)


def warn_of_no_comment(step: Step, error: ApiError) -> None:
    why = explain(error, step.client, "pull-requests: write")
    annotate(step.log, [Annotation("warning", "sturdy-action", f"The comment was not posted. {why}")])
