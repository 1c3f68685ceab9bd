"""Takes off what frameworks and servers put around a message: wrappers, renamed keys and leftover reasoning."""

import re
from typing import Any

from sturdy_action.core import Json, listed, show

from .calls import refuse_unread
from .message import RETRY, role_of, unwrapped
from .results import MEDIA_TYPES, as_text
from .shapes import UnknownShapeError, an_object, first, objects

# Marks a system message that a log repeats for every request.
INSTRUCTIONS = "instructions"
UNFINISHED = "it ends in a `partial` event. Add the whole event that follows it"

# pydantic-ai gets a structured answer through a tool of its own.
OUTPUT_TOOL = r"final_result(_\w+)?"
_BOOKKEEPING = r"instruction-.*|.*-delta|capability|"
_MODELS_OWN_ERRORS = r"(?i)MAX_TOKENS|MALFORMED_.*|.*_TOOL_CALLS?|SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII"

_TAGGED = r"(?s)<(think|thinking|reasoning)>.*?(?:</\1>|\Z)"
# One message of OpenAI's Harmony format. It may lack its end, and the first one its start.
_HARMONY = (
    r"(?s)(?P<head>(?:<\|start\|>[^<]{0,200})?<\|channel\|>\s*(?P<channel>\w*)(?:[^<]|<\|constrain\|>){0,200})"
    r"<\|message\|>(?P<body>.*?)(?:<\|(?:end|return|call)\|>|(?=<\|start\|>|<\|channel\|>)|\Z)"
)
# The same, from a server that drops special tokens.
_BARE_FINAL = "assistantfinal"


def plain_messages(item: Json) -> list[Json]:
    """Messages with a role, and bare blocks. What is in no framework's spelling comes back as it is."""
    if "role" not in item and (kind := _pydantic_kind(item)):
        refuse_unread(item, ("parts", "metadata", "provider_details"))
        return _pydantic_request(item) if kind == "request" else [_pydantic_response(item)]
    if "role" not in item and "type" not in item and _is_adk_event(item):
        return _adk_event(item)
    if isinstance(inner := first(item, "raw_item", "rawItem"), dict):  # the Agents SDK's run items
        refuse_unread(item, ("raw_item", "rawItem", "agent", "output", "tool_name", "tool_origin"))
        return [inner]
    # Claude Code's logs, and its SDK. They repeat a tool's result beside the message.
    if item.get("type") in ("user", "assistant") and isinstance(inner := item.get("message"), dict) and role_of(inner):
        refuse_unread(item, ("message", "toolUseResult", "tool_use_result"))
        return [inner]
    return [unwrapped(item)]


def listed_messages(holder: Json) -> str | None:
    """The key under which a graph's state, or an ADK session, has its conversation."""
    if isinstance(holder.get("messages"), list) and holder["messages"]:
        return "messages"
    events = holder.get("events")
    if isinstance(events, list) and events and all(isinstance(each, dict) and _is_adk_event(each) for each in events):
        return "events"
    return None


def ends_in_a_piece(items: list[Any]) -> bool:
    last = items[-1] if items else None
    return isinstance(last, dict) and bool(last.get("partial")) and _is_adk_event(last)


def _is_adk_event(item: Json) -> bool:
    if isinstance(content := item.get("content"), dict):
        return "parts" in content or "author" in item
    return "author" in item and content is None and not item.keys().isdisjoint(("invocation_id", "invocationId"))


def _adk_event(event: Json) -> list[Json]:
    # `actions` are changes of state, and the calls behind them are in `content`.
    refuse_unread(event, ("content", "actions", "output"))
    content = an_object(event.get("content"))
    reason = first(event, "finish_reason", "finishReason")
    if code := first(event, "error_code", "errorCode"):
        reason = code if re.fullmatch(_MODELS_OWN_ERRORS, str(code)) else "error"
    # A whole event follows its partial ones, and repeats them.
    if event.get("partial") or not (content.get("parts") or reason):
        return []
    role = content.get("role") or ("user" if event.get("author") == "user" else "model")
    usage = first(event, "usage_metadata", "usageMetadata")
    return [{**content, "role": role, "finish_reason": reason, "usage": usage}]


def _pydantic_kind(item: Json) -> str | None:
    if not isinstance(parts := item.get("parts"), list):
        return None
    if item.get("kind") in ("request", "response"):
        return str(item["kind"])
    if not parts or not isinstance(parts[0], dict) or "part_kind" not in parts[0]:
        return None
    return "request" if str(parts[0]["part_kind"]).endswith(("-prompt", "tool-return")) else "response"


def _pydantic_response(response: Json) -> Json:
    blocks: list[Json] = []
    for part in objects(response["parts"]):
        kind = part.get("part_kind")
        if kind == "tool-call" and re.fullmatch(OUTPUT_TOOL, str(part.get("tool_name"))):
            blocks.append({"type": "text", "text": as_text(part.get("args"))})
        elif kind in ("tool-call", "builtin-tool-call"):
            blocks.append({**part, "type": "tool_use" if kind == "tool-call" else "server_tool_use"})
        elif kind in ("tool-return", "builtin-tool-return"):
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
        kind = str(part.get("part_kind"))
        name = part.get("tool_name")
        content = part.get("content")
        is_own_tool = (name is not None or kind == "tool-return") and not re.fullmatch(OUTPUT_TOOL, str(name))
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
    if request.get("instructions"):
        told = {"role": "system", "content": request["instructions"], INSTRUCTIONS: True}
        messages.insert([*roles, "user"].index("user"), told)
    return messages


def _pydantic_result(part: Json) -> Json:
    failed = part["part_kind"] == "retry-prompt" or part.get("outcome") not in (None, "success")
    content = part.get("content")
    if any(map(_is_pydantic_file, listed(content))):
        said = [_pydantic_content(each) if _is_pydantic_file(each) else as_text(each) for each in listed(content)]
        content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in said]
    about = {"tool_call_id": part.get("tool_call_id"), "tool_name": part.get("tool_name")}
    return {"type": "tool_result", **about, "content": content, "is_error": failed}


def _is_pydantic_file(content: Any) -> bool:
    return isinstance(content, dict) and content.get("kind") in MEDIA_TYPES and "media_type" in content


def _pydantic_content(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    kind = str(content.get("kind"))
    if kind in ("text-content", "structured-content"):
        return as_text(content.get("content"))
    return None if kind == "cache-point" else {"type": kind}


def without_reasoning(text: str) -> str:
    visible = re.sub(_TAGGED, "", text)
    # Some chat templates open the block themselves, so only its end is in the reply.
    visible = visible.rpartition("</think>")[2]
    if "<|channel|>" in visible:
        visible = re.sub(_HARMONY, _final_channel, visible)
    elif visible.startswith("analysis") and _BARE_FINAL in visible:
        thought, _, final = visible.rpartition(_BARE_FINAL)
        call = re.search(r"(?s)(commentary|analysis) to=.*", thought)
        visible = f"{call[0]}\n{final}" if call else final
    return text if visible == text else visible.strip()


def _final_channel(message: re.Match[str]) -> str:
    """What the user sees of a message. A call stays, on whatever channel, so that the checks find it as a leak."""
    before = message.string[max(0, message.start() - 200) : message.start()]
    if "to=" in message["head"] or re.search(r"\bto=[\w.-]+\s*\Z", before):
        return message[0]
    return message["body"] if message["channel"] == "final" else ""
