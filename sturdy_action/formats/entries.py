"""An entry of a responses file, or an agent's answer, to a `Transcript` and back."""

import contextlib
from typing import Any, Literal, get_args

import msgspec
from msgspec.structs import asdict, replace

from sturdy_action.conversation import NO_HISTORY, Conversation, Review, Stop, ToolCall, Turn
from sturdy_action.core import (
    Json,
    JsonError,
    compact_json,
    describe,
    is_remark,
    limits,
    listed,
    parse_json,
    show,
    too_deep,
)
from sturdy_action.model import Failure, Transcript, failed, kept_output, one_turn
from sturdy_action.model.verdict import FailureCause

from .dispatch import error_in, is_provider_reply, read_provider
from .format import Api
from .reading.calls import hidden_calls, read_call
from .reading.results import as_text, has_failed
from .reading.shapes import UnknownShapeError, a_text, an_object, objects
from .reading.spellings import without_reasoning
from .reading.usage import model_in, usage_in

_CONTENT = frozenset(("tool_calls", "text", "raw", "failure", "stopped_by"))
_ABOUT = frozenset("case_id trial stamp latency_ms usage id model timestamp error expected judged printed".split())
_OWN_KEYS = _CONTENT | _ABOUT
_PLAIN = frozenset(("case_id", "trial", "tool_calls", "text"))
_NOTES = ("notes", "note", "prompt")
_BESIDE_TURNS = _ABOUT.union(_NOTES, ("turns", "failure"))
_TURN_KEYS = ("role", "step", "text", "tool_calls", "approve", "resume", "handoffs", "stopped_by", "state")
_REVIEWS: tuple[Literal["approve", "resume"], ...] = ("approve", "resume")
_FLAGS = ("failed", "held", "no_stub", "handoff")
_OUTCOME_KEYS = frozenset(("result", *_FLAGS))
_TOO_DEEP = failed("oversized", f"the reply nests deeper than the limit of {limits.NESTING} levels")


def read_reply(answer: Any, history: Conversation = NO_HISTORY) -> Transcript:
    """What an agent did, from its answer in any format. What cannot be read gives a transcript that says so."""
    try:
        if refusal := _over_limit(answer):
            return refusal
        if isinstance(answer, dict) and _PLAIN.issuperset(answer):  # as most entries are
            return tidied(_read_fields(answer, history))
        if isinstance(answer, dict):
            return tidied(_with_measurements(_read_entry(answer, history), answer))
        if isinstance(answer, str | None):
            return tidied(_read_string(answer or "", history))
        return tidied(_read_any(answer, history))
    except RecursionError:  # also where each layer of JSON inside a string nests up to the limit
        return _TOO_DEEP


def read_answer(api: Api, answer: Any, history: Conversation = NO_HISTORY) -> Transcript:
    """As `read_reply`, for what this API answered. The model's turn keeps its `native` form, to go back unchanged."""
    transcript = read_reply(answer, history)
    turns = list(transcript.turns)
    with contextlib.suppress(LookupError, TypeError, AttributeError, UnknownShapeError):  # it spoke another format
        turns[-1] = replace(turns[-1], native=tuple(api.native_turn(answer)))
    return replace(transcript, turns=tuple(turns))


def _over_limit(answer: Any) -> Transcript | None:
    size = len(compact_json(answer))
    # Each level takes two brackets, so a short reply needs no walk.
    if size > 2 * limits.NESTING and too_deep(answer):
        return _TOO_DEEP
    if size > limits.REPLY_BYTES:
        return failed("oversized", f"the reply is over the limit of {limits.REPLY_BYTES // limits.MEGABYTE} MB")
    return None


