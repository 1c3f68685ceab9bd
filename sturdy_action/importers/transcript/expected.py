"""What a draft expects: what the log shows, less whatever no valid case may hold."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from sturdy_action.checks import as_seen
from sturdy_action.checks.words import questions
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, decoded, dotted, fold, has_word
from sturdy_action.files.yaml_text import Inline
from sturdy_action.model import Transcript
from sturdy_action.tools import Toolset, is_named_like_a_read

from .logs import StatedStep, WantedCall

_MOST_FACTS = 3
_READ_OF_A_TEXT = 2000
_NUMBER_OR_ID = r"\b\w*\d\w*(?:[.:-]\w+)*"
# Any reply may have these.
_COMMON_WORDS = (
    *("true", "false", "none", "null", "okay", "done", "error", "failed", "success", "successful", "successfully"),
    *("that", "this", "with", "your", "have", "from", "will", "sorry", "help", "please", "available", "found"),
)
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
    calls = [
        {"name": name, "optional": True} for name in tools.by_name if name not in reads and name not in tools.broken
    ]
    return {"type": "outcome", "calls": Inline(calls)}


def stated_outcome(step: StatedStep, told: str, tools: Toolset, notes: list[str]) -> Json:
    """What a data set expects. The facts of its model answer count where no call shows the work."""
    facts = [fact for fact in dict.fromkeys(_values(step.reply)) if not _is_plain(fact) and _is_news(fact, fold(told))]
    ways = []
    for calls in step.ways:
        way = _outcome(expected_calls(calls, tools, notes))
        if not calls:
            way["max_calls"] = 0
        if facts and all(call.optional for call in calls):
            way["text_any"] = Inline(facts[:_MOST_FACTS])
        ways.append({**way, "ordered": True} if step.ordered else way)
    return ways[0] if len(ways) == 1 else {"any_of": ways}


def expected_outcome(
    done: Transcript, told: str, tools: Toolset, reads: Container[str], notes: list[str], *, is_answered: bool
) -> Json:
    """The step's writes. A step without any must show in some other way that the agent did its work."""
    made = [call for call in done.calls if call.took_effect and not is_the_frameworks(call)]
    if calls := expected_calls((call for call in made if call.name not in reads), tools, notes):
        return _outcome(calls)
    said = fold(as_seen(done.text))
    if repeated := [fact for fact in _facts(made, told) if has_word(said, fact)]:
        # Over many answers, another agent may pick out quite other facts.
        most = _MOST_FACTS * len(done.rounds())
        telling = [fact for fact in repeated if len(fact) > 2] or repeated
        return {**_outcome([]), "text_any": Inline(sorted(telling, key=_is_plain)[:most])}
    # A read that gave nothing back, such as a tool to think in, is no evidence.
    answered = [call for call in made if call.result != "" and call.name in tools.by_name]
    # A question that ends the log, after the work is done, is only a courtesy.
    if (is_answered or not answered) and any(char.isalnum() for question in questions(said) for char in question):
        return {**_outcome([]), "asks_question": True}
    subjects = [ToolCall(call.name, subject_of(call, tools)) for call in answered]
    return _outcome(list({repr(each): each for each in expected_calls(subjects, tools, [])}.values()))


def _outcome(calls: list[Json]) -> Json:
    return {"type": "outcome", "calls": list(map(tidy_call, calls))}


def tidy_call(call: Json) -> Json:
    matchers = {key: Inline(each) for key, each in call.get("arguments_match", {}).items()}
    return {key: matchers if key == "arguments_match" else Inline.if_short(value) for key, value in call.items()}


def _facts(calls: Iterable[ToolCall], told: str) -> list[str]:
    """The short values in these calls' results that the agent can only know from there."""
    values = (value for call in calls for value in _values(decoded(call.result)))
    told = fold(told)
    return [value for value in dict.fromkeys(values) if _is_news(value, told)]


def _is_news(value: str, told: str) -> bool:
    return _stands_out(value) and not has_word(told, value)


def _values(result: Any) -> Iterator[str]:
    if isinstance(result, (dict, list)):
        for item in result.values() if isinstance(result, dict) else result:
            yield from _values(item)
    elif result is not None:
        text = str(result).strip()[:_READ_OF_A_TEXT]
        # Of a sentence, only the numbers and ids are likely to be repeated.
        is_a_phrase = re.fullmatch(r"[^\W\d]+( [^\W\d]+){0,2}", text)
        yield from [text] if is_a_phrase else (each.removesuffix(".0") for each in re.findall(_NUMBER_OR_ID, text))


def _stands_out(value: str) -> bool:
    shortest = 4 if _is_plain(value) else 2
    return shortest <= len(value) <= 40 and value.lower() not in _COMMON_WORDS


def _is_plain(value: str) -> bool:
    return not any(char.isdigit() for char in value)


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
