"""Fingerprints that tie a recorded reply to what produced it."""

from collections.abc import Iterable
from functools import cache, cached_property

from sturdy_action.core import Json, fingerprint
from sturdy_action.model import PLACEHOLDER, Case
from sturdy_action.settings import system_prompt
from sturdy_action.trial import stop_rule

from .judgements import judge_stamp
from .migrations import earlier_stamps_v1, has_more_than_messages, stamp_v1, watched_by_format_1
from .responses_file import Recording
from .watching import LISTING_KEY, Digests, Watch, differences, listing_of

_FileHashes = tuple[str, str]  # of the watched files, and of the agent's own


def _parts(stamp: str) -> tuple[str, _FileHashes, str]:
    of_case, of_watched, of_agent, of_own, *_ = [*stamp.split("-", 3), "", "", ""]
    return of_case, (of_watched, of_own), of_agent


def _file_hashes(entry: Json) -> _FileHashes:
    return _parts(str(entry.get("stamp")))[1]


class Stamps:
    """Makes one side's stamps, and tells whether an earlier one still holds.

    A stamp is three hashes: of the case as the agent saw it, of the watched files, and of the agent's settings.
    A fourth is of the agent's own code, where `watch` does not cover it.
    """

    def __init__(self, watch: Watch, recording: Recording | None = None) -> None:
        self.watch = watch
        self._settings = watch.settings
        self._recording = recording or Recording({})
        self._of_tools = cache(lambda tools: fingerprint(tools.definitions))
        self._changed_files: dict[_FileHashes, str | None] = {}

    @cached_property
    def judge(self) -> str:
        return judge_stamp(self.watch.tree, self._settings)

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
        if of_case != self._case(case) and of_case not in earlier_stamps_v1(case, self._of_tools(case.tools)):
            parts = "messages, tools, stubs or context" if has_more_than_messages(case) else "messages or tools"
            return f"the case's {parts} have changed"
        # Where the agent was named only by flags to `record`, there is nothing to hold it against.
        if self._settings.live_agent and of_agent != self._asked(case):
            bound = "`max-steps`" if stop_rule(case).awaits_an_answer else "the number of ordered calls"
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
        """Whether its stamp covers the agent's own and hidden files. Those of the first release do not."""
        hashes = _file_hashes(entry)
        return bool(hashes[1]) or hashes in self._listings

    def with_listings(self, entries: Iterable[Json], new: Iterable[Json]) -> list[Json]:
        """The entries, of which the first for each state of the files lists them."""
        listings = dict(self._listings)
        if any(_file_hashes(entry) == self._files for entry in new):
            listings[self._files] = listing_of(self.watch.files)
        listed = []
        for entry in entries:
            listing = listings.pop(_file_hashes(entry), None)
            rest = {key: value for key, value in entry.items() if key != LISTING_KEY}
            listed.append({**rest, LISTING_KEY: listing} if listing else rest)
        return listed

    def _change_in(self, hashes: _FileHashes) -> str | None:
        of_watched, of_own = hashes
        listing = self._listings.get(hashes)
        is_watched_fresh = of_watched == self._files[0] or (
            not (listing or of_own) and of_watched == watched_by_format_1(self.watch)
        )
        # A job that only grades may not have checked the agent out.
        if is_watched_fresh and (not of_own or self._files[1] in (of_own, "")):
            return None
        named = listing and differences(listing, self.watch.files)
        if is_watched_fresh:
            return named or f"{' or '.join(f'`{path}`' for path in self.watch.own)} has changed"
        return named or "`watch`, or a file in it, has changed"

    @cached_property
    def _listings(self) -> dict[_FileHashes, Digests]:
        entries = (entry for each in self._recording.entries.values() for entry in each)
        return {_file_hashes(each): each[LISTING_KEY] for each in entries if isinstance(each.get(LISTING_KEY), dict)}

    def _case(self, case: Case) -> str:
        return stamp_v1(case, self._of_tools(case.tools))

    def _asked(self, case: Case) -> str:
        """The agent, and how long it may run. An endpoint's turns end at the number of an ordered case's calls."""
        rule = stop_rule(case)
        if rule.awaits_an_answer:
            return fingerprint([self._agent, "whole", self._settings.max_steps])
        is_asked_again = rule.calls != 1 and (self._settings.endpoint or rule.has_dependent_calls)
        return fingerprint([self._agent, rule.calls]) if is_asked_again else self._agent

    @cached_property
    def _files(self) -> _FileHashes:
        self.watch.check()
        return fingerprint(self.watch.listed), fingerprint(self.watch.own) if self.watch.own else ""

    @cached_property
    def _agent(self) -> str:
        settings = self._settings
        if not settings.endpoint:
            return fingerprint([settings.command, settings.function, settings.agent, *settings.real_tools])
        # Not the address: the same model is served from different ones on different machines.
        return fingerprint([settings.api, settings.model, settings.params, system_prompt(self.watch.tree, settings)])
