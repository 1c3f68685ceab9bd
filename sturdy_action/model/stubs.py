"""Canned answers to an agent's calls: a case's own, and those that a file's cases share."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any
from weakref import WeakValueDictionary

import msgspec
from msgspec import UNSET, Struct

from sturdy_action.conversation import has_error_mark
from sturdy_action.core import Json, json_text, limits
from sturdy_action.tools import Toolset

from .injection import outside_texts
from .keys import Key, build, closed_object, of_type, schemas_of, words
from .matcher import Matcher, field_differences, matchers_key

# The positions of a tool's stubs, by one key of `when` and its value. Both are None if it has no plain value.
_ByWhen = dict[str | None, dict[Any, list[int]]]

_SCALARS = (str, int, float, bool)
TOOL_RESULTS = of_type(["object", "array"], "What an ordered case's calls return, by tool or in order.")


class Stub(Struct, frozen=True, omit_defaults=True):
    """A canned answer to a tool's calls: `{tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}`."""

    tool: Annotated[str, of_type("string", "The tool whose calls it answers, or a glob.")]
    when: Annotated[Json, of_type("object", "Arguments that must have these values.")] = {}
    when_match: Annotated[dict[str, Matcher], matchers_key("Arguments that must fit these matchers.")] = {}
    after: Annotated[tuple[str, ...], words("It answers only once these tools have taken effect.")] = ()
    times: Annotated[int | None, of_type("integer", "It answers only this many calls of a trial.", minimum=1)] = None
    returns: Annotated[Any, Key({"description": "What the tool returns."})] = UNSET
    error: Annotated[str, of_type("string", "The call fails with this message.", pattern=r"\S")] = ""
    function: Annotated[str, of_type("string", "Your own `fake(name, arguments, state)`, as `module:name`.")] = ""
    sets: Annotated[Json, of_type("object", "Keys that the call puts into the state and the context.")] = {}
    # It was written under `tool_results`. One from a list answers only the trial's call with this number, to any tool.
    is_tool_result: bool = False
    call: int | None = None

    @property
    def fails(self) -> bool:
        return bool(self.error) or has_error_mark(self.returns)

    @property
    def value(self) -> Any:
        if self.error:
            return {"error": self.error}
        return {"ok": True} if self.returns is UNSET else self.returns

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)

    @property
    def has_outside_text(self) -> bool:
        """Whether an instruction can be planted in its result. What a fake returns is known only then."""
        return bool(self.function) or (not self.fails and bool(outside_texts(self.value)))

    def fits(self, name: str | None, arguments: Json, tools: Toolset) -> bool:
        """Whether it is for such a call. `after` and `times` say when it has its turn."""
        if name != self.tool or self.call or self.tool not in tools.by_name:
            return False
        shape = tools.by_name[self.tool].shape
        if self.when_match and any(field_differences(self.when_match, arguments, shape, ())):
            return False
        return all(shape.holds(arguments, key, value) for key, value in self.when.items())


STUBS = of_type(
    "array",
    "What the tools answer. The first that fits is used.",
    lambda written: tuple(build(Stub, each) for each in written),
    items=closed_object(schemas_of(Stub), "tool"),
    maxItems=limits.STUBS,
)


def read_tool_results(written: Json | list[Any]) -> tuple[Stub, ...]:
    if isinstance(written, dict):
        return tuple(Stub(tool, returns=result, is_tool_result=True) for tool, result in written.items())
    return tuple(Stub("", returns=result, is_tool_result=True, call=call) for call, result in enumerate(written, 1))


def with_state(stubs: Sequence[Stub]) -> tuple[Stub, ...]:
    """Those that change the state, or wait for a change."""
    return tuple(stub for stub in stubs if stub.sets or stub.function or stub.after)


def written_stubs(stubs: Sequence[Stub]) -> Json:
    """`stubs` and `tool_results`, as a case file spells them. A key without items is left out."""
    written: Json = {}
    for stub in stubs:
        if not stub.is_tool_result:
            written.setdefault("stubs", []).append(msgspec.to_builtins(stub))
        elif stub.call:
            written.setdefault("tool_results", []).append(stub.returns)
        else:
            written.setdefault("tool_results", {})[stub.tool] = stub.returns
    return written


class FileStubs(Struct, frozen=True, eq=False, weakref=True, dict=True):
    """The stubs at the top of a file. All work on them is done once, however many cases share them."""

    stubs: tuple[Stub, ...]
    # As JSON.
    text: str

    @cached_property
    def folded(self) -> str:
        return self.text.casefold()

    @cached_property
    def with_state(self) -> tuple[Stub, ...]:
        return with_state(self.stubs)

    @cached_property
    def tools_with_outside_text(self) -> frozenset[str]:
        return frozenset(stub.tool for stub in self.stubs if stub.has_outside_text)

    def candidates(self, name: str | None, arguments: Json, tools: Toolset) -> list[Stub]:
        """In their order, with all that fit this call among them."""
        if name not in self._positions or name not in tools.by_name:
            return []
        found: list[int] = []
        for key, by_value in self._positions[name].items():
            value = None if key is None else tools.by_name[name].shape.meant(arguments, key)
            if key is None or type(value) in _SCALARS:
                found += by_value.get(value, ())
        return [self.stubs[position] for position in sorted(found)]

    @cached_property
    def _positions(self) -> dict[str, _ByWhen]:
        """By tool."""
        positions: dict[str, _ByWhen] = {}
        for position, stub in enumerate(self.stubs):
            key, value = next((each for each in stub.when.items() if type(each[1]) in _SCALARS), (None, None))
            positions.setdefault(stub.tool, {}).setdefault(key, {}).setdefault(value, []).append(position)
        return positions


# By their JSON, for as long as some case uses them.
_known: WeakValueDictionary[str, FileStubs] = WeakValueDictionary()


def file_stubs(stubs: Sequence[Stub]) -> FileStubs:
    """Equal lists give the same object, on both sides of a comparison."""
    text = json_text(stubs)
    return _known.get(text) or _known.setdefault(text, FileStubs(tuple(stubs), text))


NO_FILE_STUBS = file_stubs(())
