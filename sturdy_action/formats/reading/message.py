"""One chat message: OpenAI's, Anthropic's, Ollama's, Gemini's, Bedrock's, LangChain's or Vercel's."""

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json

from .calls import broken_call, hosted_call, read_call
from .draft import Draft, not_yet_listed
from .hidden import refuse_unread
from .parts import read_parts
from .results import results_in
from .shapes import an_object, first, objects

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
    content = read_parts(message.get(body), Draft())
    read_parts(objects(message.get("incomplete_content")), content)
    content.say(message.get("refusal") or kept.get("refusal"))
    if not content.texts:
        content.say(an_object(message.get("audio")).get("transcript"))
    draft = Draft()
    # The lists come first: beside them, a streamed block may hold only the start of its arguments.
    for listing in filter(None, (*_listings(message), content.calls, *_listings(kept))):
        draft.calls += not_yet_listed(draft.calls, listing)
    draft.texts, draft.ends_in_call, draft.left_out = content.texts, content.ends_in_call, content.left_out
    details = an_object(message.get("response_metadata"))
    draft.results = results_in(message)
    return draft.stopped(first(message, *_STOP_KEYS) or stop_reason(details))


def stop_reason(source: Json) -> object:
    reason = first(source, *_STOP_KEYS) or an_object(source.get("incomplete_details")).get("reason")
    return reason or source.get("status")


def _listings(message: Json) -> list[list[ToolCall]]:
    """One call may be listed in several places."""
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
