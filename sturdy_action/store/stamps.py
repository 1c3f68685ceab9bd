"""Whether a recorded reply still shows what the agent would do.

A stamp is three hashes: of the case as the agent saw it, of the agent's inputs, and of its settings.
A case with a simulated user has a fourth, of the simulator.
A seal is a hash of all of a case's entries. A receipt says that sealed entries were replayed with other inputs.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from msgspec import Struct

from sturdy_action.checks import state_keys
from sturdy_action.core import Json, fingerprint, is_remark
from sturdy_action.model import PLACEHOLDER, Case
from sturdy_action.settings import system_prompt
from sturdy_action.trial import stop_rule

from .base_trials import BASE_KEY, base_trials_in
from .exchanges import EXCHANGES_KEY, REPLAY_KEYS, Shared, parts_behind, share
from .helper_stamps import helper_stamp
from .inputs import Inputs, Listing, in_words, is_a_dependency_file
from .judgements import JUDGED_KEY, judge_stamp
from .migrations import Unsealed, earlier_stamps_v1, has_more_than_messages, stamp_v1
from .responses_file import Recording
from .watching import Watch

SEAL_KEY = "_seal"
_INPUTS, _RECEIPT = "inputs-", "replayed"
# People may rename a case, renumber its trials and add notes.
_NOT_SEALED = ("case_id", "trial", "notes", "note", JUDGED_KEY)
_SEALED_REMARKS = (*REPLAY_KEYS, "_answers_id", "_further", "_withheld", BASE_KEY)
_EDITED = "its replies were edited after they were recorded"


class Ancestor(Struct, frozen=True):
    """The commit that a change builds on."""

    # The files that the change adds, edits or removes.
    edited: frozenset[str] = frozenset()
    recording: Recording | None = None


class Staleness(Struct, frozen=True):
    reason: str
    # Whether the entries are sound, and have the model's answers.
    is_replayable: bool = False
    has_new_dependencies: bool = False
    # Whether `record` may not see it, as it does not know the change's base.
    needs_force: bool = False


class Stamps:
    """Makes one side's stamps, and tells whether those of its recording still hold."""

    def __init__(
        self, watch: Watch, recording: Recording | None = None, earlier: Callable[[], Ancestor] = Ancestor
    ) -> None:
        """`earlier` is called only for what no stamp can tell."""
        self.watch = watch
        self._settings = watch.settings
        self._recording = recording or Recording({})
        self._earlier = cache(earlier)
        self.inputs = Inputs(watch, lambda: self._earlier().edited)
        self._unsealed = Unsealed(watch, self._recording)
        self._of_tools = cache(lambda tools: fingerprint(tools.definitions))
        self._changes = cache(lambda name: self.inputs.changes(self.listings[name]))

    @cached_property
    def judge(self) -> str:
        return judge_stamp(self.watch.tree, self._settings)

    @cached_property
    def simulator(self) -> str:
        stamp = helper_stamp(self.watch.tree, self._settings, self._settings.simulator)
        return stamp and fingerprint(stamp)

    @property
    def model(self) -> str:
        """The model that gave every reply whose stamp is fresh, if the settings name one."""
        return (self._settings.endpoint and self._settings.model) or ""

    @cached_property
    def listings(self) -> dict[str, Listing]:
        return _listings_in(self._recording.shared)

    @cached_property
    def input_files(self) -> set[str]:
        """Those that the recording lists."""
        if not self._recording.shared:
            return set()
        listed = (key for listing in self.listings.values() for key in listing.digests)
        return {key for key in listed if not key.endswith(("/", "*"))}

    def stamp(self, case: Case, inputs: Listing) -> str:
        stamp = f"{self._case(case)}-{inputs.name}-{self._asked(case)}"
        return f"{stamp}-{self.simulator}" if case.user else stamp

    def request_stamp(self, case: Case) -> str:
        """Of what an endpoint is sent, which no file of code has a part in."""
        return f"{self._case(case)}-{self._asked(case)}"

    def staleness(self, case: Case) -> Staleness | None:
        """Why the case's entries cannot be graded as they are. One without a stamp can."""
        entries = self._recording.entries.get(case.id, ())
        stamps = [entry["stamp"] for entry in entries if isinstance(entry.get("stamp"), str)]
        if not stamps:
            return None
        if PLACEHOLDER in stamps:
            return Staleness("it is a placeholder, and not your agent's reply") if self._settings.live_agent else None
        if not any(SEAL_KEY in entry for entry in entries):
            return self._of_unsealed(case, stamps, entries)
        seal = seal_of(entries)
        if any(entry.get(SEAL_KEY) != seal for entry in entries):
            return Staleness(_EDITED)
        if any(BASE_KEY in entry for entry in entries) and not base_trials_in(self._recording, case.id):
            return Staleness("its file of the base's further trials is missing, or was edited")
        if self._has_another_simulator(case, stamps[0]):  # a replay would keep the old one's words
            return Staleness("the simulator has changed")
        changes = self._changes_for(entries)
        reason = self._change_to_the_request(case, stamps[0])
        if not reason and changes == {}:
            return None
        files = in_words(changes) if changes else "it was made with other files than these"
        is_replayable = all(EXCHANGES_KEY in entry for entry in entries) and self._settings.runs_code
        return Staleness(reason or files, is_replayable, changes is None or any(map(is_a_dependency_file, changes)))

    def stale_ids(self, cases: Iterable[Case]) -> list[str]:
        return [case.id for case in cases if self.staleness(case)]

    def is_current(self, case: Case, stamp: str) -> bool:
        """Whether a reply with this stamp could have been recorded now."""
        name = _inputs_of(stamp)
        return self.has_the_same_request(case, stamp) and name in self.listings and not self._changes(name)

    def has_the_same_request(self, case: Case, stamp: str) -> bool:
        return not (self._change_to_the_request(case, stamp) or self._has_another_simulator(case, stamp))

    def _has_another_simulator(self, case: Case, stamp: str) -> bool:
        """A job that only grades may name none."""
        return bool(case.user and self.simulator) and not stamp.endswith(f"-{self.simulator}")

    def files_behind(self, entries: Sequence[Json]) -> set[str]:
        """What the agent read for these entries."""
        listings = _vouching(entries, self.listings, self._receipts)
        return {key for each in listings for key in each.digests.keys() - each.marks.keys() if not key.endswith("/")}

    def listing_for(self, read: Collection[str], started: float) -> Listing:
        """The inputs of an agent that has `read` these. A listing that holds is reused, so that merges are clean."""
        new = self.inputs.listing(read, started)
        needed = new.digests.keys() - new.marks.keys()
        fitting = (each for each in self.listings.values() if needed <= each.digests.keys())
        return next((each for each in fitting if not self._changes(each.name)), new)

    def parts_for(self, entries: Mapping[str, Sequence[Json]]) -> Shared:
        """Those of the recording's shared parts that these entries need."""
        shared = self._recording.shared
        names = parts_behind(list(entries.values()), shared)
        for each in entries.values():
            vouching = _vouching(each, self.listings, self._receipts)
            for listing in sorted(vouching, key=lambda listing: bool(self._changes(listing.name)))[:1]:
                names.update((_INPUTS + listing.name, self._receipts.get(_token(listing, each), "")))
        return {name: shared[name] for name in sorted(names) if name in shared}

    def _changes_for(self, entries: Sequence[Json]) -> dict[str, str] | None:
        """The fewest changes since these entries were recorded or replayed. None if their listing is gone."""
        listings = _vouching(entries, self.listings, self._receipts)
        return min((self._changes(each.name) for each in listings), key=len, default=None)

    @cached_property
    def _receipts(self) -> dict[str, str]:
        """The name of the part that holds each token."""
        parts = self._recording.shared.items()
        return {
            str(token): name
            for name, tokens in parts
            if name.startswith(_RECEIPT) and isinstance(tokens, list)
            for token in tokens
        }

    def _of_unsealed(self, case: Case, stamps: Sequence[str], entries: Sequence[Json]) -> Staleness | None:
        """An earlier release lists no inputs, so the change's own edits must tell."""
        for stamp in stamps:
            if reason := self._change_to_the_request(case, stamp) or self._unsealed.change_to_the_files(stamp):
                return Staleness(reason)
        before = self._earlier().recording
        is_kept, is_edited = self._unsealed.compared(entries, before.entries.get(case.id, ()) if before else ())
        if is_edited:
            return Staleness(_EDITED, needs_force=True)
        if is_kept and self._settings.runs_code and self._edits_to_any_input:
            reason = f"an earlier release made it, which lists no inputs, and {in_words(self._edits_to_any_input)}"
            return Staleness(reason, needs_force=True)
        return None

    @cached_property
    def _edits_to_any_input(self) -> dict[str, str]:
        return {path: "has changed" if self.watch.tree.kind(path) else "is gone" for path in self.inputs.edits_to_any()}

    def _change_to_the_request(self, case: Case, stamp: str) -> str | None:
        of_case, _, of_agent, *_ = [*stamp.split("-"), "", ""]
        if of_case != self._case(case) and of_case not in earlier_stamps_v1(case, self._of_tools(case.tools)):
            parts = "messages, tools, stubs or context" if has_more_than_messages(case) else "messages or tools"
            if case.now or case.user:
                parts = "messages, tools, stubs, context, `now` or `user`"
            return f"the case's {parts} have changed"
        # Where the agent was named only by flags to `record`, there is nothing to hold it against.
        if self._settings.live_agent and of_agent != self._asked(case):
            bound = "`max-steps`" if stop_rule(case).awaits_an_answer else "the number of ordered calls"
            keys = ", the keys under `state`" if self._settings.function and state_keys(case) else ""
            return f"the agent's settings, its system prompt{keys} or {bound} have changed"
        return None

    def _case(self, case: Case) -> str:
        return stamp_v1(case, self._of_tools(case.tools))

    def _asked(self, case: Case) -> str:
        """The agent, and how long it may run. An endpoint's turns end at the number of an ordered case's calls."""
        rule = stop_rule(case)
        if rule.awaits_an_answer:
            # Only these keys of an agent's own state are read, and stored.
            keys = state_keys(case) if self._settings.function else ()
            return fingerprint([self._agent, "whole", self._settings.max_steps, *keys])
        is_asked_again = rule.calls != 1 and (self._settings.endpoint or rule.has_dependent_calls)
        return fingerprint([self._agent, rule.calls]) if is_asked_again else self._agent

    @cached_property
    def _agent(self) -> str:
        settings = self._settings
        if not settings.endpoint:
            code = sorted((settings.tool_code or {}).items())
            return fingerprint([settings.command, settings.function, settings.agent, *settings.real_tools, *code])
        # Not the address: the same model is served from different ones on different machines.
        return fingerprint([settings.api, settings.model, settings.params, system_prompt(self.watch.tree, settings)])


