"""Data sets for evaluation, such as DeepEval's goldens: each row has a question, and the calls that it wants."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import SturdyError, clip, json_text

from .bodies import conversations, request_body, unread_keys
from .excerpt import Excerpt, Logged, StatedStep
from .records import is_a_table
from .stated_calls import stated_step, wanted_calls

_CALLS = r"(tools?|calls?|trajectory|(tool|function)(calls?|uses?|names?))"
_EXPECTED = rf"(expected|reference|groundtruth){_CALLS}"
_MADE = r"toolscalled|actualtool(calls|s)"
_QUESTION = r"messages|input|userinput|query|question|prompt|user|usermessage|request"
_ANSWER = r"expected(output|response|answer)|reference|groundtruth"
_REPLY = r"actual(output|response)"
_ROWS = ("goldens", "tests", "test_cases", "testCases", "evals", "examples", "cases", "data", "items", "rows")
# LangSmith, Braintrust and MLflow group a row's fields.
_GIVEN = ("inputs", "vars")
_WANTED = ("outputs", "expected", "expectations", "expected_output", "expectedOutput", "reference")
_A_WHOLE_DIALOGUE = "expects calls of a whole dialogue, and does not say in which turn. Give each turn its own."


def rows(records: list[Logged]) -> list[Excerpt]:
    held = [(row, record) for record in records for row in record.get(*_ROWS).each() or [record]]
    flat = [_flattened(row) for row, _ in held]
    if not any(map(_is_a_row, flat)):
        _refuse_other_sets(records, flat)
        return []
    found: list[Excerpt] = []
    for row, (_, holder) in zip(flat, held, strict=True):
        tools = row.get("tools") if row.has("tools") else holder.get("tools")
        if not _is_a_row(row) and request_body(row) and not isinstance(_field(row, _QUESTION).value, str):
            found += conversations([row])
            continue
        excerpt = Excerpt(
            row, [], tools.decoded() if tools.value else None, row.text("id", "name", "conversation_group_id")
        )
        try:
            found.append(_row(row, excerpt))
        except SturdyError as error:
            found.append(replace(excerpt, problems=tuple(error.problems)))
    return found


def _refuse_other_sets(records: list[Logged], rows: list[Logged]) -> None:
    """Says what a file of tests is, where its rows could otherwise be taken for broken messages."""
    if not rows or not isinstance(rows[0].value, dict) or request_body(records[0]) or rows[0].has("role", "type"):
        return
    if records[0].has("cases") and rows[0].has("expected"):
        raise SturdyError(records[0].problem("is a case file already. Name it in `cases`, with no import."))
    if is_a_table(rows[0].path) or _field(rows[0], _QUESTION).value or rows[0].has("assert"):
        kind = "a CSV file with the columns" if is_a_table(rows[0].path) else "a data set with the keys"
        names = ", ".join(f"`{clip(key, 60)}`" for key in list(rows[0].value)[:12])
        fix = "A row needs a question, as in `input`, and its calls, as in `expected_tools`."
        raise SturdyError(rows[0].problem(f"is {kind} {names}, which do not say what to call. {fix}"))


def _flattened(row: Logged) -> Logged:
    if not isinstance(row.value, dict):
        return row
    fields = dict(row.value)
    for key in (*_GIVEN, *_WANTED):
        group = row.get(key).decoded()
        if key in _GIVEN and isinstance(group.value, dict):
            del fields[key]
            fields = {**group.value, **fields}
        elif calls := _key(group, rf"{_EXPECTED}|{_CALLS}"):
            others = {f"{key}.{name}": value for name, value in group.value.items() if name != calls}
            fields.pop(key)
            fields |= {"expected_tools": group.value[calls], **others}
    return row.holding(fields)


def _key(record: Logged, pattern: str) -> str | None:
    """The first key that is a spelling of one of these names."""
    keys = record.value if isinstance(record.value, dict) else ()
    found = [key for key in keys if re.fullmatch(pattern, re.sub(r"[\W_]", "", key).lower())]
    return next((key for key in found if record.value[key] is not None), found[0] if found else None)


def _field(record: Logged, pattern: str) -> Logged:
    key = _key(record, pattern)
    return replace(record, value=record.value[key], place=(*record.place, key)) if key else record.holding(None)


def _is_a_row(row: Logged) -> bool:
    turns = row.get("turns").decoded().each()
    if _key(row, _EXPECTED) or any(_key(turn, _QUESTION) or turn.has("role") for turn in turns):
        return True
    is_a_trace = row.has("toolSpans", "role", "traceId")
    asks_in_words = isinstance(_field(row, _QUESTION).decoded().value, str)
    return asks_in_words and not is_a_trace and bool(_key(row, f"{_MADE}|{_ANSWER}|{_REPLY}"))


def _row(row: Logged, excerpt: Excerpt) -> Excerpt:
    turns = row.get("turns").decoded().each() or [row]
    unread = tuple(dict.fromkeys(key for each in (row, *turns) for key in unread_keys(each, _read_keys(each))))
    excerpt = replace(excerpt, unread=unread)
    if turns[0].has("role"):  # a conversation as it went
        return replace(excerpt, items=[item for turn in turns for item in _logged_turn(turn)])
    notes: list[str] = []
    steps: list[StatedStep] = []
    for turn in turns:
        key = _key(turn, _EXPECTED)
        step = stated_step(_field(turn, _EXPECTED), key or "", notes)
        answer = _field(turn, _ANSWER).value
        steps.append(replace(step, user=_words(turn) if steps else "", reply=answer if isinstance(answer, str) else ""))
    opening = _opening(turns[0])
    if len(turns) == 1 and not steps[0].ways and _field(row, _MADE).value is not None:
        reply = _field(row, _REPLY).as_message("assistant")
        return replace(excerpt, items=[*opening, *_made_calls(row), *reply])
    return replace(excerpt, items=opening, notes=tuple(notes), stated=tuple(steps), is_expectation=True)


def _read_keys(record: Logged) -> tuple[str, ...]:
    """The calls that an agent once made are no concern beside those that it should make."""
    patterns = (_QUESTION, _ANSWER, _REPLY, _MADE, _EXPECTED, "turns", "tools")
    made = ("tool_calls",) if _key(record, _EXPECTED) or record.has("role") else ()
    return (*filter(None, (_key(record, pattern) for pattern in patterns)), *made)


def _words(turn: Logged) -> str:
    question = _field(turn, _QUESTION).value
    if isinstance(question, bool) or not isinstance(question, (str, int, float)) or not str(question).strip():
        raise SturdyError(turn.problem("has no question. Give it the user's words, in `input`."))
    return str(question)


def _opening(turn: Logged) -> list[Logged]:
    """All that the agent is given. Where a run of it follows, that is left out."""
    question = _field(turn, _QUESTION).decoded()
    if request := request_body(turn if turn.has("messages") else question):
        items = request.items
    elif isinstance(question.value, list) and all(each.has("role", "type") for each in question.each()):
        items = question.each()
    else:
        inner = question if _key(question, _QUESTION) else turn
        return [*turn.get("system", "system_prompt").as_message("system"), turn.holding(_user(_words(inner)))]
    items = list(map(_as_webmcp_means_it, items))
    roles = [each.text("role", "type") for each in items]
    if not roles or roles[-1] not in ("assistant", "model", "ai"):
        return items
    asked = [position for position, role in enumerate(roles) if role in ("user", "human")]
    if len(asked) != 1:
        raise SturdyError(turn.problem(_A_WHOLE_DIALOGUE))
    return items[: asked[0] + 1]


def _user(words: str) -> dict[str, Any]:
    return {"role": "user", "content": words}


def _as_webmcp_means_it(item: Logged) -> Logged:
    name = item.text("name")
    if item.text("type") == "functioncall":
        return item.holding(
            {"role": "assistant", "tool_calls": [{"name": name, "arguments": item.value.get("arguments")}]}
        )
    if item.text("type") == "functionresponse":
        return item.holding({"role": "tool", "name": name, "content": item.get("response").value})
    return item


def _logged_turn(turn: Logged) -> Iterator[Logged]:
    yield from _made_calls(turn)
    made = _key(turn, _MADE)
    yield turn.holding({key: value for key, value in turn.value.items() if key != made}) if made else turn


def _made_calls(record: Logged) -> Iterator[Logged]:
    for call in wanted_calls(_field(record, _MADE)):
        yield record.holding({"role": "assistant", "tool_calls": [{"name": call.name, "arguments": call.arguments}]})
        result = json_text({"ok": True}, None) if call.result is None else call.result
        yield record.holding({"role": "tool", "name": call.name, "content": result})
