"""One chat message and its blocks, as OpenAI, Anthropic, Ollama, Gemini, Bedrock, LangChain or Vercel spell it."""

from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, show

from .calls import broken_call, hosted_call, marked_malformed, read_call, refuse_unread
from .draft import Draft, not_yet_listed
from .results import MEDIA_KEYS, MEDIA_TYPES, RESULT_KEYS, TEXT_TYPES, has_result_tag, results_in
from .shapes import UnknownShapeError, an_object, first, objects

# Marks the system message with which a framework turns an answer down and asks for another.
RETRY = "retry"
_ROLES = {"model": "assistant", "developer": "system", "function": "tool", "human": "user", "ai": "assistant"}
# LangChain's messages and the steps of Gemini's Interactions API have a type in place of a role.
_TYPE_ROLES = {
    "ai": "assistant",
    "human": "user",
    "system": "system",
    "tool": "tool",
    "model_output": "assistant",
    "user_input": "user",
    "system_input": "system",
}
_LISTS = ("tool_calls", "toolCalls", "toolInvocations", "staticToolCalls", "dynamicToolCalls")
_LISTED = (
    *(*_LISTS, "function_call", "invalid_tool_calls", "tool_call_chunks", "tool_outputs", "executed_tools"),
    *("refusal", "parsed"),
)
_READ = (*_LISTED, "incomplete_content", "additional_kwargs", "response_metadata")
_STOP_KEYS = ("stop_reason", "finish_reason", "done_reason", "stopReason", "finishReason")

# The types of blocks.
_CALLS = ("function", "function_call", "custom_tool_call", "tool_use", "tool_call", "tool-call", "tool_call_chunk")
_HOSTED_ENDINGS = ("_call", "_tool_use", "mcp_approval_request", "program")
_NOT_THE_REPLY = (
    *("reasoning", "thinking", "redacted_thinking", "incomplete_thinking", "redacted-reasoning", "reasoning_content"),
    *("thought", "reasoning-file", "reasoning_deadline", "current_time_reminder", "fallback"),
    *("step-start", "source", "source-url", "source-document", "reference"),
)
# Part of the conversation, but neither text nor a call.
_OTHER_CONTENT = (*MEDIA_TYPES, "compaction", "search_result")
# These describe tools, or refer to a call that has a block of its own.
ABOUT_TOOLS = (
    *("mcp_list_tools", "mcp_tool_listing", "additional_tools", "configuration_update", "mcp_approval_response"),
    *("tool-error", "tool-approval-request", "tool-approval-response", "tool-output-denied"),
)

# The keys of blocks that have no type.
_CALL_KEYS = ("functionCall", "function_call", "toolUse")
_HOSTED_KEYS = ("toolCall", "tool_call", "executableCode", "executable_code")
_OTHER_KEYS = (
    *("text", "citationsContent", "reasoningContent", "thought", "thoughtSignature", "thought_signature"),
    *("codeExecutionResult", "code_execution_result", "guardContent", "cachePoint"),
)
_KEYS = (*RESULT_KEYS, *_CALL_KEYS, *_HOSTED_KEYS, *MEDIA_KEYS, *_OTHER_KEYS)


def unwrapped(message: Json) -> Json:
    """LangChain's two nested serialisations as its flat one."""
    if message.get("lc") and isinstance(message.get("id"), list) and message["id"]:
        refuse_unread(message, ("kwargs",))
        return {**an_object(message.get("kwargs")), "type": message["id"][-1]}
    if isinstance(message.get("data"), dict) and (_role_by_type(message) or message.get("type") == "chat"):
        refuse_unread(message, ("data",))
        return {**message["data"], "type": message["type"]}
    return message


def role_of(message: Json) -> str | None:
    role = message.get("role")
    return _ROLES.get(role, role) if isinstance(role, str) else _role_by_type(message)


def _role_by_type(message: Json) -> str | None:
    kind = str(message.get("type")).removesuffix("Chunk").removesuffix("Message").lower()
    # A call has this type too, but no content.
    if kind == "function" and not message.keys().isdisjoint(("content", "data")):
        return "tool"
    return _TYPE_ROLES.get(kind)


def read_message(message: Json) -> Draft:
    body = next((key for key in ("parts", "content", "text") if message.get(key)), "content")
    refuse_unread(message, (*_READ, body))
    kept = an_object(message.get("additional_kwargs"))  # LangChain's copy of the provider's own fields
    refuse_unread(kept, _LISTED)
    draft = read_parts(message.get(body), Draft())
    read_parts(objects(message.get("incomplete_content")), draft)
    draft.say(message.get("refusal") or kept.get("refusal"))
    if not draft.texts:
        draft.say(an_object(message.get("audio")).get("transcript"))
    calls: list[ToolCall] = []
    # The lists come first: beside them, a streamed block may hold only the start of its arguments.
    for listing in filter(None, (*_listings(message), draft.calls, *_listings(kept))):
        calls += not_yet_listed(calls, listing)
    draft.calls = calls
    draft.results = results_in(message)
    details = an_object(message.get("response_metadata"))
    return draft.stopped(first(message, *_STOP_KEYS) or stop_reason(details))