def seal_of(entries: Sequence[Json]) -> str:
    def is_sealed(key: str) -> bool:
        return key in _SEALED_REMARKS or not (key in _NOT_SEALED or is_remark(key))

    return fingerprint([{key: value for key, value in entry.items() if is_sealed(key)} for entry in entries])


def add_listing(listing: Listing, shared: Shared) -> None:
    if listing.digests:
        shared[_INPUTS + listing.name] = listing.lines()


def add_receipt(listing: Listing, replayed: Iterable[Sequence[Json]], shared: Shared) -> None:
    """Notes that these cases' entries hold for these inputs too. No case's own file changes, so merges stay clean."""
    if tokens := sorted(_token(listing, entries) for entries in replayed):
        share(_RECEIPT, tokens, shared)


def _token(listing: Listing, entries: Sequence[Json]) -> str:
    return fingerprint([listing.name, str(entries[0].get(SEAL_KEY))])


def _inputs_of(stamp: object) -> str:
    return [*str(stamp).split("-"), ""][1]


def _listings_in(shared: Shared) -> dict[str, Listing]:
    parts = ((name.removeprefix(_INPUTS), lines) for name, lines in shared.items() if name.startswith(_INPUTS))
    no_inputs = Listing(fingerprint({}), {})
    listings = (no_inputs, *(Listing.from_lines(name, lines) for name, lines in parts))
    return {each.name: each for each in listings if each}


def _vouching(entries: Sequence[Json], listings: Mapping[str, Listing], receipts: Collection[str]) -> list[Listing]:
    """The inputs with which these entries were recorded or replayed."""
    if not entries:
        return []
    origin = _inputs_of(entries[0].get("stamp"))
    return [
        each for each in listings.values() if each.name == origin or (receipts and _token(each, entries) in receipts)
    ]
