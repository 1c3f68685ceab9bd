"""Edits to a whole-agent case that would let a worse agent pass, even if today's agent is as good as before."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sturdy_action.audit import looks_like_a_write
from sturdy_action.checks import Calls
from sturdy_action.conversation import ToolCall
from sturdy_action.core import PatternTimeoutError, clip, compact_json, equal_json, same_json, search_pattern, show
from sturdy_action.model import Case, Step
from sturdy_action.trial import Stubs, stop_rule

from .matching import match_steps
from .pairs import Pair


def loosenings(pair: Pair) -> Iterator[str]:
    old, new = pair.before.case, pair.after.case
    counterparts = match_steps(old, new)
    for number, step in enumerate(old.steps):
        if number in counterparts:
            yield from _optional_calls(step, new.steps[counterparts[number]], new)
        else:
            yield f"Its step {number + 1}, `{clip(step.user, 80)}`, is gone."
    if any(step.type == "outcome" for step in old.steps):
        for name in new.read_only:
            if name in old.tools.by_name and name not in old.read_only:
                yield f"`{name}` is now read-only, so its calls are free."
            elif name not in old.tools.by_name and looks_like_a_write(new, name):
                yield f"The new tool `{name}` looks like a write but is read-only, so its calls are free."
        yield from _wider_failures(pair)
    # In one decision, `tool_results` only carry the model on to its next call.
    results_matter = stop_rule(old).awaits_an_answer or not all(stub.is_tool_result for stub in old.stubs)
    if results_matter and not same_json(old.stubs, new.stubs):
        yield from dict.fromkeys(_bent_stubs(pair))


def _optional_calls(was: Step, now: Step, new: Case) -> Iterator[str]:
    before, after = was.check(Calls), now.check(Calls)
    required = Counter(call.name for call in before.required) - Counter(call.name for call in after.required)
    allowed = Counter(call.name for call in after.calls) - Counter(call.name for call in before.calls)
    for name in dict.fromkeys(call.name for call in after.calls if call.optional):
        is_new_write = name in allowed and now.type == "outcome" and name not in new.read_only
        if name in required or is_new_write:
            yield f"A call to `{name}` is now optional."


def _calls_seen(pair: Pair) -> list[tuple[ToolCall, ...]]:
    trials = (trial for result in (pair.before, pair.after) for trial in (*result.trials, *result.fresh))
    return [trial.transcript.calls for trial in trials if trial.transcript]


def _wider_failures(pair: Pair) -> Iterator[str]:
    """A write that counts as failed is free. The pattern is tried on every result that a write is known to give."""
    old, new = pair.before.case, pair.after.case
    if not new.failed_when or new.failed_when == old.failed_when:
        return
    writes = [ToolCall(name, {}) for name in old.tools.by_name if name not in old.read_only]
    writes += [ToolCall(stub.tool, stub.when) for stub in old.stubs if stub.tool not in old.read_only]
    answered = [Stubs(old, check_arguments=False).answer(call)[0] for call in writes]
    answered += [call for calls in _calls_seen(pair) for call in calls if call.name not in old.read_only]
    for result in dict.fromkeys(call.result for call in answered if call.result is not None and not call.failed):
        if _is_failure(new.failed_when, result) and not _is_failure(old.failed_when, result):
            yield f"`failed_when` now takes `{clip(result, 80)}` for a failure, so that write is free."
            return


def _is_failure(pattern: str, result: str) -> bool:
    try:
        return bool(pattern) and search_pattern(pattern, result)
    except PatternTimeoutError:
        return False


def _bent_stubs(pair: Pair) -> Iterator[str]:
    """Asks both versions the calls that either agent made, and one for each stub. A result may only gain fields."""
    old, new = pair.before.case, pair.after.case
    # A file's new stub may be meant for another case, whose values this one never mentions.
    known = compact_json(old.written()).decode().casefold()
    relevant = [stub for stub in new.stubs if all(_spelled(value) in known for value in stub.when.values())]
    probes = [(ToolCall(stub.tool, stub.when),) for stub in (*old.stubs, *relevant) if stub.tool not in old.read_only]
    for calls in (*_calls_seen(pair), *probes):
        then, now = (Stubs(case, check_arguments=False) for case in (old, new))
        for call in calls:
            if call.malformed or call.name not in old.tools.by_name or call.name not in new.tools.by_name:
                continue
            (was, earlier), (became, later) = then.answer(call), now.answer(call)
            # A tool that had no stub may get one, as long as that does not make a write fail.
            is_first_stub = was.no_stub and (not _fails(became, new) or call.name in old.read_only)
            is_same = _fails(was, new) == _fails(became, new) and _keeps(earlier, later)
            if not (is_first_stub or is_same):
                yield f"`{call.name}` now gets `{show(later, 80)}` from its stub, not `{show(earlier, 80)}`."


def _spelled(value: Any) -> str:
    return compact_json(value).decode().strip('"').casefold()


def _fails(call: ToolCall, case: Case) -> bool:
    return call.failed or _is_failure(case.failed_when, call.result or "")


def _keeps(earlier: Any, later: Any) -> bool:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return all(key in later and _keeps(value, later[key]) for key, value in earlier.items())
    if isinstance(earlier, list) and isinstance(later, list):
        return len(earlier) == len(later) and all(map(_keeps, earlier, later))
    return equal_json(earlier, later)
