"""A base that was stored: a results file, a responses file, `known_fails`, or an artifact."""

import contextlib

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import JsonError, Problem, SturdyError, parse_json
from sturdy_action.files import DiskTree, read_text
from sturdy_action.github import ARTIFACT_PREFIX, Client, results_of_commit
from sturdy_action.model import Case, Run, Step, Trial, Verdict, majority, shows_something, without_errors
from sturdy_action.settings import Job, settings_from
from sturdy_action.store import RecordedSource, is_results, parse_responses, read_run, run_from, stored_verdicts
from sturdy_action.suite import select
from sturdy_action.tools import read_toolset


def with_baseline(job: Job, base: SidePlan, baseline: str, text: str | None = None) -> SidePlan:
    """`text` is the file's, if it was read from the base commit."""
    if baseline.startswith(ARTIFACT_PREFIX):
        base = _with_artifact(base, job.github, baseline.removeprefix(ARTIFACT_PREFIX).strip())
    else:
        base = _with_file(base, _from_disk(job, baseline) if text is None else text, baseline)
    # A filter on the command line narrows both sides. One in the change's own file must show as removed cases.
    narrowing = settings_from({}, job.overrides, []) if base.commit is None else base.settings
    return replace(base, cases=select(base.cases, narrowing, must_match=False))


def _from_disk(job: Job, path: str) -> str:
    responses = job.settings.responses
    if responses and (job.folder / path).resolve() == (job.folder / responses).resolve():
        raise SturdyError(f"`baseline` and `responses` are both `{path}`, which would be compared with itself.")
    return read_text(DiskTree(job.folder), path)


def _with_file(base: SidePlan, text: str, path: str) -> SidePlan:
    """A results file brings its own cases. The other kinds go with the plan's."""
    data = None
    with contextlib.suppress(JsonError):  # it may be JSON Lines; if not, the responses reader says what is wrong
        data = parse_json(text)
    if is_results(data):
        return _with_run(base, run_from(data, path), path)
    if verdicts := stored_verdicts(data, path):
        return _with_verdicts(replace(base, agent=f"baseline:{path}"), *verdicts)
    recording = parse_responses(text, path)
    if not any(case.id in recording.entries for case in base.cases):
        raise SturdyError(Problem("answers none of the cases. Name a baseline for this suite.", path))
    return replace(base, source=RecordedSource(recording, path))


def _with_artifact(base: SidePlan, github: Client | None, name: str) -> SidePlan:
    if github is None or base.commit is None:
        raise SturdyError(
            f"`artifact:{name}` can be read only by the action. Download it, and pass it as `--baseline`."
        )
    for content in results_of_commit(github, base.commit, name):
        run = read_run(content, f"artifact:{name}")
        is_whole = not run.shard and (run.whole_suite or base.settings.theme or base.settings.case)
        # A pull request's run has the same `head_sha`, but tested a merge.
        if run.head.commit == base.commit and run.head.results and is_whole:
            return _with_run(base, run, name)
    raise SturdyError(
        f"No run on `{base.commit[:7]}` has uploaded results as `{name}`. Run this workflow on pushes to the base "
        "branch, upload `sturdy-report/` under that name, and wait for that run to finish."
    )


def _with_run(base: SidePlan, run: Run, name: str) -> SidePlan:
    if run.shard or not run.head.results:
        kind = "one shard" if run.shard else "a run that graded nothing"
        raise SturdyError(Problem(f"holds {kind}. Use the results of a whole run.", name))
    stored = {result.id: _as_stored(result.trials, run) for result in run.head.results}
    # A case that the base commit has and the stored run lacks is not new, and must not get a new case's leniency.
    lacking = replace(base, cases=tuple(case for case in base.cases if base.commit and case.id not in stored))
    return replace(
        base,
        settings=replace(base.settings, accept=(*base.settings.accept, *run.rules.accept)),
        cases=(*(result.case for result in run.head.results), *lacking.cases),
        stored={**lacking.without_results(f"{name} has no result for it").stored, **stored},
        agent=run.head.agent,
        answers={key: each for key, each in run.opinions.known.items() if each.holds is not None}
        if run.opinions
        else {},
        judge_of_answers=run.judge,
        invalid=(),
        complete=True,
    )


def _as_stored(trials: tuple[Trial, ...], run: Run) -> tuple[Trial, ...]:
    """A live run that crashed shows nothing, whether it was made just now or stored."""
    trials = without_errors(trials)
    if shows_something(trials, live=run.head.live):
        return trials
    return (Trial(None, replace(majority(trials).verdict, direction="error")),)


def _with_verdicts(base: SidePlan, listed: dict[str, Verdict], unlisted: Verdict | None) -> SidePlan:
    known = {case.id: case for case in base.cases if unlisted or case.id in listed}
    cases = (*known.values(), *(_stand_in(case_id) for case_id in listed if case_id not in known))
    stored = {case.id: (Trial(None, verdict),) for case in cases if (verdict := listed.get(case.id, unlisted))}
    return replace(base, cases=cases, stored=stored)


def _stand_in(case_id: str) -> Case:
    """For a case that is gone, of which only the id was kept."""
    return Case(case_id, "unknown", read_toolset([]), (Step(Conversation((Turn("user", case_id),)), "no_call"),))
