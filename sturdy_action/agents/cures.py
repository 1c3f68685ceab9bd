"""The setting to change, where an endpoint refuses what every request holds."""

import contextlib
import re

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import Tree, read_document
from sturdy_action.settings import FILE_NAMES, Settings

from .refusals import Refusal

_FOR_DEAD_ENDS = {
    "quota": "The key's quota or credit is used up, so waiting will not help. Raise it, or use another key.",
    "responses_only": "Set `api: openai-responses`.",
    "no_tools": "Set `model` to one that can call tools.",
}
_UNWANTED = (
    r"(?i)deprecated|unsupported|not support|not permitted|extra_forbidden|unrecognized|unknown|only the default"
)


def cure_for(refusal: Refusal, url: str, settings: Settings, tree: Tree) -> Problem | None:
    """None where the next case may fare better."""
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
