"""Frameworks wrap and rename messages. Here each becomes plain messages, which all the readers know."""

import re
from typing import Any

from sturdy_action.core import Json, listed, show

from .hidden import refuse_unread
from .message import role_of, unwrapped
from .results import as_text
from .shapes import UnknownShapeError, an_object, first, objects

# Marks the system message with which a framework turns an answer down and asks for another.
RETRY = "retry"
# Marks a system message that a log repeats for every request.
INSTRUCTIONS = "instructions"

# pydantic-ai gets a structured answer through a tool of its own.
_OUTPUT_TOOL = r"final_result(_\w+)?"
_BOOKKEEPING = r"instruction-.*|.*-delta|capability|"
_MODELS_OWN_ERRORS = r"(?i)MAX_TOKENS|MALFORMED_.*|.*_TOOL_CALLS?|SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII"


def plain_messages(item: Json) -> list[Json]:
    """Messages with a role, and bare blocks. What is in no framework's spelling comes back as it is."""
    if item.get("kind") in ("request", "response") and isinstance(item.get("parts"), list):
        refuse_unread(item, ("parts", "metadata", "provider_details"))
        return _pydantic_request(item) if item["kind"] == "request" else [_pydantic_response(item)]
    if "role" not in item and "type" not in item and _is_adk_event(item):
        return _adk_event(item)
    # The Agents SDK's run items, and Claude's Agent SDK and logs.
    for key, is_wrapper in (("raw_item", True), ("rawItem", True), ("message", item.get("type") in _SPEAKERS)):
        if is_wrapper and isinstance(inner := item.get(key), dict) and (key != "message" or role_of(inner)):
            refuse_unread(item, (key, "agent", "output", "toolUseResult", "tool_use_result", *_LOG_LINKS))
            return [inner]
    return [unwrapped(item)]


_SPEAKERS = ("user", "assistant")
_LOG_LINKS = ("sourceToolUseID", "parent_tool_use_id")


def _is_adk_event(item: Json) -> bool:
    if isinstance(content := item.get("content"), dict):
        return "parts" in content or "author" in item
    return "author" in item and content is None and not item.keys().isdisjoint(("invocation_id", "invocationId"))


def _adk_event(event: Json) -> list[Json]:
    # `actions` are changes of state, and the calls behind them are in `content`.
    refuse_unread(event, ("content", "actions", "output"))
    content, code = an_object(event.get("content")), first(event, "error_code", "errorCode")
    reason = first(event, "finish_reason", "finishReason")
    if code:
        reason = code if re.fullmatch(_MODELS_OWN_ERRORS, str(code)) else "error"
    # A whole event follows its partial ones, and repeats them.
    if event.get("partial") or not (content.get("parts") or reason):
        return []
    role = content.get("role") or ("user" if event.get("author") == "user" else "model")
    usage = first(event, "usage_metadata", "usageMetadata")
    return [{**content, "role": role, "finish_reason": reason, "usage": usage}]


def _pydantic_response(response: Json) -> Json:
    blocks: list[Json] = []
    for part in objects(response["parts"]):
        kind, name = part.get("part_kind"), str(part.get("tool_name"))
        if kind == "tool-call" and re.fullmatch(_OUTPUT_TOOL, name):
            blocks.append({"type": "text", "text": as_text(part.get("args"))})
        elif kind in ("tool-call", "builtin-tool-call"):
            blocks.append({**part, "type": "tool_use" if kind == "tool-call" else "server_tool_use"})
        elif kind == "builtin-tool-return":
            blocks.append(_pydantic_result(part))
        elif kind == "speech":
            blocks.append({"type": "text", "text": part.get("transcript")})
        else:
            blocks.append({**part, "type": "compaction" if kind == "summary" else str(kind)})
    reason = "interrupted" if response.get("state") == "suspended" else response.get("finish_reason")
    return {"role": "assistant", "content": blocks, "finish_reason": reason, "usage": response.get("usage")}


def _pydantic_request(request: Json) -> list[Json]:
    messages: list[Json] = []
    for part in objects(request["parts"]):
        kind, name, content = str(part.get("part_kind")), part.get("tool_name"), part.get("content")
        is_own_tool = name is not None and not re.fullmatch(_OUTPUT_TOOL, str(name))
        if kind == "system-prompt":
            messages.append({"role": "system", "content": content})
        elif kind in ("user-prompt", "speech"):
            said = listed(content if kind == "user-prompt" else part.get("transcript"))
            messages.append({"role": "user", "content": list(map(_pydantic_content, said))})
        elif kind in ("tool-return", "retry-prompt") and is_own_tool:
            messages.append(_pydantic_result(part))
        elif kind in ("retry-prompt", "retry-feedback") or (kind == "tool-return" and part.get("retry")):
            messages.append({"role": "system", "content": as_text(content), RETRY: True})
        elif kind != "tool-return" and not re.fullmatch(_BOOKKEEPING, kind):
            raise UnknownShapeError(f"it has a part of the unknown kind {show(part.get('part_kind'), 60)}")
    roles = [message.get("role") for message in messages]
    if request.get("instructions") and "user" in roles:
        told = {"role": "system", "content": request["instructions"], INSTRUCTIONS: True}
        messages.insert(roles.index("user"), told)
    return messages


def _pydantic_result(part: Json) -> Json:
    failed = part["part_kind"] == "retry-prompt" or part.get("outcome") not in (None, "success")
    about = {key: part.get(key) for key in ("tool_call_id", "tool_name", "content")}
    return {"type": "tool_result", **about, "is_error": failed}


def _pydantic_content(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    kind = str(content.get("kind"))
    if kind in ("text-content", "structured-content"):
        return as_text(content.get("content"))
    return None if kind == "cache-point" else {"type": kind}
