from sturdy_action.core import Json

from .format import Format, History
from .reading import Draft, Result, UnknownShapeError, objects, read_conversation, refuse_unread


class LangChain(Format):
    """A graph's final state, such as LangGraph's, or an ADK session."""

    def read(self, response: Json, history: History) -> Draft | None:
        from .reading.spellings import listed_messages

        if not (key := listed_messages(response)):
            return None
        refuse_unread(response, (key, "structured_response", "__interrupt__", *(["state"] if key == "events" else ())))
        draft = read_conversation(objects(response[key]), history)
        waiting = [call for call in draft.calls if call.is_open] if response.get("__interrupt__") else []
        return draft.answer(Result(call.id, call.name, None) for call in waiting)

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") == "AIMessageChunk" and len(chunks) > 1:
            raise UnknownShapeError("it is a list of LangChain chunks. Add them up with `+`")
        return None
