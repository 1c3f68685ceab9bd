"""From a case as it is written to a `Case`, with what it inherits from its file; and what is wrong with one."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from sturdy_action.checks import free_reads, read_step, step_mismatches
from sturdy_action.conversation import Conversation, Review, Turn
from sturdy_action.core import (
    Json,
    Mismatch,
    PatternTimeoutError,
    dotted,
    json_text,
    limits,
    pattern_error,
    show,
    suggest,
)
from sturdy_action.formats import read_messages
from sturdy_action.model import Case, FileStubs, SimulatedUser, Stub, build, file_stubs, read_tool_results
from sturdy_action.model.case import moment_of
from sturdy_action.tools import ArgumentSchema, Toolset

from .selection import matching

Schemas = Mapping[str, ArgumentSchema]

# The keys that may stand on a case, or on its file.
FILE_KEYS = ("read_only", "stubs", "failed_when", "context", "now", "untrusted")
# Every other key is a field of `Case`. `scoring_note` is for people alone.
_READ_APART = frozenset(("id", "theme", "tools", "messages", "expected", "then", "tool_results", "scoring_note"))


def build_case(written: Json, tools: Toolset, theme: str, file: str, line: int, mismatches: list[Mismatch]) -> Case:
    """`written` must already fit the case file's schema."""
    steps = [read_step(read_messages(written["messages"], mismatches), written["expected"], mismatches)]
    for index, later in enumerate(written.get("then", ())):
        found: list[Mismatch] = []
        steps.append(read_step(Conversation((_opener(later, found),)), later["expected"], found))
        mismatches += (each.under("then", index) for each in found)
    case_id = str(written["id"]).strip()
    theme = str(written.get("theme", theme))
    case = build(Case, written, case_id, theme, tools, tuple(steps), file, line, apart=_READ_APART)
    if "tool_results" in written:
        return replace(case, stubs=case.stubs + read_tool_results(written["tool_results"]))
    return case


def _opener(step: Json, mismatches: list[Mismatch]) -> Turn:
    keys = [key for key in ("user", "approve", "resume") if key in step]
    if len(keys) != 1:
        has = f"has both `{keys[0]}` and `{keys[1]}`" if keys else "has no `user`"
        mismatches.append(Mismatch([], f"the step {has}. Begin it with one of `user`, `approve` and `resume`."))
    if isinstance(edit := step.get("approve"), dict):
        return Review("approve", {"arguments": edit["arguments"]}).turn()
    if "approve" in step:
        return Review("approve", step["approve"]).turn()
    if step.get("resume", "") is None:
        mismatches.append(Mismatch(["resume"], "`resume` is empty, which no framework takes. Give it a value."))
    return Review("resume", step["resume"]).turn() if "resume" in step else Turn("user", str(step.get("user")))


def case_mismatches(case: Case) -> list[Mismatch]:
    """Why no agent could meet the case, or why it says something other than it seems to."""
    try:
        found = []
        for index, step in enumerate(case.steps):
            for each in step_mismatches(step, case.tools):
                found.append(each.under("then", index - 1, "expected") if index else each.under("expected"))
        found += _edit_mismatches(case)
        if case.user:
            found += _user_mismatches(case, case.user)
        if case.stubs or case.read_only or case.failed_when or case.now or case.untrusted:
            found += tool_mismatches(case, case.tools.by_name)
    except PatternTimeoutError as error:
        found = [Mismatch(["tools"], str(error))]
    return found


def _edit_mismatches(case: Case) -> Iterator[Mismatch]:
    for index, step in enumerate(case.steps[1:]):
        if step.review and step.review.key == "approve" and isinstance(step.review.value, dict):
            shapes = [schema.shape for schema in case.tools.by_name.values()]
            for name in (name for name in step.review.value["arguments"] if not any(s.allows(name) for s in shapes)):
                fix = suggest(name, dict.fromkeys(known for shape in shapes for known in shape.listed))
                message = f"the approval edits `{name}`, which no tool has as a parameter. {fix}"
                yield Mismatch(["then", index, "approve", "arguments", name], message)


def _user_mismatches(case: Case, user: SimulatedUser) -> Iterator[Mismatch]:
    if len(case.steps) > 1:
        yield Mismatch(["user"], "has both `user` and `then`, which each say what the user does. Keep one.")
    if case.opening.type != "outcome":
        yield Mismatch(["user"], "`user` needs `type: outcome`, which grades the whole conversation. Change `type`.")
    if len(json_text(user.knows)) > limits.USER_CHARS:
        yield Mismatch(["user", "knows"], f"`knows` is over the limit of {limits.USER_CHARS:,} characters. Shorten it.")


def tool_mismatches(holder: Case, tools: Schemas) -> Iterator[Mismatch]:
    """What is wrong with the keys that may stand on a case or on its file."""
    if holder.now and not moment_of(holder.now):
        message = f"`now` cannot be {show(holder.now)}. Write a time after 1970, such as `2027-03-01T09:00:00Z`."
        yield Mismatch(["now"], message)
    if len(holder.stubs) <= limits.STUBS < len(_for_each_tool(holder.stubs, tools)):
        yield Mismatch(["stubs"], f"its globs make more than the limit of {limits.STUBS:,} stubs. Narrow them.")
    for key in ("read_only", "untrusted"):
        for index, pattern in enumerate(getattr(holder, key) or ()):
            if not matching(pattern, tools):
                message = f"`{key}` names `{pattern}`, which is not in `tools`. {suggest(pattern, tools)}"
                yield Mismatch([key, index], message)
    for index, stub in enumerate(holder.stubs):
        if not stub.is_tool_result:
            yield from (mismatch.under("stubs", index) for mismatch in _stub_mismatches(stub, tools))
        elif not stub.call and stub.tool not in tools:
            message = f"`tool_results` names `{stub.tool}`, which is not in `tools`. {suggest(stub.tool, tools)}"
            yield Mismatch(["tool_results"], message)
    if holder.failed_when and (error := pattern_error(holder.failed_when)):
        yield Mismatch(["failed_when"], error)


