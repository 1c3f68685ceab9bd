"""Finds the messages and tools in a log: a list of messages, a request body, or JSON Lines."""

from __future__ import annotations

from typing import Any, NamedTuple

from sturdy_action.core import JsonDocument, JsonError, Problem, SturdyError, Tree, decode
from sturdy_action.importers.json_lines import TOO_DEEP, numbered_values


class Logged(NamedTuple):
    line: int
    value: Any


class LogFile(NamedTuple):
    messages: list[Logged]
    tools: list[Logged]


def read_log(tree: Tree, path: str, problems: list[Problem]) -> LogFile:
    try:
        text = decode(tree.read(path), path)
        return _from_lines(text, path, problems) if _is_json_lines(text) else _from_document(text, path)
    except SturdyError as error:
        problems += error.problems
        return LogFile([], [])


def _is_json_lines(text: str) -> bool:
    lines = [line.strip() for line in text.strip().split("\n", 8)[:8] if line.strip()]
    return len(lines) > 1 and lines[0].startswith("{") and lines[0].endswith("}") and lines[1].startswith("{")


def _from_lines(text: str, path: str, problems: list[Problem]) -> LogFile:
    messages = [Logged(*numbered) for numbered in numbered_values(text, path, problems)]
    for line, value in messages:
        if isinstance(value, dict) and "messages" in value:
            message = "holds a whole conversation on a line, among others. Save the one to import as its own file."
            raise SturdyError(Problem(message, path, line))
    return LogFile(messages, [])


def _from_document(text: str, path: str) -> LogFile:
    try:
        document = JsonDocument(text)
    except JsonError as error:
        raise SturdyError(error.problem(path)) from error
    data = document.data
    if document.is_too_deep:
        raise SturdyError(Problem(TOO_DEEP, path, 1))
    if isinstance(data, list) and data:
        return LogFile(_items(document, data), [])
    if isinstance(data, dict) and "role" in data:
        return LogFile([Logged(document.line(()), data)], [])
    if isinstance(data, dict) and isinstance(data.get("messages"), list) and data["messages"]:
        return _from_request(document, path)
    message = 'holds no messages. Give a list of them, `{"messages": [...]}`, or one message on each line.'
    raise SturdyError(Problem(message, path, 1))


def _from_request(document: JsonDocument, path: str) -> LogFile:
    body = document.data
    messages = _items(document, body["messages"], "messages")
    if body.get("system"):
        messages.insert(0, Logged(document.line(["system"]), {"role": "system", "content": body["system"]}))
    if body.get("response"):
        response = body["response"]
        turn = response if isinstance(response, dict) else {"role": "assistant", "content": response}
        messages.append(Logged(document.line(["response"]), turn))
    key = "tools" if body.get("tools") else "functions"
    if not isinstance(body.get(key) or [], list):
        raise SturdyError(Problem(f"`{key}` must be a list of tools. Correct it.", path, document.line([key])))
    return LogFile(messages, _items(document, body.get(key) or [], key))


def _items(document: JsonDocument, listed: list[Any], *place: str) -> list[Logged]:
    return [Logged(document.line([*place, index]), item) for index, item in enumerate(listed)]
