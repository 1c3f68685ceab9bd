"""What an agent did, whatever format it said it in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from sturdy_action.core import JsonError, clip, describe, limits, parse_json, same_json, show, too_deep

# Not the agent's doing, so they count in no failure direction.
ERROR_CAUSES = ("outage", "provider_error", "unknown_format", "stale", "pattern_timeout")
# The agent never got to answer, which may be the fault of its set-up.
CRASH_CAUSES = ("crash", "timeout")
NO_ANSWER_CAUSES = ("no_response", *CRASH_CAUSES)
AGENT_CAUSES = (*NO_ANSWER_CAUSES, "malformed", "truncated", "oversized")
# The stamp of a reply that no agent gave.
PLACEHOLDER = "placeholder"


class Call(NamedTuple):
    name: str | None
    # An object, unless `flaw` says why it is not.
    arguments: Any
    flaw: str | None = None
    # Run by the provider, such as a web search, and so never one of the case's tools.
    hosted: bool = False

    def __str__(self) -> str:
        name = clip(self.name or "(no name)", 100)
        if not isinstance(self.arguments, dict):
            return f"{name}({clip(str(self.arguments or ''), 160)})"
        return f"{name}({', '.join(f'{clip(key, 60)}={show(value)}' for key, value in self.arguments.items())})"


class Failure(NamedTuple):
    cause: str
    message: str


class Tokens(NamedTuple):
    input: int
    output: int


@dataclass(slots=True, eq=False)
class Reply:
    calls: tuple[Call, ...] = ()
    text: str = ""
    failure: Failure | None = None
    # With `raw`, `calls` are the model's own and these are what the adapter made of them.
    adapted: tuple[Call, ...] | None = None
    latency_ms: float | None = None
    tokens: Tokens | None = None
    stamp: str | None = None

    @property
    def adapter_diff(self) -> bool:
        return self.adapted is not None and not same_json(self.calls, self.adapted)

    def same_as(self, other: Reply) -> bool:
        return (self.text, self.failure) == (other.text, other.failure) and same_json(self.calls, other.calls)

    def __str__(self) -> str:
        parts = [str(call) for call in self.calls[:5]]
        if len(self.calls) > 5:
            parts.append(f"and {len(self.calls) - 5} more calls")
        if self.text.strip():
            parts.append(show(self.text.strip(), 300))
        return " ".join(parts) or (f"({self.failure.cause.replace('_', ' ')})" if self.failure else "(silence)")


def failed(cause: str, message: str) -> Reply:
    return Reply(failure=Failure(cause, message))


def make_call(name: Any, arguments: Any, *, hosted: bool = False) -> Call:
    """A broken call is kept, with its flaw: the agent still tried to act."""
    flaw = None
    if isinstance(arguments, str):
        try:
            # Agent runtimes take the last of two equal keys, so that is what the tool would get.
            parsed = parse_json(arguments, unique_keys=False) if arguments.strip() else None
        except JsonError:
            parsed = arguments
        if too_deep(parsed):
            flaw = f"its arguments nest deeper than the limit of {limits.NESTING} levels"
        elif isinstance(parsed, dict | None):
            arguments = parsed
    if arguments is None:
        arguments = {}
    elif not flaw and not isinstance(arguments, dict):
        flaw = f"expected a JSON object as its arguments, got {describe(arguments)}"
    if not isinstance(name, str) or not name.strip():
        name, flaw = None, "it has no name"
    return Call(name, arguments, flaw, hosted)
