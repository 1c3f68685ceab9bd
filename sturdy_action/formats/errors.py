"""What a provider says when it gives no reply, from any of the shapes that it comes in."""

import contextlib
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, JsonError, clip, json_text, listed, parse_json
from sturdy_action.model import Failure, Transcript, one_turn

from .reading.calls import read_call

_TOOL_NAME = r"""(?:<function=|"name"\s*:\s*"|(?:call|for) tool '?)([\w.-]+)"""


class ErrorBody(Struct, frozen=True):
    message: str
    fields: Json = {}

    @property
    def status(self) -> int | None:
        """The HTTP status that it stands for, where it came inside a 200."""
        code = self.fields.get("code")
        return code if type(code) is int and 400 <= code < 600 else None

    def has_code(self, *codes: str) -> bool:
        return any(self.fields.get(key) in codes for key in ("code", "type"))


def error_body(answer: Any) -> ErrorBody | None:
    """The error in an answer, if any. Gemini puts it in a list, and OpenRouter may put it in a choice."""
    if isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    if not isinstance(answer, dict):
        return None
    choices = answer.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    error = answer.get("error") or choice.get("error")
    if not error and answer.get("object") == "error":
        error = answer
    if not error:
        return ErrorBody("the model stopped with an error") if choice.get("finish_reason") == "error" else None
    if not isinstance(error, dict):
        return ErrorBody(error if isinstance(error, str) else json_text(error))
    message = error.get("message")
    return ErrorBody(message if isinstance(message, str) else json_text(message or error), error)


def result_in(error: ErrorBody) -> Transcript | None:
    """What the model did, where the error is its doing or its filter's. None of these was tried on the real service."""
    if _is_filtered(error):
        return Transcript()
    if error.has_code("tool_use_failed"):  # Groq: groq/groq-typescript#28
        generated = str(error.fields.get("failed_generation") or "")
        return one_turn(generated) if "did not call a tool" in error.message else _broken_call(generated, error)
    if error.message.startswith("error parsing tool call"):  # Ollama, as a 500: ollama/ollama#17638
        return _broken_call(error.message.partition("raw='")[2].rpartition("', err=")[0], error)
    return None


def _is_filtered(error: ErrorBody) -> bool:
    if error.has_code("content_filter", "content_policy_violation"):  # Azure: openai/openai-agents-python#806
        return True
    if error.has_code("invalid_prompt") and "flagged" in error.message:  # OpenAI
        return True
    metadata = error.fields.get("metadata")
    has_flagged_input = isinstance(metadata, dict) and "flagged_input" in metadata
    is_flagged = has_flagged_input or re.search(r"moderation|flagged", error.message)
    return error.status == 403 and bool(is_flagged)  # OpenRouter's page on errors


def _broken_call(generated: str, error: ErrorBody) -> Transcript:
    """The call that the provider could not parse. A real client raises here, so the run ends with it."""
    why = f"the provider could not read the model's call: {clip(error.message, 300)}"
    calls = []
    with contextlib.suppress(JsonError):
        calls = [call for call in map(read_call, listed(parse_json(generated, unique_keys=False))) if call.name]
    named = re.search(_TOOL_NAME, f"{generated} {error.message}")
    calls = calls or [ToolCall(named[1] if named else None, generated)]
    return replace(one_turn("", *(replace(call, malformed=why) for call in calls)), failure=Failure("malformed", why))
