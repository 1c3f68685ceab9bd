"""Lists of messages, request bodies with or without their responses, sessions, and files with many of these."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from sturdy_action.core import SturdyError, clip
from sturdy_action.formats import hidden_calls

from .excerpt import Excerpt, Logged, no_messages

_MESSAGES = (
    *("messages", "contents", "events", "history", "chat_history", "conversation", "conversations"),
    *("traj", "trajectory", "items", "input"),
)
_MANY = ("conversations", "sessions", "data", "items")
_SYSTEM = ("system", "instructions", "system_prompt", "systemInstruction", "system_instruction")
_TOOLS = ("tools", "functions", "toolConfig")
# Around a request: proxies' logs, and the lines of a batch.
_REQUEST = ("request", "request_body", "body", "params")
_RESPONSE = ("response", "response_body")
_A_RESPONSE = ("choices", "candidates", "output", "usage")
_NAME = ("custom_id", "conversation_id", "session_id", "sessionId", "task_id", "id")
# A message or a call may have an `input` too.
_ONLY_IN_A_MESSAGE = ("role", "call_id", "toolCallId", "toolUseId")
_READ = (*_MESSAGES, *_SYSTEM, *_TOOLS, *_REQUEST, *_RESPONSE, *_A_RESPONSE, "config")
# A request's own settings, which name tools and call none.
_SETTINGS = r"(?i)tool_?(choice|config)|function_call|response_format|text|.*parallel.*"
_AN_EXPECTATION = r"(?i)_*(expect|assert|ideal|ground_?truth).*|reference(_?(answer|output|tool).*)?|gold|target"
_ON_THE_SERVER = "The request continues a `previous_response_id`, whose turns the log does not hold."


def conversations(records: list[Logged]) -> list[Excerpt]:
    found: list[Excerpt] = []
    for record in _unpacked(records):
        if isinstance(record.value, list):
            found.append(Excerpt(record, record.each()))
        elif request := _request_in(record):
            found.append(_from_request(request, record))
        elif found:  # one more message, or the response to the request before it
            found[-1].items.append(record)
            if _request_in(found[-1].start):
                found[-1] = replace(found[-1], thread="")
        elif len(records) == 1 and not record.has("role", "type", "author", "parts", "choices", "output"):
            raise SturdyError(no_messages(record))
        else:
            found.append(Excerpt(record, [record]))
    return found


def _unpacked(records: list[Logged]) -> Iterator[Logged]:
    for record in records:
        inner = record.get(*_MANY).each()
        yield from inner if inner and all(map(_request_in, inner)) else [record]


def _request_in(record: Logged) -> Logged | None:
    is_a_call = record.has("type") and record.has("name") and not record.has("messages")
    if record.has(*_ONLY_IN_A_MESSAGE) or is_a_call:
        return None
    if record.get(*_MESSAGES).value or record.has("messages"):
        return record
    wrapped = record.get(*_REQUEST).decoded()
    return _request_in(wrapped) if isinstance(wrapped.value, dict) else None


def _from_request(request: Logged, record: Logged) -> Excerpt:
    messages = request.get(*_MESSAGES).decoded()
    if isinstance(messages.value, dict) and (inner := _request_in(messages)):
        return _from_request(inner, record)
    if not messages.value:
        return Excerpt(record, [], problems=(no_messages(record),))
    prompt = request.get(*_SYSTEM) if request.get(*_SYSTEM).value else request.get("config").get(*_SYSTEM)
    system = prompt.as_message("system") if _holds_words(prompt) else []
    said = [item for each in messages.each() for item in _as_item(each, "user")]
    response = _response(record)
    tools = request.get(*_TOOLS) if request.get(*_TOOLS).value else request.get("config").get("tools")
    return Excerpt(
        record,
        [*system, *said, *response],
        tools.decoded() if tools.value else None,
        str(next((record.value[key] for key in _NAME if record.value.get(key) is not None), "")),
        (_ON_THE_SERVER,) if request.get("previous_response_id").value else (),
        unread=tuple(dict.fromkeys([*unread_keys(request, _READ), *unread_keys(record, _READ)])),
        thread="" if response else None,
    )


def unread_keys(record: Logged, read: tuple[str, ...]) -> Iterator[str]:
    """Its other keys that may say which calls were made, or should be."""
    for key, value in record.value.items():
        is_other = value and key not in read and not re.fullmatch(_SETTINGS, key)
        if is_other and (re.fullmatch(_AN_EXPECTATION, key) or hidden_calls({key: record.get(key).decoded().value})):
            yield f"`{clip(key, 60)}`"


def request_body(record: Logged) -> Excerpt | None:
    """The prompt, the messages and the tools of a request, if this is one."""
    request = _request_in(record)
    return _from_request(request, request) if request else None


def _response(record: Logged) -> list[Logged]:
    if record.has("choices", "candidates"):  # a logger that merges the two bodies
        return [record.holding({key: record.value[key] for key in ("choices", "candidates") if key in record.value})]
    response = record.get(*_RESPONSE, "output") if _holds_words(record.get("output")) else record.get(*_RESPONSE)
    if response.decoded().has(*_A_RESPONSE) or response.decoded().get("role").value == "assistant":
        response = response.decoded()
    if isinstance(response.get("body").decoded().value, dict):
        response = response.get("body").decoded()
    if isinstance(response.value, list) and not all(each.has("role", "call_id", "id") for each in response.each()):
        return response.as_message("assistant")
    return [item for each in response.each() for item in _as_item(each, "assistant")]


def _holds_words(logged: Logged) -> bool:
    """A logger may keep data of its own under a key that an API uses too."""
    return not isinstance(logged.value, dict) or logged.has("parts", "text", "content", "role", "message", *_A_RESPONSE)


def _as_item(logged: Logged, role: str) -> list[Logged]:
    """Some APIs take bare text, and Gemini takes parts without a role."""
    is_bare = isinstance(logged.value, dict) and logged.value.keys() == {"parts"}
    return logged.as_message(role) if is_bare or isinstance(logged.value, str) else [logged]
