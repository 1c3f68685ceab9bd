"""Answers one trial's calls, in place of the agent's real tools."""

import json
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json
from sturdy_action.model import ToolCall


class Toolbox:
    def __init__(self, results: Json | list[Any] | None) -> None:
        self._results = results or {}
        self._answered = 0

    def answer(self, call: ToolCall) -> ToolCall:
        """The call, with its result."""
        result = {"ok": True}
        if isinstance(self._results, dict):
            result = self._results.get(call.name or "", result)
        elif self._answered < len(self._results):
            result = self._results[self._answered]
        self._answered += 1
        return replace(call, result=result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))
