"""Claude Code's session files, in which the conversation lies among lines of many other kinds."""

from collections import Counter
from typing import Any

from sturdy_action.core import listed

from .excerpt import Excerpt, Logged, left_out_lines

_LOCAL_OUTPUT = ("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>", "[Request interrupted by user")
_NO_PROMPT = (
    "is a stream of the Claude Agent SDK, which lacks the prompt. Import its file in `~/.claude/projects`, or add a "
    'first line: `{"type": "user", "message": {"role": "user", "content": "..."}}`.'
)


def sessions(records: list[Logged]) -> list[Excerpt]:
    if not any(_is_a_message(record) for record in records):
        return []
    found: dict[str, list[Logged]] = {}
    session_of: dict[str, str] = {}
    session = next(filter(_is_a_message, records)).text("sessionId", "session_id")
    for record in records:
        # A resumed session goes on under a new id.
        if _is_a_message(record):
            session = session_of.get(_parent(record), record.text("sessionId", "session_id") or session)
        if uuid := record.text("uuid"):
            session_of.setdefault(uuid, session)
        found.setdefault(session, []).append(record)
    return [_session(name, lines) for name, lines in found.items()]


def _session(name: str, lines: list[Logged]) -> Excerpt:
    has_main_line = any(_is_a_message(line) and not _is_a_subagents(line) for line in lines)
    rewound = _rewound(lines)
    seen: set[str] = set()
    kept: list[Logged] = []
    left_out: Counter[str] = Counter()
    for line in lines:
        uuid = line.text("uuid")
        if uuid and uuid in seen:
            left_out["written twice"] += 1
        elif not _is_a_message(line):
            left_out[f"of the type `{line.text('type')}`"] += 1
        elif has_main_line and _is_a_subagents(line):
            left_out["of subagents"] += 1
        elif uuid in rewound:
            left_out["undone by a rewind"] += 1
        elif _is_the_programs_own(line, is_first=not kept):
            left_out["from Claude Code itself"] += 1
            # A command that the program answers itself never reaches the model.
            if _words(line).startswith("<local-command-std") and kept and "<command-name>" in _words(kept[-1]):
                kept.pop()
                left_out["from Claude Code itself"] += 1
        else:
            kept.append(line)
        seen.add(uuid)
    is_a_stream = lines[0].text("subtype") == "init" and not any(map(_is_a_prompt, lines))
    problems = (lines[0].problem(_NO_PROMPT),) if is_a_stream else ()
    return Excerpt((kept or lines)[0], _whole_messages(kept), None, name[:8], left_out_lines(left_out), problems)


def _whole_messages(lines: list[Logged]) -> list[Logged]:
    """Each block of a reply has a line of its own, and the first result may come before the last call."""
    messages: list[Logged] = []
    blocks_of: dict[str, list[Any]] = {}
    for line in lines:
        message = line.get("message")
        reply_id = message.text("id")
        content = message.value.get("content")
        if _is_a_prompt(line):
            blocks_of.clear()
        if reply_id in blocks_of:
            blocks_of[reply_id] += listed(content)
            continue
        if reply_id and isinstance(content, list):
            content = blocks_of[reply_id] = list(content)
        messages.append(message.holding({"role": line.value["type"], "content": content}))
    return messages


def _rewound(lines: list[Logged]) -> set[str]:
    """After a rewind, the new prompt has the same parent as the one that it replaces."""
    prompts = [line for line in lines if _is_a_prompt(line) and _parent(line) and not _is_a_subagents(line)]
    latest = {_parent(line): line.text("uuid") for line in prompts}
    undone = {line.text("uuid") for line in prompts} - set(latest.values())
    for line in lines:
        if _parent(line) in undone:
            undone.add(line.text("uuid"))
    return undone - {""}


def _is_a_message(line: Logged) -> bool:
    return line.text("type") in ("user", "assistant") and line.get("message").has("content")


def _is_a_prompt(line: Logged) -> bool:
    has_results = any(block.has("tool_use_id") for block in line.get("message").get("content").each())
    is_the_users = _is_a_message(line) and line.value["type"] == "user"
    return is_the_users and not has_results and not _is_the_programs_own(line, is_first=False)


def _is_a_subagents(line: Logged) -> bool:
    return bool(line.get("isSidechain", "parent_tool_use_id").value)


def _is_the_programs_own(line: Logged, *, is_first: bool) -> bool:
    if line.get("isCompactSummary").value:  # it stands for the earlier turns, which matters only if they are gone
        return not is_first
    is_synthetic = line.get("message").text("model") == "<synthetic>"
    return is_synthetic or bool(line.get("isMeta", "isApiErrorMessage").value) or _words(line).startswith(_LOCAL_OUTPUT)


def _words(line: Logged) -> str:
    blocks = line.get("message").get("content").each()[:1]
    return "".join(block.value if isinstance(block.value, str) else block.text("text") for block in blocks).lstrip()


def _parent(line: Logged) -> str:
    return line.text("parentUuid", "logicalParentUuid")
