"""One chat message: OpenAI's, Anthropic's, Ollama's, Gemini's, Bedrock's, LangChain's or Vercel's."""

from __future__ import annotations

from .calls import broken_call, hidden_calls, read_call
from .draft import Draft, Json, UnknownShapeError, an_object, first, objects
from .parts import read_parts

_LANGCHAIN_ROLES = {"ai": "assistant", "human": "user", "system": "system", "tool": "tool"}
_ROLES = {"model": "assistant", "developer": "system", "function": "tool"}
_READ = (
    *("content", "parts", "tool_calls", "toolCalls", "toolInvocations", "function_call"),
    *("invalid_tool_calls", "tool_call_chunks", "additional_kwargs", "response_metadata", "usage"),
)


def unwrapped(message: Json) -> Json:
    """LangChain's two nested serialisations as its flat one."""
    if message.get("lc") and isinstance(message.get("id"), list) and message["id"]:
        return {**an_object(message.get("kwargs")), "type": message["id"][-1]}
    if isinstance(message.get("data"), dict) and _langchain_role(message):
        return {**message["data"], "type": message["type"]}
    return message


def role_of(message: Json) -> str | None:
    role = message.get("role")
    return _ROLES.get(role, role) if isinstance(role, str) else _langchain_role(message)


def _langchain_role(message: Json) -> str | None:
    return _LANGCHAIN_ROLES.get(str(message.get("type")).removesuffix("Chunk").removesuffix("Message").lower())


def read_message(message: Json) -> Draft:
    if key := hidden_calls({key: value for key, value in message.items() if key not in _READ}):
        raise UnknownShapeError(f"the field `{key}` may hold calls")
    draft = Draft()
    read_parts(message.get("parts") or message.get("content") or message.get("text"), draft)
    draft.say(message.get("refusal"))
    # One call may be listed in several places; it counts once.
    in_content, draft.calls = draft.calls, []
    _read_listed_calls(message, draft)
    if not draft.calls and not in_content:
        _read_listed_calls(an_object(message.get("additional_kwargs")), draft)
    listed = [call.name for call in draft.calls]
    for call in in_content:
        if call.name in listed:
            listed.remove(call.name)
        else:
            draft.calls.append(call)
    details = an_object(message.get("response_metadata"))
    draft.stopped(message.get("stop_reason") or first(details, "finish_reason", "stop_reason", "done_reason"))
    return draft


def _read_listed_calls(message: Json, draft: Draft) -> None:
    # A LangChain chunk repairs cut-off JSON in `tool_calls`; only its chunks show what was sent.
    if chunks := message.get("tool_call_chunks"):
        draft.calls += map(read_call, objects(chunks))
        return
    for key in ("tool_calls", "toolCalls", "toolInvocations"):
        if listed := message.get(key):
            draft.calls += map(read_call, objects(listed))
            break
    draft.calls += map(broken_call, objects(message.get("invalid_tool_calls")))
    if message.get("function_call") and not draft.calls:
        draft.calls.append(read_call(message["function_call"]))
