"""What a draft expects: what the log shows, less whatever no valid case may expect."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from sturdy_action.checks.words import fold, has_word, questions
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, dotted
from sturdy_action.files.yaml_text import Inline
from sturdy_action.model import Transcript
from sturdy_action.tools import Toolset

from .logs.excerpt import decoded
from .reads import is_the_frameworks, subject

_MOST_FACTS = 3
_READ_OF_A_TEXT = 2000
_NUMBER_OR_ID = r"\b\w*\d\w*(?:[.:-]\w+)*"
# Any reply may have these.
_COMMON_WORDS = (
    *("true", "false", "none", "null", "okay", "done", "error", "failed", "success", "successful", "successfully"),
    *("that", "this", "with", "your", "have", "from", "will", "sorry", "help", "please", "available", "found"),
)


def expected_calls(calls: Iterable[ToolCall], tools: Toolset, notes: list[str]) -> list[Json]:
    expected = []
    for call in calls:
        tool = tools.by_name.get(call.name or "")
        if tool is None:
            notes.append(f"`expected` leaves out the logged call {call}, which is to none of the tools.")
            continue
        if call.malformed:
            notes.append(f"`expected` leaves out the arguments of `{call.name}`: {call.malformed}.")
        arguments = {} if call.malformed else dict(call.arguments)
        for each in [] if call.malformed else tool.mismatches(call.arguments):
            argument = f"{call.name}{dotted(each.place)}"
            notes.append(f"`expected` leaves out `{argument}`, which broke the schema: {each.message}.")
            arguments.pop(next(iter(each.place), None), None)
        expected.append({"name": call.name, **({"arguments": arguments} if arguments else {})})
    return expected


def expected_outcome(done: Transcript, told: str, tools: Toolset, reads: Container[str], notes: list[str]) -> Json:
    """The step's writes. A step without any must show in some other way that the agent did its work."""
    made = [call for call in done.calls if call.took_effect and not is_the_frameworks(call)]
    if calls := expected_calls((call for call in made if call.name not in reads), tools, notes):
        return _outcome(calls)
    said = fold(done.text)
    if repeated := [fact for fact in _facts(made, told) if has_word(said, fact)]:
        telling = [fact for fact in repeated if len(fact) > 2] or repeated
        return {**_outcome([]), "text_any": Inline(sorted(telling, key=_is_plain)[:_MOST_FACTS])}
    if any(char.isalnum() for question in questions(said) for char in question):
        return {**_outcome([]), "asks_question": True}
    # A read that gave nothing back, such as a tool to think in, is no evidence.
    answered = [call for call in made if call.result != "" and call.name in tools.by_name]
    subjects = [replace(call, arguments=subject(call, tools)) for call in answered]
    return _outcome(list({repr(each): each for each in expected_calls(subjects, tools, [])}.values()))


def _outcome(calls: list[Json]) -> Json:
    return {
        "type": "outcome",
        "calls": [{key: Inline.if_short(value) for key, value in each.items()} for each in calls],
    }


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
