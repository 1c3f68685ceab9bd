"""Token counts, under each provider's names for them."""

from sturdy_action.core import Json
from sturdy_action.model import Usage

from .shapes import first

_HOLDERS = ("totalUsage", "usage", "usageMetadata", "usage_metadata")
_INPUT = (
    *("input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "promptTokenCount", "prompt_token_count"),
    *(
        "prompt_eval_count",
        "total_input_tokens",
        "request_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ),
)
_OUTPUT = (
    *("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "eval_count", "total_output_tokens"),
    *("candidatesTokenCount", "candidates_token_count", "thoughtsTokenCount", "thoughts_token_count"),
    "response_tokens",
)
# Counted apart from the main figure, not inside it.
_ON_TOP = ("cache_", "thoughts")


def usage_in(response: Json) -> Usage | None:
    usage = first(response, *_HOLDERS)
    usage = usage if isinstance(usage, dict) else response
    tokens = _total(usage, _INPUT), _total(usage, _OUTPUT)
    return Usage(*tokens) if any(tokens) else None


def total_usage(messages: list[Json]) -> Usage | None:
    """A log that splits one message over several items repeats its id and its usage, so only the last counts."""
    total = None
    for message, following in zip(messages, [*messages[1:], {}], strict=False):
        is_repeated = message.get("id") and message["id"] == following.get("id")
        if message and not is_repeated and (usage := usage_in(message)):
            total = total + usage if total else usage
    return total


def _total(usage: Json, names: tuple[str, ...]) -> int:
    counts = {name: usage[name] for name in names if type(usage.get(name)) is int and 0 <= usage[name] < 10**12}
    main = [number for name, number in counts.items() if not name.startswith(_ON_TOP)]
    return sum(main[:1]) + sum(number for name, number in counts.items() if name.startswith(_ON_TOP))
