"""What a tool answered, in every format's spelling."""

import json
from collections.abc import Iterator
from typing import Any

from sturdy_action.conversation import Result
from sturdy_action.core import Json, listed

from .shapes import first, unnested

RESULT_KEYS = ("toolResult", "functionResponse", "function_response", "toolResponse", "tool_response")
_RESULT_ENDINGS = ("_result", "-result", "_output", "_call_response")
_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "callId", "toolCallId", "toolUseId", "id")
_VALUE_KEYS = ("content", "output", "response", "result", "errorText", "error", "parts")
_FAILED = (
    *("error", "tool-error", "output-error", "error-text", "error-json"),
    *("tool-output-denied", "output-denied", "execution-denied"),
)
# Vercel wraps a result as `{type, value}`.
_TAGS = ("text", "json", "content", *_FAILED)
_HELD = ("tool-approval-request", "approval-requested")
_APPROVAL = "tool-approval-response"
_INLINE_STATES = ("output-available", "output-error", "output-denied", "approval-requested", "result")
TEXT_TYPES = ("text", "output_text", "input_text", "incomplete_text")
# Content that is no text, by its type or, for Gemini and Bedrock, its key.
MEDIA_TYPES = (
    *("image", "image_url", "image-url", "input_image", "image-data", "audio", "audio-url", "input_audio"),
    *("video", "video_url", "video-url", "file", "input_file", "file-data", "file-url", "uploaded-file"),
    *("document", "document-url", "text-plain", "container_upload", "media", "binary", "blob", "uri"),
)
MEDIA_KEYS = ("inlineData", "inline_data", "fileData", "file_data", "image", "video", "audio", "document")
# All that a block of content has. A tool's own data may have a `type` or a `text` too, beside other keys.
_BLOCK_KEYS = {
    *("type", "text", "json", "annotations", "citations", "cache_control", "providerOptions", "_meta", "id"),
    *("source", "data", "base64", "url", "image_url", "file_id", "file_url", "filename", "file", "detail", "title"),
    *("mimeType", "mime_type", "mediaType", *MEDIA_KEYS),
}


class LoggedResult(Result, frozen=True):
    # What it holds beside text, as phrases.
    left_out: tuple[str, ...] = ()


def has_result_tag(part: Json) -> bool:
    kind = str(part.get("type"))
    return kind.endswith(_RESULT_ENDINGS) and kind not in ("model_output", "search_result")


def results_in(item: Json, *, is_tool_message: bool = False) -> list[LoggedResult]:
    """The results that a message holds in its blocks, or else the one that it is."""
    apart = item.get("toolResults") or item.get("toolInvocations") or []
    blocks = [*listed(item.get("parts") or item.get("content")), *listed(apart)]
    inside = [result for block in blocks if isinstance(block, dict) for result in _of_block(block)]
    if not inside and blocks and all(isinstance(each, dict) and each.get("type") == _APPROVAL for each in blocks):
        return []
    # What a tool returned is its own data, whatever that looks like.
    if has_result_tag(item) or not inside or (is_tool_message and item.get("tool_call_id")):
        return [_read(item)] if is_tool_message else list(_of_block(item))
    return inside


def _of_block(block: Json) -> Iterator[LoggedResult]:
    if isinstance(inner := block.get("toolInvocation"), dict):
        block = inner
    if isinstance(keyed := first(block, *RESULT_KEYS), dict):
        yield _read(keyed)
    elif "state" in block:  # Vercel's UI messages keep a result on its call
        if block["state"] in _INLINE_STATES:
            yield _read(block)
    elif has_result_tag(block) or block.get("type") in (*_HELD, "tool-error", "tool-output-denied"):
        yield _read(block)


def has_failed(holder: Json, value: Any) -> bool:
    # MCP's flag, and Vercel's, stand on the value.
    marked = [holder, value] if isinstance(value, dict) else [holder]
    failed = any(True in (each.get("is_error"), each.get("isError")) or each.get("type") in _FAILED for each in marked)
    response = holder["response"] if isinstance(holder.get("response"), dict) else {}
    is_geminis_error = bool(response.get("error")) or response.get("status") == "error"
    return failed or is_geminis_error or holder.get("status") == "error" or holder.get("state") in _FAILED


def _read(holder: Json) -> LoggedResult:
    if first(holder, *_VALUE_KEYS) is None:
        holder = unnested(holder)
    about = call if isinstance(call := holder.get("toolCall"), dict) else holder
    call_id = first(about, *_ID_KEYS)
    name = first(about, "tool_name", "toolName", "name")
    value = first(holder, *_VALUE_KEYS)
    failed = has_failed(holder, value) or bool(holder.get("error"))
    if failed and value in (None, ""):
        value = holder.get("error")
    is_held = holder.get("type") in _HELD or holder.get("state") in _HELD
    text, left_out = _content(value)
    if isinstance(holder.get("parts"), list) and holder["parts"] and "response" in holder:  # Gemini's files
        left_out += ("the files of a result",)
    call_id = None if call_id in (None, "") else str(call_id)
    return LoggedResult(call_id, str(name) if name else None, None if is_held else text, failed, left_out)


def as_text(value: Any) -> str:
    return _content(value)[0]


def _content(value: Any) -> tuple[str, tuple[str, ...]]:
    """The text of a result, and what else it holds."""
    if isinstance(value, dict) and value.keys() - {"providerOptions"} == {"type", "value"} and value["type"] in _TAGS:
        value = value["value"]
    blocks = [value] if isinstance(value, dict) and value.keys() == {"type", "text"} else value
    if not isinstance(blocks, list) or not blocks or not all(kinds := list(map(_kind_of_block, blocks))):
        return _dumped(value), ()
    said = [block for block, kind in zip(blocks, kinds, strict=True) if kind in ("text", "json")]
    texts = [_dumped(first(block, "text", "json", "content")) for block in said]
    return "\n".join(texts), tuple(f"the `{kind}` block" for kind in kinds if kind not in ("text", "json"))


def _kind_of_block(block: Any) -> str | None:
    """A block's type, or None for a tool's own data."""
    if not isinstance(block, dict):
        return None
    keys = [key for key, value in block.items() if value is not None]
    if "type" not in keys:
        is_keyed = len(keys) == 1 and (keys[0] in ("text", "json") or isinstance(block[keys[0]], dict))
        return keys[0] if is_keyed and keys[0] in ("text", "json", *MEDIA_KEYS) else None
    if block["type"] in TEXT_TYPES:
        return "text" if "text" in keys or set(keys) == {"type", "content"} else None
    return str(block["type"]) if block["type"] in MEDIA_TYPES and _BLOCK_KEYS.issuperset(keys) else None


def _dumped(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
