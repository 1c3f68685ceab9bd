"""Works out the base commit's cases, and where its transcripts will come from."""

import contextlib
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.core import Problem, SturdyError, add_listed_secrets, count
from sturdy_action.files import DiskTree, read_text
from sturdy_action.formats import APIS
from sturdy_action.git import BaseUnavailableError, GitTree, Repository
from sturdy_action.model import AgentEdit, Case, Note
from sturdy_action.settings import Job, settings_from, system_prompt
from sturdy_action.store import RecordedSource, Stamps, Watch, judge_stamp, looks_like_responses, read_responses
from sturdy_action.suite import Suite, case_files, load_files, looks_like_cases, select

from .agent_edits import edits_to_the_agent
from .base_settings import gate_edits, invocation_at_base, settings_at_base
from .borrowing import BorrowingTree
from .copy import BaseCopy
from .live import LiveBase
from .stored import with_baseline
from .watch_edits import unstamped_edits, unwatched_edits

_NO_NAME = (
    "The agent was given as an object that has no name to import it by, so the base's own version cannot be run. "
    "Define it as a function at the top of a module, or set `baseline`."
)


def plan_from_commit(job: Job, head: SidePlan, base: SidePlan, repository: Repository, cleanup: ExitStack) -> SidePlan:
    """Each step adds to the plan, so that the base's own gate is known even if a later step fails."""
    try:
        objects = repository.objects(base.commit or "")
        invocation = invocation_at_base(job, repository, objects)
        tree, problems = GitTree(objects, invocation.folder), list[Problem]()
        settings = settings_at_base(job, tree, invocation.overrides, problems)
        add_listed_secrets(settings.mask, job.environ)
        base = replace(base, folder=invocation.folder, settings=settings)
        if problems:
            note = Note(f"The base's settings cannot be read, so the default gate applies: {problems[0]}", warning=True)
            return replace(base.noting(note), settings=settings_from({}, invocation.overrides, []), complete=False)
        planner = _Planner(job, head, base, repository, tree)
        cleanup.callback(planner.copy.close)
        base = replace(base, judge=judge_stamp(tree, settings), workplace=planner.copy.workplace)
        if (with_cases := planner.with_cases(base)) is None:
            return replace(base, settings=replace(job.settings, accept=()), first_run=True, judge="", workplace=None)
        base = with_cases.noting(*invocation.notes, *gate_edits(base.settings, job.settings))
        base = replace(base, unwatched_edits=unwatched_edits(job, tree, base.settings))
        base = replace(base, agent_edits=planner.agent_edits(base))
        return planner.with_word_on_borrowed_files(planner.with_transcripts(base))
    except (SturdyError, BaseUnavailableError) as error:
        return replace(base, unavailable=str(error))


