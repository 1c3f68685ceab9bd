"""Works out the base's cases, and where its replies will come from."""

from __future__ import annotations

import contextlib
import posixpath
from dataclasses import replace

from sturdy_action.agents import Recorded, Stamps, watched_files
from sturdy_action.core import DiskTree, SturdyError, count
from sturdy_action.github import ARTIFACT_PREFIX
from sturdy_action.project import Project
from sturdy_action.replies import looks_like_responses, read_responses
from sturdy_action.results import Note
from sturdy_action.settings import settings_from
from sturdy_action.suite import Case, Suite, case_files, load_files, looks_like_cases, select

from .base_settings import gate_edits, invocation_at_base, settings_at_base
from .commits import BaseCommit
from .git_tree import GitTree
from .live import LiveBase
from .model import Base, BaseUnavailableError
from .repository import Repository
from .stored import use_artifact, use_file


def plan_base(base: Base, project: Project, repository: Repository | None, commit: BaseCommit | None) -> None:
    """Fill in `base`. With no commit, the `baseline` setting is all there is."""
    base.settings = replace(project.settings, accept=())
    try:
        if repository and commit and commit.sha:
            base.side.commit, base.side.label = commit.sha, commit.label
            _Planner(base, project, repository, commit.sha).plan()
        elif commit:
            base.side.label, base.first_run = commit.label, True
        else:
            path = project.settings.baseline or ""
            base.side.label, base.cases = posixpath.basename(path), project.cases
            _use_baseline(base, project, path)
    except SturdyError as error:
        raise BaseUnavailableError(str(error)) from None


def _use_baseline(base: Base, project: Project, baseline: str, content: bytes | None = None) -> None:
    if baseline.startswith(ARTIFACT_PREFIX):
        use_artifact(base, project.github, baseline.removeprefix(ARTIFACT_PREFIX).strip())
    else:
        use_file(base, _from_disk(project, baseline) if content is None else content, baseline)
    # A filter on the command line narrows both sides. One in the change's own file must show as removed cases.
    narrowing = settings_from({}, project.overrides) if base.side.commit is None else base.settings
    base.cases = select(base.cases, narrowing, must_match=False)


def _from_disk(project: Project, path: str) -> bytes:
    responses = project.settings.responses
    if responses and (project.folder / path).resolve() == (project.folder / responses).resolve():
        raise SturdyError(f"`baseline` and `responses` are both `{path}`, which would be compared with itself.")
    return DiskTree(project.folder).read(path)


