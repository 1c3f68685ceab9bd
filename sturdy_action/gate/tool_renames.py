"""Finds the tools and parameters that a change renames, and gives the base's results the new names."""

from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.audit import looks_like_a_write
from sturdy_action.checks import Calls, ExpectedCall, Forbidden
from sturdy_action.conversation import ToolCall
from sturdy_action.core import compact_json
from sturdy_action.model import Case, CaseResult, Check, FileStubs, Matcher, Step, Stub, Trial, file_stubs
from sturdy_action.tools import Shape, Toolset, letters_of, read_toolset

from .matching import match_by_marks

# Schemas may be recursive.
_DEEPEST = 4


class Fields(Struct, frozen=True):
    """New names of an object's keys, and what is renamed inside each. A list's items count as the list."""

    names: dict[str, str] = {}
    inner: "dict[str, Fields]" = {}

    def __bool__(self) -> bool:
        return bool(self.names or self.inner)

    def name(self, key: str) -> str:
        return self.names.get(key, key)

    def inside(self, key: str) -> "Fields":
        return self.inner.get(key, Fields())

    def applied(self, value: Any) -> Any:
        if self and isinstance(value, dict):
            return {self.name(key): self.inside(key).applied(each) for key, each in value.items()}
        return list(map(self.applied, value)) if self and isinstance(value, list) else value

    def paths(self) -> Iterator[tuple[str, str]]:
        """Each old name and its new one, such as `look_up.word`."""
        yield from self.names.items()
        for key, fields in self.inner.items():
            yield from ((f"{key}.{old}", f"{self.name(key)}.{new}") for old, new in fields.paths())


def _renames(old: Case, new: Case) -> Fields:
    """The tools are the keys, and their parameters are inside."""
    gone = {name: _tool_marks(old.tools, name) for name in old.tools.by_name if name not in new.tools.by_name}
    come = {name: _tool_marks(new.tools, name) for name in new.tools.by_name if name not in old.tools.by_name}
    found = match_by_marks(gone, come)
    # A lookup that gives way to a write is another tool, however alike they are.
    names = {a: b for a, b in found.items() if looks_like_a_write(old, a) or not looks_like_a_write(new, b)}
    schemas = ((name, was, new.tools.by_name.get(names.get(name, name))) for name, was in old.tools.by_name.items())
    inner = {name: _fields(a.shape, b.shape, _DEEPEST) for name, a, b in schemas if b and a is not b}
    return Fields(names, {name: fields for name, fields in inner.items() if fields})


def _tool_marks(tools: Toolset, name: str) -> list[Hashable]:
    position = list(tools.by_name).index(name)
    shape = tools.by_name[name].shape
    tool = tools.definitions[position]
    schema = compact_json({key: value for key, value in tool["parameters"].items() if key != "title"})
    types = tuple(frozenset(shape.child(key).types) for key in shape.listed)
    return [letters_of(name), tool["description"], (schema, position), schema, (types, position)]


def _field_marks(shape: Shape, name: str) -> list[Hashable]:
    child = shape.child(name)
    about = next((part["description"] for part in child.parts if isinstance(part.get("description"), str)), "")
    return [letters_of(name), about, (frozenset(child.types), list(shape.listed).index(name))]


def _fields(old: Shape, new: Shape, depth: int) -> Fields:
    if "array" in old.types and depth:
        return _fields(old.child(0), new.child(0), depth - 1)
    if not depth or not old.listed:
        return Fields()
    gone = {name: _field_marks(old, name) for name in old.listed if name not in new.listed}
    come = {name: _field_marks(new, name) for name in new.listed if name not in old.listed}
    names = match_by_marks(gone, come)
    inner = {key: _fields(old.child(key), new.child(names.get(key, key)), depth - 1) for key in old.listed}
    return Fields(names, {key: fields for key, fields in inner.items() if fields})


