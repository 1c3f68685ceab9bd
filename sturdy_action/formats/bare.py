"""Replies that come without any provider's envelope."""

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json

from .format import Format
from .reading import (
    Draft,
    Reader,
    is_known_part,
    plain_messages,
    read_message,
    read_one,
    read_parts,
    read_turns,
    role_of,
    unwrapped,
)


class BareMessage(Format):
    """Anthropic's response, a framework's message or event, or an assistant message out of its envelope."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        message = unwrapped(response)
        if (plain := plain_messages(response)) != [message]:
            has_a_reply = any(role_of(each) == "assistant" or is_known_part(each) for each in plain)
            return read_turns(plain) if has_a_reply else None
        role = role_of(message)
        looks_like_one = role is None and "content" in message and message.keys() & {"tool_calls", "stop_reason"}
        return read_one(read_message(message)) if role == "assistant" or looks_like_one else None


class BarePart(Format):
    """One block of text, or one call."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        return read_one(read_parts(response, Draft())) if is_known_part(response) else None
