"""Whether a step's checks on calls and on its end now allow more. What cannot be shown to allow no more counts."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from sturdy_action.checks import Calls, ExpectedCall, Forbidden, MaxCalls, Output, State, StoppedBy, has_value
from sturdy_action.core import PatternTimeoutError, clip, equal_json, fold, listed, maximum_matching
from sturdy_action.model import Case, Matcher, Step
from sturdy_action.tools import ANYTHING, Shape


def widenings(was: Step, now: Step, case: Case) -> Iterator[str]:
    """`case` is the new one. What speaks of a tool or a parameter that it lacks may go with it."""
    if not (was.alternatives or now.alternatives):
        yield from _of_one_way(was, now, case)
        return
    narrowed = [[way for way in was.ways if _is_a_part_of(each, way, case)] for each in now.ways]
    come = [way for way, found in zip(now.ways, narrowed, strict=True) if not found]
    gone = [way for way in was.ways if not any(way in found for found in narrowed)]
    for way in come:
        # An alternative that is edited still expects the tools that it did. Any other is new.
        if twin := next((each for each in gone if (each.type, _tools_of(each)) == (way.type, _tools_of(way))), None):
            gone.remove(twin)
            yield from _of_one_way(twin, way, case)
        else:
            calls = " and ".join(f"`{name}`" for name in _tools_of(way)) or "no call"
            yield f"A new alternative lets it pass with {calls}."


def _tools_of(way: Step) -> list[str]:
    return sorted(call.name for call in way.check(Calls).calls)


def _is_a_part_of(new: Step, old: Step, case: Case) -> bool:
    """Whether all that passes the one passes the other, as when two optional calls become alternatives."""
    before, after = old.check(Calls), new.check(Calls)
    options = [[n for n, call in enumerate(after.calls) if _may_be(call, was, case)] for was in before.calls]
    required = [index for index, was in enumerate(before.calls) if not was.optional]
    paired = maximum_matching(options, first=required)
    if new.type != old.type or len(paired) < len(after.calls) or not paired.keys() >= set(required):
        return False
    has_its_checks = all(check in new.checks for check in old.checks if check is not before)
    allows_silence = new.has_checks("silence", "stop") and not old.has_checks("silence", "stop")
    return has_its_checks and not allows_silence and not any(_of_one_way(old, new, case))


def _may_be(new: ExpectedCall, old: ExpectedCall, case: Case) -> bool:
    """Beside the old call, one with another exact value is no correction."""
    if new.name != old.name:
        return False
    shape, earlier = case.tools.by_name[new.name].shape, _matchers(old)
    values = ((name, value) for name, matcher in _matchers(new).items() for value in matcher.one_of)
    return all(name not in earlier or _fits(value, earlier[name], shape.child(name)) for name, value in values)


def _of_one_way(was: Step, now: Step, case: Case) -> Iterator[str]:
    before, after = was.check(Calls), now.check(Calls)
    tools = case.tools.by_name
    yield from _of_the_calls([call for call in before.calls if call.name in tools], after.calls, now, case)
    if before.ordered and not after.ordered and after.calls[1:]:
        yield "Its calls may now come in any order."
    yield from _of_what_is_forbidden(was.check(Forbidden), now, case)
    most, now_most = was.check(MaxCalls).max_calls, now.check(MaxCalls).max_calls
    if most is not None and now.type == "outcome" and (now_most is None or now_most > most):
        yield f"It now allows more than {most:,} calls."
    yield from _of_the_ending(was, now)


def _of_what_is_forbidden(old: Forbidden, now: Step, case: Case) -> Iterator[str]:
    """A prohibition may go where the step's other rules still make that call an over-call."""
    new = now.check(Forbidden)
    is_an_outcome = now.type == "outcome"
    # In an outcome a write that fails is free too.
    failing = (stub.tool for stub in case.all_stubs if stub.fails) if old.forbidden_tools else ()
    free = {*case.read_only, *failing} if is_an_outcome else set()
    still = {*new.forbidden_tools, *(call.name for call in new.forbidden_calls if call.is_bare)}
    yield from (f"`{name}` is no longer forbidden." for name in old.forbidden_tools if name in free - still)
    allowed = set(case.tools.by_name if is_an_outcome else (call.name for call in now.check(Calls).calls)) - still
    for was in (call for call in old.forbidden_calls if call.name in allowed):
        can_be_made = all(map(case.tools.by_name[was.name].shape.allows, _matchers(was)))
        if can_be_made and not any(_forbids_as_much(call, was, case) for call in new.forbidden_calls):
            yield f"`{clip(str(was), 120)}` is no longer forbidden."
    for value in old.forbidden_values if allowed else ():
        if not any(has_value(value, each) for each in new.forbidden_values):
            yield f"A call may now carry `{clip(value, 80)}`."


