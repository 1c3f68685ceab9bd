"""What a framework returns: a result with its steps, a graph's state, or a message out of any envelope."""

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json
from sturdy_action.formats.format import Format
from sturdy_action.formats.reading.calls import refuse_unread
from sturdy_action.formats.reading.draft import Draft
from sturdy_action.formats.reading.message import is_known_part, read_message, read_parts, role_of, unwrapped
from sturdy_action.formats.reading.reader import Reader, read_one, read_turns
from sturdy_action.formats.reading.results import results_in
from sturdy_action.formats.reading.shapes import UnknownShapeError, a_text, an_object, first, objects, steps_of, without
from sturdy_action.formats.reading.spellings import listed_messages, plain_messages

# Read apart from a step's own calls, or no part of the reply.
_AROUND_A_STEP = (
    *("steps", "finalStep", "request", "response", "responseMessages", "initialResponseMessages"),
    *("toolResults", "staticToolResults", "dynamicToolResults", "output", "experimental_output"),
    *("performance", "toolsContext", "runtimeContext", "experimental_context"),
)


class Vercel(Format):
    """A result of the Vercel AI SDK."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        steps = steps_of(response)
        has_steps = steps and all(step.keys() & {"toolCalls", "finishReason", "content"} for step in steps)
        if not has_steps and (steps or not isinstance(response.get("toolCalls"), list) or "role" in response):
            return None
        reader = Reader()
        for step in steps:
            reader.add(read_message(without(step, *_AROUND_A_STEP)), is_answer=True)
            reader.answer(results_in({"toolResults": step.get("toolResults")}))
            reader.builder.end_turn()

        # The result repeats the calls of all its steps or, in older versions, of the last.
        whole = read_message(without(response, *_AROUND_A_STEP))
        messages = first(response, "responseMessages") or an_object(response.get("response")).get("messages")
        for listing in (Reader().add(whole), read_turns(objects(messages))):
            reader.add_to_last_turn(listing=listing.calls)
        if response.get("text"):
            reader.set_words_aside()
            reader.add_to_last_turn(a_text(response["text"]))
        elif not reader.transcript().text:
            reader.add_to_last_turn(whole.text)
        reader.failure = whole.failure or reader.failure
        return reader


class LangChain(Format):
    """A graph's final state, such as LangGraph's, or an ADK session."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not (key := listed_messages(response)):
            return None
        own_data = ("structured_response", "state") if key == "events" else ("structured_response",)
        refuse_unread(response, (key, "__interrupt__", *own_data))
        reader = read_turns(objects(response[key]), history)
        if response.get("__interrupt__"):
            reader.builder.hold_open_calls()
        return reader

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") == "AIMessageChunk" and len(chunks) > 1:
            raise UnknownShapeError("it is a list of LangChain chunks. Add them up with `+`")
        return None


class BareMessage(Format):
    """A framework's message or event, or an assistant message out of its envelope."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        message = unwrapped(response)
        if (plain := plain_messages(response)) != [message]:
            has_a_reply = any(role_of(each) == "assistant" or is_known_part(each) for each in plain)
            return read_turns(plain) if has_a_reply else None
        role = role_of(message)
        looks_like_one = role is None and "content" in message and "tool_calls" in message
        return read_one(message) if role == "assistant" or looks_like_one else None


class BarePart(Format):
    """One block of text, or one call."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        return Reader().add(read_parts(response, Draft())) if is_known_part(response) else None
