"""An entry of a responses file, or an agent's answer, to a `Reply` and back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from sturdy_action.core import JsonError, compact_json, describe, limits, parse_json, show, too_deep
from sturdy_action.settings import is_remark
from sturdy_action.suite import Message

from .model import AGENT_CAUSES, ERROR_CAUSES, Call, Failure, Reply, Tokens, failed, make_call

_PLAIN = frozenset(("case_id", "trial", "tool_calls", "text"))
_CONTENT = frozenset(("tool_calls", "text", "raw", "failure"))
_ABOUT = frozenset(
    ("case_id", "trial", "stamp", "latency_ms", "usage", "id", "model", "timestamp", "error", "expected")
)
_NOTES = ("notes", "note", "prompt")
_PLAIN_CALL = frozenset(("name", "arguments", "id"))
_REASONING = r"(?s)<(think|thinking|reasoning)>.*?(?:</\1>|\Z)"


def read_reply(answer: Any, conversation: Sequence[Message] = (), *, small: bool = False) -> Reply:
    """Never raises: what cannot be read becomes a reply that says so. `small` vouches for the size and depth."""
    if not small and (refusal := _over_limit(answer)):
        return refusal
    if isinstance(answer, dict) and answer.keys() <= _PLAIN:
        reply = _read_fields(answer, conversation)
    elif isinstance(answer, dict):
        reply = _read_entry(answer, conversation)
        _add_measurements(reply, answer)
    elif isinstance(answer, str | None):
        reply = _read_string(answer or "", conversation)
    else:
        reply = _read_provider(answer, conversation)
    if "<" in reply.text:
        reply.text = _without_reasoning(reply.text)
    if len(reply.calls) > limits.REPLY_CALLS:
        reply.calls = reply.calls[: limits.REPLY_CALLS]
        reply.failure = Failure("oversized", f"the reply has more than the limit of {limits.REPLY_CALLS:,} calls")
    if reply.failure and reply.failure.cause == "truncated" and (reply.calls or reply.text.strip()):
        reply.failure = None  # what did arrive is graded
    return reply


def _over_limit(answer: Any) -> Reply | None:
    try:
        size = len(compact_json(answer))
    except RecursionError:
        size = limits.REPLY_BYTES
    # Each level takes two brackets, so a short reply needs no walk.
    if size > 2 * limits.NESTING and too_deep(answer):
        return failed("oversized", f"the reply nests deeper than the limit of {limits.NESTING} levels")
    if size > limits.REPLY_BYTES:
        return failed("oversized", f"the reply is over the limit of {limits.REPLY_BYTES // limits.MEGABYTE} MB")
    return None


def _read_string(text: str, conversation: Sequence[Message]) -> Reply:
    """Words for the user, unless they are a whole reply as JSON text, which as words would hide its calls."""
    words = Reply(text=text)
    if not text.lstrip().startswith(("{", "[")):
        return words
    from .formats import hidden_calls

    try:
        if not (value := parse_json(text, unique_keys=False)):
            return words
        reply = read_reply(value, conversation)
    except JsonError:
        return words
    except RecursionError:  # each layer of text may nest up to the limit
        return failed("oversized", f"the reply nests deeper than the limit of {limits.NESTING} levels")
    is_unknown = reply.failure and reply.failure.cause == "unknown_format"
    return words if is_unknown and not hidden_calls({"text": value}) else reply


def _read_provider(answer: Any, conversation: Sequence[Message]) -> Reply:
    from .formats import read_any

    return read_any(answer, conversation)


def _read_entry(entry: dict[str, Any], conversation: Sequence[Message]) -> Reply:
    from .formats import error_in, hidden_calls

    if error := error_in(entry):
        return error
    extra = {
        key: value
        for key, value in entry.items()
        if key not in _CONTENT and key not in _ABOUT and value is not None and not is_remark(key)
    }
    wrapped = extra.pop("reply", None)
    if wrapped is None and not _is_ours(entry, extra):
        reply = _read_provider(entry, conversation)
        if not reply.text and isinstance(entry.get("text"), str):
            reply.text = entry["text"]
        return reply
    if extra and (key := hidden_calls(extra)):
        return failed("unknown_format", f"the field `{key}` may hold calls. Move them to `tool_calls`, or remove it.")
    if wrapped is None:
        return _read_fields(entry, conversation)
    if own := [key for key, value in entry.items() if key in _CONTENT and value not in (None, "", [])]:
        return failed("unknown_format", f"the entry has both `reply` and `{own[0]}`. Keep one.")
    return read_reply(wrapped, conversation, small=True)


def _is_ours(entry: dict[str, Any], extra: dict[str, Any]) -> bool:
    """Whether an object has our fields with some extra ones, and is not a provider's reply itself."""
    from .formats import is_provider_reply

    if not entry.keys() & _CONTENT:
        # Any other extra field might be the answer under a name that we do not know.
        is_entry = "case_id" in entry or "reply" in entry
        return is_entry and all(isinstance(value, (int, float)) or key in _NOTES for key, value in extra.items())
    if not extra or entry.get("raw") is not None or entry.get("failure"):
        return True
    listed, is_message = entry.get("tool_calls"), entry.keys() & {"role", "type", "content"}
    if isinstance(listed, list) and (isinstance(entry.get("text"), str) or (listed and not is_message)):
        return True
    return not is_provider_reply(entry)


