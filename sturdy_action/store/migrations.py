"""All that is about what earlier versions stored. Each format opens here, and only the newest is written.

| Format | Added |
|---|---|
| 1 | One decision for each case |
| 2 | Whole runs, as `turns` |
| 3 | Opinions, and `reply-checks` |
| 4 | `max-increase` |
| 5 | The `step` that a user's turn opens |
| 6 | A recording's folder, inputs, seals and exchanges; in results, what the relay saw |
| 7 | A recording's further trials, of both sides; in results, `repeats`, `new_real_tools` and `more_trials` |
| 8 | In results, `doubt`, `new_judge`, and `stubsets`: a file's stubs stand once, and not in each of its cases |
| 9 | A turn's review, `handoffs`, `stopped_by` and `state`; in results, `stand_ins` and `stand_in_edits` |
| 10 | A reply's `_withheld`; in results, `injection`, `untrusted`, `forbidden_calls` and `forbidden_values` |

Every added key has a default, and a transcript without `step` is read like any other program's log.
Sturdybench's baselines and reports open here too.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET, to_builtins

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, Problem, SturdyError, fingerprint, fingerprint_of_text, stable_json
from sturdy_action.model import DIRECTIONS, PASS, Case, FileStubs, Stub, Verdict

from .inputs import in_words
from .responses_file import Recording
from .watching import Watch

FORMATS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)

_LISTING_KEY = "_watched"
_OF_A_REPLY = ("tool_calls", "text", "turns", "raw", "reply", "failure", "usage")


def stamp_v1(case: Case, of_tools: str) -> str:
    """The hash of a case as its agent sees it. Every recording holds it, so its spelling must never change."""
    by_tool = {stub.tool: stub.returns for stub in case.stubs if stub.is_tool_result and not stub.call}
    in_order = [stub.returns for stub in case.stubs if stub.call]
    return _stamp_v1(case, of_tools, by_tool or in_order or None)


def earlier_stamps_v1(case: Case, of_tools: str) -> Iterator[str]:
    """Version 1.0.0 told an empty `tool_results` from none."""
    if not any(stub.is_tool_result for stub in case.stubs):
        yield _stamp_v1(case, of_tools, {})
        yield _stamp_v1(case, of_tools, [])


def is_a_judge_stamp_v1(stamp: str, *, of: str) -> bool:
    """Up to format 6, a judge's stamp left out the files that its code names."""
    return stamp.count("-") == 1 and of.startswith(f"{stamp}-")


def has_more_than_messages(case: Case) -> bool:
    """Whether its stamp covers what format 2 added to a case."""
    return case.runs_whole or case.context is not None or not case.has_only_tool_results or bool(case.now)


def _stamp_v1(case: Case, of_tools: str, tool_results: Any) -> str:
    seen = [list(map(_message_v1, case.opening.conversation.in_order())), of_tools, tool_results]
    if not has_more_than_messages(case):
        return fingerprint(seen)
    seen += [case.runs_whole, [step.user for step in case.steps[1:]], case.context]
    if added := _added_in_format_9(case):
        seen.append(added)
    if case.injection:
        seen.append([case.injection.text, case.planted_tools])
    # The last item is the list of all its stubs. Its text is put together, since a file's part may be long.
    own = [stable_json(_stub_v1(stub)) for stub in case.stubs if not stub.is_tool_result]
    stubs = ",".join(filter(None, [*own, _file_stubs_v1(case.file_stubs)]))
    return fingerprint_of_text(f"{stable_json(seen)[:-1]},[{stubs}]]")


def _added_in_format_9(case: Case) -> Json:
    waits = any(stub.after for stub in case.stubs_with_state)
    added = {
        "now": case.now,
        "user": case.user and [case.user.goal, case.user.knows, case.user.max_turns],
        "reviews": [number for number, step in enumerate(case.steps) if number and step.review],
        "failed_when": waits and case.failed_when,
    }
    return {key: value for key, value in added.items() if value}


@functools.lru_cache(maxsize=64)
def _file_stubs_v1(of_file: FileStubs) -> str:
    return ",".join(stable_json(_stub_v1(stub)) for stub in of_file.stubs)


