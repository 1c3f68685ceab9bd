"""What a function gave back, as a transcript."""

from collections.abc import Container

from msgspec.structs import replace

from sturdy_action.conversation import Turn
from sturdy_action.core import Json, clip, printable
from sturdy_action.formats import read_reply
from sturdy_action.model import Request, Transcript, Usage, failed

_FIX = "Return text, `{tool_calls, text}`, a provider's response or a framework's result"


def read_returned(message: Json, request: Request) -> Transcript:
    """`message` is from the worker's `returned`. What cannot be read is our gap, and never the agent's failure."""
    subject = f"the function returned a `{clip(message['type'], 100)}`"
    if "unreadable" in message:
        return failed("unknown_format", f"{subject}, which cannot be read: {_shown(message['unreadable'])}. {_FIX}.")
    transcript = read_reply(message["reply"], request.conversation)
    if transcript.failure and transcript.failure.cause == "unknown_format":
        return failed("unknown_format", f"{subject}, and {transcript.failure.message}")
    if "tokens" not in message:
        return transcript
    listed = {tool["name"] for tool in request.tools}
    turns = (_marked(turn, message.get("handoffs", ()), listed, message["is_paused"]) for turn in transcript.turns)
    usage = Usage(*message["tokens"]) if any(message["tokens"]) else None
    return replace(transcript, turns=tuple(turn for turn in turns if turn.text or turn.calls), usage=usage)


def _shown(reason: str) -> str:
    return clip(printable(reason), 600)


def _marked(turn: Turn, handoffs: Container[str | None], listed: Container[str | None], is_paused: bool) -> Turn:
    calls = (
        replace(call, handoff=call.name in handoffs, held=call.held or (is_paused and call.is_open))
        for call in turn.calls
        if call.name not in handoffs or call.name in listed
    )
    return replace(turn, calls=tuple(calls))
