"""The blocks inside a message: text, reasoning, calls and results, in every format's spelling."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import show
from sturdy_action.replies.model import make_call

from .calls import broken_call, hosted_call, read_call
from .draft import Draft, Json, UnknownShapeError, an_object, first, objects

_TEXT = ("text", "output_text", "input_text")
_CALLS = ("function", "function_call", "custom_tool_call", "tool_use", "tool_call", "tool-call")
_HOSTED_ENDINGS = ("_call", "_tool_use", "mcp_approval_request")
_NOT_THE_REPLY = (
    *("reasoning", "thinking", "redacted_thinking", "redacted-reasoning", "thought", "compaction", "step-start"),
    *("mcp_list_tools", "mcp_approval_response", "tool-error", "source", "source-url", "source-document"),
    *("image", "image_url", "file", "audio", "container_upload"),
)
_RESULT_ENDINGS = ("_result", "-result", "_output")
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response", "toolResponse", "tool_response")
_UNREAD_KEYS = (
    *_RESULT_KEYS,
    *("reasoningContent", "thoughtSignature", "thought_signature", "codeExecutionResult", "code_execution_result"),
    *("inlineData", "inline_data", "fileData", "file_data", "image", "guardContent", "cachePoint"),
)


def read_parts(content: Any, draft: Draft) -> None:
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            draft.say(part)
        elif isinstance(part.get("type"), str):
            _read_tagged(part, part["type"], draft)
        else:
            _read_keyed(part, draft)


def is_result(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    return str(part.get("type")).endswith(_RESULT_ENDINGS) or first(part, *_RESULT_KEYS) is not None


def is_known_part(part: Json) -> bool:
    kind = str(part.get("type"))
    return kind in (*_TEXT, *_CALLS, *_NOT_THE_REPLY, "refusal") or kind.endswith(_HOSTED_ENDINGS)


def _read_tagged(part: Json, kind: str, draft: Draft) -> None:
    if kind in _TEXT:
        draft.say(part.get("text"))
    elif kind == "refusal":
        draft.say(part.get("refusal"))
    elif kind == "model_output":
        read_parts(part.get("content"), draft)
    elif kind in _CALLS:
        draft.calls.append(read_call(part))
    elif kind == "invalid_tool_call":
        draft.calls.append(broken_call(part))
    elif kind in _NOT_THE_REPLY or kind.endswith(_RESULT_ENDINGS):
        return
    elif kind.endswith(_HOSTED_ENDINGS):
        draft.calls.append(hosted_call(part, kind))
    elif kind == "tool-invocation" and "toolInvocation" in part:
        draft.calls.append(read_call(part["toolInvocation"]))
    elif kind == "dynamic-tool" or kind.startswith("tool-"):  # a Vercel UI message
        name = part.get("toolName") or kind.removeprefix("tool-")
        draft.calls.append(make_call(name, first(part, "input", "rawInput"), hosted=bool(part.get("providerExecuted"))))
    else:
        raise UnknownShapeError(f"it has a block of the unknown type {show(kind, 60)}")


def _read_keyed(part: Json, draft: Draft) -> None:
    """Gemini and Bedrock have no type tag: the key is the type."""
    if (call := first(part, "functionCall", "function_call", "toolUse")) is not None:
        draft.calls.append(read_call(call))
    elif (call := first(part, "toolCall", "tool_call")) is not None:
        name = first(an_object(call), "toolType", "tool_type") or "tool"
        draft.calls.append(hosted_call(call, str(name)))
    elif first(part, "executableCode", "executable_code") is not None:
        draft.calls.append(hosted_call({}, "code_execution"))
    elif part.get("text") is not None:
        if not part.get("thought"):
            draft.say(part["text"])
    elif cited := part.get("citationsContent"):
        read_parts(objects(an_object(cited).get("content")), draft)
    elif first(part, *_UNREAD_KEYS) is None and any(part.values()):
        raise UnknownShapeError(f"it has the unknown block {show(part, 80)}")
