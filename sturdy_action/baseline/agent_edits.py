"""What a change does to the agent's settings, its system prompt and its watched files."""

import contextlib
from collections.abc import Iterator

from sturdy_action.core import SturdyError, count, json_text, word_differences
from sturdy_action.files import Tree
from sturdy_action.git import BaseUnavailableError
from sturdy_action.model import AgentEdit
from sturdy_action.settings import Settings, system_prompt
from sturdy_action.store import Watch

_SETTINGS = ("model", "params", "api", "endpoint", "function", "command")
_MOST_FILES = 10
_MOST_BYTES = 200_000

Side = tuple[Tree, Settings, Watch]


def edits_to_the_agent(base: Side, head: Side) -> Iterator[AgentEdit]:
    """Only for the reader, so what cannot be read is left out."""
    for name in _SETTINGS:
        values = [settings.get(name) for _, settings, _ in (base, head)]
        if values[0] != values[1]:
            before, after = (each if isinstance(each, str) else json_text(each) if each else "" for each in values)
            yield from (AgentEdit("setting", name, "has changed", *each) for each in word_differences(before, after))
    with contextlib.suppress(SturdyError, BaseUnavailableError):
        before, after = (system_prompt(tree, settings) or "" for tree, settings, _ in (base, head))
        name = head[1].system_prompt or "system-prompt"
        yield from (AgentEdit("prompt", name, "has changed", *each) for each in word_differences(before, after))
    with contextlib.suppress(SturdyError, BaseUnavailableError):
        yield from _files(base, head)


def _files(base: Side, head: Side) -> Iterator[AgentEdit]:
    then, now = ({**watch.listed, **watch.own} for _, _, watch in (base, head))
    differing = sorted(
        path for path in {*then, *now} if then.get(path) != now.get(path) and path != head[1].system_prompt
    )
    # A file that only joins or leaves `watch` is no edit.
    paths = [path for path in differing if (path in then and path in now) or base[0].kind(path) != head[0].kind(path)]
    for path in paths[:_MOST_FILES]:
        if path not in then or path not in now:
            yield AgentEdit("file", path, "is new" if path in now else "is gone")
            continue
        contents = [tree.read(path) for tree, _, _ in (base, head)]
        is_text = all(len(each) < _MOST_BYTES and b"\0" not in each for each in contents)
        words = word_differences(*(each.decode(errors="replace") for each in contents)) if is_text else []
        yield from (AgentEdit("file", path, "has changed", *each) for each in words or [("", "")])
    if more := len(paths[_MOST_FILES:]):
        yield AgentEdit("setting", "watch", f"has {count(more, 'more changed file')}")