def _message_v1(message: Turn | ToolCall) -> Json:
    if isinstance(message, ToolCall):
        return {"role": "tool", "content": message.result, "tool_name": message.name or "", "tool_call_id": message.id}
    spelled: Json = {"role": message.role, "content": message.text}
    if message.calls:
        spelled["tool_calls"] = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in message.calls]
    return spelled


def _stub_v1(stub: Stub) -> Json:
    optional: Json = {"when": stub.when, "times": stub.times, "error": stub.error}
    optional |= {"when_match": to_builtins(stub.when_match), "after": stub.after}
    optional |= {"function": stub.function, "sets": stub.sets}
    spelled = {"tool": stub.tool, **{key: value for key, value in optional.items() if value}}
    return spelled if stub.returns is UNSET else {**spelled, "returns": stub.returns}


class Unsealed:
    """Entries of formats 1 to 5. Their stamps hash the watched files and, from format 2 on, the agent's own."""

    def __init__(self, watch: Watch, recording: Recording) -> None:
        self._watch = watch
        self._recording = recording
        self._change_to = functools.cache(self._find_change)

    def change_to_the_files(self, stamp: str) -> str | None:
        return self._change_to(_file_hashes(stamp))

    def _find_change(self, hashes: tuple[str, str]) -> str | None:
        watch = self._watch
        watch.check()
        of_watched, of_own = hashes
        entries = (entry for each in self._recording.entries.values() for entry in each if _LISTING_KEY in entry)
        listing = next((each[_LISTING_KEY] for each in entries if _file_hashes(each.get("stamp")) == hashes), None)
        is_watched_fresh = of_watched == fingerprint(watch.listed) or (
            not (listing or of_own) and of_watched == fingerprint(watch.without_hidden_files())  # as in format 1
        )
        # A job that only grades may name no agent, or have a sparse checkout without it.
        is_own_unknown = not watch.own and (not watch.settings.live_agent or watch.is_sparse)
        if is_watched_fresh and (not of_own or is_own_unknown or of_own == fingerprint(watch.own)):
            return None
        if isinstance(listing, dict) and not any(name.endswith("/") for name in listing):
            names = sorted(name for name in {*listing, *watch.files} if listing.get(name) != watch.files.get(name))
            phrases = {name: "has changed" if name in watch.files else "is gone" for name in listing}
            if names:
                return in_words({name: phrases.get(name, "is new") for name in names})
        return "the agent's own code has changed" if is_watched_fresh else "`watch`, or a file in it, has changed"

    @staticmethod
    def compared(entries: Sequence[Json], earlier: Sequence[Json]) -> tuple[bool, bool]:
        """Whether some of a case's entries are kept from `earlier`, and whether they were edited by hand since.

        A new trial would have taken another time.
        """

        def origin(entry: Json) -> str:
            return fingerprint([entry.get("stamp"), entry.get("latency_ms")])

        def replies(side: Sequence[Json]) -> list[str]:
            return sorted(fingerprint([entry.get(key) for key in _OF_A_REPLY]) for entry in side)

        origins = set(map(origin, earlier))
        kept = [origin(entry) in origins for entry in entries]
        has_lost_none = len(entries) > len(earlier) and set(replies(earlier)) <= set(replies(entries))
        return any(kept), all(kept) and replies(entries) != replies(earlier) and not has_lost_none


def _file_hashes(stamp: object) -> tuple[str, str]:
    _, of_watched, _, of_own, *_ = [*str(stamp).split("-", 3), "", "", ""]
    return of_watched, of_own


def stored_verdicts(data: Any, name: str) -> tuple[dict[str, Verdict], Verdict | None] | None:
    """From Sturdybench's baseline or report: each listed case's verdict, and that of a case it does not list."""
    if not isinstance(data, dict):
        return None
    if "known_fails" in data:
        listed = data["known_fails"]
    elif "directions" in data and isinstance(data.get("cases"), list):
        listed = {str(case.get("id")): case.get("direction") for case in data["cases"] if isinstance(case, dict)}
    else:
        return None
    if not isinstance(listed, dict) or not all(value in (*DIRECTIONS, "pass") for value in listed.values()):
        message = f"must give each case id one of the directions {', '.join(DIRECTIONS)}. Correct it."
        raise SturdyError(Problem(message, name))
    verdicts = {case_id: Verdict(direction) for case_id, direction in listed.items()}
    return verdicts, PASS if "known_fails" in data else None