def _read_fields(entry: dict[str, Any], conversation: Sequence[Message]) -> Reply:
    listed, text, raw = entry.get("tool_calls"), entry.get("text"), entry.get("raw")
    reply = Reply()
    if isinstance(listed, list):
        reply.calls = tuple(map(_read_call, listed))
    elif not _is_blank(listed):
        reply.failure = Failure("malformed", f"expected a list as `tool_calls`, got {describe(listed)}")
    if isinstance(text, str):
        reply.text = text
    elif isinstance(text, (list, dict)):
        reply.failure = Failure("malformed", f"expected a string as `text`, got {describe(text)}")
    elif text is not None:
        reply.text = show(text)
    if not _is_blank(raw):
        _prefer_raw(reply, raw, conversation)
    if stored := entry.get("failure"):
        reply.failure = _read_failure(stored)
    return reply


def _read_failure(stored: Any) -> Failure:
    if isinstance(stored, dict) and stored.get("cause") in AGENT_CAUSES + ERROR_CAUSES:
        return Failure(stored["cause"], str(stored.get("message", "")))
    return Failure("unknown_format", f"expected a known `cause` in `failure`, got {show(stored)}. Record it again.")


def _prefer_raw(reply: Reply, raw: Any, conversation: Sequence[Message]) -> None:
    original = read_reply(raw, conversation, small=True) if isinstance(raw, dict) else Reply()
    reply.adapted, reply.calls, reply.failure = reply.calls + (original.adapted or ()), original.calls, None
    if not isinstance(raw, dict):
        reply.failure = Failure("malformed", f"expected an object as `raw`, got {describe(raw)}")
    elif original.failure:
        reply.failure = Failure(original.failure.cause, f"raw: {original.failure.message}")


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _read_call(call: Any) -> Call:
    if isinstance(call, dict) and call.keys() <= _PLAIN_CALL:
        return make_call(call.get("name"), call.get("arguments"))
    from .formats import read_call

    return read_call(call)


def _without_reasoning(text: str) -> str:
    visible = re.sub(_REASONING, "", text)
    # Some chat templates open the block themselves, so only its end is in the reply.
    visible = visible.rpartition("</think>")[2]
    return text if visible == text else visible.strip()


def _add_measurements(reply: Reply, entry: dict[str, Any]) -> None:
    from .formats import tokens_in

    if type(entry.get("latency_ms")) in (int, float) and 0 <= entry["latency_ms"] < 1e12:
        reply.latency_ms = entry["latency_ms"]
    if isinstance(entry.get("stamp"), str):
        reply.stamp = entry["stamp"]
    reply.tokens = tokens_in(entry) or reply.tokens


def reply_entry(reply: Reply) -> dict[str, Any]:
    """The fields from which `read_reply` gives this reply back."""
    entry: dict[str, Any] = {"tool_calls": list(map(_call_entry, reply.calls)), "text": reply.text}
    if reply.adapted is not None:
        entry["raw"], entry["tool_calls"] = {"tool_calls": entry["tool_calls"]}, list(map(_call_entry, reply.adapted))
    if reply.failure:
        entry["failure"] = reply.failure._asdict()
    if reply.stamp:
        entry["stamp"] = reply.stamp
    if reply.latency_ms is not None:
        entry["latency_ms"] = reply.latency_ms
    if reply.tokens:
        entry["usage"] = _usage(reply.tokens)
    return entry


def _usage(tokens: Tokens) -> dict[str, int]:
    return {"input_tokens": tokens.input, "output_tokens": tokens.output}


def _call_entry(call: Call) -> dict[str, Any]:
    entry = {"name": call.name, "arguments": call.arguments}
    if call.flaw:
        entry["malformed"] = call.flaw
    if call.hosted:
        entry["hosted"] = True
    return entry
