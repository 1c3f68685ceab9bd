"""Fingerprints that tie a recorded reply to what produced it."""

from collections.abc import Iterable
from functools import cached_property

import msgspec

from sturdy_action.checks import awaited_calls, has_order_of_results
from sturdy_action.core import Json, fingerprint
from sturdy_action.files import Tree
from sturdy_action.model import PLACEHOLDER, Case
from sturdy_action.settings import Settings, system_prompt
from sturdy_action.tools import Toolset

from .judgements import judge_stamp
from .responses_file import Recording
from .watch_listing import LISTING_KEY, differences, listing_of
from .watching import Digests, Watch

FileHashes = tuple[str, str]  # of the watched files, and of the agent's own


def _has_a_world(case: Case) -> bool:
    return case.runs_whole or bool(case.stubs) or case.context is not None


def _parts(stamp: str) -> tuple[str, FileHashes, str]:
    of_case, of_watched, of_agent, of_own, *_ = [*stamp.split("-", 3), "", "", ""]
    return of_case, (of_watched, of_own), of_agent


def _file_hashes(entry: Json) -> FileHashes:
    return _parts(str(entry.get("stamp")))[1]


class Stamps:
    """A stamp is three hashes: of the case as the agent saw it, of the watched files, and of the agent's settings.

    A fourth is of the agent's own code, where `watch` does not cover it.
    """

    def __init__(
        self, tree: Tree, settings: Settings, recording: Recording | None = None, watch: Watch | None = None
    ) -> None:
        self.watch = watch or Watch(tree, settings)
        self._tree = tree
        self._settings = settings
        self._recording = recording or Recording({})
        self._tools: dict[Toolset, str] = {}
        self._changed_files: dict[FileHashes, str | None] = {}

    @cached_property
    def judge(self) -> str:
        return judge_stamp(self._tree, self._settings)

    @property
    def model(self) -> str:
        """The model that gave every reply whose stamp is fresh, if the settings name one."""
        return (self._settings.endpoint and self._settings.model) or ""

    def stamp(self, case: Case) -> str:
        of_watched, of_own = self._files
        return "-".join(filter(None, (self._case(case), of_watched, self._asked(case), of_own)))

    def request_stamp(self, case: Case) -> str:
        """Of what an endpoint is sent, which no file of code has a part in."""
        return f"{self._case(case)}-{self._asked(case)}"

    def outdated(self, case: Case, stamp: str) -> str | None:
        """What has changed since this stamp was made, if anything."""
        if stamp == PLACEHOLDER:
            return "it is a placeholder, and not your agent's reply" if self._settings.live_agent else None
        of_case, of_files, of_agent = _parts(stamp)
        if of_case != self._case(case):
            parts = "messages, tools, stubs or context" if _has_a_world(case) else "messages or tools"
            return f"the case's {parts} have changed"
        # Where the agent was named only by flags to `record`, there is nothing to hold it against.
        if self._settings.live_agent and of_agent != self._asked(case):
            bound = "`max-steps`" if case.runs_whole else "the number of ordered calls"
            return f"the agent's settings, its system prompt or {bound} have changed"
        if of_files not in self._changed_files:
            self._changed_files[of_files] = self._change_in(of_files)
        return self._changed_files[of_files]

    def stale_ids(self, cases: Iterable[Case]) -> list[str]:
        return [
            case.id
            for case in cases
            if any(
                isinstance(entry.get("stamp"), str) and self.outdated(case, entry["stamp"])
                for entry in self._recording.entries.get(case.id, ())
            )
        ]

    def covers_all_files(self, entry: Json) -> bool:
        """Not so for an entry without a stamp, or with one from the first release."""
        hashes = _file_hashes(entry)
        return bool(hashes[1]) or hashes in self._listings

    def with_listings(self, entries: Iterable[Json], new: Iterable[Json]) -> list[Json]:
        """The first entry of each state of the files lists them."""
        listings = dict(self._listings)
        if any(_file_hashes(entry) == self._files for entry in new):
            listings[self._files] = listing_of({**self.watch.listed, **self.watch.own})
        listed = []
        for entry in entries:
            listing = listings.pop(_file_hashes(entry), None)
            rest = {key: value for key, value in entry.items() if key != LISTING_KEY}
            listed.append({**rest, LISTING_KEY: listing} if listing else rest)
        return listed

    def _change_in(self, hashes: FileHashes) -> str | None:
        (of_watched, of_own), listing = hashes, self._listings.get(hashes)
        is_watched_fresh = of_watched == self._files[0] or (
            not (listing or of_own) and of_watched in map(fingerprint, self.watch.in_format_1())
        )
        # A job that only grades may not have checked the agent out.
        if is_watched_fresh and (not of_own or self._files[1] in (of_own, "")):
            return None
        named = listing and differences(listing, {**self.watch.listed, **self.watch.own})
        if is_watched_fresh:
            return named or f"{' or '.join(f'`{path}`' for path in self.watch.own)} has changed"
        return named or "`watch`, or a file in it, has changed"

    @cached_property
    def _listings(self) -> dict[FileHashes, Digests]:
        entries = (entry for each in self._recording.entries.values() for entry in each)
        return {_file_hashes(each): each[LISTING_KEY] for each in entries if isinstance(each.get(LISTING_KEY), dict)}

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
    def _files(self) -> FileHashes:
        self.watch.check()
        return fingerprint(self.watch.listed), fingerprint(self.watch.own) if self.watch.own else ""

    @cached_property
    def _agent(self) -> str:
        settings = self._settings
        if not settings.endpoint:
            return fingerprint([settings.command, settings.function, settings.agent, *settings.real_tools])
        # Not the address: the same model is served from different ones on different machines.
        return fingerprint([settings.api, settings.model, settings.params, system_prompt(self._tree, settings)])
