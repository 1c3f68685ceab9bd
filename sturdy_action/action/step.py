"""The running step: its event, inputs and folders, and the places on GitHub that its results go to."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from sturdy_action.api import summary_of
from sturdy_action.core import Log, Problem, add_secret, did_you_mean
from sturdy_action.github import (
    Annotation,
    ApiError,
    Client,
    annotate,
    append_summary,
    explain,
    put_comment,
    read_event,
    set_outputs,
)
from sturdy_action.reports import (
    COMMENT_BYTES,
    RunReport,
    annotations_of,
    comment_document,
    console_document,
    render_console,
    render_markdown,
)
from sturdy_action.settings import SETTINGS, as_switch

OWN_INPUTS = ("github-token", "working-directory", "comment", "name", "output-dir", "results")
SETTING_INPUTS = tuple(name for name in SETTINGS if name != "accept")
REPORT_FOLDER = "sturdy-report"
_OF_THE_REPORT = ("report", "verbose")


class Step:
    def __init__(self, environ: Mapping[str, str], log: Log) -> None:
        self.environ = environ
        self.log = log
        self.event = read_event(environ)
        self.workspace = Path(environ.get("GITHUB_WORKSPACE") or Path.cwd()).resolve()
        self.folder = (self.workspace / self.input("working-directory")).resolve()
        add_secret(self.input("github-token"))
        self.client = Client(self.event, self.input("github-token"))
        # These read what other jobs found, and need no checkout.
        self.only_reports = self.event.name == "workflow_run" or bool(self.input("results"))

    def input(self, name: str) -> str:
        return self.environ.get(f"INPUT_{name.upper()}", "").strip()

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.workspace)).as_posix()

    @property
    def name(self) -> str:
        """Tells this step's comment from another project's in a monorepo. A mistyped folder is no project."""
        is_project = self.folder != self.workspace and (self.only_reports or self.folder.is_dir())
        return self.input("name") or (self.relative(self.folder) if is_project else "")

    @property
    def may_comment(self) -> bool:
        try:
            return as_switch(self.input("comment") or "true")
        except ValueError:  # so that the comment can say what is wrong
            return True

    def problems(self) -> tuple[Problem, ...]:
        if self.event.name == "pull_request_target":
            message = (
                "`pull_request_target` checks out the base, which would be compared with itself. Use `pull_request`; "
                "to comment on forks' pull requests, add the `workflow_run` workflow from docs/guides/forks.md."
            )
            return (Problem(message),)
        return tuple(map(Problem, [*self._unused_inputs(), *self._bad_values()]))

    def _unused_inputs(self) -> Iterator[str]:
        """Inputs that have no effect. The runner at most warns, and an unused setting would leave the check green."""
        known = (*OWN_INPUTS, *SETTING_INPUTS)
        for variable, value in self.environ.items():
            if not variable.startswith("INPUT_") or not value.strip():
                continue
            name = variable.removeprefix("INPUT_").lower()
            if name == "accept":
                yield "`accept` is not an input. Put it in `sturdy.yml`, where reviewers see it."
            elif name not in known and (hint := did_you_mean(name, known)):
                yield f"`{name}` is not an input. {hint}"
            elif self.only_reports and name in SETTING_INPUTS and name not in _OF_THE_REPORT:
                where = "on `workflow_run`" if self.event.name == "workflow_run" else "beside `results`"
                yield f"`{name}` has no effect {where}, where nothing is graded. Give it to the step that grades."

    def _bad_values(self) -> Iterator[str]:
        try:
            as_switch(self.input("comment") or "true")
        except ValueError as error:
            yield f"The input `comment` {error}"
        if not (self.only_reports or self.folder.is_dir()):
            yield f"`working-directory` is `{self.input('working-directory')}`, which is not a folder. Correct it."


def announce(step: Step, report: RunReport) -> None:
    """Writes the problems to the log, and the report to the job summary."""
    for problem in report.run.problems:
        step.log.say(f"error: {problem}")
    append_summary(step.environ, summary_of(report))


def publish(step: Step, report: RunReport, paths: Mapping[str, str], *, verbose: bool) -> None:
    """Everything but the comment: the summary, annotations, the log, and the outputs with the reports' `paths`."""
    results = report.results
    announce(step, report)
    annotate(step.log, annotations_of(report))
    if results.cases or not report.run.problems:
        step.log.say(render_console(console_document(report, verbose=verbose)))
    values = {
        "blocked": results.blocked,
        "passed": results.passed,
        "total": results.total,
        "regressions": len({change.id for change in results.changes if change.is_regression}),
        "directions": results.directions,
        "deltas": results.deltas,
    }
    set_outputs(step.environ, {**{name: json.dumps(value) for name, value in values.items()}, **paths})


def comment(step: Step, report: RunReport, number: str, run_id: str) -> None:
    if not step.may_comment:
        return
    text = render_markdown(comment_document(report), COMMENT_BYTES)
    try:
        step.log.say(put_comment(step.client, number, step.name, text, commit=report.links.commit, run_id=run_id))
    except ApiError as error:
        warn_of_no_comment(step, error)


def warn_of_no_comment(step: Step, error: ApiError) -> None:
    why = explain(error, step.client, "pull-requests: write")
    annotate(step.log, [Annotation("warning", "sturdy-action", f"The comment was not posted. {why}")])
