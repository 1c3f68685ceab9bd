"""What a tool answered, in every format's spelling."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sturdy_action.core import Json, listed

from .shapes import first

RESULT_KEYS = ("toolResult", "functionResponse", "function_response", "toolResponse", "tool_response")
_RESULT_ENDINGS = ("_result", "-result", "_output")
_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
_VALUE_KEYS = ("content", "output", "response", "result", "errorText", "error")
_FAILED = (
    *("error", "tool-error", "output-error", "error-text", "error-json"),
    *("tool-output-denied", "output-denied", "execution-denied"),
)
_HELD = ("tool-approval-request", "approval-requested")
_INLINE_STATES = ("output-available", "output-error", "output-denied", "approval-requested", "result")


class Result(Struct, frozen=True):
    # Of the call that it answers, as far as the format says.
    id: str | None
    name: str | None
    # None for a call that is held for approval.
    text: str | None
    failed: bool = False


def has_result_tag(part: Json) -> bool:
    kind = str(part.get("type"))
    return kind.endswith(_RESULT_ENDINGS) and kind != "model_output"


def results_in(item: Json, *, is_tool_message: bool = False) -> list[Result]:
    """Those that a message holds in its blocks, or else the one that it is."""
    blocks = [*listed(item.get("parts") or item.get("content")), *listed(item.get("toolResults") or [])]
    inside = [result for block in blocks if isinstance(block, dict) for result in _of_block(block)]
    if has_result_tag(item) or not inside:
        return [_read(item)] if is_tool_message else list(_of_block(item))
    return inside


def _of_block(block: Json) -> Iterator[Result]:
    block = inner if isinstance(inner := block.get("toolInvocation"), dict) else block
    if isinstance(keyed := first(block, *RESULT_KEYS), dict):
        yield _read(keyed)
    elif "state" in block:  # Vercel's UI messages keep a result on its call
        yield from [_read(block)] if block["state"] in _INLINE_STATES else ()
    elif has_result_tag(block) or block.get("type") in (*_HELD, "tool-error", "tool-output-denied"):
        yield _read(block)


def has_failed(holder: Json, value: Any) -> bool:
    # MCP's flag, and Vercel's, stand on the value.
    marked = [holder, value] if isinstance(value, dict) else [holder]
    failed = any(True in (each.get("is_error"), each.get("isError")) or each.get("type") in _FAILED for each in marked)
    is_geminis_error = isinstance(response := holder.get("response"), dict) and bool(response.get("error"))
    return failed or is_geminis_error or holder.get("status") == "error" or holder.get("state") in _FAILED


def _read(holder: Json) -> Result:
    about = call if isinstance(call := holder.get("toolCall"), dict) else holder
    call_id, name = first(about, *_ID_KEYS), first(about, "tool_name", "toolName", "name")
    value = first(holder, *_VALUE_KEYS)
    failed = has_failed(holder, value)
    is_held = holder.get("type") in _HELD or holder.get("state") in _HELD
    return Result(
        None if call_id is None else str(call_id), name and str(name), None if is_held else as_text(value), failed
    )


def as_text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"type", "value"}:
        value = value["value"]
    if isinstance(value, list) and value and all(isinstance(each, dict) and "text" in each for each in value):
        return "\n".join(str(each["text"]) for each in value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
