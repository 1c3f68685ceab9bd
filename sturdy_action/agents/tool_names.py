"""Tool names that model APIs accept, such as `math_hypot` for `math.hypot`, and the way back."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from sturdy_action.model import Request, ToolCall, Turn


class ToolNames:
    def __init__(self, request: Request, *, restricted: bool) -> None:
        called = [call.name or "" for message in request.messages for call in message.tool_calls]
        names = list(dict.fromkeys([*(tool["name"] for tool in request.tools), *called])) if restricted else []
        self._back = {name: name for name in names if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)}
        for name in [name for name in names if name not in self._back]:
            stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
            spellings = (stem[:64] if number == 1 else f"{stem[:58]}_{number}" for number in range(1, len(names) + 2))
            self._back[next(spelling for spelling in spellings if spelling not in self._back)] = name

    def sent(self, request: Request) -> Request:
        spellings = {name: spelling for spelling, name in self._back.items()}
        tools = [{**tool, "name": spellings.get(tool["name"], tool["name"])} for tool in request.tools]
        messages = tuple(replace(each, tool_calls=_renamed(each.tool_calls, spellings)) for each in request.messages)
        return replace(request, messages=messages, tools=tools)

    def received(self, turn: Turn) -> Turn:
        return replace(turn, calls=_renamed(turn.calls, self._back))


def _renamed(calls: tuple[ToolCall, ...], names: Mapping[str, str]) -> tuple[ToolCall, ...]:
    return tuple(replace(call, name=names.get(call.name or "", call.name)) for call in calls)
