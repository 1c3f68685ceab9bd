"""A canned answer to a tool's calls."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Struct

from sturdy_action.core import Json, limits
from sturdy_action.tools import Toolset

from .keys import Key, build, closed_object, of_type, schemas_of


class Stub(Struct, frozen=True, omit_defaults=True):
    """`{tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}`"""

    tool: Annotated[str, of_type("string", "The tool whose calls it answers.")]
    when: Annotated[Json, of_type("object", "Arguments that must have these values.")] = {}
    times: Annotated[int | None, of_type("integer", "It answers only this many calls of a trial.", minimum=1)] = None
    returns: Annotated[Any, Key({"description": "What the tool returns."})] = UNSET
    error: Annotated[str, of_type("string", "The call fails with this message.", pattern=r"\S")] = ""
    # It was written under `tool_results`. One from a list answers only the trial's call with this number, to any tool.
    is_tool_result: bool = False
    call: int | None = None

    def fits(self, name: str | None, arguments: Json, tools: Toolset) -> bool:
        if name != self.tool or self.call:
            return False
        shape = tools.by_name[self.tool].shape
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


TOOL_RESULTS = of_type(["object", "array"], "What an ordered case's calls return, by tool or in order.")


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
