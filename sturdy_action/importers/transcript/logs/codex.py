"""Codex CLI's session files, which wrap the items of OpenAI's Responses API."""

import re
from collections import Counter

from sturdy_action.core import SturdyError

from .excerpt import Excerpt, Logged, left_out_lines

# Codex tells the model about the project in messages that have the user's role.
_ITS_OWN_WORDS = (
    r"(?s)\s*(# AGENTS\.md instructions.*|<(?!user_(?:query|request|prompt))([a-z]+_[a-z_]+|skill)>.*</\2>)\s*"
)
_NOT_FOR_THE_MODEL = ("ghost_snapshot", "compaction", "compaction_summary")
_HAS_FAILED = r"(?m)^(Process exited with code|Exit code:) [1-9]"
_NO_PROMPT = "is the output of `codex exec --json`, which lacks the prompt. Import its file in `~/.codex/sessions`."


def sessions(records: list[Logged]) -> list[Excerpt]:
    if any(record.text("type") == "thread.started" for record in records):
        raise SturdyError(records[0].problem(_NO_PROMPT))
    if not any(record.text("type") == "response_item" and record.has("payload") for record in records):
        return []
    found: list[list[Logged]] = [[]]
    for record in records:
        if record.text("type") == "session_meta" and any(line.text("type") == "response_item" for line in found[-1]):
            found.append([])
        found[-1].append(record)
    return list(map(_session, found))


def _session(lines: list[Logged]) -> Excerpt:
    kept: list[Logged] = []
    left_out: Counter[str] = Counter()
    for line in lines:
        item = line.get("payload")
        if line.text("type") != "response_item":
            left_out[f"of the type `{line.text('type')}`"] += 1
            if undone := _undone(item, kept):
                left_out["undone by a rewind"] += undone
                del kept[-undone:]
        elif _is_its_own(item):
            left_out["from Codex itself"] += 1
        elif item.text("type") == "local_shell_call":  # it runs on the user's machine, and not at the provider
            call = {"call_id": item.text("call_id"), "name": "local_shell", "arguments": item.get("action").value}
            kept.append(item.holding({"type": "function_call", **call}))
        elif item.text("type").endswith("_output") and re.search(_HAS_FAILED, item.text("output")[:300]):
            kept.append(item.holding({**item.value, "is_error": True}))
        else:
            kept.append(item)
    return Excerpt(
        (kept or lines)[0], kept, name=lines[0].get("payload").text("id")[-8:], notes=left_out_lines(left_out)
    )


def _undone(event: Logged, kept: list[Logged]) -> int:
    """How many of the last items an event takes back."""
    turns = event.get("num_turns").value
    if event.text("type") != "thread_rolled_back" or not isinstance(turns, int) or turns < 1:
        return 0
    prompts = [position for position, item in enumerate(kept) if item.text("role") == "user"]
    return len(kept) - prompts[-turns:][0] if prompts else 0


def _is_its_own(item: Logged) -> bool:
    if item.text("role") == "user":
        return all(re.fullmatch(_ITS_OWN_WORDS, part.text("text")) for part in item.get("content").each())
    return item.text("role") == "developer" or item.text("type") in _NOT_FOR_THE_MODEL
