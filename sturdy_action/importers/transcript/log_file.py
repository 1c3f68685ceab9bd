"""Finds the messages and tools in a log: a list of messages, a request body, or JSON Lines."""

from typing import Any, NamedTuple

from sturdy_action.core import Problem, SturdyError, parse_within_limits
from sturdy_action.files import JsonDocument, Tree, is_json_lines, json_lines, read_text


class Logged(NamedTuple):
    line: int
    value: Any


class LogFile(NamedTuple):
    messages: list[Logged]
    tools: list[Logged]


def read_log(tree: Tree, path: str, problems: list[Problem]) -> LogFile:
    try:
        text = read_text(tree, path)
        return _from_lines(text, path, problems) if is_json_lines(text, path) else _from_document(text, path)
    except SturdyError as error:
        problems += error.problems
        return LogFile([], [])


def _from_lines(text: str, path: str, problems: list[Problem]) -> LogFile:
    messages = [Logged(*numbered) for numbered in json_lines(text, path, problems)]
    for line, value in messages:
        if isinstance(value, dict) and "messages" in value:
            message = "holds a whole conversation on a line, among others. Save the one to import as its own file."
            raise SturdyError(Problem(message, path, line))
    return LogFile(messages, [])


def _from_document(text: str, path: str) -> LogFile:
    document = JsonDocument(text, path, parse_within_limits)
    data = document.data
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
