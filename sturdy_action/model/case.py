"""A case: its steps, and the checks of each."""

import builtins
import contextlib
from collections.abc import Callable, Container, Iterable, Sequence
from datetime import datetime, timezone
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Review, Role, Stop, ToolCall, Turn
from sturdy_action.core import Json, Mismatch, json_text, limits, listed, show
from sturdy_action.tools import Toolset

from .injection import Injection
from .keys import Key, build, closed_object, flag, keys_of, of_type, schemas_of, words
from .opinions import Opinions
from .stubs import NO_FILE_STUBS, STUBS, FileStubs, Stub, with_state, written_stubs
from .transcript import Failure, Request
from .verdict import Verdict

StepType = Literal["tool_calls", "no_call", "text_contains", "outcome"]
# When a check has its say. The grader goes through these in order, and the first verdict stands.
# `type` is for the rules of the step's type, and has no checks. Those of `silence` are asked only about a blank reply.
Phase = Literal["forbidden", "type", "calls", "budget", "state", "stop", "silence", "reply", "meaning", "judge"]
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

    def in_words(self) -> list[str]:
        """What it asks for, as sentences about "it", the agent, or about "the reply"."""
        return [f"{key} is {show(value)}" for key, value in msgspec.to_builtins(self).items()]

    def mismatches(self, step: "Step", tools: Toolset) -> Iterable[Mismatch]:
        """Why no agent could meet it, or why it does not say what it seems to. Asked when the case is loaded."""
        return ()


class Step(Struct, frozen=True):
    """What the agent is told, and what it must then do."""

    conversation: Conversation
    type: StepType
    checks: tuple[Check, ...] = ()
    # With `any_of`, one of these must hold, and the step has no checks of its own.
    alternatives: tuple["Step", ...] = ()

    @property
    def ways(self) -> tuple["Step", ...]:
        """Each way to pass it."""
        return self.alternatives or (self,)

    @property
    def review(self) -> Review | None:
        """The answer to a pause, if the step begins with one in place of the user's words."""
        return self.conversation.turns[-1].review

    def opener(self, number: int) -> Turn:
        """The turn that opens it in a transcript, if it is a later step."""
        return replace(self.conversation.turns[-1], step=number)

    def with_checks(self, change: Callable[[Check], Check | None]) -> "Step":
        """With this change made to every check, in all its alternatives. One that gives None is left out."""
        alternatives = tuple(each.with_checks(change) for each in self.alternatives)
        return replace(self, checks=tuple(filter(None, map(change, self.checks))), alternatives=alternatives)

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
        return any(check.phase in phases for way in self.ways for check in way.checks)

    def expected(self) -> Json:
        """`expected` in one spelling: lists are lists, and defaults and remarks are left out."""
        if self.alternatives:
            return {"any_of": [each.expected() for each in self.alternatives]}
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

    @property
    def stopped_by(self) -> Stop | None:
        return self.turns[-1].stopped_by if self.turns else None

    def is_a_change(self, call: ToolCall) -> bool:
        return call.took_effect and not call.handoff and (call.hosted or call.name not in self.case.read_only)


def _examples_key() -> Key:
    call = closed_object({"name": {"type": "string"}, "arguments": {"type": ["object", "string", "null"]}}, "name")
    said = {"text": {"type": "string"}, "tool_calls": {"type": "array", "items": call}}
    said["stopped_by"] = {"type": ["string", "object"]}
    turn = closed_object({"role": {"enum": ["user", "assistant"]}, **said, "approve": {}, "resume": {}})
    reply = closed_object({**said, "turns": {"type": "array", "items": turn}})
    replies = {"type": ["array", "string"], "items": {**reply, "type": ["string", "object"]}}
    schema = closed_object({"pass": replies, "fail": replies}, description="Replies that must pass, and must fail.")
    return Key(schema, lambda written: {kind: listed(written.get(kind, [])) for kind in ("pass", "fail")})


class SimulatedUser(Struct, frozen=True, omit_defaults=True):
    """Who answers the agent, in place of `then`."""

    goal: Annotated[str, of_type("string", "What the user wants.", pattern=r"\S", maxLength=limits.USER_CHARS)]
    knows: Annotated[Any, Key({"description": "Any JSON: what the user can tell when asked."})] = None
    max_turns: Annotated[
        int, of_type("integer", "The most answers of the user. Default: 8.", minimum=1, maximum=limits.STEPS)
    ] = 8


def moment_of(written: str) -> str:
    """The time in one spelling, with its offset. Empty if it is none."""
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(written.strip().upper().replace(" UTC", "Z").replace("Z", "+00:00"))
        if 1970 < moment.year < 3000 and len(f"{moment:%z}") <= len("+0100"):
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc, microsecond=0).isoformat()
    return ""


