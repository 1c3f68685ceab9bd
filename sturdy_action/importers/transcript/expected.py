"""What a draft expects: what the log shows, less whatever no valid case may hold."""

import re
from collections.abc import Container, Iterable

from sturdy_action.checks import as_seen
from sturdy_action.checks.words import questions
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, dotted, fold, has_word
from sturdy_action.files.yaml_text import Inline
from sturdy_action.model import Transcript
from sturdy_action.tools import Toolset, is_named_like_a_read

from .facts import news_in
from .logs import StatedStep, WantedCall

_FACTS_OF_A_REPLY = 3
_ADKS_OWN = ("transfer_to_agent", "adk_request_confirmation", "adk_request_credential")
# What a handoff gets for its result: in the Agents SDK, also where that ignores it, and in LangGraph.
_HANDED_OVER = (
    r"""\{["']assistant["']: ["'].*["']\}|Multiple handoffs detected, ignoring this one\.|Successfully transferred .*"""
)


def expected_calls(calls: Iterable[ToolCall], tools: Toolset, notes: list[str]) -> list[Json]:
    expected: list[Json] = []
    for call in calls:
        tool = tools.by_name.get(call.name or "")
        if tool is None:
            notes.append(f"`expected` leaves out the logged call {call}, which is to none of the tools.")
            continue
        if call.malformed:
            notes.append(f"`expected` leaves out the arguments of `{call.name}`: {call.malformed}.")
            expected.append({"name": call.name})
            continue
        kept = {**call.arguments, **matchers_of(call)}
        for each in tool.mismatches(call.arguments):
            # A data set need not give every argument.
            if each.place and each.place[0] in call.arguments:
                argument = f"{call.name}{dotted(each.place)}"
                notes.append(f"`expected` leaves out `{argument}`, which broke the schema: {each.message}.")
                kept.pop(each.place[0], None)
        matchers = {key: each for key, each in matchers_of(call).items() if key in kept}
        written = {
            "name": call.name,
            "arguments": {key: value for key, value in kept.items() if key not in matchers},
            "arguments_match": {key: each for key, each in matchers.items() if each},
            "optional": isinstance(call, WantedCall) and call.optional,
        }
        expected.append({key: value for key, value in written.items() if value})
    return expected


def undecided(tools: Toolset, reads: Container[str]) -> Json:
    """For a step of which nothing is known. It neither asks for a call nor forbids one, and fails the audit."""
    return {"type": "outcome", "calls": Inline([{"name": name, "optional": True} for name in _writes(tools, reads)])}


def _writes(tools: Toolset, reads: Container[str]) -> list[str]:
    return [name for name in tools.by_name if name not in reads and name not in tools.broken]


def stated_outcome(step: StatedStep, told: str, tools: Toolset, reads: Container[str], notes: list[str]) -> Json:
    """What a data set expects. The facts of its model answer count where no call shows the work."""
    facts = [fact for fact in news_in([step.reply], told) if not fact.replace(" ", "").isalpha()]
    forbidden = expected_calls(step.forbidden, tools, notes)
    names = [call["name"] for call in forbidden if len(call) == 1]
    shared = {
        "ordered": step.ordered,
        "forbidden_tools": names and Inline(names),
        "forbidden_calls": [tidy_call(call) for call in forbidden if len(call) > 1],
    }
    # A row that only forbids says nothing of the other tools.
    others = tuple(WantedCall(name, {}, optional=True) for name in _writes(tools, reads) if name not in names)
    ways = []
    for calls in step.ways or [others]:
        way = _outcome(expected_calls(calls, tools, notes)) | {key: value for key, value in shared.items() if value}
        if step.ways and not calls:
            way["max_calls"] = 0
        if facts and all(call.optional for call in calls):
            way["text_any"] = Inline(facts[:_FACTS_OF_A_REPLY])
        ways.append(way)
    return ways[0] if len(ways) == 1 else {"any_of": ways}


def expected_outcome(done: Transcript, told: str, tools: Toolset, reads: Container[str], notes: list[str]) -> Json:
    """The step's writes. A step without any must show in some other way that the agent did its work."""
    made = [call for call in done.calls if call.took_effect and not is_the_frameworks(call)]
    if calls := expected_calls((call for call in made if call.name not in reads), tools, notes):
        return _outcome(calls)
    said = fold(as_seen(done.text))
    if repeated := [fact for fact in news_in((call.result for call in made), told) if has_word(said, fact)]:
        telling = [fact for fact in repeated if len(fact) > 2] or repeated
        # Over many answers, another agent may pick out quite other facts.
        return {**_outcome([]), "text_any": Inline(telling[: _FACTS_OF_A_REPLY * len(done.rounds())])}
    # A read that gave nothing back, such as a tool to think in, is no evidence.
    answered = [call for call in made if call.result != "" and call.name in tools.by_name]
    if not answered and any(char.isalnum() for question in questions(said) for char in question):
        return {**_outcome([]), "asks_question": True}
    subjects = [ToolCall(call.name, subject_of(call, tools)) for call in answered]
    return _outcome(list({repr(each): each for each in expected_calls(subjects, tools, [])}.values()))


def _outcome(calls: list[Json]) -> Json:
    return {"type": "outcome", "calls": list(map(tidy_call, calls))}


def tidy_call(call: Json) -> Json:
    matchers = {key: Inline(each) for key, each in call.get("arguments_match", {}).items()}
    return {key: matchers if key == "arguments_match" else Inline.if_short(value) for key, value in call.items()}


def guessed_reads(toolsets: Iterable[Toolset]) -> list[str]:
    """Where some of a list's tools are marked as reads, its other tools are taken at their word."""
    toolsets = list(dict.fromkeys(toolsets))
    told = {name for tools in toolsets for name in (tools.by_name if tools.read_only else tools.destructive)}
    about = {each["name"]: each["description"] for tools in toolsets for each in tools.definitions}
    guessed = (name for name in about if is_named_like_a_read(name, strict=True, description=about[name]))
    return [name for name in guessed if name not in told]


def is_the_frameworks(call: ToolCall) -> bool:
    """A handoff or a request for approval, as ADK and the OpenAI Agents SDK log them. It changes nothing."""
    is_a_handoff = str(call.name).startswith("transfer_to_") and re.fullmatch(_HANDED_OVER, call.result or "")
    return call.name in _ADKS_OWN or bool(is_a_handoff)


def subject_of(call: ToolCall, tools: Toolset) -> Json:
    """The ids and names that say what is read. Wording and options may vary from run to run, and are left out."""
    required = tools.by_name[call.name or ""].shape.required
    pinned = {key: value for key, value in call.arguments.items() if key not in matchers_of(call)}
    words = {key for key, value in pinned.items() if isinstance(value, str) and value.strip()}
    numbers = {key for key, value in pinned.items() if type(value) is int}
    wanted = (words | numbers).intersection(required) if required else words
    return {key: value for key, value in pinned.items() if key in wanted}


def matchers_of(call: ToolCall) -> dict[str, Json]:
    return call.matchers if isinstance(call, WantedCall) else {}
