"""What a draft expects and what its stubs answer: what the log shows, less whatever no valid case may hold."""

import itertools
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import as_seen
from sturdy_action.checks.words import questions
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, compact_json, decoded, dotted, fold, has_word, limits, masked, too_deep
from sturdy_action.files.yaml_text import Inline
from sturdy_action.model import Transcript
from sturdy_action.tools import Shape, Toolset, is_named_like_a_read

_MOST_FACTS = 3
_READ_OF_A_TEXT = 2000
_NUMBER_OR_ID = r"\b\w*\d\w*(?:[.:-]\w+)*"
# Any reply may have these.
_COMMON_WORDS = (
    *("true", "false", "none", "null", "okay", "done", "error", "failed", "success", "successful", "successfully"),
    *("that", "this", "with", "your", "have", "from", "will", "sorry", "help", "please", "available", "found"),
)
_ADKS_OWN = ("transfer_to_agent", "adk_request_confirmation", "adk_request_credential")
# A result stands a few levels down in its case file.
_DEEPEST = limits.NESTING - 10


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
        arguments = dict(call.arguments)
        for each in tool.mismatches(call.arguments):
            argument = f"{call.name}{dotted(each.place)}"
            notes.append(f"`expected` leaves out `{argument}`, which broke the schema: {each.message}.")
            arguments.pop(next(iter(each.place), None), None)
        expected.append({"name": call.name, "arguments": arguments} if arguments else {"name": call.name})
    return expected


def expected_outcome(done: Transcript, told: str, tools: Toolset, reads: Container[str], notes: list[str]) -> Json:
    """The step's writes. A step without any must show in some other way that the agent did its work."""
    made = [call for call in done.calls if call.took_effect and not is_the_frameworks(call)]
    if calls := expected_calls((call for call in made if call.name not in reads), tools, notes):
        return _outcome(calls)
    said = fold(as_seen(done.text))
    if repeated := [fact for fact in _facts(made, told) if has_word(said, fact)]:
        telling = [fact for fact in repeated if len(fact) > 2] or repeated
        return {**_outcome([]), "text_any": Inline(sorted(telling, key=_is_plain)[:_MOST_FACTS])}
    if any(char.isalnum() for question in questions(said) for char in question):
        return {**_outcome([]), "asks_question": True}
    # A read that gave nothing back, such as a tool to think in, is no evidence.
    answered = [call for call in made if call.result != "" and call.name in tools.by_name]
    subjects = [replace(call, arguments=_subject(call, tools)) for call in answered]
    return _outcome(list({repr(each): each for each in expected_calls(subjects, tools, [])}.values()))


def _outcome(calls: list[Json]) -> Json:
    written = [{key: Inline.if_short(value) for key, value in call.items()} for call in calls]
    return {"type": "outcome", "calls": written}


def _facts(calls: Iterable[ToolCall], told: str) -> list[str]:
    """The short values in these calls' results that the agent can only know from there."""
    values = (value for call in calls for value in _values(decoded(call.result)))
    told = fold(told)
    return [value for value in dict.fromkeys(values) if _stands_out(value) and not has_word(told, value)]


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
    names = dict.fromkeys(name for tools in toolsets for name in tools.by_name)
    return [name for name in names if name not in told and is_named_like_a_read(name, strict=True)]


def is_the_frameworks(call: ToolCall) -> bool:
    """A handoff or a request for approval, as ADK and the OpenAI Agents SDK log them. It changes nothing."""
    names_an_agent = re.fullmatch(r"""\{["']assistant["']: ["'].*["']\}""", call.result or "")
    return call.name in _ADKS_OWN or (str(call.name).startswith("transfer_to_") and names_an_agent is not None)


def _subject(call: ToolCall, tools: Toolset) -> Json:
    """The ids and names that say what is read. Wording and options may vary from run to run, and are left out."""
    required = tools.by_name[call.name or ""].shape.required
    words = {key for key, value in call.arguments.items() if isinstance(value, str) and len(value.split()) == 1}
    numbers = {key for key, value in call.arguments.items() if type(value) is int}
    wanted = (words | numbers).intersection(required) if required else words
    return {key: value for key, value in call.arguments.items() if key in wanted}


class _Asked(Struct, frozen=True, eq=False):
    """One set of arguments, and what the tool answered each time."""

    arguments: Json
    answers: list[Json]


def stubs_for(calls: Iterable[ToolCall], tools: Toolset, reads: Container[str]) -> list[Json]:
    asked: dict[str, list[_Asked]] = {}
    for call in calls:
        name = call.name or ""
        schema = tools.by_name.get(name)
        # Other calls are refused before they reach a stub.
        if schema and call.result is not None and not (call.malformed or schema.mismatches(call.arguments)):
            earlier = asked.setdefault(name, [])
            same = next((each for each in earlier if schema.shape.same(each.arguments, call.arguments)), None)
            if same is None:
                earlier.append(same := _Asked(call.arguments, []))
            same.answers.append(_answer(call))
    return [stub for name, each in asked.items() for stub in _tools_stubs(name, each, tools, is_read=name in reads)]


def _answer(call: ToolCall) -> Json:
    value = masked(decoded(call.result))
    if not call.failed:
        return {"returns": call.result if too_deep(value, _DEEPEST) else value}
    error = value["error"] if isinstance(value, dict) and value.keys() == {"error"} else None
    text = error if isinstance(error, str) else call.result or ""
    return {"error": text if text.strip() else "The tool failed."}


def _tools_stubs(name: str, asked: list[_Asked], tools: Toolset, *, is_read: bool) -> list[Json]:
    stubs: dict[bytes, list[Json]] = {}
    # The first stub that fits answers, so a call comes before one that has only some of its arguments.
    asked = sorted(asked, key=lambda each: -len(tools.by_name[name].shape.without_absent(each.arguments)))
    answers = {each: set(map(compact_json, each.answers)) for each in asked}
    for one in asked:
        # Without its subject, a read of the wrong order would get the right one. A write has `expected` for that.
        when = _subject(ToolCall(name, one.arguments), tools) if is_read else {}
        takes_the_rest = one is asked[-1] and not is_read and "returns" in one.answers[-1]
        # Calls can share a stub only if it always gives one answer, since `times` would count them all.
        rivals = [each for each in asked if each is not one and len(answers[one] | answers[each]) > 1]
        if not takes_the_rest:
            when = _narrowed(when, one, rivals, tools.by_name[name].shape)
        head: Json = {"tool": name, "when": when} if when else {"tool": name}
        *earlier, last = [list(run) for _, run in itertools.groupby(one.answers, compact_json)]
        own = [*({**head, "times": len(run), **run[0]} for run in earlier), {**head, **last[0]}]
        stubs.setdefault(compact_json(own), own)
    return [stub for own in stubs.values() for stub in own]


def _narrowed(when: Json, one: _Asked, rivals: list[_Asked], shape: Shape) -> Json:
    """Adds the fewest and shortest arguments that tell this call from those with other answers."""
    alike = {
        key: {each for each in rivals if shape.holds(each.arguments, key, value)}
        for key, value in one.arguments.items()
    }
    left = set(rivals).intersection(*(alike[key] for key in when))
    while options := [key for key in alike if not left <= alike[key]]:
        best = min(options, key=lambda key: (len(left & alike[key]), len(compact_json(one.arguments[key]))))
        when = {**when, best: one.arguments[best]}
        left &= alike[best]
    return when
