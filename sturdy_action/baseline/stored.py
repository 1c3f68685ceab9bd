"""A base that was stored: a results file, a responses file, `known_fails`, or an artifact."""

import contextlib
from types import MappingProxyType

from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import JsonError, Problem, SturdyError, parse_json
from sturdy_action.files import DiskTree, read_text
from sturdy_action.github import ARTIFACT_PREFIX, Client, results_of_commit
from sturdy_action.model import Case, Run, Step, Trial, Verdict, majority, shows_something, without_errors
from sturdy_action.settings import Job, settings_from
from sturdy_action.store import (
    RecordedSource,
    Recording,
    is_results,
    parse_responses,
    read_responses,
    read_run,
    run_from,
    stored_verdicts,
)
from sturdy_action.suite import select
from sturdy_action.tools import read_toolset

from .sides import BaseSuite, RunnableBase, StoredBase, Terms


def from_baseline(
    job: Job, terms: Terms, suite: BaseSuite, baseline: str, text: str | None = None
) -> StoredBase | RunnableBase:
    """The base that `baseline` names. `text` is the file's, if it was read from the base commit."""
    base: StoredBase | RunnableBase
    if baseline.startswith(ARTIFACT_PREFIX):
        base = _from_artifact(terms, suite, job.github, baseline.removeprefix(ARTIFACT_PREFIX).strip())
    elif text is None and (job.folder / baseline).is_dir():
        _refuse_own_recording(job, baseline)
        base = from_recording(terms, suite, read_responses(DiskTree(job.folder), baseline), baseline)
    else:
        base = _from_file(terms, suite, _from_disk(job, baseline) if text is None else text, baseline)
    # A filter on the command line narrows both sides. One in the change's own file must show as removed cases.
    narrowing = terms.settings if suite.commit else settings_from({}, job.overrides, [])
    return replace(base, suite=replace(base.suite, cases=select(base.suite.cases, narrowing, must_match=False)))


def without_results(terms: Terms, suite: BaseSuite, reason: str) -> StoredBase:
    """A base whose every case is `uncompared`, which blocks on any failure and lets a broken base be repaired."""
    return StoredBase(terms, suite, {case.id: _no_result(reason) for case in suite.cases})


def _no_result(reason: str) -> tuple[Trial, ...]:
    return (Trial(None, Verdict("error", "no_base", (reason,))),)


def _from_disk(job: Job, path: str) -> str:
    _refuse_own_recording(job, path)
    return read_text(DiskTree(job.folder), path)


def _refuse_own_recording(job: Job, path: str) -> None:
    responses = job.settings.responses
    if responses and (job.folder / path).resolve() == (job.folder / responses).resolve():
        raise SturdyError(f"`baseline` and `responses` are both `{path}`, which would be compared with itself.")


def _from_file(terms: Terms, suite: BaseSuite, text: str, path: str) -> StoredBase | RunnableBase:
    """A results file brings its own cases. The other kinds go with those of `suite`."""
    data = None
    with contextlib.suppress(JsonError):  # it may be JSON Lines; if not, the responses reader says what is wrong
        data = parse_json(text)
    if is_results(data):
        return _from_run(terms, suite, run_from(data, path), path)
    if verdicts := stored_verdicts(data, path):
        return _from_verdicts(terms, suite, *verdicts, path)
    return from_recording(terms, suite, parse_responses(text, path), path)


def from_recording(terms: Terms, suite: BaseSuite, recording: Recording, path: str) -> RunnableBase:
    if not any(case.id in recording.entries for case in suite.cases):
        raise SturdyError(Problem("answers none of the cases. Name results or a recording of this suite.", path))
    return RunnableBase(terms, suite, RecordedSource(recording, path), recording)


def _from_artifact(terms: Terms, suite: BaseSuite, github: Client | None, name: str) -> StoredBase:
    if github is None or suite.commit is None:
        raise SturdyError(
            f"`artifact:{name}` can be read only by the action. Download it, and pass it as `--baseline`."
        )
    for content in results_of_commit(github, suite.commit, name):
        run = read_run(content, f"artifact:{name}")
        is_whole = not run.shard and (run.whole_suite or terms.settings.theme or terms.settings.case)
        # A pull request's run has the same `head_sha`, but tested a merge.
        if run.head.commit == suite.commit and run.head.results and is_whole:
            return _from_run(terms, suite, run, name)
    raise SturdyError(
        f"No run on `{suite.commit[:7]}` has uploaded results as `{name}`. Run this workflow on pushes to the base "
        "branch, upload `sturdy-report/` under that name, and wait for that run to finish."
    )


def _from_run(terms: Terms, suite: BaseSuite, run: Run, name: str) -> StoredBase:
    if run.shard or not run.head.results:
        kind = "one shard" if run.shard else "a run that graded nothing"
        raise SturdyError(Problem(f"holds {kind}. Use the results of a whole run.", name))
    stored = {result.id: _as_stored(result.trials, run) for result in run.head.results}
    # A case that the base commit has and the stored run lacks is not new, and must not get a new case's leniency.
    lacking = [case for case in suite.cases if suite.commit and case.id not in stored]
    stored.update({case.id: _no_result(f"{name} has no result for it") for case in lacking})
    cases = (*(result.case for result in run.head.results), *lacking)
    settings = replace(terms.settings, accept=(*terms.settings.accept, *run.rules.accept))
    return StoredBase(
        replace(terms, settings=settings, stand_ins=run.stand_ins),
        BaseSuite(suite.label, suite.commit, cases),
        stored,
        run.head.agent,
        MappingProxyType({key: each for key, each in run.opinions.items() if each.holds is not None}),
        run.judge,
        {each.id: each.fresh for each in run.head.results if each.direction != "error"},
    )


def _as_stored(trials: tuple[Trial, ...], run: Run) -> tuple[Trial, ...]:
    """The trials that can serve as a base. A live run that crashed shows nothing, even once it is stored."""
    trials = without_errors(trials)
    if shows_something(trials, live=run.head.live):
        return trials
    return (Trial(None, replace(majority(trials).verdict, direction="error")),)


def _from_verdicts(
    terms: Terms, suite: BaseSuite, listed: dict[str, Verdict], unlisted: Verdict | None, path: str
) -> StoredBase:
    known = {case.id: case for case in suite.cases if unlisted or case.id in listed}
    cases = (*known.values(), *(_stand_in(case_id) for case_id in listed if case_id not in known))
    stored = {case.id: (Trial(None, verdict),) for case in cases if (verdict := listed.get(case.id, unlisted))}
    return StoredBase(terms, replace(suite, cases=cases), stored, f"baseline:{path}")


def _stand_in(case_id: str) -> Case:
    """For a case that is gone, of which only the id was kept."""
    return Case(case_id, "unknown", read_toolset([]), (Step(Conversation((Turn("user", case_id),)), "no_call"),))
