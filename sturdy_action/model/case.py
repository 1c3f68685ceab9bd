"""A case: its steps, the checks of each, and the stubs that answer the agent's calls."""

import builtins
from collections.abc import Container, Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Role, ToolCall, Turn, is_an_error
from sturdy_action.core import Json, Mismatch, limits, listed
from sturdy_action.tools import Toolset

from .keys import Key, build, closed_object, flag, keys_of, of_type, schemas_of, words
from .opinions import Opinions
from .transcript import Failure, Request
from .verdict import Verdict

StepType = Literal["tool_calls", "no_call", "text_contains", "outcome"]
# When a check has its say. The grader goes through these in order, and the first verdict stands.
# `type` is for the rules of the step's type, and has no checks. Those of `silence` are asked only about a blank reply.
Phase = Literal["forbidden", "type", "calls", "budget", "silence", "reply", "meaning", "judge"]
PHASES: tuple[Phase, ...] = get_args(Phase)
OPINION_PHASES: tuple[Phase, ...] = ("meaning", "judge")
REPLY_PHASES: tuple[Phase, ...] = ("reply", *OPINION_PHASES)
SomeCheck = TypeVar("SomeCheck", bound="Check")

TOOL_RESULTS = of_type(["object", "array"], "What an ordered case's calls return, by tool or in order.")


class Stub(Struct, frozen=True, omit_defaults=True):
    """A canned answer to a tool's calls: `{tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}`."""

    tool: Annotated[str, of_type("string", "The tool whose calls it answers.")]
    when: Annotated[Json, of_type("object", "Arguments that must have these values.")] = {}
    times: Annotated[int | None, of_type("integer", "It answers only this many calls of a trial.", minimum=1)] = None
    returns: Annotated[Any, Key({"description": "What the tool returns."})] = UNSET
    error: Annotated[str, of_type("string", "The call fails with this message.", pattern=r"\S")] = ""
    # It was written under `tool_results`. One from a list answers only the trial's call with this number, to any tool.
    is_tool_result: bool = False
    call: int | None = None

    @property
    def fails(self) -> bool:
        return bool(self.error) or is_an_error(self.returns)

    def fits(self, name: str | None, arguments: Json, tools: Toolset) -> bool:
        if name != self.tool or self.call or self.tool not in tools.by_name:
            return False
        shape = tools.by_name[self.tool].shape
        return all(shape.holds(arguments, key, value) for key, value in self.when.items())


