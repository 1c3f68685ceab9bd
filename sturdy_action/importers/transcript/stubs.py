"""Stubs that give each logged call its logged result again."""

import itertools
from collections.abc import Container, Iterable

from msgspec import Struct

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, compact_json, limits, masked, too_deep
from sturdy_action.tools import Shape, Toolset

from .logs.excerpt import decoded
from .reads import subject

# A result stands a few levels down in its case file.
_DEEPEST = limits.NESTING - 10


class _Asked(Struct, frozen=True, eq=False):
    """One set of arguments, and what the tool answered each time."""

    arguments: Json
    answers: list[Json]


def stubs_for(calls: Iterable[ToolCall], tools: Toolset, reads: Container[str]) -> list[Json]:
    asked: dict[str, list[_Asked]] = {}
    for call in calls:
        name, schema = call.name or "", tools.by_name.get(call.name or "")
        # Other calls are refused before they reach a stub.
        if schema and call.result is not None and not (call.malformed or schema.mismatches(call.arguments)):
            earlier = asked.setdefault(name, [])
            same = next((each for each in earlier if schema.shape.same(each.arguments, call.arguments)), None)
            if same is None:
                earlier.append(same := _Asked(call.arguments, []))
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
    for one in asked:
        # Without its subject, a read of the wrong order would get the right one. A write has `expected` for that.
        when = subject(ToolCall(name, one.arguments), tools) if is_read else {}
        takes_the_rest = one is asked[-1] and not is_read and "returns" in one.answers[-1]
        # Calls can share a stub only if it always gives one answer, since `times` would count them all.
        rivals = [each for each in asked if each is not one and len(answers[one] | answers[each]) > 1]
        when = when if takes_the_rest else _narrowed(when, one, rivals, tools.by_name[name].shape)
        head: Json = {"tool": name, "when": when} if when else {"tool": name}
        *earlier, last = [list(run) for _, run in itertools.groupby(one.answers, compact_json)]
        own = [*({**head, "times": len(run), **run[0]} for run in earlier), {**head, **last[0]}]
        stubs.setdefault(compact_json(own), own)
    return [stub for own in stubs.values() for stub in own]


def _narrowed(when: Json, one: _Asked, rivals: list[_Asked], shape: Shape) -> Json:
    """Adds the fewest and shortest arguments that tell this call from those with other answers."""
    alike = {
        key: {each for each in rivals if shape.holds(each.arguments, key, value)}
        for key, value in one.arguments.items()
    }
    left = set(rivals).intersection(*(alike[key] for key in when))
    while options := [key for key in alike if not left <= alike[key]]:
        best = min(options, key=lambda key: (len(left & alike[key]), len(compact_json(one.arguments[key]))))
        when, left = {**when, best: one.arguments[best]}, left & alike[best]
    return when
