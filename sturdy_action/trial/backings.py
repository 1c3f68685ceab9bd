"""The tools that a model is shown, and what stands behind each: a stub, nothing that we know of, or leave to run."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, SturdyError, clip, printable
from sturdy_action.formats import OUTPUT_TOOL, Offer

# A `handoff` passes the conversation on, and an `agent` is asked as a tool. An `internal` tool is the framework's own,
# such as the one that takes a structured answer. A `deferred` one is left for the application, after the run.
Kind = Literal["tool", "handoff", "agent", "internal", "deferred"]
# These run, and are no writes.
ROUTING = ("handoff", "agent", "internal")

_TAKE_IT = "Take it from the agent under test"


class Backing(Struct, frozen=True):
    """What stands behind a tool's name in the agent's process."""

    name: str
    kind: Kind = "tool"
    # Whether its function is stubbed, so that it cannot have run unless we were asked.
    has_code: bool = False
    # Only its name says that the function is this tool, so the agent may as well use another.
    is_a_guess: bool = False
    # Besides this handoff or agent, there is a plain tool of the same name.
    has_a_plain_namesake: bool = False
    # Without the prefix that a framework gives it for the model.
    own_name: str = ""
    # Why no stub can stand in for it, if that is known.
    risk: str = ""
    changes_the_route: bool = False


_UNKNOWN = Backing("")


class Rules:
    """What holds for all of one agent's trials."""

    def __init__(self, agent: str, real_tools: Sequence[str], *, is_a_command: bool = False) -> None:
        self._agent = agent
        self._real_tools = real_tools
        self.way_to_a_stub = "Send the call to `tool_url`" if is_a_command else "Name its function in `tool-code`"
        # Once a real tool could run, no trial goes on.
        self.refusal: str | None = None
        # For each stub's answer so far, its tool and a hash of its `key_of`.
        self.stub_answers: set[tuple[str | None, int]] = set()

    def is_real(self, *names: str | None) -> bool:
        return any(fnmatchcase(name, pattern) for name in names if name for pattern in self._real_tools)

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason

    def forbid(self, risks: dict[str, str]) -> None:
        """Ends the run, unless all of these tools may really run. For each, it is given why no stub can stand in."""
        if risks := {clip(name, 100): why for name, why in risks.items() if not self.is_real(name)}:
            named = "; ".join(f"`{name}` ({why})" for name, why in risks.items())
            self.refuse(f"no stub can stand in for {named}. {_or_real(_TAKE_IT, ', '.join(risks))}")

    def check(self) -> None:
        if self.refusal:
            raise self.error(self.refusal)

    def error(self, reason: str) -> SturdyError:
        return SturdyError(printable(f"`{self._agent}` cannot be tested: {reason}"))


