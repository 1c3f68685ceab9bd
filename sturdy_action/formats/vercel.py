from sturdy_action.core import Json

from .format import Format, History
from .reading import Draft, an_object, first, objects, read_message, read_turns, results_in, steps_of

# Read apart from a step's own calls, or no part of the reply.
_AROUND_A_STEP = (
    *("steps", "finalStep", "request", "response", "responseMessages", "initialResponseMessages"),
    *("toolResults", "staticToolResults", "dynamicToolResults", "output", "experimental_output"),
    *("performance", "toolsContext", "runtimeContext", "experimental_context"),
)


class Vercel(Format):
    """A result of the Vercel AI SDK."""

    def read(self, response: Json, history: History) -> Draft | None:
        steps = steps_of(response)
        has_steps = steps and all(step.keys() & {"toolCalls", "finishReason", "content"} for step in steps)
        if not has_steps and (steps or not isinstance(response.get("toolCalls"), list) or "role" in response):
            return None
        draft = Draft()
        for step in steps:
            draft.follow_with(_read_step(step), last_words=True)
            draft.answer(results_in({"toolResults": step.get("toolResults")})).end_turn()
        # The result repeats the calls of all its steps or, in older versions, of the last.
        whole = _read_step(response)
        messages = first(response, "responseMessages") or an_object(response.get("response")).get("messages")
        for listing in (whole, read_turns(objects(messages))):
            draft.merge(listing.all_calls)
        if response.get("text"):
            draft.set_words_aside()
            draft.say(response["text"])
        elif not draft.transcript().text:
            draft.texts = whole.texts
        draft.failure = whole.failure or draft.failure
        return draft


def _read_step(step: Json) -> Draft:
    return read_message({key: value for key, value in step.items() if key not in _AROUND_A_STEP})