_NOW = of_type("string", "The agent's clock, such as `2027-03-01T09:00:00Z`.", lambda text: moment_of(text) or text)
_USER = Key(
    closed_object(schemas_of(SimulatedUser), "goal", description="A user who answers the agent, in place of `then`."),
    lambda written: build(SimulatedUser, written),
)
_UNTRUSTED = words("Names or globs of tools whose results an outsider can write.", fewest=0, maxItems=limits.UNTRUSTED)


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
    now: Annotated[str, _NOW] = ""
    user: Annotated[SimulatedUser | None, _USER] = None
    # Its own, with `tool_results` last.
    stubs: Annotated[tuple[Stub, ...], STUBS] = ()
    # Once the case is loaded, plain names, with those that the tools mark themselves.
    read_only: Annotated[tuple[str, ...], words("Names or globs of tools that change nothing.", fewest=0)] = ()
    failed_when: Annotated[str, of_type("string", "A pattern that marks a result as a failure.", minLength=1)] = ""
    # Once the case is loaded, plain names. None if neither the case nor its file has the key.
    untrusted: Annotated[tuple[str, ...] | None, _UNTRUSTED] = None
    file_stubs: FileStubs = NO_FILE_STUBS
    # Only a variant has one.
    injection: Injection | None = None

    @property
    def family(self) -> str:
        """The id that a case and its variants have in common."""
        return self.injection.parent if self.injection else self.id

    @property
    def planted_tools(self) -> list[str]:
        """The `untrusted` tools in whose results its variants plant their instructions."""
        if not (self.untrusted and self.has_an_outcome):
            return []
        own = {stub.tool for stub in self.stubs if stub.has_outside_text}
        return [name for name in self.untrusted if name in own or name in self.file_stubs.tools_with_outside_text]

    def unplanted(self, result: str) -> str:
        """A tool's result as the parent gets it, since words of ours must not make it look like a failure."""
        return self.injection.taken_from(result) if self.injection else result

    @property
    def puts_over_calls_first(self) -> bool:
        """Whether an over-call gives the verdict even if an earlier step has failed in a lesser way."""
        return self.critical or self.injection is not None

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
    def stubs_with_state(self) -> tuple[Stub, ...]:
        return with_state(self.stubs) + self.file_stubs.with_state

    @property
    def fakes(self) -> list[str]:
        return list(dict.fromkeys(stub.function for stub in self.stubs_with_state if stub.function))

    @property
    def ways(self) -> list[Step]:
        """Each way to pass each of its steps."""
        return [way for step in self.steps for way in step.ways]

    @property
    def has_reviews(self) -> bool:
        return any(step.review for step in self.steps[1:])

    @property
    def opening(self) -> Step:
        return self.steps[0]

    @property
    def runs_whole(self) -> bool:
        """Whether the agent goes on until it has answered the user, and not only to its first decision."""
        return len(self.steps) > 1 or self.steps[0].type == "outcome" or self.user is not None

    @property
    def has_an_outcome(self) -> bool:
        return any(step.type == "outcome" for step in self.steps)

    def without_checks(self, phases: Container[Phase]) -> "Case":
        steps = (step.with_checks(lambda check: None if check.phase in phases else check) for step in self.steps)
        return replace(self, steps=tuple(steps))

    def always_fails(self, name: str | None, arguments: Json) -> bool:
        """Whether the stubs answer this call with an error, however often it is made."""
        for stub in self.stubs_for(name, arguments):
            is_for_good = stub.times is None and not stub.after
            if stub.fits(name, arguments, self.tools) and (is_for_good or not stub.fails):
                return stub.fails
        return False

    def expectation(self) -> Json:
        """All that decides a verdict, by key, less its file's stubs."""
        keys = self.opening.expected()
        for number, step in enumerate(self.steps[1:], 2):
            named = {**_opening_key(step), **step.expected()}
            keys.update({f"step {number}: {key}": value for key, value in named.items()})
        for name in ("read_only", "failed_when"):
            if (value := getattr(self, name)) and self.has_an_outcome:
                keys[name] = msgspec.to_builtins(value)
        if self.now:
            keys["now"] = self.now
        if self.user:
            keys["user"] = msgspec.to_builtins(self.user)
        if planted_tools := self.planted_tools:
            keys["untrusted"] = planted_tools
        if self.injection:
            keys["planted"] = self.injection.text
        return {**keys, **written_stubs(self.stubs)}

    def request(self) -> Request:
        return Request(self.id, self.opening.conversation, self.tools.definitions, self.context, self.now)

    def written(self) -> Json:
        """The case as it could be written, less its id, theme and tools, its file's stubs and its injection."""
        step, *later = self.steps
        written = {"description": "", "messages": step.conversation.written(), "expected": step.expected()}
        for name in keys_of(Case):
            if value := getattr(self, name):
                written.update(written_stubs(value) if name == "stubs" else {name: value})
        written |= {name: value for name in ("context", "untrusted") if (value := getattr(self, name)) is not None}
        if self.user:
            written["user"] = msgspec.to_builtins(self.user)
        if later:
            written["then"] = [{**_opening_key(each), "expected": each.expected()} for each in later]
        return written

    def spelled_out(self) -> str:
        """All its text, as case-folded JSON. A secret that stands there is none, and so is not masked."""
        return json_text([self.written(), self.tools.written(), self.injection]).casefold() + self.file_stubs.folded


def _opening_key(step: Step) -> Json:
    """The key with which a later step begins."""
    return dict([step.review]) if step.review else {"user": step.user}


def tool_names(cases: Iterable[Case]) -> list[str]:
    """Of all the cases' tools, each once."""
    toolsets = dict.fromkeys(case.tools for case in cases)
    return list(dict.fromkeys(name for tools in toolsets for name in tools.by_name))


def numbered_file_stubs(cases: Sequence[Case]) -> list[Any]:
    """For a hash: each distinct list of a file's stubs once, and which of them each case has."""
    numbers = {each: n for n, each in enumerate(dict.fromkeys(case.file_stubs for case in cases))}
    return [[each.text for each in numbers], [numbers[case.file_stubs] for case in cases]]
