"""The outer shape of each provider's whole response. A reader returns None for another's."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.suite import Message

from .calls import read_call
from .draft import Draft, Json, an_object, first, objects, only
from .message import read_message, role_of, unwrapped
from .parts import is_known_part, read_parts
from .transcript import read_transcript, read_turns

Conversation = Sequence[Message]


def openai_chat(response: Json, conversation: Conversation) -> Draft | None:
    if not isinstance(response.get("choices"), list):
        return None
    choice = only(response["choices"], "choices")
    if choice.get("message") is None:
        return None
    draft = read_message(an_object(choice["message"]))
    draft.stopped(choice.get("finish_reason"))
    return draft


def openai_responses(response: Json, conversation: Conversation) -> Draft | None:
    if not isinstance(response.get("output"), list):
        return None
    draft = read_turns(objects(response["output"]))
    draft.stopped(an_object(response.get("incomplete_details")).get("reason") or response.get("status"))
    return draft


def bedrock(response: Json, conversation: Conversation) -> Draft | None:
    output = response.get("output")
    if not isinstance(output, dict) or not ("message" in output or "stopReason" in response):
        return None
    draft = read_message(an_object(output.get("message")))
    draft.stopped(response.get("stopReason"))
    return draft


def gemini(response: Json, conversation: Conversation) -> Draft | None:
    feedback = an_object(first(response, "promptFeedback", "prompt_feedback"))
    if not response.get("candidates"):
        # A blocked prompt is an answer of a kind: the user gets nothing.
        return Draft() if first(feedback, "blockReason", "block_reason") else None
    history = first(response, "automaticFunctionCallingHistory", "automatic_function_calling_history")
    draft = read_transcript(objects(history), conversation)
    candidate = only(response["candidates"], "candidates")
    draft.follow_with(read_message(an_object(candidate.get("content"))))
    draft.stopped(first(candidate, "finishReason", "finish_reason"))
    return draft


def ollama(response: Json, conversation: Conversation) -> Draft | None:
    message = response.get("message")
    if not isinstance(message, dict) or role_of(message) != "assistant":
        return None
    draft = read_message(message)
    draft.stopped(first(response, "done_reason", "finish_reason"))
    return draft


def steps(response: Json, conversation: Conversation) -> Draft | None:
    """Vercel's `generateText`, or Gemini's Interactions API."""
    listed = response.get("steps")
    if not isinstance(listed, list) or not listed or not all(isinstance(step, dict) for step in listed):
        listed = [response] if isinstance(response.get("toolCalls"), list) and "role" not in response else None
    if not listed or not all(step.keys() & {"toolCalls", "finishReason", "type", "content"} for step in listed):
        return None
    draft = Draft()
    for step in listed:
        draft.follow_with(_step(step))
    if not draft.calls:
        draft.calls += map(read_call, objects(response.get("toolCalls")))
    if isinstance(response.get("text"), str) and response["text"]:
        draft.texts = [response["text"]]
    draft.stopped(first(response, "finishReason", "status"))
    return draft


def _step(step: Json) -> Draft:
    draft = Draft()
    if "type" not in step:
        return read_message({key: step.get(key) for key in ("content", "text", "toolCalls")})
    if step["type"] != "user_input":
        read_parts(step, draft)
    return draft


def message_list(response: Json, conversation: Conversation) -> Draft | None:
    """A graph's final state, such as LangGraph's."""
    if not isinstance(response.get("messages"), list) or not response["messages"]:
        return None
    return read_transcript(objects(response["messages"]), conversation)


def bare_message(response: Json, conversation: Conversation) -> Draft | None:
    """Anthropic's response, LangChain's AIMessage, or an assistant message out of its envelope."""
    message = unwrapped(response)
    role = role_of(message)
    if role == "assistant" or (
        role is None and "content" in message and message.keys() & {"tool_calls", "stop_reason"}
    ):
        return read_message(message)
    return None


def bare_item(response: Json, conversation: Conversation) -> Draft | None:
    if not is_known_part(response) and first(response, "functionCall", "toolUse") is None:
        return None
    draft = Draft()
    read_parts(response, draft)
    return draft


# Each with the keys that it reads; calls under any other key are refused.
READERS = (
    (openai_chat, ("choices",)),
    (openai_responses, ("output", "instructions", "input")),
    (bedrock, ("output",)),
    (gemini, ("candidates", "automaticFunctionCallingHistory", "automatic_function_calling_history")),
    (ollama, ("message",)),
    (steps, ("steps", "content", "request", "response", "responseMessages", "finalStep", "toolCalls", "toolResults",
             "staticToolCalls", "dynamicToolCalls", "staticToolResults", "dynamicToolResults")),
    (message_list, ("messages",)),
    (bare_message, None),
    (bare_item, None),
)  # fmt: skip
