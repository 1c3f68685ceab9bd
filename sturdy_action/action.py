"""`sturdy-action`, the GitHub Action's entry point. It reads `INPUT_*` and `GITHUB_*`."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from .agents import MissingKeyError
from .core import Log, SturdyError, add_secret, suggest, write_file
from .github import (
    ARTIFACT_PREFIX,
    ApiError,
    Client,
    Event,
    annotate,
    append_summary,
    explain,
    find_pull_request,
    put_comment,
    read_event,
    results_of_run,
    set_outputs,
)
from .grading import DIRECTIONS
from .pipeline import Job, guarded, load_settings, merge_files, problems_in, run_job
from .reports import COMMENT_BYTES, Annotation, Links, annotations_of, console_lines, render_markdown, write_report
from .results import Note, Results, failed_run, judge, read_run
from .settings import PATHS, SETTINGS, Settings, as_flags, parse_overrides, parse_switch

OWN_INPUTS = ("github-token", "working-directory", "comment", "name", "output-dir", "results")
SETTING_INPUTS = tuple(name for name in SETTINGS if name != "accept")
_REPORT_FOLDER = "sturdy-report"
_NO_SECRETS = "A fork's pull request has no key: GitHub gives it no secrets"


def main(environ: Mapping[str, str] | None = None) -> int:
    # One stream, so that the runner keeps lines in order.
    log, variables = Log(sys.stdout, sys.stdout), os.environ if environ is None else environ
    return guarded(lambda: _Step(variables, log).run(), variables, log)


class _Step:
    def __init__(self, environ: Mapping[str, str], log: Log) -> None:
        self.environ = environ
        self.log = log
        self.event = read_event(environ)
        self.workspace = Path(environ.get("GITHUB_WORKSPACE") or Path.cwd()).resolve()
        self.folder = (self.workspace / self.input("working-directory")).resolve()
        add_secret(self.input("github-token"))
        self.client = Client(self.event, self.input("github-token"))
        self.settings = Settings()
        # Two projects of a monorepo must not overwrite each other's comment.
        self.name = self.input("name") or ("" if self.folder == self.workspace else self.relative(self.folder))

    def input(self, name: str) -> str:
        return self.environ.get(f"INPUT_{name.upper()}", "").strip()

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.workspace)).as_posix()

    def run(self) -> int:
        event = self.event
        if event.deletes_a_branch:
            self.log.say("The branch was deleted, so there is nothing to test.")
            set_outputs(self.environ, {"blocked": "false"})
            return 0
        if event.name == "workflow_run":
            return self.comment_for_other_run()
        try:
            results = self.results()
        except Exception as error:
            results = judge(failed_run(problems_in(error), self.relative(self.folder)))
        title = "This PR" if event.pull_number else "This commit"
        links = Links(event.repository_url, event.run_url(event.run_id), event.head_sha, self.name, title)
        try:
            self.publish(results, links)
        except SturdyError as error:  # a report that cannot be written must not leave a green comment behind
            results = judge(failed_run(error.problems))
            annotate(self.log, annotations_of(results))
        if (
            event.pull_number
            and not self.input("shard")
            and self.input("comment").lower() not in ("false", "no", "off")
        ):
            self.comment(results, links, event.pull_number, event.run_id)
        return results.gate.exit_code

    def results(self) -> Results:
        self.check_inputs()
        if self.input("results"):
            return merge_files(self.workspace, PATHS.parse(self.input("results")))
        overrides = parse_overrides({name: self.input(name) for name in SETTING_INPUTS}, self.folder, "The input `{}`")
        self.settings = load_settings(self.folder, overrides)
        try:
            results = run_job(
                Job(self.folder, overrides, self.environ, self.log, self.client, self.input("github-token"))
            )
        except MissingKeyError as error:
            raise SturdyError(_missing_key(self.event) or str(error)) from None
        run = results.run
        if self.event.from_fork and any(result.verdict.cause == "crash" for result in run.head.results):
            run.notes.append(Note(f"{_NO_SECRETS}. That may be why the agent crashed.", warning=True))
        if run.base and run.base.commit:
            flags = as_flags(
                {name: value for name, value in overrides.items() if name not in ("base", "shard", "report")}
            )
            prefix = "" if run.folder == "." else f"cd {shlex.quote(run.folder)} && "
            run.reproduce = prefix + shlex.join(["sturdy", "run", "--base", run.base.commit[:12], *flags])
        return results

    def check_inputs(self) -> None:
        if self.event.name == "pull_request_target":
            raise SturdyError(
                "`pull_request_target` checks out the base, which would be compared with itself. Use `pull_request`; "
                "to comment on forks' pull requests, add the `workflow_run` workflow from docs/forks.md."
            )
        # The runner only warns of an input that it does not know, and a mistyped gate setting would go unused.
        known = (*OWN_INPUTS, *SETTING_INPUTS)
        given = [
            name[6:].lower() for name, value in self.environ.items() if name.startswith("INPUT_") and value.strip()
        ]
        hints = {name: suggest(name, known) for name in given if name not in known}
        problems = [f"`{name}` is not an input. {hint}" for name, hint in hints.items() if hint.startswith("Did")]
        if "accept" in given:
            problems.append("`accept` is not an input. Put it in `sturdy.yml`, where reviewers see it.")
        try:
            parse_switch(self.input("comment") or "true")
        except ValueError as error:
            problems.append(f"The input `comment` {error}")
        if not self.folder.is_dir():
            problems.append(
                f"`working-directory` is `{self.input('working-directory')}`, which is not a folder. Correct it."
            )
        if problems:
            raise SturdyError(*problems)

    def publish(self, results: Results, links: Links) -> None:
        run, _, comparison, gate = results
        for problem in run.problems:
            self.log.say(f"error: {problem}")
        annotate(self.log, annotations_of(results))
        if run.head.results or not run.problems:
            self.log.say("\n".join(console_lines(results, verbose=self.settings.verbose)))
        summary = render_markdown(results, links)
        append_summary(self.environ, summary)
        out, counts = self.workspace / (self.input("output-dir") or _REPORT_FOLDER), run.head.count()
        write_file(out / "summary.md", summary)
        for path in (out / "results.json", out / "junit.xml", *(self.folder / path for path in self.settings.report)):
            write_report(path, results, links)
        outputs = {
            "blocked": json.dumps(gate.blocked),
            "passed": str(counts["pass"]),
            "total": str(len(run.head.results)),
            "regressions": str(
                len({each.case.id for each in comparison.changes if each.is_regression}) if comparison else 0
            ),
            "directions": json.dumps({direction: counts[direction] for direction in DIRECTIONS}),
            "deltas": json.dumps(comparison.deltas if comparison else None),
            "results": self.relative(out / "results.json"),
            "junit": self.relative(out / "junit.xml"),
        }
        set_outputs(self.environ, outputs)

    def comment(self, results: Results, links: Links, number: str, run_id: str) -> None:
        report = render_markdown(results, links, COMMENT_BYTES)
        try:
            done = put_comment(self.client, number, self.name, report, commit=links.commit, run_id=run_id)
        except ApiError as error:
            self.warn_of(error)
        else:
            self.log.say(done)

    def warn_of(self, error: ApiError) -> None:
        why = explain(error, self.event, "pull-requests: write")
        annotate(self.log, [Annotation("warning", "sturdy-action", f"The comment was not posted. {why}")])

    def comment_for_other_run(self) -> int:
        """Post what a fork's run found. That run holds the gate, so the verdict does not fail this one."""
        event, run_id = self.event, self.event.text("workflow_run.id")
        if event.text("workflow_run.event") != "pull_request" or event.text("workflow_run.conclusion") in (
            "cancelled",
            "skipped",
        ):
            self.log.say("The first run did not test a pull request to its end, so there is nothing to post.")
            return 0
        try:
            number = find_pull_request(self.client)
        except ApiError as error:
            self.warn_of(error)
            return 0
        if number is None:
            self.log.say("No open pull request has that run's commit as its head, so there is nothing to post.")
            return 0
        artifact = self.input("results").removeprefix(ARTIFACT_PREFIX) or _REPORT_FOLDER
        links = Links(
            event.repository_url, event.run_url(run_id), event.text("workflow_run.head_sha"), self.name, "This PR"
        )
        try:
            results, code = judge(read_run(results_of_run(self.client, run_id, artifact), artifact)), 0
        except Exception as error:  # the file is the fork's, and whatever it breaks must not leave an old verdict up
            results, code = judge(failed_run(problems_in(error))), 2
            annotate(self.log, annotations_of(results))
        if not results.gate.blocked and event.text("workflow_run.conclusion") == "failure":
            results.run.notes.insert(
                0, Note("These results come from the fork's own run, and that run failed.", warning=True)
            )
        append_summary(self.environ, render_markdown(results, links))
        self.comment(results, links, number, run_id)
        return code


def _missing_key(event: Event) -> str | None:
    if event.from_fork:
        return f"{_NO_SECRETS}. Run it from a branch of this repository, or grade a recording."
    if event.from_dependabot:
        return "Dependabot's pull request has no key: it sees only Dependabot secrets. Add the key there too."
    return None


if __name__ == "__main__":
    sys.exit(main())
