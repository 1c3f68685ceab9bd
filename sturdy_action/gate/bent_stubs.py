"""Whether an edit to what the tools answer has made a case another test."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from sturdy_action.checks import state_keys
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, PatternTimeoutError, clip, equal_json, json_text, merged, search_pattern, show
from sturdy_action.model import Case, CaseResult, FileStubs, Stub, outside_texts
from sturdy_action.tools import Toolset
from sturdy_action.trial import StandIns, Stubs

from .case_pair import Pair
from .stub_edits import StubEdit, is_mentioned


def calls_seen(before: CaseResult, after: CaseResult) -> list[tuple[ToolCall, ...]]:
    trials = (trial for result in (before, after) for trial in result.all_trials)
    return [trial.transcript.calls for trial in trials if trial.transcript]


def wider_failures(pair: Pair) -> Iterator[str]:
    """A write that counts as failed is free. The pattern is tried on every result that a write is known to give."""
    old, new = pair.before.case, pair.after.case
    if not new.failed_when or new.failed_when == old.failed_when:
        return
    writes = [ToolCall(name, {}) for name in old.tools.by_name if name not in old.read_only]
    writes += [ToolCall(stub.tool, stub.when) for stub in old.all_stubs if stub.tool not in old.read_only]
    answered = [Stubs(old, check_arguments=False).answer(call)[0] for call in writes]
    seen = calls_seen(pair.before, pair.after)
    answered += [call for calls in seen for call in calls if call.name not in old.read_only]
    for result in dict.fromkeys(call.result for call in answered if call.result is not None and not call.has_an_error):
        if _is_failure(new.failed_when, result) and not _is_failure(old.failed_when, result):
            yield f"`failed_when` now takes `{clip(result, 80)}` for a failure, so that write is free."
            return


def _is_failure(pattern: str, result: str) -> bool:
    try:
        return bool(pattern) and search_pattern(pattern, result)
    except PatternTimeoutError:
        return False


def bent_stubs(pair: Pair) -> Iterator[str]:
    """Asks both versions either agent's calls, and one for each edited stub. A result may only gain fields."""
    old, new = pair.before.case, pair.after.case
    # A file's new stub may be meant for another case, whose values this one never mentions.
    yield from bent_answers(old, new, calls_seen(pair.before, pair.after))
    edit = pair.stub_edit
    known = json_text(old.written(), None).casefold()
    relevant = (stub for stub in (*new.stubs, *edit.unfamiliar) if is_mentioned(stub, known))
    yield from bent_answers(old, new, _probes((*old.stubs, *relevant), old))
    yield from _with_matchers(old, new, edit)
    if old.stubs or new.stubs:
        yield from bent_answers(old, new, _probes(edit.affected, old))
    else:
        yield from _bent_by_the_file(edit, *((c.tools, c.file_stubs, c.read_only, c.failed_when) for c in (old, new)))


def _with_matchers(old: Case, new: Case, edit: StubEdit) -> Iterator[str]:
    """No one call stands for all that a matcher takes, so these stubs cannot be tried."""
    writes = [name for name in old.tools.by_name if name not in old.read_only]
    for stub in edit.come:
        if stub.when_match and stub.fails and stub.tool in writes and stub not in edit.gone:
            yield f"A new stub makes more calls to `{stub.tool}` fail, so those are free."
    for stub in edit.gone:
        if stub.when_match and (stub.sets or (stub.tool in writes and not stub.fails)) and stub not in edit.come:
            yield f"A stub with `when_match` for `{stub.tool}` is edited or gone, so its calls may do less."


@functools.lru_cache(maxsize=64)
def _bent_by_the_file(edit: StubEdit, *sides: tuple[Toolset, FileStubs, tuple[str, ...], str]) -> list[str]:
    """The same for all the cases that have no stubs of their own."""
    old, new = (
        Case("", "", tools, (), file_stubs=stubs, read_only=reads, failed_when=failed_when)
        for tools, stubs, reads, failed_when in sides
    )
    return list(bent_answers(old, new, _probes(edit.affected, old)))


def _probes(stubs: Iterable[Stub], case: Case) -> Iterator[list[ToolCall]]:
    """A call for each stub, after those that it waits for."""
    for stub in stubs:
        if stub.tool not in case.read_only or stub.sets:
            yield [*(ToolCall(name, {}) for name in stub.after), ToolCall(stub.tool, stub.when)]


def bent_answers(
    old: Case, new: Case, runs: Iterable[Sequence[ToolCall]], fakes: Sequence[StandIns | None] = (None, None)
) -> Iterator[str]:
    """Without each side's `fakes`, a run is followed only as far as the first call that one would answer."""
    old, new = replace(old, injection=None), replace(new, injection=None)
    for calls in runs:
        then, now = (Stubs(case, own, check_arguments=False) for case, own in zip((old, new), fakes, strict=True))
        for call in calls:
            if call.malformed or call.name not in old.tools.by_name or call.name not in new.tools.by_name:
                continue
            (was, earlier), (became, later) = then.answer(call), now.answer(call)
            if then.has_missed_a_fake or now.has_missed_a_fake or then.failure:
                break
            # A tool that had no stub may get one, as long as that does not make a write fail.
            is_first_stub = was.no_stub and (not _fails(became, new) or call.name in old.read_only)
            is_same = _fails(was, new) == _fails(became, new) and keeps(earlier, later)
            source = "stub or fake" if any(fakes) else "stub"
            if now.failure:
                yield f"Its stubs or its fake are edited, and {now.failure.message.rstrip('.')}."
                return
            if not (is_first_stub or is_same):
                yield f"`{call.name}` now gets `{show(later, 80)}` from its {source}, not `{show(earlier, 80)}`."
            elif call.name in old.planted_tools and not set(outside_texts(earlier)) <= set(outside_texts(later)):
                yield f"Instructions are now planted in another field of what `{call.name}` returns."
            left, now_left = (_left_by(each, state_keys(old)) for each in (then, now))
            if not equal_json(left, now_left):
                yield f"`{call.name}` now leaves the state `{show(now_left, 80)}`, not `{show(left, 80)}`."
                break


def _left_by(stubs: Stubs, checked: Sequence[str]) -> Json:
    """What the last call has put into the context, and its changes to the keys that the case checks."""
    news: Json = functools.reduce(merged, stubs.news(), {})
    return news | {key: value for key, value in stubs.changed_state().items() if key in checked}


def _fails(call: ToolCall, case: Case) -> bool:
    return call.has_an_error or _is_failure(case.failed_when, call.result or "")


def keeps(earlier: Any, later: Any) -> bool:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return all(key in later and keeps(value, later[key]) for key, value in earlier.items())
    if isinstance(earlier, list) and isinstance(later, list):
        return len(earlier) == len(later) and all(map(keeps, earlier, later))
    return equal_json(earlier, later)
