"""Data sets for evaluation, such as DeepEval's goldens: each row has a question, and the calls that it wants."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from sturdy_action.core import SturdyError, clip, json_text, masked
from sturdy_action.formats import as_text

from .bodies import conversations, request_body, unread_keys
from .excerpt import Excerpt, Logged, StatedStep
from .records import NAMES_COME_FIRST, is_a_table
from .stated_calls import stated_step, wanted_calls

# Keys, by their letters alone.
_CALLS = r"(tools?|calls?|trajectory|(tool|function)(calls?|uses?|names?))"
_EXPECTED = rf"(expected|reference|groundtruth){_CALLS}"
_ARGUMENTS = r"expected(tool)?(args|arguments|params|parameters)"
_FORBIDDEN = rf"(forbidden|unexpected|disallowed|prohibited){_CALLS}|(should|must)not(call|use)"
_MADE = r"toolscalled|actualtool(calls|s)"
_QUESTION = r"messages|input|userinput|query|question|prompt|user|usermessage|request"
_ANSWER = r"expected(output|response|answer)|reference|groundtruth"
_REPLY = r"actual(output|response)"

_ROWS = ("goldens", "tests", "test_cases", "testCases", "evals", "examples", "cases", "data", "items", "rows")
# LangSmith, Braintrust and MLflow group a row's fields.
_GIVEN = ("inputs", "vars")
_WANTED = ("outputs", "expected", "expectations", "expected_output", "expectedOutput", "reference")
_IN_A_MESSAGE = ("role", "type", "author", "content", "parts", "traceId", "toolSpans")
_USERS = ("user", "human")


def rows(records: list[Logged]) -> list[Excerpt]:
    held = [(_flattened(row), record) for record in records for row in _rows_of(record)]
    if not any(_is_a_row(row) for row, _ in held):
        if held:
            _refuse_another_set(*held[0])
        return []
    found: list[Excerpt] = []
    for row, holder in held:
        if not _is_a_row(row) and _is_a_log(row):
            found += conversations([row])
            continue
        tools = row.get("tools") if row.has("tools") else holder.get("tools")
        name = row.text("id", "ID", "name", "conversation_group_id")
        excerpt = Excerpt(row, [], tools.decoded() if tools.value else None, name)
        try:
            found.append(_row(row, excerpt))
        except SturdyError as error:
            found.append(replace(excerpt, problems=tuple(error.problems)))
    return found


def _rows_of(record: Logged) -> list[Logged]:
    inner = record.get(*_ROWS).each()
    return inner if inner and not record.has("role", "messages", "contents") else [record]


def _refuse_another_set(row: Logged, record: Logged) -> None:
    """Says what a file of tests is, where its rows could otherwise be taken for broken messages."""
    if not isinstance(row.value, dict) or request_body(record) or row.has(*_IN_A_MESSAGE):
        return
    if record.has("cases") and row.has("expected"):
        raise SturdyError(record.problem("is a case file already. Name it in `cases`, with no import."))
    if request_body(row) and not record.has("tests", "goldens"):
        return
    if is_a_table(row.path) or _field(row, _QUESTION).value or row.has("assert"):
        kind = "a CSV file with the columns" if is_a_table(row.path) else "a data set with the keys"
        names = ", ".join(f"`{clip(key, 60)}`" for key in list(row.value)[:12])
        fix = "A row needs a question, as in `input`, and its calls, as in `expected_tools`."
        if is_a_table(row.path):
            fix += f" {NAMES_COME_FIRST}"
        raise SturdyError(row.problem(f"is {kind} {names}, which do not say what to call. {fix}"))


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
            del fields[key]
            fields |= {f"{key}.{name}": value for name, value in group.value.items() if name != calls}
            fields["expected_tools"] = group.value[calls]
        elif made := [call.value for each in group.get("messages").each() for call in each.get("tool_calls").each()]:
            del fields[key]
            fields["expected_tools"] = made
    return row.holding(fields)


def _key(record: Logged, pattern: str) -> str | None:
    """The key that is a spelling of one of these names. Of several, it is the first that holds something."""
    keys = record.value if isinstance(record.value, dict) else ()
    found = [key for key in keys if re.fullmatch(pattern, re.sub(r"[\W_]", "", key).lower())]
    return min(found, key=lambda key: (not record.value[key], record.value[key] is None), default=None)


def _field(record: Logged, pattern: str) -> Logged:
    key = _key(record, pattern)
    return replace(record, value=record.value[key], place=(*record.place, key)) if key else record.holding(None)


def _speaks_of_calls(record: Logged) -> bool:
    return record.has("expectedCall") or _field(record, f"{_EXPECTED}|{_FORBIDDEN}").value is not None


def _is_a_log(row: Logged) -> bool:
    """Whether it holds more of a conversation than a question."""
    request = request_body(row)
    return request is not None and (row.has("messages") or len(request.items) > 1)


def _is_a_row(row: Logged) -> bool:
    if _speaks_of_calls(row):
        return True
    if _is_a_log(row) or row.has(*_IN_A_MESSAGE):
        return False
    if any(_key(turn, _QUESTION) or turn.has("content") for turn in row.get("turns").decoded().each()):
        return True
    asks_in_words = isinstance(_field(row, _QUESTION).decoded().value, str)
    return asks_in_words and bool(_key(row, f"{_EXPECTED}|{_MADE}|{_ANSWER}|{_REPLY}"))


def _row(row: Logged, excerpt: Excerpt) -> Excerpt:
    turns = [] if row.has("messages") else row.get("turns").decoded().each()
    is_stated = any(map(_speaks_of_calls, (row, *turns)))
    unread = (key for each in (row, *turns) for key in unread_keys(each, _read_keys(each, is_stated=is_stated)))
    excerpt = replace(excerpt, unread=tuple(dict.fromkeys(unread)))
    if not is_stated and (logged := _as_a_log(row, turns)):
        return replace(excerpt, items=logged)

    notes: list[str] = []
    opening, later = _told(row, turns)
    if turns and any(map(_speaks_of_calls, turns)):
        if _speaks_of_calls(row):
            notes.append("Left out the calls of the whole row, since its turns have their own.")
        steps = [_step(each, words, notes) for each, words in zip(_by_step(turns), ("", *later), strict=True)]
        return replace(excerpt, items=opening, notes=tuple(notes), stated=tuple(steps), is_expectation=True)
    if later:
        notes.append("Its calls are for the whole dialogue, so a simulated user plays that. Name a `simulator`.")
    step = replace(_step([row], "", notes), user_said=tuple(masked(later)))
    return replace(excerpt, items=opening, notes=tuple(notes), stated=(step,), is_expectation=True)


def _read_keys(record: Logged, *, is_stated: bool) -> tuple[str, ...]:
    """The calls that an agent once made are no concern beside those that it should make."""
    patterns = (_QUESTION, _ANSWER, _REPLY, _MADE, _EXPECTED, _ARGUMENTS, _FORBIDDEN, "turns", "tools", "content")
    made = ("tool_calls",) if is_stated or record.has("role") else ()
    return (*filter(None, (_key(record, pattern) for pattern in patterns)), *made)


def _step(records: list[Logged], words: str, notes: list[str]) -> StatedStep:
    """From the records that belong to one message of the user."""
    *others, record = [each for each in records if _speaks_of_calls(each)] or records[:1]
    if others:
        raise SturdyError(record.problem("is a second list of calls for one message. Join the two."))
    step = stated_step(_field(record, _EXPECTED), _key(record, _EXPECTED) or "", _field(record, _ARGUMENTS), notes)
    answer = _field(record, _ANSWER).value
    reply = answer if isinstance(answer, str) else ""
    forbidden = tuple(wanted_calls(_field(record, _FORBIDDEN)))
    return replace(step, user=masked(words), reply=masked(reply), forbidden=forbidden)


def _by_step(turns: list[Logged]) -> list[list[Logged]]:
    steps: list[list[Logged]] = [[]]
    has_begun = False
    for turn in turns:
        is_the_users = not turn.has("role") or turn.text("role") in _USERS
        if is_the_users and has_begun:
            steps.append([])
        has_begun = has_begun or is_the_users
        steps[-1].append(turn)
    return steps


def _told(row: Logged, turns: list[Logged]) -> tuple[list[Logged], list[str]]:
    """The messages that the agent is given, and what the user says later. A run of the agent is left out."""
    if turns and not turns[0].has("role"):
        return _opening(turns[0]), list(map(_words, turns[1:]))
    items = [each.holding({"role": each.text("role"), "content": each.get("content").value}) for each in turns]
    items = items or _opening(row)
    roles = [each.text("role", "type") for each in items]
    asked = [position for position, role in enumerate(roles) if role in _USERS]
    if not asked or not (turns or roles[-1] in ("assistant", "model", "ai")):
        return items, []
    return items[: asked[0] + 1], [as_text(items[position].get("content").value) for position in asked[1:]]


def _words(turn: Logged) -> str:
    question = _field(turn, _QUESTION).value
    if isinstance(question, bool) or not isinstance(question, (str, int, float)) or not str(question).strip():
        raise SturdyError(turn.problem("has no question. Give it the user's words, in `input`."))
    return str(question)


def _opening(turn: Logged) -> list[Logged]:
    question = _field(turn, _QUESTION).decoded()
    if request := request_body(turn if _is_a_log(turn) else question):
        return list(map(_as_webmcp_means_it, request.items))
    if isinstance(question.value, list) and all(each.has("role", "type") for each in question.each()):
        return question.each()
    words = _words(question if _key(question, _QUESTION) else turn)
    return [*turn.get("system", "system_prompt").as_message("system"), *turn.holding(words).as_message("user")]


def _as_webmcp_means_it(item: Logged) -> Logged:
    name = item.text("name")
    if item.text("type") == "functioncall":
        call = {"name": name, "arguments": item.get("arguments").value}
        return item.holding({"role": "assistant", "tool_calls": [call]})
    if item.text("type") == "functionresponse":
        return item.holding({"role": "tool", "name": name, "content": item.get("response").value})
    return item


def _as_a_log(row: Logged, turns: list[Logged]) -> list[Logged]:
    """The messages of a row that says only what happened. Another row has none."""
    if turns and turns[0].has("role"):
        return [item for turn in turns for item in _logged_turn(turn)]
    if turns or _field(row, _MADE).value is None:
        return []
    return [*_opening(row), *_made_calls(row), *_field(row, _REPLY).as_message("assistant")]


def _logged_turn(turn: Logged) -> Iterator[Logged]:
    yield from _made_calls(turn)
    made = _key(turn, _MADE)
    yield turn.holding({key: value for key, value in turn.value.items() if key != made}) if made else turn


def _made_calls(record: Logged) -> Iterator[Logged]:
    for call in wanted_calls(_field(record, _MADE)):
        yield record.holding({"role": "assistant", "tool_calls": [{"name": call.name, "arguments": call.arguments}]})
        result = json_text({"ok": True}, None) if call.result is None else call.result
        yield record.holding({"role": "tool", "name": call.name, "content": result})
