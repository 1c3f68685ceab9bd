"""The inputs that this step had at the base, so that a new `model:` is not compared with itself."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.files import Tree, find_files, read_document

_FOLDER = ".github/workflows"


class _Step(NamedTuple):
    file: str
    job: str
    id: str
    inputs: dict[str, str]
    # `env` at each level.
    environment: list[Any]
    strategy: Any
    workflow: Any


class BaseInputs(NamedTuple):
    # Each input that the change edits, with the base's text for it; blank where the base had none.
    edited: dict[str, str]
    # Inputs that the change may edit, whose value at the base cannot be known.
    unknown: list[str]
    new_environment: bool = False


def base_inputs(head: Tree, base: Tree, environ: Mapping[str, str], given: Mapping[str, str]) -> BaseInputs:
    """`given` has every input that counts, with the text that it has now. Both trees start at the root."""
    reference = environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
    file, action = f"{_FOLDER}/{posixpath.basename(reference)}", environ.get("GITHUB_ACTION_REPOSITORY") or "sturdy"
    at_base, at_head = list(_steps(base, action)), list(_steps(head, action))
    steps = [step for step in at_head if _could_be_running(step, given)]
    now = _single(steps, {"file": file, "job": environ.get("GITHUB_JOB", "")}, must=bool(reference))
    then = now and _counterpart(now, at_base, at_head)
    if not now or not then:
        # An input that is blank now may be one that the change dropped.
        kept = [step[:4] for step in at_head]
        dropped = {name for step in at_base if step[:4] not in kept for name in step.inputs}
        return BaseInputs({}, [name for name, text in given.items() if text not in ("", ".") or name in dropped])
    edited, unknown = {}, []
    for name in given:
        old, new = then.inputs.get(name, ""), now.inputs.get(name, "")
        if "${{" in old:
            if old != new or _sources(old, then) != _sources(new, now):
                unknown.append(name)
        elif old != new:
            edited[name] = old
    return BaseInputs(edited, unknown, then.environment != now.environment)


def _sources(expression: str, step: _Step) -> Any:
    """The part of the workflow that can decide an expression's value."""
    matrix = step.strategy if re.search(r"\b(matrix|strategy)\b", expression) else None
    return step.workflow if re.search(r"\b(env|inputs|needs|steps)\b", f"{expression} {matrix}") else matrix


def _could_be_running(step: _Step, given: Mapping[str, str]) -> bool:
    written = {name: step.inputs.get(name, "") for name in given}
    return all("${{" in text or (text or ".") == (given[name].strip() or ".") for name, text in written.items())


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
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