class _Planner:
    def __init__(self, base: Base, project: Project, repository: Repository, commit: str) -> None:
        self._base = base
        self._project = project
        self._repository = repository
        self._commit = commit
        objects = repository.objects(commit)
        self._overrides, self._folder, self._doubts = invocation_at_base(project, repository, objects)
        self._tree = GitTree(objects, self._folder)
        self._gone: list[str] = []

    def plan(self) -> None:
        base, project = self._base, self._project
        try:
            base.settings = settings_at_base(project, self._tree, self._overrides)
        except SturdyError as error:
            base.settings, base.side.complete = settings_from({}, self._overrides), False
            self._warn(f"The base's settings cannot be read, so the default gate applies: {error.problems[0]}")
            return
        if not self._load_cases():
            base.settings, base.first_run = replace(project.settings, accept=()), True
            return
        base.notes += [*self._doubts, *gate_edits(base.settings, project.settings)]
        base.unwatched_edits = self._unwatched_edits()
        try:
            self._find_replies(base.settings.baseline)
        except (SturdyError, BaseUnavailableError) as error:
            if project.settings.baseline in (None, base.settings.baseline):
                raise
            self._warn(f"The change's own `baseline` is used, since the base gives no replies without it: {error}")
            self._find_replies(project.settings.baseline)

    def _warn(self, text: str) -> None:
        self._base.notes.append(Note(text, warning=True))

    def _load_cases(self) -> bool:
        """False if the base has no suite."""
        base, suite = self._base, Suite()
        files = case_files(self._tree, base.settings, Suite())
        if not files:
            self._gone = self._repository.gone_since(self._commit, self._folder)
            files = [path for path in self._gone if looks_like_cases(self._tree, path)]
        load_files(self._tree, files, suite, self._project.shelf)
        known = {case.id for case in suite.cases}
        shared = [case for case in self._cases_outside_git() if case.id not in known]
        if not files and (not shared or self._brings_the_agent()):
            return False
        if shared:
            base.notes.append(Note(f"Not in git, and so the same on both sides: {count(len(shared), 'case')}."))
        if suite.problems:
            base.notes.append(
                Note(f"The base's suite has {count(len(suite.problems), 'problem')}: {suite.problems[0]}")
            )
        base.cases = select([*suite.cases, *shared], base.settings, must_match=False)
        base.side.invalid, base.side.complete = sorted(suite.invalid), suite.complete
        return True

    def _cases_outside_git(self) -> list[Case]:
        """Generated or downloaded cases are at no commit, and would otherwise count as new for ever."""
        cases = self._project.cases
        outside = {file for file in {case.file for case in cases} if not self._is_part_of_change(file)}
        return [case for case in cases if case.file in outside]

    def _is_part_of_change(self, path: str) -> bool:
        full, in_ci = self._project.folder / path, self._project.github or self._project.environ.get("CI")
        # On a developer's machine, a new file has often just not been added yet.
        return self._repository.tracks(full) or (not in_ci and self._repository.could_be_committed(full))

    def _brings_the_agent(self) -> bool:
        """Whether the change adds the project's first `sturdy.yml` or recording."""
        added = [
            path for path in ("sturdy.yml", self._project.settings.responses) if path and not self._tree.kind(path)
        ]
        return not self._tree.kind("sturdy.yml") and any(
            self._repository.tracks(self._project.folder / p) for p in added
        )

    def _find_replies(self, baseline: str | None) -> None:
        base, settings, head = self._base, self._base.settings, self._project.settings
        if baseline:
            self._use_baseline(baseline)
        elif settings.responses:
            self._use_recording(settings.responses)
        elif not settings.live_agent:
            base.give_no_result("it names no agent")
        elif settings.endpoint and settings.api == "http" and settings.endpoint == head.endpoint:
            raise BaseUnavailableError(
                "The agent is a service that runs only the change's code, so a rerun would compare it with itself. "
                "Set `baseline` to the base's stored results, such as `artifact:sturdy-report`."
            )
        else:
            base.source = LiveBase(self._project, self._repository, self._commit, self._folder, settings)
            if settings.endpoint and settings.endpoint == head.endpoint and self._asks_the_same():
                text = "Both sides sent the same requests to one endpoint. If the change is behind it, set `baseline`."
                base.notes.append(Note(text))

    def _asks_the_same(self) -> bool:
        sides = (
            (Stamps(self._tree, replace(self._base.settings, watch=())), self._base.cases),
            (Stamps(DiskTree(self._project.folder), replace(self._project.settings, watch=())), self._project.cases),
        )
        try:
            then, now = ({stamps.stamp(case) for case in cases} for stamps, cases in sides)
        except SturdyError:  # an unreadable system prompt is reported when the agent starts
            return False
        return then == now

    def _use_baseline(self, path: str) -> None:
        if self._tree.kind(path) == "file":
            _use_baseline(self._base, self._project, path, self._tree.read(path))
        elif self._repository.tracks(self._project.folder / path):
            self._base.give_no_result(f"the baseline {path} is new in this change, so it cannot speak for the base")
        else:
            _use_baseline(self._base, self._project, path)

    def _use_recording(self, path: str) -> None:
        base, head_path = self._base, self._project.settings.responses
        if self._tree.kind(path) != "file":
            moved = [each for each in self._gone if looks_like_responses(self._tree, each)]
            if len(moved) != 1:
                if head_path and not self._is_part_of_change(head_path):
                    raise BaseUnavailableError(
                        f"`{path}` is not in git at the base commit. Commit the recording; or, if an earlier step "
                        "generates it, set `baseline: artifact:sturdy-report`."
                    )
                base.give_no_result(f"it has no {path}")
                return
            path = moved[0]
        try:
            recording = read_responses(self._tree, path)
        except SturdyError as error:
            base.give_no_result(str(error.problems[0]))
            return
        ours = self._project.recording
        if 0 < recording.placeholders == len(recording.entries) and not (ours and ours.placeholders):
            base.cases, base.first_run = [], True  # no agent has been tested before this change
            return
        base.source = Recorded(recording, path, None)
        # A broken main must stay repairable, so whatever is wrong with its stamps is only a note.
        with contextlib.suppress(SturdyError, BaseUnavailableError):
            if stale := Stamps(self._tree, base.settings).stale_ids(base.cases, recording):
                base.notes.append(
                    Note(f"The base's recording is stale for {count(len(stale), 'case')}; it was graded as it is.")
                )

    def _unwatched_edits(self) -> list[str]:
        settings, head, disk = self._base.settings, self._project.settings, DiskTree(self._project.folder)
        if settings.watch == head.watch or not head.responses:
            return []
        then, now = (watched_files(tree, settings.watch, settings) for tree in (self._tree, disk))
        still = watched_files(disk, head.watch, head)
        return [path for path, digest in now.items() if path not in still and then.get(path) != digest]
