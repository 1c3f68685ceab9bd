"""Fingerprints that tie a recorded reply to what produced it."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

import msgspec

from sturdy_action.checks import awaited_calls, has_order_of_results
from sturdy_action.core import Problem, SturdyError, fingerprint
from sturdy_action.files import DiskTree, Tree, find_files
from sturdy_action.git import ignored_by_git
from sturdy_action.model import PLACEHOLDER, Case
from sturdy_action.settings import FILE_NAMES, Settings, system_prompt
from sturdy_action.tools import Toolset

from .responses_file import Recording


def watched_files(tree: Tree, patterns: Iterable[str], settings: Settings) -> dict[str, str]:
    """The fingerprint of each file that the patterns name."""
    # A recording cannot depend on itself, nor on the reports that grading it writes.
    ours = {posixpath.normpath(path) for path in (settings.responses, *settings.report) if path}
    paths = {path for pattern in patterns for path in _kept_files(tree, pattern)}
    # An `accept` entry must not make a recording stale; the agent's own settings are stamped apart.
    ours.update(name for name in FILE_NAMES if name not in patterns)
    return {
        # Git may check a file out with other line ends.
        path: fingerprint(tree.read(path).replace(b"\r\n", b"\n").decode("latin-1"))
        for path in sorted(paths - ours)
        if not path.endswith((".pyc", ".partial"))
    }


def _kept_files(tree: Tree, pattern: str) -> set[str]:
    """Logs and build leftovers differ from machine to machine. If all are ignored, they are what is meant."""
    found = find_files(tree, pattern, recursive=True)
    ignored = ignored_by_git(tree.root, found) if isinstance(tree, DiskTree) and found[1:] else set()
    return set(found) - ignored or set(found)


def _has_a_world(case: Case) -> bool:
    return case.runs_whole or bool(case.stubs) or case.context is not None


class Stamps:
    """A stamp is three hashes: of the case as the agent saw it, of the watched files, and of the agent's settings."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree = tree
        self._settings = settings
        self._tools: dict[Toolset, str] = {}

    def stamp(self, case: Case) -> str:
        return f"{self._case(case)}-{self._watched}-{self._asked(case)}"

    def outdated(self, case: Case, stamp: str) -> str | None:
        """What has changed since this stamp was made, if anything."""
        if stamp == PLACEHOLDER:
            return "it is a placeholder, and not your agent's reply" if self._settings.live_agent else None
        of_case, _, rest = stamp.partition("-")
        of_watched, _, of_agent = rest.partition("-")
        if of_case != self._case(case):
            parts = "messages, tools, stubs or context" if _has_a_world(case) else "messages or tools"
            return f"the case's {parts} have changed"
        if of_watched != self._watched:
            return "`watch`, or a file in it, has changed"
        # Where the agent was named only by flags to `record`, there is nothing to hold it against.
        if self._settings.live_agent and of_agent != self._asked(case):
            bound = "`max-steps`" if case.runs_whole else "the number of ordered calls"
            return f"the agent's settings, its system prompt or {bound} have changed"
        return None

    def stale_ids(self, cases: Iterable[Case], recording: Recording) -> list[str]:
        return [
            case.id
            for case in cases
            if any(
                isinstance(entry.get("stamp"), str) and self.outdated(case, entry["stamp"])
                for entry in recording.entries.get(case.id, ())
            )
        ]

    def _case(self, case: Case) -> str:
        if case.tools not in self._tools:
            self._tools[case.tools] = fingerprint(case.tools.definitions)
        seen = [case.request().written()["messages"], self._tools[case.tools], case.tool_results]
        if _has_a_world(case):  # added only here, so that older stamps stay as they are
            later = [step.messages[0].content for step in case.steps[1:]]
            seen += [case.runs_whole, later, case.context, msgspec.to_builtins(case.stubs)]
        return fingerprint(seen)

    def _asked(self, case: Case) -> str:
        """An endpoint's turns end at the number of calls that an ordered case expects."""
        if case.runs_whole:
            return fingerprint([self._agent, "whole", self._settings.max_steps])
        turns = awaited_calls(case.opening) if self._settings.endpoint or has_order_of_results(case) else 1
        return fingerprint([self._agent, turns]) if turns > 1 else self._agent

    @cached_property
    def _watched(self) -> str:
        for pattern in self._settings.watch:
            if not find_files(self._tree, pattern, recursive=True):
                raise SturdyError(Problem("is in `watch`, but names no file. Correct it, or remove it.", pattern))
        return fingerprint(watched_files(self._tree, self._settings.watch, self._settings))

    @cached_property
    def _agent(self) -> str:
        settings = self._settings
        if not settings.endpoint:
            return fingerprint([settings.command, settings.function, settings.agent, *settings.real_tools])
        # Not the address: the same model is served from different ones on different machines.
        return fingerprint([settings.api, settings.model, settings.params, system_prompt(self._tree, settings)])
