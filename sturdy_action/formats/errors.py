"""What a provider says when it gives no reply, from any of the shapes that it comes in."""

from typing import Any

from msgspec import Struct

from sturdy_action.core import Json, json_text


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

    def part(self, key: str) -> Json:
        return value if isinstance(value := self.fields.get(key), dict) else {}


def error_body(answer: Any) -> ErrorBody | None:
    """Gemini puts it in a list, and OpenRouter may put it in a choice."""
    answer = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    if not isinstance(answer, dict):
        return None
    choices = answer.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    error = answer.get("error") or choice.get("error") or (answer if answer.get("object") == "error" else None)
    if not error:
        return ErrorBody("the model stopped with an error") if choice.get("finish_reason") == "error" else None
    if not isinstance(error, dict):
        return ErrorBody(error if isinstance(error, str) else json_text(error))
    message = error.get("message")
    return ErrorBody(message if isinstance(message, str) else json_text(message or error), error)