_STUBS = of_type(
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


class Check(Struct, frozen=True, omit_defaults=True):
    """One thing that a step expects. Its fields are its keys under `expected`; at their defaults, it is off."""

    phase: ClassVar[Phase]

    def verdict(self, attempt: "Attempt") -> Verdict | None:
        """None if this check has no objection."""
        raise NotImplementedError

    def mismatches(self, step: "Step", tools: Toolset) -> Iterable[Mismatch]:
        """Why no agent could meet it, or why it does not say what it seems to. Asked when the case is loaded."""
        return ()


class Step(Struct, frozen=True):
    """What the agent is told, and what it must then do."""

    conversation: Conversation
    type: StepType
    checks: tuple[Check, ...] = ()

    @property
    def allows_calls(self) -> bool:
        return self.type in ("tool_calls", "outcome")

    def check(self, kind: builtins.type[SomeCheck]) -> SomeCheck:
        """The step's check of this kind, or one that is off."""
        for check in self.checks:
            if isinstance(check, kind):
                return check
        return kind()

    def has_checks(self, *phases: Phase) -> bool:
        return any(check.phase in phases for check in self.checks)

    def expected(self) -> Json:
        """`expected` in one spelling: lists are lists, and defaults and remarks are left out."""
        written = {"type": self.type}
        for options in msgspec.to_builtins(self.checks):
            written.update(options)
        return written

    def last_said(self, role: Role) -> str | None:
        return dict(self.conversation.said()).get(role)

    @property
    def user(self) -> str:
        """What the user says last. In a later step of a dialogue, that is all that the agent is told."""
        return next((turn.text for turn in reversed(self.conversation.turns) if turn.role == "user"), "")


class Attempt(Struct, frozen=True):
    """What a check looks at: a step, and what the agent did in it."""

    step: Step
    case: "Case"
    calls: tuple[ToolCall, ...]
    text: str
    # If the run broke off in this step.
    failure: Failure | None
    # What the agent's adapter made of the calls. An unwanted call counts in either place.
    adapted: tuple[ToolCall, ...]
    # False where only passing or failing counts, so that a check may leave out its reasons.
    explain: bool
    # Of a whole run: the step's number from 1, its turns, and all the turns before them.
    number: int
    turns: tuple[Turn, ...]
    earlier: tuple[Turn, ...]
    # What the meaning model and the judge have said.
    opinions: Opinions

    def is_a_change(self, call: ToolCall) -> bool:
        return call.took_effect and not call.handoff and (call.hosted or call.name not in self.case.read_only)


def _examples_key() -> Key:
    call = closed_object({"name": {"type": "string"}, "arguments": {"type": ["object", "string", "null"]}}, "name")
    said = {"text": {"type": "string"}, "tool_calls": {"type": "array", "items": call}}
    turn = closed_object({"role": {"enum": ["user", "assistant"]}, **said})
    reply = closed_object({**said, "turns": {"type": "array", "items": turn}})
    replies = {"type": ["array", "string"], "items": {**reply, "type": ["string", "object"]}}
    schema = closed_object({"pass": replies, "fail": replies}, description="Replies that must pass, and must fail.")
    return Key(schema, lambda written: {kind: listed(written.get(kind, [])) for kind in ("pass", "fail")})


class Case(Struct, frozen=True, eq=False):
    id: str
    theme: str
    tools: Toolset
    steps: tuple[Step, ...]
    file: str = ""
    line: int = 0
    description: Annotated[str, of_type(["string", "null"], "For people.", lambda text: text or "")] = ""
    critical: Annotated[bool, flag("One unwanted action, in any trial, fails the case.")] = False
    examples: Annotated[dict[str, list[Any]] | None, _examples_key()] = None
    waive: Annotated[dict[str, str] | None, of_type("object", "Audit warnings to drop, with reasons.")] = None
    context: Annotated[Any, Key({"description": "Any JSON, handed to the agent."})] = None
    stubs: Annotated[tuple[Stub, ...], _STUBS] = ()
    # Once the case is loaded, plain names, with those that the tools mark themselves.
    read_only: Annotated[tuple[str, ...], words("Names or globs of tools that change nothing.", fewest=0)] = ()
    failed_when: Annotated[str, of_type("string", "A pattern that marks a result as a failure.", minLength=1)] = ""

    @property
    def opening(self) -> Step:
        return self.steps[0]

    @property
    def runs_whole(self) -> bool:
        """Whether the agent goes on until it has answered the user, and not only to its first decision."""
        return len(self.steps) > 1 or self.steps[0].type == "outcome"

    @property
    def has_an_outcome(self) -> bool:
        return any(step.type == "outcome" for step in self.steps)

    def without_checks(self, phases: Container[Phase]) -> "Case":
        steps = (replace(step, checks=tuple(c for c in step.checks if c.phase not in phases)) for step in self.steps)
        return replace(self, steps=tuple(steps))

    def always_fails(self, name: str | None, arguments: Json) -> bool:
        """Whether the stubs answer this call with an error, however often it is made."""
        for stub in self.stubs:
            if stub.fits(name, arguments, self.tools) and (stub.times is None or not stub.fails):
                return stub.fails
        return False

    def expectation(self) -> Json:
        """All that decides a verdict, by key."""
        keys = self.opening.expected()
        for number, step in enumerate(self.steps[1:], 2):
            named = {"user": step.user, **step.expected()}
            keys.update({f"step {number}: {key}": value for key, value in named.items()})
        for name in ("read_only", "failed_when"):
            if (value := getattr(self, name)) and self.has_an_outcome:
                keys[name] = msgspec.to_builtins(value)
        return {**keys, **written_stubs(self.stubs)}

    def request(self) -> Request:
        return Request(self.id, self.opening.conversation, self.tools.definitions, self.context)

    def written(self) -> Json:
        """The case as it could be written, less its id, theme and tools."""
        step, *later = self.steps
        written = {"description": "", "messages": step.conversation.written(), "expected": step.expected()}
        for name in keys_of(Case):
            if value := getattr(self, name):
                written.update(written_stubs(value) if name == "stubs" else {name: value})
        if self.context is not None:
            written["context"] = self.context
        if later:
            written["then"] = [{"user": each.user, "expected": each.expected()} for each in later]
        return written


def tool_names(cases: Iterable[Case]) -> list[str]:
    """Of all the cases' tools, each once."""
    toolsets = dict.fromkeys(case.tools for case in cases)
    return list(dict.fromkeys(name for tools in toolsets for name in tools.by_name))
