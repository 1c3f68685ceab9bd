"""A draft's stubs, which give the logged results to the calls that are like the logged ones."""

import itertools
import re
from collections.abc import Container, Iterable

from msgspec import Struct

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, compact_json, decoded, fold, has_word, limits, masked, too_deep
from sturdy_action.tools import Shape, Toolset

from .expected import matchers_of, subject_of

# A result stands a few levels down in its case file.
_DEEPEST = limits.NESTING - 10


class _Asked(Struct, frozen=True, eq=False):
    """One set of arguments, and what the tool answered each time."""

    call: ToolCall
    answers: list[Json]

    @property
    def arguments(self) -> Json:
        return dict(self.call.arguments)


def stubs_for(calls: Iterable[ToolCall], tools: Toolset, reads: Container[str]) -> list[Json]:
    calls = [call for call in calls if call.result is not None]
    if len(answers := {(call.name, call.result): call for call in calls}) > limits.STUBS:
        # No case may have that many, and the loader says so. Telling them apart would only take long.
        return [{"tool": call.name, **_answer(call)} for call in answers.values()]
    asked: dict[str, list[_Asked]] = {}
    for call in calls:
        name = call.name or ""
        schema = tools.by_name.get(name)
        # Other calls are refused before they reach a stub.
        if schema and not (call.malformed or schema.mismatches(call.arguments)):
            earlier = asked.setdefault(name, [])
            same = next((each for each in earlier if schema.shape.same(each.arguments, call.arguments)), None)
            if same is None:
                earlier.append(same := _Asked(call, []))
            same.answers.append(_answer(call))
    return [stub for name, each in asked.items() for stub in _tools_stubs(name, each, tools, is_read=name in reads)]


def _answer(call: ToolCall) -> Json:
    value = masked(decoded(call.result))
    if not call.failed:
        return {"returns": call.result if too_deep(value, _DEEPEST) else value}
    error = value["error"] if isinstance(value, dict) and value.keys() == {"error"} else None
    text = error if isinstance(error, str) else call.result or ""
    return {"error": text if text.strip() else "The tool failed."}


def _tools_stubs(name: str, asked: list[_Asked], tools: Toolset, *, is_read: bool) -> list[Json]:
    stubs: dict[bytes, list[Json]] = {}
    # The first stub that fits answers, so a call comes before one that has only some of its arguments.
    asked = sorted(asked, key=lambda each: -len(tools.by_name[name].shape.without_absent(each.arguments)))
    answers = {each: set(map(compact_json, each.answers)) for each in asked}
    for position, one in enumerate(asked):
        # Without its subject, a read of the wrong order would get the right one. A write has `expected` for that.
        when = subject_of(one.call, tools) if is_read else {}
        takes_the_rest = one is asked[-1] and not is_read and "returns" in one.answers[-1]
        # Calls can share a stub only if it always gives one answer, since `times` would count them all.
        rivals = [each for each in asked if each is not one and len(answers[one] | answers[each]) > 1]
        head: Json = {"tool": name}
        if not takes_the_rest:
            head |= _conditions(when, one, rivals, set(asked[position:]), tools.by_name[name].shape)
        *earlier, last = [list(run) for _, run in itertools.groupby(one.answers, compact_json)]
        own = [*({**head, "times": len(run), **run[0]} for run in earlier), {**head, **last[0]}]
        stubs.setdefault(compact_json(own), own)
    return [stub for own in stubs.values() for stub in own]


def _conditions(subject: Json, one: _Asked, rivals: list[_Asked], later: set[_Asked], shape: Shape) -> Json:
    """What tells this call from those with other answers: its facts, then one word, and last its exact wording."""
    worded = matchers_of(one.call)
    facts = {key: value for key, value in one.arguments.items() if key not in worded}
    when, left = _narrowed(subject, facts, rivals, shape)
    # An earlier stub answers first, so the last of the calls that differ only in wording takes any other wording.
    left = [each for each in left if each in later]
    if left and (telling := _telling_word(one, left)):
        conditions = {"when": when, "when_match": telling}
    else:
        conditions = {"when": _narrowed(when, one.arguments, left, shape)[0]}
    return {key: value for key, value in conditions.items() if value}


def _telling_word(one: _Asked, rivals: list[_Asked]) -> Json | None:
    for key, matcher in matchers_of(one.call).items():
        if isinstance(text := one.arguments.get(key), str):
            words = [*matcher.get("mentions", ()), *sorted(re.findall(r"\w{3,}", text), key=len, reverse=True)]
            others = [fold(str(each.arguments.get(key, ""))) for each in rivals]
            for word in words:
                if has_word(fold(text), word) and not any(has_word(other, word) for other in others):
                    return {key: {"mentions": [word]}}
    return None


def _narrowed(when: Json, arguments: Json, rivals: list[_Asked], shape: Shape) -> tuple[Json, list[_Asked]]:
    """Adds the fewest and shortest of the arguments that rule rivals out. Also returns those that are left."""
    alike = {
        key: {each for each in rivals if shape.holds(each.arguments, key, value)} for key, value in arguments.items()
    }
    left = set(rivals).intersection(*(alike[key] for key in when))
    while options := [key for key in alike if not left <= alike[key]]:
        best = min(options, key=lambda key: (len(left & alike[key]), len(compact_json(arguments[key]))))
        when = {**when, best: arguments[best]}
        left &= alike[best]
    return when, [each for each in rivals if each in left]
