"""Gemini CLI's session files: one object with `messages`, or a line for each change to one. Also its stream."""

import itertools
from collections import Counter
from collections.abc import Iterator

from sturdy_action.core import Json

from .excerpt import Excerpt, Logged, left_out_lines

_ITS_OWN_WORDS = ("<session_context>", "<hook_context>")
_FAILED = ("error", "cancelled")


def sessions(records: list[Logged]) -> list[Excerpt]:
    if records and records[0].text("type") == "init" and records[0].has("session_id"):
        return [Excerpt(records[0], list(_streamed(records)))]
    found: list[list[Logged]] = [[]]
    for record in records:
        if record.has("sessionId") and found[-1] and record.text("sessionId") != found[-1][0].text("sessionId"):
            found.append([])
        found[-1].append(record)
    messages = [list(_latest(lines).values()) for lines in found]
    if not any(each.text("type") == "gemini" and each.has("content") and not each.has("role") for each in messages[0]):
        return []
    return [_session(lines[0], own) for lines, own in zip(found, messages, strict=True)]


def _streamed(events: list[Logged]) -> Iterator[Logged]:
    """The output of `--output-format stream-json`, which has a reply in pieces."""
    for (kind, role), run in itertools.groupby(events, lambda event: (event.text("type"), event.text("role"))):
        first, *rest = run
        if kind == "message":
            yield first.holding({"role": role, "content": "".join(each.text("content") for each in (first, *rest))})
        for event in (first, *rest):
            if kind == "tool_use":
                call = {"id": event.text("tool_id"), "name": event.text("tool_name")}
                yield event.holding({"type": "tool_use", **call, "input": event.get("parameters").value})
            elif kind == "tool_result":
                yield event.holding({**event.value, "tool_call_id": event.text("tool_id")})


def _latest(lines: list[Logged]) -> dict[str, Logged]:
    """A message is written again whenever it grows, and a rewind takes back all from one message on."""
    messages: dict[str, Logged] = {}
    for line in lines:
        while line.text("$rewindTo") in messages:
            messages.popitem()
        held = [*line.get("messages").each(), *line.get("$set").get("messages").each()]
        for message in [line] if line.has("type") else held:
            messages[message.text("id") or f"#{len(messages)}"] = message
    return messages


def _session(start: Logged, messages: list[Logged]) -> Excerpt:
    kept: list[Logged] = []
    left_out: Counter[str] = Counter()
    for message, following in itertools.pairwise([*messages, start]):
        kind = message.text("type")
        parts = _parts(message)
        if kind == "gemini":
            kept += _turn(message)
        elif kind != "user":
            left_out[f"of the type `{kind}`"] += 1
        elif any(_is_its_own(part, following) for part in parts[:1]):
            left_out["from Gemini CLI itself"] += 1
        # A result stands on its call as well.
        elif said := [part for part in parts if "functionResponse" not in part]:
            kept.append(message.holding({"role": "user", "parts": said}))
    return Excerpt(start, kept, name=start.text("sessionId")[:8], notes=left_out_lines(left_out))


def _is_its_own(part: Json, following: Logged) -> bool:
    """Its context, or a command such as `/model`, which the model does not answer."""
    text = str(part.get("text")).lstrip()
    return text.startswith(_ITS_OWN_WORDS) or (text.startswith("/") and following.text("type") != "gemini")


def _turn(message: Logged) -> Iterator[Logged]:
    calls = message.get("toolCalls").each()
    parts = [part for part in _parts(message) if not (calls and "functionCall" in part)]
    for call in calls:
        parts.append({"functionCall": {key: call.get(key).value for key in ("id", "name", "args")}})
    yield message.holding({"role": "model", "parts": parts})
    for call in calls:
        answers = [part.get("functionResponse").get("response") for part in call.get("result").each()]
        answer = next((each for each in answers if each.value), call.get("result"))
        if call.has("result") or call.text("status") in _FAILED:
            about = {"tool_call_id": call.text("id"), "name": call.text("name")}
            content = answer.get("output", "error").value or answer.value
            has_failed = answer.has("error") or call.text("status") in _FAILED
            yield call.holding({"role": "tool", **about, "content": content, "is_error": has_failed})


def _parts(message: Logged) -> list[Json]:
    parts = (each.value for each in message.get("content").each())
    return [part if isinstance(part, dict) else {"text": part} for part in parts]
