"""Reasoning that a server left in the text. It is not the reply."""

import re

_TAGGED = r"(?s)<(think|thinking|reasoning)>.*?(?:</\1>|\Z)"
# One message of OpenAI's Harmony format. It may lack its end, and the first one its start.
_HARMONY = (
    r"(?s)(?P<head>(?:<\|start\|>[^<]{0,200})?<\|channel\|>\s*(?P<channel>\w*)(?:[^<]|<\|constrain\|>){0,200})"
    r"<\|message\|>(?P<body>.*?)(?:<\|(?:end|return|call)\|>|(?=<\|start\|>|<\|channel\|>)|\Z)"
)
# The same, from a server that drops special tokens.
_BARE_FINAL = "assistantfinal"


def without_reasoning(text: str) -> str:
    visible = re.sub(_TAGGED, "", text)
    # Some chat templates open the block themselves, so only its end is in the reply.
    visible = visible.rpartition("</think>")[2]
    if "<|channel|>" in visible:
        visible = re.sub(_HARMONY, _final_channel, visible)
    elif visible.startswith("analysis") and _BARE_FINAL in visible:
        thought, _, final = visible.rpartition(_BARE_FINAL)
        call = re.search(r"(?s)(commentary|analysis) to=.*", thought)
        visible = f"{call[0]}\n{final}" if call else final
    return text if visible == text else visible.strip()


def _final_channel(message: re.Match[str]) -> str:
    """A call stays as it is, on whatever channel, so that the checks find it as a leak."""
    before = message.string[max(0, message.start() - 200) : message.start()]
    if "to=" in message["head"] or re.search(r"\bto=[\w.-]+\s*\Z", before):
        return message[0]
    return message["body"] if message["channel"] == "final" else ""