def stop_reason(source: Json) -> object:
    reason = first(source, *_STOP_KEYS) or an_object(source.get("incomplete_details")).get("reason")
    return reason or source.get("status")


def _listings(message: Json) -> list[list[ToolCall]]:
    """Each of a message's lists of calls. One call may be in several."""
    if message.keys().isdisjoint(_LISTED):
        return []
    # A LangChain chunk repairs cut-off JSON in `tool_calls`; only its chunks show what was sent.
    listings = [list(map(read_call, objects(message.get(key) or None))) for key in ("tool_call_chunks", *_LISTS)]
    listings[1] += map(broken_call, objects(message.get("invalid_tool_calls")))
    if message.get("function_call"):
        listings.append([read_call(message["function_call"])])
    # Groq lists the tools that it ran itself.
    executed = [hosted_call(call, str(call.get("type") or "")) for call in objects(message.get("executed_tools"))]
    return [*listings, executed, read_parts(objects(message.get("tool_outputs")), Draft()).calls]


def read_parts(content: Any, draft: Draft) -> Draft:
    """Adds text, one block or a list of these to the draft, and returns that."""
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            draft.say(part)
        elif not isinstance(kind := part.get("type"), str):
            _read_keyed(part, draft)
        elif call := _call_in(part, kind):
            draft.add(call)
        else:
            _read_other_part(part, kind, draft)
    return draft


def is_result(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    kind = str(part.get("type"))
    is_tagged = has_result_tag(part) and not _is_ui_call(part, kind)
    return is_tagged or first(part, *RESULT_KEYS) is not None


def is_call_part(part: Json) -> bool:
    kind = str(part.get("type"))
    return kind in _CALLS or kind.endswith(_HOSTED_ENDINGS) or _is_ui_call(part, kind)


def is_known_part(part: Json) -> bool:
    kind = str(part.get("type"))
    is_content = kind in (*TEXT_TYPES, *_NOT_THE_REPLY, *_OTHER_CONTENT, "refusal")
    return is_content or is_call_part(part) or first(part, *_CALL_KEYS) is not None


def _is_ui_call(part: Json, kind: str) -> bool:
    """Whether it is a call of Vercel's UI messages. Their type is `tool-<name>`, which can look like any other."""
    if not kind.startswith("tool-"):
        return kind == "dynamic-tool"
    return "state" in part or kind not in (*_CALLS, *ABOUT_TOOLS, "tool-result", "tool-invocation")


def _call_in(part: Json, kind: str) -> ToolCall | None:
    if _is_ui_call(part, kind):
        return read_call({"toolName": kind.removeprefix("tool-"), **part})
    if kind in _CALLS or (kind == "custom" and "custom" in part):
        return read_call(part)
    if kind == "tool-invocation":
        return read_call(part.get("toolInvocation"))
    if kind == "invalid_tool_call":
        return broken_call(part)
    if kind == "incomplete_tool_use":
        call = read_call({**part, "input": part.get("partial_json")})
        return marked_malformed(call, "the reply stopped before its end")
    if kind.endswith(_HOSTED_ENDINGS):
        return replace(hosted_call(part, kind), held=kind == "mcp_approval_request")
    return None


def _read_other_part(part: Json, kind: str, draft: Draft) -> None:
    if kind in ABOUT_TOOLS or is_result(part):
        return
    if kind in TEXT_TYPES:
        draft.say(_words_of(part))
    elif kind in _OTHER_CONTENT:
        draft.left_out.append(f"the `{kind}` block")
    elif kind == "refusal":
        draft.say(part.get("refusal"))
    elif kind not in _NOT_THE_REPLY and not kind.startswith("data-") and not (kind == "custom" and "kind" in part):
        raise UnknownShapeError(f"it has a block of the unknown type {show(kind, 60)}")
    refuse_unread(part, ("parsed", "parsed_output", "tool_changes"))


def _words_of(part: Json) -> Any:
    """A text block's words. OpenTelemetry has them under `content`, and OpenAI's Assistants one level down."""
    words = first(part, "text", "content", "value")
    if part.keys().isdisjoint(("text", "content", "value")):
        raise UnknownShapeError(f"the block {show(part, 80)} has no `text`")
    return words["value"] if isinstance(words, dict) and "value" in words else words


def _read_keyed(part: Json, draft: Draft) -> None:
    """Reads a block of Gemini or Bedrock, whose key is its type."""
    if first(part, *_KEYS) is None and any(value is not None for value in part.values()):
        raise UnknownShapeError(f"it has the unknown block {show(part, 80)}")
    refuse_unread(part, _KEYS)
    if not part.get("thought"):
        draft.say(part.get("text"))
        draft.left_out += (f"the `{key}` block" for key in MEDIA_KEYS if part.get(key) is not None)
    draft.say(an_object(an_object(part.get("guardContent")).get("text")).get("text"))
    read_parts(objects(an_object(part.get("citationsContent")).get("content")), draft)
    for key in _CALL_KEYS:
        if part.get(key) is not None:
            draft.add(read_call(part[key]))
    if (call := first(part, "toolCall", "tool_call")) is not None:
        draft.add(hosted_call(call, str(first(an_object(call), "toolType", "tool_type") or "tool")))
    if first(part, "executableCode", "executable_code") is not None:
        draft.add(hosted_call({}, "code_execution"))