def tidied(transcript: Transcript) -> Transcript:
    """Without the model's reasoning, and within the limit on calls."""
    for turn in transcript.turns:
        if "<" in turn.text or "<" in turn.aside or "assistantfinal" in turn.text:
            transcript = replace(transcript, turns=tuple(map(_visible, transcript.turns)))
            break
    calls = transcript.calls
    if len(calls) > limits.REPLY_CALLS:
        failure = Failure("oversized", f"the reply has more than the limit of {limits.REPLY_CALLS:,} calls")
        kept = Turn("assistant", transcript.text, calls[: limits.REPLY_CALLS], adapted=transcript.adapted)
        return replace(transcript, turns=(kept,), failure=failure)
    if transcript.failure and transcript.failure.cause == "truncated" and (calls or transcript.text.strip()):
        return replace(transcript, failure=None)  # what did arrive is graded
    return transcript


def _visible(turn: Turn) -> Turn:
    if turn.role == "user":
        return turn
    return replace(turn, text=without_reasoning(turn.text), aside=without_reasoning(turn.aside))


def _read_string(text: str, history: Conversation) -> Transcript:
    """Words for the user, unless they are a whole reply as JSON text, which as words would hide its calls."""
    try:
        value = parse_json(text, unique_keys=False) if text.lstrip().startswith(("{", "[")) else None
    except JsonError:
        value = None
    if not value:
        return one_turn(text)
    transcript = read_reply(value, history)
    is_unknown = transcript.failure and transcript.failure.cause == "unknown_format"
    return one_turn(text) if is_unknown and not hidden_calls({"text": value}) else transcript


def _read_any(answer: Any, history: Conversation) -> Transcript:
    try:
        return read_provider(answer, history)
    except UnknownShapeError as error:
        fix = 'Return a provider\'s response as it came, or `{"tool_calls": [...], "text": "..."}`.'
        return failed("unknown_format", f"the reply cannot be read: {error}. {fix}")


def _read_entry(entry: Json, history: Conversation) -> Transcript:
    if error := error_in(entry):
        return error
    # Beside other content, `turns` is an extra field like any other.
    if isinstance(entry.get("turns"), list) and all(map(is_remark, entry.keys() - _BESIDE_TURNS)):
        return _read_whole(entry)
    extra = {key: entry[key] for key in entry if key not in _OWN_KEYS and entry[key] is not None and not is_remark(key)}
    wrapped = extra.pop("reply", None)
    if wrapped is None and not _is_ours(entry, extra):
        transcript = _read_any(entry, history)
        if not transcript.text and isinstance(entry.get("text"), str):
            return replace(transcript, turns=transcript.turns + one_turn(entry["text"]).turns)
        return transcript
    if extra and (key := hidden_calls(extra)):
        return failed("unknown_format", f"the field `{key}` may hold calls. Move them to `tool_calls`, or remove it.")
    if wrapped is None:
        return _read_fields(entry, history)
    if own := [key for key, value in entry.items() if key in _CONTENT and value not in (None, "", [])]:
        return failed("unknown_format", f"the entry has both `reply` and `{own[0]}`. Keep one.")
    return read_reply(wrapped, history)


def _is_ours(entry: Json, extra: Json) -> bool:
    """Whether an object has our fields with some extra ones, and is not a provider's reply itself."""
    if _CONTENT.isdisjoint(entry):
        # Any other extra field might be the answer under a name that we do not know.
        is_entry = "case_id" in entry or "reply" in entry or entry.keys() <= {"trial"}
        return is_entry and all(isinstance(value, (int, float)) or key in _NOTES for key, value in extra.items())
    if not extra or entry.get("raw") is not None or entry.get("failure"):
        return True
    calls = entry.get("tool_calls")
    is_message = entry.keys() & {"role", "type", "content"}
    if isinstance(calls, list) and (isinstance(entry.get("text"), str) or (calls and not is_message)):
        return True
    return not is_provider_reply(entry)