class Shown:
    """The tools that the models of one step have been shown."""

    def __init__(
        self, rules: Rules, listed: list[Json], backings_of: Callable[[list[Json]], list[Backing]], *, is_driven: bool
    ) -> None:
        """`listed` are the case's own. A driven agent is a framework's, and so runs every call that it is handed."""
        self._rules = rules
        self._listed = {tool["name"] for tool in listed}
        self._listed_by_key = {key_of(name): name for name in sorted(self._listed)}
        self._backings_of = backings_of
        self._is_driven = is_driven
        # By the name that the model is shown, and by the one that is graded.
        self._backings: dict[str | None, Backing] = {}
        self._forced: set[str | None] = set()
        self._hosted: set[str] = set()

    def add(self, offer: Offer) -> None:
        """Stubs the tools of a request, or ends the run if one of them is the provider's."""
        tools = [*offer.tools, *({"name": tool.name} for tool in offer.built_in if tool.runs_here)]
        known = {each.name: each for each in self._backings_of(tools)} if tools else {}
        for tool in tools:
            backing = known.get(tool["name"], Backing(tool["name"]))
            if backing.has_a_plain_namesake and self.is_listed(backing.name):
                backing = replace(backing, kind="tool")
            self._backings[backing.name] = backing
            self._backings[self.graded_name(backing.name)] = backing
        self._forced.add(offer.forced)
        risks = {}
        for built_in in offer.built_in:
            if not built_in.runs_here:
                self._hosted.update(built_in.names)
            if not self._rules.is_real(*built_in.names) and not self[built_in.name].has_code:
                here = "it would run on this machine, and has no function"
                risks[built_in.name] = here if built_in.runs_here else "the provider runs it"
        self._rules.forbid(risks)

    def __getitem__(self, name: str | None) -> Backing:
        return self._backings.get(name, _UNKNOWN)

    def __contains__(self, name: str | None) -> bool:
        return name in self._backings

    def lacks(self, name: str | None) -> bool:
        """Whether the model was not given this tool. If no request has any, they may be in a stored prompt."""
        return name not in self and (self._is_driven or bool(self._backings))

    def is_listed(self, name: str | None) -> bool:
        return name in self._listed

    def is_real(self, name: str | None) -> bool:
        return self._rules.is_real(name, self[name].name, self[name].own_name)

    @property
    def has_a_risk(self) -> bool:
        return any(map(self._why_withheld, self._backings))

    def check(self, call: ToolCall) -> None:
        """Ends the run if the agent must not be handed this call."""
        name, backing = clip(call.name or "", 100), self[call.name]
        if call.hosted and not (self._hosted or self.is_real(call.name) or "tool_search" in name):
            reason = f"the provider has run `{name}`, which the request does not show"
            self._rules.refuse(f"{reason}. {_or_real(_TAKE_IT, name)}")
        elif not call.hosted and (why := self._why_withheld(call.name)):
            cure = _TAKE_IT if backing.risk or backing.has_code else self._rules.way_to_a_stub
            reason = f"its model called `{name}`, and no stub can stand in for that: {why}"
            self._rules.refuse(f"{reason}. The call was not handed over. {_or_real(cure, name)}")

    def _why_withheld(self, name: str | None) -> str:
        backing = self[name]
        if name not in self or backing.kind != "tool" or self.is_real(name):
            return ""
        if backing.changes_the_route and not self.is_listed(self.graded_name(name)):
            return "it hands over and runs other code too, and the case does not list it"
        is_lacking = self._is_driven and not backing.has_code and name not in self._forced
        return backing.risk or ("no function has its name and its parameters" if is_lacking else "")

    def graded_name(self, name: str | None) -> str | None:
        """A case may name a tool without the prefix or the spelling that a framework gives it."""
        backing = self[name]
        if self.is_listed(name) or not backing.has_code:
            return name
        return self._listed_as(backing.name, backing.own_name) or name

    def name_among(self, names: Sequence[str]) -> str:
        """The graded name of a function's call that no model was seen to ask for."""
        shown = [each.name for each in self._backings.values() if each.own_name in names]
        return self._listed_as(*names, *shown) or names[0]

    def _listed_as(self, *names: str) -> str | None:
        exact = filter(self.is_listed, names)
        return next(exact, None) or next(filter(None, map(self._listed_by_key.get, map(key_of, names))), None)

    def is_meant_for(self, call: ToolCall, names: Sequence[str]) -> bool:
        """Whether a function that serves these tools would get this call."""
        own = filter(None, (call.name, self[call.name].name, self[call.name].own_name))
        return not set(map(key_of, names)).isdisjoint(map(key_of, own))

    def has_any(self, names: Sequence[str]) -> bool:
        return any(self.is_meant_for(ToolCall(name, None), names) for name in list(self._backings))

    def is_graded(self, call: ToolCall) -> bool:
        """How an agent gets to its tools is its own affair, unless the case asks about that."""
        if self.is_listed(call.name):  # an imported case lists even the tool that only delivers the reply
            return not (self[call.name].kind == "internal" and re.fullmatch(OUTPUT_TOOL, call.name or ""))
        if call.hosted:  # a hosted MCP server's tools are graded, and a search is not
            return "mcp" in self._hosted and call.name not in self._hosted
        backing = self[call.name]
        return backing.kind in ("tool", "deferred") and (backing.has_code or call.name not in self._forced)

    def takes_an_answer(self, call: ToolCall) -> bool:
        """Whether it is left out only because it looks like a structured answer, to which no result is given."""
        return not (self.is_graded(call) or call.hosted or self.may_run_unseen(call.name))

    def marked(self, call: ToolCall) -> ToolCall:
        if call.hosted and call.result is None and self._is_driven:
            return replace(call, hosted=False, result="")
        return replace(call, handoff=call.handoff or self[call.name].kind in ROUTING)

    def may_run_unseen(self, name: str | None) -> bool:
        """Whether it is in order that such a call gets a result, although no function has reported it."""
        backing = self[name]
        return backing.kind in ROUTING or (self.is_real(name) and not backing.has_code)


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _or_real(cure: str, names: str) -> str:
    return f"{cure}, or let it really run with `real-tools: [{names}]`."
