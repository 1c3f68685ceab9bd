"""A canned answer to a tool's calls."""

from typing import Annotated, Any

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

    def fits(self, name: str | None, arguments: Json, tools: Toolset) -> bool:
        if name != self.tool:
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
