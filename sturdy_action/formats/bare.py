"""Replies that come without any provider's envelope."""

from sturdy_action.core import Json

from .format import Format, History
from .reading import Draft, is_known_part, read_message, read_parts, read_turns, role_of, unwrapped


class BareMessage(Format):
    """Anthropic's response, a framework's message or event, or an assistant message out of its envelope."""

    def read(self, response: Json, history: History) -> Draft | None:
        from .reading.spellings import plain_messages

        message = unwrapped(response)
        if (plain := plain_messages(response)) != [message]:
            return (
                read_turns(plain)
                if any(role_of(each) == "assistant" or is_known_part(each) for each in plain)
                else None
            )
        role, looks_like_one = role_of(message), "content" in message and message.keys() & {"tool_calls", "stop_reason"}
        return read_message(message) if role == "assistant" or (role is None and looks_like_one) else None


class BarePart(Format):
    """One block of text, or one call."""

    def read(self, response: Json, history: History) -> Draft | None:
        return read_parts(response, Draft()) if is_known_part(response) else None
