"""Loads the change under test from the working folder, with all its problems at once."""

import shlex
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.agents import Pool, check_for_endpoint
from sturdy_action.baseline import Head, ReplayingSource, Source, Terms, at_head
from sturdy_action.core import Problem, SturdyError, count, did_you_mean
from sturdy_action.files import DiskTree, Tree, find_files
from sturdy_action.model import Case, Note, Rules
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, Settings, as_flags
from sturdy_action.store import RecordedSource, Recording, Stamps, Watch, read_responses
from sturdy_action.suite import Suite, load_suite, select

_FOR_ENDPOINTS = ("api", "model", "system-prompt", "params", "api-key-env", "headers")


class LoadedHead(Struct, frozen=True):
    """What the files say. No agent is set up yet, so no key is needed."""

    # The selected ones.
    cases: tuple[Case, ...]
    suite: Suite
    # None for a live agent.
    recording: Recording | None
    notes: tuple[Note, ...]


def load_cases(job: Job) -> tuple[tuple[Case, ...], Suite]:
    """The selected cases, and the whole suite that they are from."""
    job.check()
    suite = load_suite(DiskTree(job.folder), job.settings)
    if suite.problems:
        raise SturdyError(*suite.problems)
    for warning in suite.warnings:
        job.log.status(f"warning: {warning}")
    return select(suite.cases, job.settings), suite


def load_head(job: Job) -> LoadedHead:
    """The cases and the recording, with the problems of both in one error."""
    tree = DiskTree(job.folder)
    settings = job.settings
    suite = load_suite(tree, settings)
    recording = None
    problems = suite.problems
    try:
        recording = _recording(tree, settings)
    except SturdyError as error:
        problems += error.problems
    if problems:
        is_lost = not suite.cases or bool(settings.responses and not tree.kind(settings.responses))
        raise SturdyError(*problems, *(_where_to_look(job) if is_lost else ()))
    of_the_recording = _recording_warnings(recording, suite, settings) if recording else []
    notes = tuple(Note(text, warning=True) for text in (*suite.warnings, *of_the_recording, *_unused(job)))
    return LoadedHead(select(suite.cases, settings), suite, recording, notes)


def plan_head(job: Job, loaded: LoadedHead, cleanup: ExitStack) -> Head:
    """Sets up the source of the head's transcripts."""
    settings = job.settings
    stamps = Stamps(Watch(DiskTree(job.folder), settings), loaded.recording, lambda: at_head(job))
    source: Source
    if loaded.recording:
        source = _recorded_source(job, loaded.recording, stamps, cleanup)
    else:
        workplace = Workplace(job.folder, job.environ, ProcessTree(), has_terminal=job.is_debugging)
        source = Pool(settings, workplace, job.log, "Agent", job.agent_object)
        cleanup.callback(source.close)
        check_for_endpoint(loaded.cases, settings, job.log)
    return Head(
        settings,
        loaded.cases,
        source,
        suite=loaded.suite,
        recording=loaded.recording,
        stamps=stamps,
        notes=loaded.notes,
    )


def held_against(terms: Terms, job: Job, head: Head, cleanup: ExitStack) -> Head:
    """The head under its base's `max-steps`, and with a recording that answers for all that the change has edited."""
    if terms.settings.max_steps < job.settings.max_steps:
        head = replace(head, step_limit=terms.settings.max_steps)
    if not (head.recording and terms.earlier):
        return head
    stamps = Stamps(head.stamps.watch, head.recording, terms.earlier)
    return replace(head, stamps=stamps, source=_recorded_source(job, head.recording, stamps, cleanup))


def rules_of(job: Job, terms: Terms) -> Rules:
    """The base's gate. A change cannot loosen its own: it can only add `accept` entries."""
    gate = terms.settings
    rules = Rules(gate.fail_on, gate.confirm, gate.false_block_rate, gate.no_audit, job.settings.accept)
    return replace(rules, reply_checks=gate.reply_checks, max_increase=gate.max_increase or {}, repeats=gate.repeats)


def _recorded_source(job: Job, recording: Recording, stamps: Stamps, cleanup: ExitStack) -> Source:
    path = job.settings.responses or ""
    return ReplayingSource(job, RecordedSource(recording, path, stamps, record_command(job)), stamps, cleanup)


def _recording(tree: Tree, settings: Settings) -> Recording | None:
    """The responses file, or None for a live agent."""
    if not settings.responses and not settings.live_agent:
        raise SturdyError(
            "No agent is named. Set `responses`, `command`, `function` or `endpoint`, in `sturdy.yml` or as a flag "
            "or input; `sturdy init` writes a working set-up."
        )
    if settings.responses and settings.live_agent and not tree.kind(settings.responses):
        raise SturdyError(Problem("does not exist yet. Run `sturdy record`.", settings.responses))
    return read_responses(tree, settings.responses) if settings.responses else None


def record_command(job: Job) -> str:
    given = {name: value for name, value in job.overrides.items() if name in ("cases", "watch")}
    words = ["sturdy", "record", *as_flags(given)]
    if not job.settings.live_agent:
        words += ["--command", "YOUR_AGENT"]
    if "responses" in job.overrides:
        words += ["--out", job.settings.responses or ""]
    return shlex.join(words)


def _where_to_look(job: Job) -> list[Problem]:
    patterns = ("*/sturdy.y*ml", "*/*/sturdy.y*ml", "../sturdy.y*ml") if job.in_file is None else ()
    for path in (path for pattern in patterns for path in find_files(DiskTree(job.folder), pattern)):
        message = "The project may be in this file's folder. Set `working-directory` to it, or run from there."
        return [Problem(message, path)]
    if any((each / ".git/info/sparse-checkout").exists() for each in (job.folder, *job.folder.parents)):
        return [
            Problem("This is a sparse checkout. Add the cases, the responses and `sturdy.yml` to `sparse-checkout`.")
        ]
    return []


def _unused(job: Job) -> list[str]:
    named = {**(job.in_file or {}), **job.overrides}
    unused = [f"`{name}`" for name in _FOR_ENDPOINTS if name in named]
    if not unused or "endpoint" in named:
        return []
    fix = "Your agent chooses its own."
    return [f"Only an `endpoint` uses {', '.join(unused)}. {fix}"]


def _recording_warnings(recording: Recording, suite: Suite, settings: Settings) -> list[str]:
    known = {case.id for case in suite.cases}
    warnings = []
    if unknown := [case_id for case_id in recording.entries if case_id not in known]:
        unanswered = [case.id for case in suite.cases if case.id not in recording.entries]
        fix = "Rename or remove them; `sturdy record --prune` does that."
        hint = did_you_mean(unknown[0], unanswered[:2000]) or fix
        warnings.append(
            f"`{settings.responses}` answers {count(len(unknown), 'unknown case id')}: "
            f"{', '.join(f'`{name}`' for name in unknown[:5])}{', ...' if unknown[5:] else '.'} {hint}"
        )
    if unrecorded := sum(case.id not in recording.entries for case in suite.cases if case.injection):
        warnings.append(f"Nothing is recorded yet for {count(unrecorded, 'variant')}. Run `sturdy record`.")
    if not settings.live_agent and (placeholders := recording.placeholders):
        warnings.append(
            f"No agent was tested on {count(placeholders, 'case')}, whose replies are placeholders. "
            "Name your agent in `sturdy.yml`, and run `sturdy record`."
        )
    if settings.repeats and (few := sum(len(each) < settings.repeats for each in recording.entries.values())):
        warnings.append(f"`repeats` is {settings.repeats}, but fewer trials are recorded for {count(few, 'case')}.")
    return warnings
