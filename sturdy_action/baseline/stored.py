"""A base that was stored: a results file, a responses file, `known_fails`, or an artifact."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from sturdy_action.agents import Recorded
from sturdy_action.core import JsonError, Problem, SturdyError, decode, parse_json
from sturdy_action.github import Client, results_of_commit
from sturdy_action.grading import Trial, Verdict, majority, shows_something, without_errors
from sturdy_action.replies import parse_responses
from sturdy_action.results import Run, is_results, read_run, run_from, stored_verdicts
from sturdy_action.suite import Case, Tools

from .model import Base


def use_file(base: Base, content: bytes, path: str) -> None:
    """A results file brings its own cases. The other kinds go with `base.cases`."""
    text, data = decode(content, path), None
    with contextlib.suppress(JsonError):  # it may be JSON Lines; if not, the responses reader says what is wrong
        data = parse_json(text)
    base.side.agent = f"baseline:{path}"
    if is_results(data):
        _use_run(base, run_from(data, path), path)
    elif verdicts := stored_verdicts(data, path):
        _use_verdicts(base, *verdicts)
    else:
        recording = parse_responses(text, path)
        if not any(case.id in recording.entries for case in base.cases):
            raise SturdyError(Problem("answers none of the cases. Name a baseline for this suite.", path))
        base.source = Recorded(recording, path, None)


def use_artifact(base: Base, client: Client | None, name: str) -> None:
    commit = base.side.commit
    if client is None or commit is None:
        raise SturdyError(
            f"`artifact:{name}` can be read only by the action. Download it, and pass it as `--baseline`."
        )
    for content in results_of_commit(client, commit, name):
        run = read_run(content, f"artifact:{name}")
        is_whole = not run.shard and (run.whole_suite or base.settings.theme or base.settings.case)
        # A pull request's run has the same `head_sha`, but tested a merge.
        if run.head.commit == commit and run.head.results and is_whole:
            _use_run(base, run, name)
            return
    raise SturdyError(
        f"No run on `{commit[:7]}` has uploaded results as `{name}`. Run this workflow on pushes to the base branch, "
        "upload `sturdy-report/` under that name, and wait for that run to finish."
    )


def _use_run(base: Base, run: Run, name: str) -> None:
    if run.shard or not run.head.results:
        kind = "one shard" if run.shard else "a run that graded nothing"
        raise SturdyError(Problem(f"holds {kind}. Use the results of a whole run.", name))
    stored = {result.case.id: _as_stored(result.trials, run) for result in run.head.results}
    # A case that the base commit has and the stored run lacks is not new, and must not get a new case's leniency.
    base.cases = [case for case in base.cases if case.id not in stored] if base.side.commit else []
    base.give_no_result(f"{name} has no result for it")
    base.cases[:0] = [result.case for result in run.head.results]
    base.stored.update(stored)
    base.side = replace(base.side, agent=run.head.agent, invalid=[], complete=True)
    base.settings = replace(base.settings, accept=(*base.settings.accept, *run.rules.accept))


def _as_stored(trials: list[Trial], run: Run) -> list[Trial]:
    """A live run that crashed shows nothing, whether it was made just now or stored."""
    trials = without_errors(trials)
    if shows_something(trials, live=run.head.live):
        return trials
    return [Trial(None, majority(trials).verdict._replace(direction="error"))]


def _use_verdicts(base: Base, listed: dict[str, Verdict], unlisted: Verdict | None) -> None:
    known = {case.id: case for case in base.cases if unlisted or case.id in listed}
    base.cases = [*known.values(), *(_stand_in(case_id) for case_id in listed if case_id not in known)]
    base.stored = {case.id: [Trial(None, verdict)] for case in base.cases if (verdict := listed.get(case.id, unlisted))}


def _stand_in(case_id: str) -> Case:
    """For a case that is gone, of which only the id was kept."""
    return Case(case_id, "unknown", Tools([], {}), [{"role": "user", "content": case_id}], {"type": "no_call"})