def _read_fields(entry: Json, history: Conversation) -> Transcript:
    failure = None
    written = entry.get("tool_calls")
    calls = tuple(map(_read_own_call, written)) if isinstance(written, list) else ()
    if not isinstance(written, list) and not _is_blank(written):
        failure = Failure("malformed", f"expected a list as `tool_calls`, got {describe(written)}")
    text = entry.get("text")
    if isinstance(text, (list, dict)):
        failure = Failure("malformed", f"expected a string as `text`, got {describe(text)}")
        text = ""
    elif not isinstance(text, str):
        text = "" if text is None else show(text)
    adapted = None
    if not _is_blank(raw := entry.get("raw")):
        original = _read_raw(raw, history)
        adapted = calls + (original.adapted or ())
        calls = original.calls
        failure = original.failure
    if stored := entry.get("failure"):
        failure = _read_failure(stored)
    is_silence = not text and not calls and adapted is None
    transcript = Transcript(() if is_silence else (Turn("assistant", text, calls, adapted=adapted),), failure)
    try:
        return transcript.ending_with(stopped_by=stop) if (stop := _read_stop(entry)) else transcript
    except UnknownShapeError as error:
        return failed("unknown_format", f"{error}. Correct it.")


def _read_stop(holder: Json) -> Stop | None:
    """A guardrail's name, or `{"interrupt": [names]}`."""
    if not (written := holder.get("stopped_by")):
        return None
    pairs = written.items() if isinstance(written, dict) else [("guardrail", written)]
    try:
        [stop] = msgspec.convert([(kind, listed(names)) for kind, names in pairs], list[Stop])
    except ValueError:
        wanted = 'a guardrail\'s name, or `{"interrupt": "name"}`'
        raise UnknownShapeError(f"`stopped_by` is {wanted}, unlike {describe(written)}") from None
    return stop


def _read_whole(entry: Json) -> Transcript:
    failure = _read_failure(entry["failure"]) if entry.get("failure") else None
    try:
        return Transcript(tuple(map(_read_turn, objects(entry["turns"]))), failure)
    except UnknownShapeError as error:
        return failed("unknown_format", f"`turns` cannot be read: {error}. Correct it.")


def _read_turn(turn: Json) -> Turn:
    reviews = [Review(key, turn[key]) for key in _REVIEWS if key in turn]
    role = turn.get("role", "user" if reviews else "assistant")
    if role not in ("assistant", "user") or any(key not in _TURN_KEYS and not is_remark(key) for key in turn):
        raise UnknownShapeError(f"a turn has `text`, `tool_calls` and perhaps `role: user`, unlike {describe(turn)}")
    step = turn.get("step")
    if step is not None and (role != "user" or type(step) is not int or step < 2):
        raise UnknownShapeError(f"`step` is a number from 2 on a user's turn, unlike in {describe(turn)}")
    if reviews:
        return reviews[0].turn(step)
    calls = tuple(map(_read_own_call, objects(turn.get("tool_calls"))))
    handoffs, state = tuple(map(a_text, listed(turn.get("handoffs") or []))), turn.get("state")
    said = Turn(role, a_text(turn.get("text")), calls, step=step)
    return replace(said, handoffs=handoffs, stopped_by=_read_stop(turn), state=state and an_object(state))


def _read_own_call(written: Any) -> ToolCall:
    if isinstance(written, dict) and len(written) == 2:  # as nearly every recorded call is
        name, arguments = written.get("name"), written.get("arguments")
        if isinstance(name, str) and isinstance(arguments, dict) and name.strip():
            return ToolCall(name, arguments)
    call = read_call(written)
    if not isinstance(written, dict) or _OUTCOME_KEYS.isdisjoint(written):
        return call
    result = as_text(written["result"]) if "result" in written else None
    flags = {flag: written.get(flag) is True for flag in _FLAGS}
    if has_failed(written, written.get("result")):
        flags["failed"] = True
    return replace(call, result=result, **flags)