class _Planner:
    def __init__(self, job: Job, head: SidePlan, base: SidePlan, repository: Repository, tree: GitTree) -> None:
        self._job = job
        self._head = head
        self._repository = repository
        self._tree = tree
        self._borrowing = BorrowingTree(tree, DiskTree(job.folder))
        self._watch = Watch(tree, base.settings)
        self.copy = BaseCopy(job, base, repository, self._borrowing.borrowed)
        self._files = case_files(tree, base.settings).paths
        # With no cases in the expected place, the change may have moved the project.
        self._gone = [] if self._files else repository.gone_since(base.commit or "", base.folder)

    def with_cases(self, base: SidePlan) -> SidePlan | None:
        """None if the base has no suite."""
        files = self._files or [path for path in self._gone if looks_like_cases(self._tree, path)]
        suite = self._unchanged_suite(files) or load_files(self._borrowing, files)
        known = {case.id for case in suite.cases}
        shared = [case for case in self._cases_outside_git() if case.id not in known]
        if not files and (not shared or self._brings_the_agent()):
            return None
        if shared:
            base = base.noting(Note(f"Not in git, and so the same on both sides: {count(len(shared), 'case')}."))
        if suite.problems:
            text = f"The base's suite has {count(len(suite.problems), 'problem')}: {suite.problems[0]}"
            base = base.noting(Note(text))
        cases = select([*suite.cases, *shared], base.settings, must_match=False)
        return replace(base, cases=cases, invalid=suite.invalid, complete=suite.complete)

    def _unchanged_suite(self, files: Sequence[str]) -> Suite | None:
        """Most changes touch no case, and then the head's suite is the base's too."""
        ours, disk = self._head.suite, DiskTree(self._job.folder)
        if ours is None or ours.paths != tuple(files):
            return None
        with contextlib.suppress(SturdyError):  # loading names the file that cannot be read
            if all(self._borrowing.read(path) == disk.read(path) for path in (*ours.paths, *ours.tools_files)):
                return ours
        return None

    def agent_edits(self, base: SidePlan) -> tuple[AgentEdit, ...]:
        disk, ours = DiskTree(self._job.folder), self._head.source
        now = ours.stamps.watch if isinstance(ours, RecordedSource) and ours.stamps else Watch(disk, self._job.settings)
        if base.settings.watch and base.folder == self._head.folder:
            with contextlib.suppress(SturdyError, BaseUnavailableError):
                self._watch.share(now, self._repository.unchanged_since(base.commit or "", base.folder))
        return tuple(edits_to_the_agent((self._tree, base.settings, self._watch), (disk, self._job.settings, now)))

    def with_word_on_borrowed_files(self, base: SidePlan) -> SidePlan:
        if not (paths := self._borrowing.borrowed):
            return base
        text = f"Not in git at the base, so the working copy stands for both sides: `{'`, `'.join(paths)}`."
        if isinstance(base.source, LiveBase) or base.invalid:
            return base.noting(Note(f"{text} An edit to that is not compared; commit it.", warning=True))
        return base.noting(Note(text))

    def _cases_outside_git(self) -> list[Case]:
        """Generated or downloaded cases are at no commit, and would otherwise count as new for ever."""
        outside = {file for file in {case.file for case in self._head.cases} if not self._is_part_of_change(file)}
        return [case for case in self._head.cases if case.file in outside]

    def _is_part_of_change(self, path: str) -> bool:
        in_ci = self._job.github or self._job.environ.get("CI")
        # On a developer's machine, a new file has often just not been added yet.
        return self._is_tracked(path) or (not in_ci and self._repository.could_be_committed(self._job.folder / path))

    def _is_tracked(self, path: str) -> bool:
        return self._repository.tracks(self._job.folder / path)

    def _brings_the_agent(self) -> bool:
        """Whether the change adds the project's first `sturdy.yml` or recording."""
        added = [path for path in ("sturdy.yml", self._job.settings.responses) if path and not self._tree.kind(path)]
        return "sturdy.yml" in added and any(map(self._is_tracked, added))

    def with_transcripts(self, base: SidePlan) -> SidePlan:
        baseline, own_baseline = base.settings.baseline, self._job.settings.baseline
        try:
            return self._with_baseline(base, baseline) if baseline else self._with_agent(base)
        except (SturdyError, BaseUnavailableError) as error:
            if own_baseline is None or own_baseline == baseline:
                raise
            text = f"The change's own `baseline` is used, since the base gives no replies without it: {error}"
            return self._with_baseline(base.noting(Note(text, warning=True)), own_baseline)

    def _with_agent(self, base: SidePlan) -> SidePlan:
        settings, given = base.settings, self._job.agent_object
        if given and not given.is_importable:
            if not (settings.responses or settings.live_agent):
                raise BaseUnavailableError(_NO_NAME)
            text = "The agent was given as an object, so the base's is the one in its `sturdy.yml`."
            base = base.noting(Note(text, warning=True))
        if settings.responses:
            return self._with_recording(base, settings.responses)
        if not settings.live_agent:
            return base.without_results("it names no agent")
        is_one_endpoint = settings.endpoint and settings.endpoint == self._job.settings.endpoint
        if is_one_endpoint and not APIS[settings.api].is_model:
            raise BaseUnavailableError(
                "The agent is a service that runs only the change's code, so a rerun would compare it with itself. "
                "Set `baseline` to the base's stored results, such as `artifact:sturdy-report`."
            )
        if settings.endpoint and not settings.setup and self._borrowing.kind(settings.system_prompt or "") == "file":
            system_prompt(self._borrowing, settings)  # so that it is borrowed, if it is generated
        if is_one_endpoint and self._asks_the_same(base):
            text = "Both sides sent the same requests to one endpoint. If the change is behind it, set `baseline`."
            base = base.noting(Note(text))
        return replace(base, source=LiveBase(self._job, base, self._repository, self.copy.workplace))

    def _asks_the_same(self, base: SidePlan) -> bool:
        try:
            then, now = (
                set(map(Stamps(tree, side.settings).request_stamp, side.cases))
                for tree, side in ((self._borrowing, base), (DiskTree(self._job.folder), self._head))
            )
        except SturdyError:  # an unreadable system prompt is reported when the agent starts
            return False
        return then == now

    def _with_baseline(self, base: SidePlan, path: str) -> SidePlan:
        if self._tree.kind(path) == "file":
            return with_baseline(self._job, base, path, read_text(self._tree, path))
        if self._is_tracked(path):
            return base.without_results(f"the baseline {path} is new in this change, so it cannot speak for the base")
        return with_baseline(self._job, base, path)

    def _with_recording(self, base: SidePlan, path: str) -> SidePlan:
        if self._tree.kind(path) != "file":
            moved = [each for each in self._gone if looks_like_responses(self._tree, each)]
            if len(moved) != 1:
                if self._job.settings.responses and not self._is_part_of_change(self._job.settings.responses):
                    raise BaseUnavailableError(
                        f"`{path}` is not in git at the base commit. Commit the recording; or, if an earlier step "
                        "generates it, set `baseline: artifact:sturdy-report`."
                    )
                return base.without_results(f"it has no {path}")
            path = moved[0]
        try:
            recording = read_responses(self._tree, path)
        except SturdyError as error:
            return base.without_results(str(error.problems[0]))
        ours = self._head.source
        has_placeholders = isinstance(ours, RecordedSource) and ours.recording.placeholders
        if 0 < recording.placeholders == len(recording.entries) and not has_placeholders:
            if (given := self._job.agent_object) and not given.is_importable:  # every run would be the first
                raise BaseUnavailableError(_NO_NAME)
            return replace(base, cases=(), first_run=True)  # no agent has been tested before this change
        base, stamps = (
            replace(base, source=RecordedSource(recording, path)),
            Stamps(self._tree, base.settings, recording, self._watch),
        )
        # A broken main must stay repairable, so whatever is wrong with its stamps is only a note.
        with contextlib.suppress(SturdyError, BaseUnavailableError):
            base = base.noting(*unstamped_edits(self._head, base, stamps.watch))
            if stale := stamps.stale_ids(base.cases):
                text = f"The base's recording is stale for {count(len(stale), 'case')}; it was graded as it is."
                base = base.noting(Note(text))
        return base
