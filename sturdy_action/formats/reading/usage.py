"""Which model answered, and its tokens. Input includes cached tokens, and output includes reasoning.

Frameworks and gateways pass on their provider's names for these, so any name can come in any format.
"""

from sturdy_action.core import Json, limits, one_line
from sturdy_action.model import Usage

from .shapes import first

_HOLDERS = ("totalUsage", "usage", "usageMetadata", "usage_metadata")
_INPUT = (
    *("prompt_tokens", "input_tokens", "inputTokens", "promptTokens", "promptTokenCount", "prompt_token_count"),
    *("prompt_eval_count", "total_input_tokens", "request_tokens"),
)
_OUTPUT = (
    *("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "eval_count", "total_output_tokens"),
    *("candidatesTokenCount", "candidates_token_count", "response_tokens"),
)
# Anthropic, Bedrock and Gemini count these apart from the main figure.
_MORE_INPUT = (
    *("cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
    *("toolUsePromptTokenCount", "tool_use_prompt_token_count"),
)
_MORE_OUTPUT = ("thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens")
_COUNTS = frozenset((*_INPUT, *_OUTPUT, *_MORE_INPUT, *_MORE_OUTPUT))


def model_in(response: Json) -> str:
    model = first(response, "model", "modelVersion", "model_version")
    return one_line(model, limits.MODEL_CHARS) if isinstance(model, str) else ""


def usage_in(response: Json) -> Usage | None:
    usage = first(response, *_HOLDERS)
    if not isinstance(usage, dict):
        usage = response
    if _COUNTS.isdisjoint(usage):
        return None
    read = next(iter(_counts(usage, _INPUT)), 0)
    written = next(iter(_counts(usage, _OUTPUT)), 0)
    total = sum(_counts(usage, ("total_tokens",)))
    if "prompt_tokens" in usage:
        # A gateway repeats Anthropic's cache counts beside a figure that has them. Gemini leaves its thoughts out.
        if not any(_counts(usage, _MORE_INPUT)):
            written = max(written, total - read)
        read = max(read, total - written)
    elif not total or total != read + written:
        read += sum(_counts(usage, _MORE_INPUT))
        written += sum(_counts(usage, _MORE_OUTPUT))
    return Usage(read, written) if read or written else None


def total_usage(messages: list[Json]) -> Usage | None:
    """The sum over these messages. A log may split one over several items with its id, and then the last counts."""
    total = None
    for message, following in zip(messages, [*messages[1:], {}], strict=False):
        is_repeated = message.get("id") and message["id"] == following.get("id")
        if message and not is_repeated and (usage := usage_in(message)):
            total = total + usage if total else usage
    return total


def _counts(usage: Json, names: tuple[str, ...]) -> list[int]:
    return [usage[name] for name in names if type(usage.get(name)) is int and 0 <= usage[name] < 10**12]