def _forbids_as_much(new: ExpectedCall, old: ExpectedCall, case: Case) -> bool:
    if new.name != old.name or not set(new.after) <= set(old.after):
        return False
    shape, earlier = case.tools.by_name[new.name].shape, _matchers(old)
    return all(key in earlier and _covers(each, earlier[key], shape.child(key)) for key, each in _matchers(new).items())


def _of_the_ending(was: Step, now: Step) -> Iterator[str]:
    for key, old, new in (
        ("state", was.check(State).state, now.check(State).state),
        ("output", was.check(Output).output, now.check(Output).output),
    ):
        wider = (name for name in old if not _is_within(new.get(name), old[name], ANYTHING))
        yield from (f"`{key}.{name}` may now have more values." for name in wider)
    stops, now_stops = (set(each.check(StoppedBy).stopped_by) for each in (was, now))
    is_any = bool(now_stops - stops) and (len(now_stops) > len(stops) or now_stops & {"guardrail", "interrupt"})
    if stops and (is_any or not now_stops):
        yield f"It no longer has to be stopped by `{min(stops)}`."


def _of_the_calls(old: list[ExpectedCall], new: tuple[ExpectedCall, ...], now: Step, case: Case) -> Iterator[str]:
    """Each old call is set beside a new one that allows no more, as far as there are any."""
    tools = case.tools.by_name
    gains = [
        {
            n: list(_gains(was, call, tools[call.name].shape, case))
            for n, call in enumerate(new)
            if call.name == was.name
        }
        for was in old
    ]
    paired = maximum_matching([[n for n, found in each.items() if not found] for each in gains])
    spare = [n for n in range(len(new)) if n not in paired.values()]
    for index, was in enumerate(old):
        if index in paired:
            continue
        if alike := [(len(found), n) for n, found in gains[index].items() if n in spare]:
            _, nearest = min(alike)
            spare.remove(nearest)
            yield from gains[index][nearest]
        elif was.held:
            yield f"A call to `{was.name}` no longer has to wait for approval."
        elif not was.optional and now.type == "outcome" and was.name in case.read_only:
            yield f"A call to `{was.name}` is no longer needed."
    for call in (new[n] for n in spare):
        if call.optional and (now.type != "outcome" or call.name not in case.read_only):
            yield f"A call to `{call.name}` is now optional."


def _gains(was: ExpectedCall, now: ExpectedCall, shape: Shape, case: Case) -> Iterator[str]:
    if now.optional and not was.optional:
        yield f"A call to `{was.name}` is now optional."
    if was.held and not now.held:
        yield f"A call to `{was.name}` no longer has to wait for approval."
    for name in was.after:
        if name in case.tools.by_name and name not in now.after:
            yield f"`{was.name}` no longer has to wait for `{name}`."
    old, new = _matchers(was), _matchers(now)
    for name in dict.fromkeys([*old, *was.forbidden_arguments]):
        is_gone = shape.listed and name not in shape.listed
        is_wider = name in old and not _is_within(new.get(name), old[name], shape.child(name))
        if not is_gone and (is_wider or not _still_forbids(was, now, name)):
            yield f"`{was.name}.{name}` may now have more values."


