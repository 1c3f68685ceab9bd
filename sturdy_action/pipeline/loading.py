"""Loads the change under test from the working folder, with all its problems at once."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sturdy_action.agents import Recorded, Source, Stamps, Workplace, live_source, require_agent
from sturdy_action.core import DiskTree, Log, Problem, SturdyError, count, find_files, suggest
from sturdy_action.project import Project
from sturdy_action.replies import Recording, looks_like_responses, read_responses
from sturdy_action.results import Note
from sturdy_action.settings import Settings, Values, as_flags, read_settings_file, settings_from
from sturdy_action.suite import Case, Suite, ToolShelf, load_suite, looks_like_cases, select

if TYPE_CHECKING:
    from sturdy_action.github import Client

_FOR_ENDPOINTS = ("api", "model", "system-prompt", "params", "api-key-env")


def load_settings(folder: Path, overrides: Values) -> Settings:
    tree = DiskTree(folder)
    settings = settings_from(read_settings_file(tree) or {}, overrides)
    for path in settings.report:
        if _is_an_input(folder, path):
            raise SturdyError(Problem("holds your cases or responses. Write the report to another file.", path))
    return settings


def _is_an_input(folder: Path, path: str) -> bool:
    if not path.lower().endswith(".json") or not (folder / path).is_file():
        return False
    with contextlib.suppress(OSError), (folder / path).open("rb") as file:
        if b'"format": ' in file.read(20):  # an earlier report, which may be large
            return False
    return looks_like_cases(DiskTree(folder), path) or looks_like_responses(DiskTree(folder), path)


def load_cases(folder: Path, settings: Settings, log: Log) -> tuple[list[Case], Suite]:
    """The selected cases, and the whole suite that they are from."""
    suite = load_suite(DiskTree(folder), settings)
    if suite.problems:
        raise SturdyError(*suite.problems)
    for warning in suite.warnings:
        log.status(f"warning: {warning}")
    return select(suite.cases, settings), suite


def load_project(
    folder: Path, overrides: Values, environ: Mapping[str, str], log: Log, github: Client | None
) -> tuple[Project, list[Note]]:
    tree, shelf = DiskTree(folder), ToolShelf()
    file_values = read_settings_file(tree)
    settings = settings_from(file_values or {}, overrides)
    suite, recording = load_suite(tree, settings, shelf), None
    try:
        require_agent(settings)
        if settings.responses and settings.live_agent and not tree.kind(settings.responses):
            raise SturdyError(Problem("does not exist yet. Run `sturdy record`.", settings.responses))
        recording = read_responses(tree, settings.responses) if settings.responses else None
    except SturdyError as error:
        suite.problems += error.problems
    if suite.problems:
        is_lost = not suite.cases or bool(settings.responses and not tree.kind(settings.responses))
        raise SturdyError(
            *suite.problems, *(_where_to_look(folder, has_settings=file_values is not None) if is_lost else ())
        )
    cases = select(suite.cases, settings)
    warnings = [*suite.warnings, *(_recording_warnings(recording, suite, settings) if recording else ())]
    unused = [f"`{name}`" for name in _FOR_ENDPOINTS if name in overrides or name in (file_values or {})]
    if unused and not (settings.endpoint or "endpoint" in (file_values or {})):
        warnings.append(
            f"Only an `endpoint` uses {', '.join(unused)}. Your agent chooses its own; put its prompt files in `watch`."
        )
    project = Project(folder, file_values or {}, overrides, settings, cases, recording, shelf, environ, log, github)
    return project, [Note(text, warning=True) for text in warnings]


def _where_to_look(folder: Path, *, has_settings: bool) -> list[Problem]:
    tree = DiskTree(folder)
    if not has_settings and (
        nested := find_files(tree, "*/sturdy.y*ml")
        or find_files(tree, "*/*/sturdy.y*ml")
        or find_files(tree, "../sturdy.y*ml")
    ):
        return [
            Problem(
                "The project may be in this file's folder. Set `working-directory` to it, or run from there.", nested[0]
            )
        ]
    if any((each / ".git/info/sparse-checkout").exists() for each in (folder, *folder.parents)):
        return [
            Problem("This is a sparse checkout. Add the cases, the responses and `sturdy.yml` to `sparse-checkout`.")
        ]
    return []


def _recording_warnings(recording: Recording, suite: Suite, settings: Settings) -> list[str]:
    known, warnings = {case.id for case in suite.cases}, []
    if unknown := [case_id for case_id in recording.entries if case_id not in known]:
        unanswered = [case.id for case in suite.cases if case.id not in recording.entries]
        hint = suggest(unknown[0], unanswered[:2000])
        warnings.append(
            f"`{settings.responses}` answers {count(len(unknown), 'unknown case id')}: "
            f"{', '.join(f'`{name}`' for name in unknown[:5])}{', ...' if unknown[5:] else '.'} "
            f"{hint if hint.startswith('Did') else 'Rename or remove them; `sturdy record --prune` does that.'}"
        )
    if not settings.live_agent and (placeholders := recording.placeholders):
        warnings.append(
            f"No agent was tested on {count(placeholders, 'case')}, whose replies are placeholders. "
            "Name your agent in `sturdy.yml`, and run `sturdy record`."
        )
    if settings.repeats and (few := sum(len(each) < settings.repeats for each in recording.entries.values())):
        warnings.append(f"`repeats` is {settings.repeats}, but fewer trials are recorded for {count(few, 'case')}.")
    return warnings


def head_source(project: Project, unwatched_edits: list[str]) -> Source:
    settings, recording = project.settings, project.recording
    if recording is None or settings.responses is None:
        return live_source(settings, Workplace(project.folder, project.environ), project.log, "Agent")
    if unwatched_edits:
        message = (
            "is edited by a change that also takes it out of `watch`, so the recording may be stale. Keep watching it."
        )
        raise SturdyError(*(Problem(message, path) for path in unwatched_edits))
    given = {name: value for name, value in project.overrides.items() if name in ("cases", "watch")}
    out = ["--out", settings.responses] if "responses" in project.overrides else []
    agent = [] if settings.live_agent else ["--command", "YOUR_AGENT"]
    refresh = shlex.join(["sturdy", "record", *as_flags(given), *agent, *out])
    return Recorded(recording, settings.responses, Stamps(DiskTree(project.folder), settings), refresh)