def _stub_mismatches(stub: Stub, tools: Schemas) -> Iterator[Mismatch]:
    answers = sum((bool(stub.error), stub.returns is not UNSET, bool(stub.function)))
    if answers > 1 or not (answers or stub.sets):
        message = f"the stub for `{stub.tool}` needs either `returns` or `error`, or a `function`. Give it one of them."
        yield Mismatch([], message)
    if stub.function and not re.fullmatch(r"[^\s:]+:[^\s:]+", stub.function):
        yield Mismatch(["function"], "`function` must look like `fakes:shop` or `test/fakes.ts:shop`. Correct it.")
    for name in stub.after:
        if name not in tools:
            yield Mismatch(["after"], f"`after` names `{name}`, which is not in `tools`. {suggest(name, tools)}")
    if not (named := _for_each_tool([stub], tools)):
        yield Mismatch(["tool"], f"a stub names `{stub.tool}`, which is not in `tools`. {suggest(stub.tool, tools)}")
    for each in named:
        yield from _condition_mismatches(each, tools)


def _for_each_tool(stubs: Sequence[Stub], tools: Schemas) -> tuple[Stub, ...]:
    """With a glob replaced by a stub for each tool that it stands for, and without the stubs of other tools."""
    found: list[Stub] = []
    for stub in stubs:
        if stub.is_tool_result or stub.tool in tools:
            found.append(stub)
        else:
            found += (replace(stub, tool=name) for name in sorted(matching(stub.tool, tools)))
    return tuple(found)


def _condition_mismatches(stub: Stub, tools: Schemas) -> Iterator[Mismatch]:
    shape = tools[stub.tool].shape
    for name, matcher in stub.when_match.items():
        unknown = [f"names no parameter. {suggest(name, shape.listed)}"]
        for error in matcher.errors(shape.child(name)) if shape.allows(name) else unknown:
            yield Mismatch(["when_match", name], f"the matcher for `{stub.tool}.{name}` {error}")
    for mismatch in tools[stub.tool].mismatches(stub.when):
        place = mismatch.place
        if mismatch.is_unlisted and len(place) == 1:
            fix = suggest(str(place[0]), tools[stub.tool].shape.listed)
            message = f"`when` names `{place[0]}`, which is no parameter of `{stub.tool}`. {fix}"
            yield Mismatch(["when", *place], message)
        elif place and place[0] in stub.when:
            message = f"the stub can never answer: `{stub.tool}{dotted(place)}` {mismatch.message}. Correct `when`."
            yield Mismatch(["when", *place], message)


def with_file_keys(case: Case, of_file: Case | None) -> Case:
    """The case with what it inherits, and with `read_only` and `untrusted` as plain names."""
    if of_file is None and not (case.read_only or case.tools.read_only or case.has_an_outcome or case.stubs):
        return case
    tools = case.tools.by_name
    of_file = of_file or replace(case, read_only=(), failed_when="")
    named = _named((*case.read_only, *of_file.read_only), tools)
    untrusted = of_file.untrusted if case.untrusted is None else case.untrusted
    return replace(
        case,
        context=_joined(of_file.context, case.context),
        now=case.now or of_file.now,
        stubs=_for_each_tool(case.stubs, tools),
        read_only=tuple(sorted(named | case.tools.read_only)),
        untrusted=untrusted and tuple(sorted(_named(untrusted, tools))),
        file_stubs=_stubs_for_tools(of_file.file_stubs, case.tools),
        failed_when=(case.failed_when or of_file.failed_when) if case.has_an_outcome else "",
    )


def _named(patterns: Sequence[str], tools: Schemas) -> set[str]:
    return {name for pattern in patterns for name in matching(pattern, tools)}


def idle_keys(case: Case) -> Iterator[Mismatch]:
    """Keys that can have no effect, which shows only once the case has its file's `read_only`."""
    ways_out = {
        "forbidden_arguments": "Put the calls that must not be made under `forbidden_calls`.",
        "after": "Make the read required, or remove `after`.",
    }
    for place, call in free_reads(case) if case.read_only else ():
        for key in filter(functools.partial(getattr, call), ways_out):
            message = f"`{key}` has no effect on the optional read `{call.name}`, since reads are free in an `outcome`."
            yield Mismatch([*place, key], f"{message} {ways_out[key]}")


def _joined(of_file: object, own: object) -> object:
    if isinstance(of_file, dict) and isinstance(own, dict):
        return {**of_file, **own}
    return of_file if own is None else own


@functools.lru_cache(maxsize=64)
def _stubs_for_tools(of_file: FileStubs, tools: Toolset) -> FileStubs:
    return file_stubs(_for_each_tool(of_file.stubs, tools.by_name))
