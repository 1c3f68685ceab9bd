from sturdy_action.conversation import Conversation
from sturdy_action.core import Json

from .format import Format
from .reading import Reader, UnknownShapeError, listed_messages, objects, read_after, refuse_unread


class LangChain(Format):
    """A graph's final state, such as LangGraph's, or an ADK session."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not (key := listed_messages(response)):
            return None
        refuse_unread(response, (key, "structured_response", "__interrupt__", *(["state"] if key == "events" else ())))
        reader = read_after(objects(response[key]), history)
        if response.get("__interrupt__"):
            reader.builder.hold_open_calls()
        return reader

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") == "AIMessageChunk" and len(chunks) > 1:
            raise UnknownShapeError("it is a list of LangChain chunks. Add them up with `+`")
        return None