def _read_raw(raw: Any, history: Conversation) -> Transcript:
    if not isinstance(raw, dict):
        return failed("malformed", f"expected an object as `raw`, got {describe(raw)}")
    original = read_reply(raw, history)
    if failure := original.failure:
        return replace(original, failure=Failure(failure.cause, f"raw: {failure.message}"))
    return original


def _read_failure(stored: Any) -> Failure:
    if isinstance(stored, dict) and stored.get("cause") in get_args(FailureCause):
        return Failure(stored["cause"], str(stored.get("message", "")))
    return Failure("unknown_format", f"expected a known `cause` in `failure`, got {show(stored)}. Record it again.")


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _with_measurements(transcript: Transcript, entry: Json) -> Transcript:
    latency = entry.get("latency_ms")
    stamp = entry.get("stamp")
    printed = entry.get("printed")
    answers_id = entry.get("_answers_id")
    is_latency = isinstance(latency, (int, float)) and not isinstance(latency, bool) and 0 <= latency < 1e12
    return replace(
        transcript,
        latency_ms=latency if is_latency else transcript.latency_ms,
        stamp=stamp if isinstance(stamp, str) else transcript.stamp,
        usage=usage_in(entry) or transcript.usage,
        output=kept_output(printed) if isinstance(printed, str) else transcript.output,
        model=model_in(entry) or transcript.model,
        answers_id=answers_id if isinstance(answers_id, str) else "",
        is_further=entry.get("_further") is True,
        is_withheld=entry.get("_withheld") is True,
    )


def reply_entry(transcript: Transcript, *, with_turns: bool = False) -> Json:
    """The fields from which `read_reply` gives the same calls and text back; `with_turns`, their results too."""
    if with_turns:
        entry: Json = {"turns": list(map(_turn_entry, transcript.with_adapted_calls().turns))}
    else:
        entry = {"tool_calls": list(map(_call_entry, transcript.calls)), "text": transcript.text}
        if transcript.adapted is not None:
            entry["raw"] = {"tool_calls": entry["tool_calls"]}
            entry["tool_calls"] = list(map(_call_entry, transcript.adapted))
        if stop := transcript.stopped_by:
            entry["stopped_by"] = {stop.kind: list(stop.names)}
    if transcript.failure:
        entry["failure"] = asdict(transcript.failure)
    if transcript.stamp:
        entry["stamp"] = transcript.stamp
    if transcript.latency_ms is not None:
        entry["latency_ms"] = transcript.latency_ms
    if transcript.usage:
        entry["usage"] = asdict(transcript.usage)
    if transcript.model:
        entry["model"] = transcript.model
    if transcript.output:
        entry["printed"] = transcript.output
    marks = {
        "_answers_id": transcript.answers_id,
        "_further": transcript.is_further,
        "_withheld": transcript.is_withheld,
    }
    entry.update((key, value) for key, value in marks.items() if value)
    return entry


def _turn_entry(turn: Turn) -> Json:
    entry: Json = {} if turn.role == "assistant" else {"role": turn.role}
    if turn.step:
        entry["step"] = turn.step
    if turn.review:
        return entry | dict([turn.review])
    if turn.handoffs:
        entry["handoffs"] = list(turn.handoffs)
    if turn.text or not turn.calls:
        entry["text"] = turn.text
    if turn.calls:
        entry["tool_calls"] = [_call_entry(call, with_result=True) for call in turn.calls]
    if turn.stopped_by:
        entry["stopped_by"] = {turn.stopped_by.kind: list(turn.stopped_by.names)}
    if turn.state is not None:
        entry["state"] = turn.state
    return entry


def _call_entry(call: ToolCall, *, with_result: bool = False) -> Json:
    entry = {"name": call.name, "arguments": call.arguments}
    if call.malformed:
        entry["malformed"] = call.malformed
    if call.hosted:
        entry["hosted"] = True
    if with_result:
        if call.result is not None:
            entry["result"] = call.result
        entry.update({flag: True for flag in _FLAGS if getattr(call, flag)})
    return entry
