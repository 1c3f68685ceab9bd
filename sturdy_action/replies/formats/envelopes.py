"""The outer shape of each provider's whole response. A reader returns None for another's."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.suite import Message

from .calls import hosted_call
from .draft import Draft
from .hidden import refuse_unread
from .message import read_message, role_of, stop_reason, unwrapped
from .parts import is_known_part, read_parts
from .shapes import Json, an_object, first, objects, only
from .transcript import read_transcript, read_turns

Conversation = Sequence[Message]

# A response repeats these parts of its request.
_ECHOED = ("instructions", "input", "tools", "tool_choice", "prompt", "metadata", "generation_config")
_HISTORY = ("automaticFunctionCallingHistory", "automatic_function_calling_history")
_STEP_CALLS = ("content", "toolCalls", "staticToolCalls", "dynamicToolCalls")
_VERCEL = (
    *_STEP_CALLS,
    *("steps", "finalStep", "request", "response", "responseMessages", "initialResponseMessages"),
    *("toolResults", "staticToolResults", "dynamicToolResults", "output", "experimental_output"),
    *("performance", "toolsContext", "runtimeContext", "experimental_context"),
)


def openai_chat(response: Json, conversation: Conversation) -> Draft | None:
    if not isinstance(response.get("choices"), list):
        return None
    choice = only(response["choices"], "choices")
    if choice.get("message") is None:
        return None
    refuse_unread(response, ("choices", *_ECHOED))
    refuse_unread(choice, ("message",))
    draft = read_message(an_object(choice["message"]))
    draft.stopped(choice.get("finish_reason"))
    return draft


def openai_responses(response: Json, conversation: Conversation) -> Draft | None:
    if not isinstance(response.get("output"), list):
        return None
    refuse_unread(response, ("output", *_ECHOED))
    draft = read_turns(objects(response["output"]))
    draft.stopped(stop_reason(response))
    return draft


def bedrock(response: Json, conversation: Conversation) -> Draft | None:
    output = response.get("output")
    if not isinstance(output, dict) or not ("message" in output or "stopReason" in response):
        return None
    refuse_unread(response, ("output",))
    refuse_unread(output, ("message",))
    draft = read_message(an_object(output.get("message")))
    draft.stopped(response.get("stopReason"))
    return draft


def gemini(response: Json, conversation: Conversation) -> Draft | None:
    feedback = an_object(first(response, "promptFeedback", "prompt_feedback"))
    if not response.get("candidates") and not first(feedback, "blockReason", "block_reason"):
        return None
    refuse_unread(response, ("candidates", "parsed", *_HISTORY))
    # A blocked prompt has no candidate. That is an answer of a kind: the user gets nothing.
    candidate = only(response.get("candidates") or [{}], "candidates")
    refuse_unread(candidate, ("content",))
    last = read_message(an_object(candidate.get("content")))
    grounding = an_object(first(candidate, "groundingMetadata", "grounding_metadata"))
    # A search may leave no part behind, only its queries.
    if first(grounding, "webSearchQueries", "web_search_queries") and not any(each.call.hosted for each in last.calls):
        last.add(hosted_call({}, "google_search"))
    last.stopped(first(candidate, "finishReason", "finish_reason"))
    draft = read_transcript(objects(first(response, *_HISTORY)), conversation)
    draft.follow_with(last, last_words=True)
    return draft


def ollama(response: Json, conversation: Conversation) -> Draft | None:
    message = response.get("message")
    if not isinstance(message, dict) or role_of(message) != "assistant":
        return None
    refuse_unread(response, ("message",))
    draft = read_message(message)
    draft.stopped("in_progress" if response.get("done") is False else stop_reason(response))
    return draft


def gemini_interaction(response: Json, conversation: Conversation) -> Draft | None:
    steps = _steps(response)
    if not steps or not all("type" in step for step in steps):
        return None
    refuse_unread(response, ("steps", *_ECHOED))
    draft = read_transcript(steps, conversation)
    draft.stopped(response.get("status"))
    return draft


def vercel(response: Json, conversation: Conversation) -> Draft | None:
    steps = _steps(response)
    has_steps = steps and all(step.keys() & {"toolCalls", "finishReason", "content"} for step in steps)
    if not has_steps and (steps or not isinstance(response.get("toolCalls"), list) or "role" in response):
        return None
    draft = Draft()
    for step in steps:
        draft.follow_with(_vercel_step(step), last_words=True)
    # The result repeats the calls of all its steps or, in older versions, of the last.
    whole = _vercel_step(response)
    messages = first(response, "responseMessages") or an_object(response.get("response")).get("messages")
    for listing in (whole, read_turns(objects(messages))):
        draft.merge(listing.calls)
    if response.get("text"):
        draft.texts = []
        draft.say(response["text"])
    draft.texts = draft.texts or whole.texts
    draft.failure = whole.failure or draft.failure
    return draft


def _steps(response: Json) -> list[Json]:
    steps = response.get("steps")
    return steps if isinstance(steps, list) and all(isinstance(step, dict) for step in steps) else []


def _vercel_step(step: Json) -> Draft:
    return read_message({key: value for key, value in step.items() if key in _STEP_CALLS or key not in _VERCEL})


def message_list(response: Json, conversation: Conversation) -> Draft | None:
    """A graph's final state, such as LangGraph's."""
    if not isinstance(response.get("messages"), list) or not response["messages"]:
        return None
    refuse_unread(response, ("messages", "structured_response"))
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
    if not is_known_part(response):
        return None
    draft = Draft()
    read_parts(response, draft)
    return draft


# The first that knows a response reads it. Vercel's `output` is the user's own data, so it precedes the others.
READERS = (
    *(gemini_interaction, vercel, openai_chat, openai_responses, bedrock, gemini, ollama),
    *(bare_message, message_list, bare_item),
)
