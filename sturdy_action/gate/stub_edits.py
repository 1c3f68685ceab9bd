"""What a change does to a case's `stubs`. An edit to a file's is worked out once, for all its cases."""

import functools
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from sturdy_action.core import Json, same_json, stable_json
from sturdy_action.core.lazy import difflib
from sturdy_action.model import Case, FileStubs, Stub
from sturdy_action.tools import Toolset


class StubEdit(Struct, frozen=True, eq=False):
    gone: tuple[Stub, ...] = ()
    come: tuple[Stub, ...] = ()
    # The old stubs whose calls may now get another answer.
    affected: tuple[Stub, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.gone or self.come)


NO_EDIT = StubEdit()


def stub_edit(old: Case, new: Case) -> StubEdit:
    """A stub that only moves between a case and its file is no edit."""
    if same_json(old.stubs, new.stubs):
        return _of_files(old.file_stubs, new.file_stubs, new.tools)
    was, now = ([stub for stub in case.all_stubs if not stub.is_tool_result] for case in (old, new))
    return _of_lists(was, now, new.tools)


def less_stubs(case: Case) -> Json:
    """The rest of its expectation."""
    return {key: value for key, value in case.expectation().items() if key != "stubs"}


@functools.lru_cache(maxsize=64)
def _of_files(old: FileStubs, new: FileStubs, tools: Toolset) -> StubEdit:
    return NO_EDIT if old is new else _of_lists(old.stubs, new.stubs, tools)


def _of_lists(old: Sequence[Stub], new: Sequence[Stub], tools: Toolset) -> StubEdit:
    was, now = ([stable_json(each) for each in msgspec.to_builtins(stubs)] for stubs in (old, new))
    gone: list[Stub] = []
    come: list[Stub] = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, was, now).get_opcodes():
        if kind != "equal":
            gone += old[old_start:old_end]
            come += new[new_start:new_end]
    affected = (stub for stub in old if any(each.fits(stub.tool, stub.when, tools) for each in (*gone, *come)))
    return StubEdit(tuple(gone), tuple(come), tuple(affected))
