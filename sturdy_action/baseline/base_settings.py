"""The settings that the base commit was written for, and what the change does to them.

They are those of its `sturdy.yml`, and the inputs that this step had in its workflow. So a new `model:` input is not
compared with itself.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from sturdy_action.core import Problem, SturdyError, show
from sturdy_action.files import Tree, find_files, read_document
from sturdy_action.git import GitObjects, GitTree, Repository
from sturdy_action.github import ARTIFACT_PREFIX
from sturdy_action.model import Note
from sturdy_action.settings import FILE_NAMES, GATE_SETTINGS, HELPERS, SETTINGS, Job, Settings, Values
from sturdy_action.settings.sources import parse_overrides, read_settings_file, settings_from
from sturdy_action.suite import case_files

_OF_THIS_RUN = ("accept", "base", "shard", "report", "verbose")
_FOLDER = ".github/workflows"


class BaseProject(NamedTuple):
    """The project as it was at the base commit."""

    repository: Repository
    commit: str
    # From the repository's root. The tree starts there.
    folder: str
    tree: GitTree
    settings: Settings
    # What may have kept the change from being compared with it.
    notes: list[Note]
    # Why its agent would run with values that the change has edited in the workflow.
    doubt: str = ""


class _Step(NamedTuple):
    """A step of a workflow that uses this action."""

    file: str
    job: str
    id: str
    inputs: dict[str, str]
    # `env` at each level.
    environment: list[Any]
    strategy: Any
    workflow: Any


class _BaseInputs(NamedTuple):
    """What the change does to this step's inputs."""

    # Each input that the change edits, with the base's text for it; blank where the base had none.
    edited: dict[str, str]
    # Inputs that the change may edit, whose value at the base cannot be known.
    unknown: list[str]
    new_environment: bool = False


def project_at_base(job: Job, repository: Repository, commit: str, problems: list[Problem]) -> BaseProject:
    """The project as this step or command would have found it. Settings with `problems` give way to the defaults."""
    objects = repository.objects(commit)
    notes = _note_if_own_base(job, repository, commit)
    edited, unknown, new_environment = _base_inputs(job, repository, objects)
    folder = _folder_at_base(job, repository, GitTree(objects), edited.pop("working-directory", None))
    overrides = dict(job.overrides)
    if job.agent_object and not job.agent_object.is_importable:
        del overrides["function"]
    unreadable: list[Problem] = []
    earlier = parse_overrides({name: text for name, text in edited.items() if text}, job.folder, "{}", unreadable)
    if unreadable:
        unknown += edited
    else:
        overrides = {name: value for name, value in overrides.items() if name not in edited} | earlier
    if unknown:
        text = (
            f"This change edits the workflow, and the base's own {_listed(unknown)} cannot be read from it. The "
            "current inputs applied to both sides, so an edit to them was compared with itself. Keep settings in "
            "`sturdy.yml`."
        )
        notes.append(Note(text, warning=True))
    doubt = ""
    if unknown or new_environment:
        what = _listed(unknown) if unknown else "`env`"
        doubt = f"The base ran with the workflow's new {what} too. Keep such values in `sturdy.yml` or in the code."
    tree = GitTree(objects, folder)
    settings = _settings_at_base(job, tree, overrides, problems)
    return BaseProject(repository, commit, folder, tree, settings, notes, doubt)


def _note_if_own_base(job: Job, repository: Repository, base: str) -> list[Note]:
    """Refuses or flags a base that is the commit under test. On a developer's machine that is the usual case."""
    event = job.github.event if job.github else None
    baseline = job.settings.baseline
    under_test = [repository.head]
    if event and event.names_a_change:
        under_test += [event.sha, event.head_sha]
    if base not in under_test:
        return []
    if not (event or job.environ.get("CI")) or (baseline and not baseline.startswith(ARTIFACT_PREFIX)):
        return []
    # Only a side branch with no commit of its own has truly nothing new.
    if event and "base" in job.overrides and (event.name != "push" or event.on_default_branch):
        raise SturdyError(
            f"The `base` input, `{job.overrides['base']}`, holds the commit under test, which would be compared "
            "with itself. Remove it, and the event gives the base."
        )
    return [Note("The base is the checked-out commit itself, so no committed change was compared.", warning=True)]


def _folder_at_base(job: Job, repository: Repository, base: Tree, working_directory: str | None) -> str:
    """The old `working-directory`, unless it leads nowhere: it also changes with the checkout's `path:`."""
    now = repository.relative(job.folder)
    if working_directory is None:
        return now
    workspace = Path(job.environ.get("GITHUB_WORKSPACE") or os.getcwd()).resolve()
    then = repository.relative(workspace / working_directory)

    def has_settings(folder: str) -> bool:
        return any(base.kind(f"{folder}/{name}") for name in FILE_NAMES)

    return then if has_settings(then) or (base.kind(then) == "folder" and not has_settings(now)) else now


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _settings_at_base(job: Job, tree: Tree, overrides: Values, problems: list[Problem]) -> Settings:
    """Those of the base's `sturdy.yml`, under the overrides that it would have had."""
    values = read_settings_file(tree, problems)
    settings = settings_from(values or {}, overrides, problems)
    if values is None and not ((settings.responses or settings.live_agent) and case_files(tree, settings).paths):
        # The change brings the first `sturdy.yml`. It may say where the suite is, but not how strict the gate is.
        where = {name: value for name, value in (job.in_file or {}).items() if name not in (*GATE_SETTINGS, "accept")}
        settings = settings_from(where, overrides, problems)
    if problems:
        return settings_from({}, overrides, [])
    return replace(settings, python=settings.python or job.settings.python)