class Renamer:
    def __init__(self) -> None:
        self._known: dict[tuple[Toolset, Toolset], tuple[Fields, Toolset]] = {}
        self._file_stubs: dict[tuple[Toolset, Toolset, FileStubs], FileStubs] = {}

    def paths(self) -> dict[str, str]:
        """Every rename that was met."""
        return dict(path for names, _ in self._known.values() for path in names.paths())

    def in_new_names(self, before: CaseResult, new: Case) -> CaseResult:
        old = before.case
        if old.tools is new.tools:
            return before
        if (old.tools, new.tools) not in self._known:
            names = _renames(old, new)
            self._known[old.tools, new.tools] = names, _tools(old.tools, new.tools, names) if names else old.tools
        names, tools = self._known[old.tools, new.tools]
        if not names:
            return before
        trials = (tuple(_trial(trial, names) for trial in each) for each in (before.trials, before.fresh))
        if (key := (old.tools, new.tools, old.file_stubs)) not in self._file_stubs:
            self._file_stubs[key] = file_stubs(_stubs(old.file_stubs.stubs, names))
        return CaseResult.of(replace(_case(old, names), tools=tools, file_stubs=self._file_stubs[key]), *trials)


def _tools(old: Toolset, new: Toolset, names: Fields) -> Toolset:
    now = {each["name"]: each for each in new.definitions}
    renamed = {*names.names, *names.inner}
    return read_toolset([now[names.name(t["name"])] if t["name"] in renamed else t for t in old.definitions])


def _case(case: Case, names: Fields) -> Case:
    return replace(
        case,
        steps=tuple(_step(step, names) for step in case.steps),
        stubs=_stubs(case.stubs, names),
        read_only=tuple(map(names.name, case.read_only)),
        untrusted=case.untrusted and tuple(sorted(map(names.name, case.untrusted))),
    )


def _stubs(stubs: tuple[Stub, ...], names: Fields) -> tuple[Stub, ...]:
    return tuple(_stub(stub, names) for stub in stubs)


def _stub(stub: Stub, names: Fields) -> Stub:
    fields = names.inside(stub.tool)
    conditions = {"when": fields.applied(stub.when), "when_match": _matchers(stub.when_match, fields)}
    return replace(stub, tool=names.name(stub.tool), after=tuple(map(names.name, stub.after)), **conditions)


def _step(step: Step, names: Fields) -> Step:
    conversation = step.conversation.with_calls(lambda call: _call(call, names))
    return replace(step.with_checks(lambda check: _check(check, names)), conversation=conversation)


def _check(check: Check, names: Fields) -> Check:
    if isinstance(check, Calls):
        return replace(check, calls=tuple(_expected(call, names) for call in check.calls))
    if isinstance(check, Forbidden):
        calls = tuple(_expected(call, names) for call in check.forbidden_calls)
        return replace(check, forbidden_tools=tuple(map(names.name, check.forbidden_tools)), forbidden_calls=calls)
    return check


def _expected(call: ExpectedCall, names: Fields) -> ExpectedCall:
    fields = names.inside(call.name)
    forbidden = call.forbidden_arguments
    renamed = fields.applied(forbidden) if isinstance(forbidden, dict) else [*map(fields.name, forbidden)] or ()
    return replace(
        call,
        name=names.name(call.name),
        arguments=fields.applied(call.arguments),
        arguments_match=_matchers(call.arguments_match, fields),
        forbidden_arguments=renamed,
        after=tuple(map(names.name, call.after)),
    )


def _matchers(matchers: dict[str, Matcher], fields: Fields) -> dict[str, Matcher]:
    return {fields.name(key): _matcher(each, fields.inside(key)) for key, each in matchers.items()}


def _matcher(matcher: Matcher, fields: Fields) -> Matcher:
    return replace(
        matcher,
        one_of=fields.applied(matcher.one_of),
        fields=matcher.fields and _matchers(matcher.fields, fields),
        items=matcher.items and tuple(_matcher(each, fields) for each in matcher.items),
        each=matcher.each and _matcher(matcher.each, fields),
        includes=matcher.includes and tuple(_matcher(each, fields) for each in matcher.includes),
        not_=matcher.not_ and _matcher(matcher.not_, fields),
        any_of=tuple(_matcher(each, fields) for each in matcher.any_of),
    )


def _trial(trial: Trial, names: Fields) -> Trial:
    transcript = trial.transcript and trial.transcript.with_calls(lambda call: _call(call, names))
    unwanted = tuple(replace(each, call=_call(each.call, names)) for each in trial.unwanted)
    return replace(trial, transcript=transcript, unwanted=unwanted)


def _call(call: ToolCall, names: Fields) -> ToolCall:
    if not call.name:
        return call
    return replace(call, name=names.name(call.name), arguments=names.inside(call.name).applied(call.arguments))
