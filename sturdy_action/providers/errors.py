"""What an endpoint's answer means when it is no reply: to wait, to give up on the case, or to stop."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from sturdy_action.core import JsonError, Problem, SturdyError, one_line, parse_json
from sturdy_action.core.http import retry_after
from sturdy_action.files import Tree, read_document
from sturdy_action.formats import ErrorBody, error_body, result_in
from sturdy_action.settings import FILE_NAMES, Settings

from .quirks import PROVIDERS, DeadEnd

_BUSY = (408, 409, 425, 429)
_FOR_DEAD_ENDS = {
    "quota": "The key's quota or credit is used up, so waiting will not help. Raise it, or use another key.",
    "responses_only": "Set `api: openai-responses`.",
    "no_tools": "Set `model` to one that can call tools.",
}
_UNWANTED = (
    r"(?i)deprecated|unsupported|not support|not permitted|extra_forbidden|unrecognized|unknown|only the default"
)


class Refusal(Struct, frozen=True):
    status: int
    error: ErrorBody
    headers: Mapping[str, str]

    def __str__(self) -> str:
        return f"HTTP {self.status}: {one_line(self.error.message, 300).rstrip('.') or 'no body'}"

    @property
    def dead_end(self) -> DeadEnd | None:
        if self.status in (401, 402):
            return "key" if self.status == 401 else "quota"
        return next(filter(None, (each.dead_end(self.error) for each in PROVIDERS)), None)

    @property
    def is_a_result(self) -> bool:
        """The model's own mistake is graded. Another try could turn it into a pass."""
        return result_in(self.error) is not None

    @property
    def may_pass(self) -> bool:
        """A request that is larger than a minute's tokens is a 429 too."""
        if self.dead_end or self.is_a_result or re.match(r"Request too large", self.error.message):
            return False
        told = self.headers.get("x-should-retry")
        return told == "true" or (told != "false" and self.is_outage)

    @property
    def is_outage(self) -> bool:
        return self.status >= 500 or self.status in _BUSY

    @property
    def asked_wait(self) -> float | None:
        waits = (retry_after(self.headers), *(each.wait_in(self.error) for each in PROVIDERS))
        return next((wait for wait in waits if wait is not None), None)


NO_CONNECTION = Refusal(503, ErrorBody(""), {})


def refusal_in(status: int, headers: Mapping[str, str], text: str, *, is_model: bool) -> Refusal | None:
    """An agent's service may answer with an error of its own, which is its reply."""
    answer: Any = None
    if status >= 300 or (is_model and '"error"' in text):
        with contextlib.suppress(JsonError):
            answer = parse_json(text)
    error = error_body(answer)
    if status >= 300:
        return Refusal(status, error or error_body({"error": answer}) or ErrorBody(text), headers)
    return Refusal(error.status or 502, error, headers) if error else None


def cure_for(refusal: Refusal, url: str, settings: Settings, tree: Tree) -> Problem | None:
    """The setting to change, where the endpoint would refuse every request. None if the next case may fare better."""
    said, message = f"`{url}` answered {refusal}.", refusal.error.message
    if refusal.dead_end in _FOR_DEAD_ENDS:
        return Problem(f"{said} {_FOR_DEAD_ENDS[refusal.dead_end]}")
    if refusal.status in (403, 404, 405) or 300 <= refusal.status < 400:
        return Problem(f"{said} Check `endpoint`, `api`, `model` and what the key may use.")
    for name, value in (settings.params or {}).items() if re.search(_UNWANTED, message) else ():
        is_named = refusal.error.fields.get("param") == name or re.search(rf"\b{re.escape(name)}\b", message)
        if is_named and value is not None:
            return Problem(f"{said} Delete `{name}` from `params`.", *_line_of(name, tree))
    return None


def _line_of(parameter: str, tree: Tree) -> tuple[str | None, int | None]:
    for path in filter(tree.kind, FILE_NAMES):
        with contextlib.suppress(SturdyError, LookupError, TypeError):
            document = read_document(tree, path)
            if parameter in document.data["params"]:
                return path, document.line(["params", parameter])
    return None, None