def gate_edits(base: Settings, head: Settings) -> Iterator[Note]:
    """A note for each setting that the change edits and that bears on what blocks."""
    until_merged = "The base's value applies until it is merged."
    if head.max_steps > base.max_steps:
        yield Note(f"This change raises `max-steps` from {base.max_steps} to {head.max_steps}. {until_merged}")
    if base.repeats and (head.repeats or 1) < base.repeats:
        yield Note(f"This change lowers `repeats` from {base.repeats}. {until_merged}")
    if added := [name for name in head.real_tools if name not in base.real_tools]:
        yield Note(f"This change adds {_listed(added)} to `real-tools`, so no stub stands in for that.")
    for name in GATE_SETTINGS:
        if base.get(name) == head.get(name) or name == "meaning-model" or (name in HELPERS and not base.get(name)):
            continue
        old, new = ("unset" if each.get(name) in (None, ()) else f"`{show(each.get(name))}`" for each in (base, head))
        edit = f"This change edits `{name}` from {old} to {new}."
        if name == "watch":  # the recording must follow the new list, and `unwatched_edits` guards the old one
            yield Note(edit, warning=not set(base.watch) <= set(head.watch))
        else:
            yield Note(f"{edit} {until_merged}", warning=True)


def _base_inputs(job: Job, repository: Repository, base: GitObjects) -> _BaseInputs:
    """Finds this step in the workflows of both sides, if the change edits any."""
    entry = base.entry(".github")
    if job.github is None or (entry.id if entry else "") == repository.git.ask("rev-parse", "HEAD:.github"):
        return _BaseInputs({}, [])
    environ = job.environ
    names = [*(name for name in SETTINGS if name not in _OF_THIS_RUN), "working-directory"]
    given = {name: environ.get(f"INPUT_{name.upper()}", "").strip() for name in names}
    reference = environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
    file = f"{_FOLDER}/{posixpath.basename(reference)}"
    action = environ.get("GITHUB_ACTION_REPOSITORY") or "sturdy"
    at_base = list(_steps(GitTree(base), action))
    # From git, since a sparse checkout may leave the workflows out.
    at_head = list(_steps(GitTree(repository.objects(repository.head)), action))
    steps = [step for step in at_head if _could_be_running(step, given)]
    now = _single(steps, {"file": file, "job": environ.get("GITHUB_JOB", "")}, must=bool(reference))
    then = now and _counterpart(now, at_base, at_head)
    if not now or not then:
        # An input that is blank now may be one that the change dropped.
        kept = [step[:4] for step in at_head]
        dropped = {name for step in at_base if step[:4] not in kept for name in step.inputs}
        return _BaseInputs({}, [name for name, text in given.items() if text not in ("", ".") or name in dropped])
    edited = {}
    unknown = []
    for name in given:
        old, new = then.inputs.get(name, ""), now.inputs.get(name, "")
        if "${{" in old:
            if old != new or _sources(old, then) != _sources(new, now):
                unknown.append(name)
        elif old != new:
            edited[name] = old
    return _BaseInputs(edited, unknown, then.environment != now.environment)


def _sources(expression: str, step: _Step) -> Any:
    """The part of the workflow that can decide an expression's value."""
    matrix = step.strategy if re.search(r"\b(matrix|strategy)\b", expression) else None
    return step.workflow if re.search(r"\b(env|inputs|needs|steps)\b", f"{expression} {matrix}") else matrix


def _could_be_running(step: _Step, given: Mapping[str, str]) -> bool:
    written = {name: step.inputs.get(name, "") for name in given}
    return all("${{" in text or (text or ".") == (given[name] or ".") for name, text in written.items())


def _single(steps: list[_Step], wanted: Mapping[str, str], *, must: bool = False) -> _Step | None:
    """Narrows the steps by each field in turn, skipping one that would leave none, unless it `must` not."""
    for field, value in wanted.items():
        matching = [step for step in steps if _field(step, field) == value]
        steps = matching if matching or (must and field == "file") else steps
    return steps[0] if steps and all(step.inputs == steps[0].inputs for step in steps) else None


def _field(step: _Step, field: str) -> str:
    return str(getattr(step, field)) if field in _Step._fields else step.inputs.get(field, "")


def _counterpart(step: _Step, at_base: list[_Step], at_head: list[_Step]) -> _Step | None:
    # A step that the change leaves as it was is not the one that turned into ours.
    others = [each[:4] for each in at_head if each[:4] != step[:4]]
    candidates = [each for each in at_base if each[:4] not in others]
    return _single(
        candidates, {name: _field(step, name) for name in ("file", "job", "id", "name", "working-directory")}
    )


def _steps(tree: Tree, action: str) -> Iterator[_Step]:
    for path in (*find_files(tree, f"{_FOLDER}/*.y*ml"), *find_files(tree, ".github/actions/**/action.y*ml")):
        try:
            workflow = _mapping(read_document(tree, path).data)
        except SturdyError:
            continue
        # A composite action has its steps under `runs`.
        for job_id, job in _mapping(workflow.get("jobs") or {"": workflow.get("runs")}).items():
            listed = _mapping(job).get("steps")
            for step in map(_mapping, listed if isinstance(listed, list) else []):
                uses = str(step.get("uses", "")).lower()
                is_ours = action.lower() in uses or "sturdy" in uses or uses.rstrip("/") in (".", "./host")
                if is_ours and not uses.startswith("./.github/actions/"):
                    inputs = {name.lower(): _as_input(value) for name, value in _mapping(step.get("with")).items()}
                    environment = [level.get("env") for level in (workflow, job, step)]
                    yield _Step(
                        path, job_id, str(step.get("id", "")), inputs, environment, job.get("strategy"), workflow
                    )


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_input(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()
