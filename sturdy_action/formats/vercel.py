from sturdy_action.conversation import Conversation
from sturdy_action.core import Json

from .format import Format
from .reading import (
    Draft,
    Reader,
    a_text,
    an_object,
    first,
    objects,
    read_message,
    read_one,
    read_turns,
    results_in,
    steps_of,
)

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
            reader.add(_read_step(step), is_answer=True)
            reader.answer(results_in({"toolResults": step.get("toolResults")}))
            reader.builder.end_turn()

        # The result repeats the calls of all its steps or, in older versions, of the last.
        whole = _read_step(response)
        messages = first(response, "responseMessages") or an_object(response.get("response")).get("messages")
        for listing in (read_one(whole), read_turns(objects(messages))):
            reader.add_to_last_turn(listing=listing.calls)
        if response.get("text"):
            reader.set_words_aside()
            reader.add_to_last_turn(a_text(response["text"]))
        elif not reader.transcript().text:
            reader.add_to_last_turn(whole.text)
        reader.failure = whole.failure or reader.failure
        return reader


def _read_step(step: Json) -> Draft:
    return read_message({key: value for key, value in step.items() if key not in _AROUND_A_STEP})