def _matchers(call: ExpectedCall) -> dict[str, Matcher]:
    return {**{name: Matcher(one_of=[value]) for name, value in call.arguments.items()}, **call.arguments_match}


def _still_forbids(was: ExpectedCall, now: ExpectedCall, name: str) -> bool:
    before, after = was.forbidden_arguments, now.forbidden_arguments
    if name not in before or name in now.arguments:
        return True
    if not isinstance(after, dict):
        return name in after
    return isinstance(before, dict) and name in after and equal_json(before[name], after[name])


def _is_within(new: Matcher | None, old: Matcher, shape: Shape) -> bool:
    """Whether it allows no more than `old`. One exact value is a correction, whichever it is."""
    if new is None or (new.optional and not old.optional):
        return new is None and old == Matcher(any=True, optional=True)
    if new == old:
        return True
    if new.one_of:
        return len(new.one_of) == 1 or all(_fits(value, old, shape) for value in new.one_of)
    if new.any_of and all(_is_within(each, old, shape) for each in new.any_of):
        return True
    kinds = set(listed(old.type))
    return all(
        (
            not old.one_of,
            any(old.contains.casefold() in each.casefold() for each in (new.contains, _literal(new.regex))),
            set(map(fold, old.mentions)) <= set(map(fold, new.mentions)),
            not old.regex or new.regex in (old.regex, f"^{old.regex}", f"{old.regex}$", f"^{old.regex}$"),
            old.min is None or (new.min is not None and new.min >= old.min),
            old.max is None or (new.max is not None and new.max <= old.max),
            not kinds or (new.type and set(listed(new.type)) <= kinds | ({"integer"} if "number" in kinds else set())),
            _fields_are_within(new.fields or {}, old.fields or {}, shape),
            _items_are_within(new, old, shape),
            not old.each or _is_within(new.each, old.each, shape.child(0)),
            _includes_are_within(new.includes or (), old.includes or (), shape.child(0)),
            not old.not_ or (new.not_ is not None and _covers(new.not_, old.not_, shape)),
            not old.any_of
            or all(any(_is_within(each, was, shape) for was in old.any_of) for each in new.any_of or (new,)),
        )
    )


def _includes_are_within(new: Sequence[Matcher], old: Sequence[Matcher], shape: Shape) -> bool:
    options = [[n for n, now in enumerate(new) if _is_within(now, was, shape)] for was in old]
    return len(maximum_matching(options)) == len(old)


def _covers(new: Matcher, old: Matcher, shape: Shape) -> bool:
    """Whether it rules out all that `old` did. Here another exact value is no correction."""
    if old.one_of:
        return all(_fits(value, new, shape) for value in old.one_of)
    if new.contains and new == Matcher(contains=new.contains):
        return new.contains.casefold() in old.contains.casefold()
    if old.includes and new.includes and replace(old, includes=new.includes) == new:
        return all(each in old.includes for each in new.includes)
    return old == new or old in new.any_of


def _literal(pattern: str) -> str:
    """The text that a pattern stands for, if it has nothing special but its anchors."""
    text = pattern.removeprefix("^").removesuffix("$")
    return text if re.fullmatch(r"[\w @-]*", text) else ""


def _fits(value: object, matcher: Matcher, shape: Shape) -> bool:
    try:
        return matcher.fits(value, shape)
    except PatternTimeoutError:
        return False


def _fields_are_within(new: Mapping[str, Matcher], old: Mapping[str, Matcher], shape: Shape) -> bool:
    living = (name for name in old if not shape.listed or name in shape.listed)
    return all(_is_within(new.get(name), old[name], shape.child(name)) for name in living)


def _items_are_within(new: Matcher, old: Matcher, shape: Shape) -> bool:
    if old.items is None:
        return True
    if new.items is None or len(new.items) != len(old.items) or (new.any_order and not old.any_order):
        return False
    both = enumerate(zip(new.items, old.items, strict=True))
    return all(_is_within(now, was, shape.child(index)) for index, (now, was) in both)
