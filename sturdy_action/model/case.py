"""A case: its steps, and the checks of each."""

import builtins
from collections.abc import Container, Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Role, ToolCall, Turn
from sturdy_action.core import Json, Mismatch, json_text, listed
from sturdy_action.tools import Toolset

from .keys import Key, closed_object, flag, keys_of, of_type, words
from .opinions import Opinions
from .stubs import NO_FILE_STUBS, STUBS, FileStubs, Stub, written_stubs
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
    # Its own, with `tool_results` last.
    stubs: Annotated[tuple[Stub, ...], STUBS] = ()
    # Once the case is loaded, plain names, with those that the tools mark themselves.
    read_only: Annotated[tuple[str, ...], words("Names or globs of tools that change nothing.", fewest=0)] = ()
    failed_when: Annotated[str, of_type("string", "A pattern that marks a result as a failure.", minLength=1)] = ""
    file_stubs: FileStubs = NO_FILE_STUBS

    @property
    def all_stubs(self) -> list[Stub]:
        return self._among_own(self.file_stubs.stubs)

    def stubs_for(self, name: str | None, arguments: Json) -> list[Stub]:
        """Those that may fit this call. The first that does, and is not used up, answers it."""
        return self._among_own(self.file_stubs.candidates(name, arguments, self.tools))

    def _among_own(self, of_file: Sequence[Stub]) -> list[Stub]:
        split = sum(not stub.is_tool_result for stub in self.stubs)
        return [*self.stubs[:split], *of_file, *self.stubs[split:]]

    @property
    def has_only_tool_results(self) -> bool:
        return not self.file_stubs.stubs and all(stub.is_tool_result for stub in self.stubs)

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
        for stub in self.stubs_for(name, arguments):
            if stub.fits(name, arguments, self.tools) and (stub.times is None or not stub.fails):
                return stub.fails
        return False

    def expectation(self) -> Json:
        """All that decides a verdict, by key, less its file's stubs."""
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
        """The case as it could be written, less its id, theme and tools, and its file's stubs."""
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

    def spelled_out(self) -> str:
        """All its text, as case-folded JSON. A secret that stands there is none, and so is not masked."""
        return json_text([self.written(), self.tools.written()]).casefold() + self.file_stubs.folded


def tool_names(cases: Iterable[Case]) -> list[str]:
    """Of all the cases' tools, each once."""
    toolsets = dict.fromkeys(case.tools for case in cases)
    return list(dict.fromkeys(name for tools in toolsets for name in tools.by_name))


def numbered_file_stubs(cases: Sequence[Case]) -> list[Any]:
    """For a hash: each distinct list of a file's stubs once, and which of them each case has."""
    numbers = {each: n for n, each in enumerate(dict.fromkeys(case.file_stubs for case in cases))}
    return [[each.text for each in numbers], [numbers[case.file_stubs] for case in cases]]
