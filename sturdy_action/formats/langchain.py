from sturdy_action.core import Json

from .format import Format, History
from .reading import Draft, Result, UnknownShapeError, objects, read_conversation, refuse_unread


class LangChain(Format):
    """A graph's final state, such as LangGraph's."""

    def read(self, response: Json, history: History) -> Draft | None:
        if not isinstance(response.get("messages"), list) or not response["messages"]:
            return None
        refuse_unread(response, ("messages", "structured_response", "__interrupt__"))
        draft = read_conversation(objects(response["messages"]), history)
        waiting = [call for call in draft.calls if call.is_open] if response.get("__interrupt__") else []
        return draft.answer(Result(call.id, call.name, None) for call in waiting)

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") == "AIMessageChunk" and len(chunks) > 1:
            raise UnknownShapeError("it is a list of LangChain chunks. Add them up with `+`")
        return None
