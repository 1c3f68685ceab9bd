"""What a change does to a case's `stubs`. An edit to a file's is worked out once, for all its cases."""

import functools
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from sturdy_action.core import Json, json_text, same_json, stable_json
from sturdy_action.core.lazy import difflib
from sturdy_action.model import NO_FILE_STUBS, Case, FileStubs, Stub, file_stubs
from sturdy_action.tools import Toolset


class StubEdit(Struct, frozen=True, eq=False):
    gone: tuple[Stub, ...] = ()
    come: tuple[Stub, ...] = ()
    # The old stubs whose calls may now get another answer, and the new ones for values that the old ones mention.
    affected: tuple[Stub, ...] = ()
    # The other new ones. A file's may be meant for one of its cases alone.
    unfamiliar: tuple[Stub, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.gone or self.come)


NO_EDIT = StubEdit()


def stub_edit(old: Case, new: Case) -> StubEdit:
    """A stub that only moves between a case and its file is no edit."""
    if same_json(old.stubs, new.stubs):
        return _of_files(old.file_stubs, new.file_stubs, new.tools)
    if old.file_stubs is new.file_stubs:
        return _of_lists(*(_less_tool_results(case.stubs) for case in (old, new)), tools=new.tools, kept=old.file_stubs)
    return _of_lists(*(_less_tool_results(case.all_stubs) for case in (old, new)), tools=new.tools)


def _less_tool_results(stubs: Sequence[Stub]) -> list[Stub]:
    return [stub for stub in stubs if not stub.is_tool_result]


def other_expectations(case: Case) -> Json:
    """All but `stubs`."""
    return {key: value for key, value in case.expectation().items() if key != "stubs"}


def is_mentioned(stub: Stub, known: str) -> bool:
    """Whether all the values of its `when` stand in this case-folded JSON."""
    return all(json_text(value, None).strip('"').casefold() in known for value in stub.when.values())


@functools.lru_cache(maxsize=64)
def _of_files(old: FileStubs, new: FileStubs, tools: Toolset) -> StubEdit:
    return NO_EDIT if old is new else _of_lists(old.stubs, new.stubs, tools=tools)


def _of_lists(old: Sequence[Stub], new: Sequence[Stub], *, tools: Toolset, kept: FileStubs = NO_FILE_STUBS) -> StubEdit:
    """`kept` follow both lists."""
    was, now = ([stable_json(each) for each in msgspec.to_builtins(stubs)] for stubs in (old, new))
    gone: list[Stub] = []
    come: list[Stub] = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, was, now).get_opcodes():
        if kind != "equal":
            gone += old[old_start:old_end]
            come += new[new_start:new_end]
    edited = file_stubs([*gone, *come])
    affected = (
        stub
        for stub in (*old, *kept.stubs)
        if any(each.fits(stub.tool, stub.when, tools) for each in edited.candidates(stub.tool, stub.when, tools))
    )
    known = json_text(old, None).casefold() + kept.folded
    familiar = [stub for stub in come if is_mentioned(stub, known)]
    unfamiliar = [stub for stub in come if not is_mentioned(stub, known)]
    return StubEdit(tuple(gone), tuple(come), (*affected, *familiar), tuple(unfamiliar))
