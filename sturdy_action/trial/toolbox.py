"""One trial's tools, as the loop and an agent with its own loop reach them."""

import threading
from collections import Counter
from typing import Any

import msgspec

from sturdy_action.core import clip, count
from sturdy_action.model import Failure, ToolCall

from .stubs import Answers

_MOST_REPEATS = 5


class OutOfStepsError(Exception):
    """The agent must be stopped."""


class Toolbox:
    def __init__(self, answers: Answers, max_steps: int, *, is_offered: bool, calls_wanted: int | None) -> None:
        # Whether a command is told where to reach it.
        self.is_offered = is_offered
        # After this many calls the case has its decision. None if the agent runs until it has answered the user.
        self.calls_wanted = calls_wanted
        # Of the dialogue, from 1.
        self.step = 0
        self.has_stub = answers.has_stub
        self._answers = answers
        self._max_steps = max_steps
        self._lock = threading.Lock()

    def start_step(self) -> None:
        self.step += 1
        # The calls that an agent's own loop has made since the user spoke.
        self.reached: list[ToolCall] = []
        self.unfinished: Failure | None = None
        self._repeats: Counter[bytes] = Counter()

    def call(self, call: ToolCall) -> Any:
        """For an agent's own loop, whose every call counts as a step."""
        with self._lock:
            self.count_step(len(self.reached))
            if self.unfinished:
                raise OutOfStepsError
            answered, value = self.answer(call)
            self.reached.append(answered)
            return value

    def count_step(self, taken: int) -> None:
        if taken >= self._max_steps and not self.unfinished:
            message = f"the agent had not answered after {count(taken, 'step')}; raise `max-steps` if it needs more"
            self.unfinished = Failure("unfinished", message)

    def answer(self, call: ToolCall, *, is_checked: bool = False) -> tuple[ToolCall, Any]:
        """`is_checked`: the agent's own tool has accepted the arguments, so the case's schema has no say."""
        answered, value = self._answers.answer(call, is_checked=is_checked)
        key = msgspec.json.encode([call.name, call.arguments, answered.result], order="sorted")
        self._repeats[key] += not self._answers.has_moved_on
        if self._repeats[key] > _MOST_REPEATS:
            message = (
                f"the agent keeps repeating {clip(str(call), 300)}, with the same result {self._repeats[key]} times"
            )
            self.unfinished = Failure("unfinished", message)
        return answered, value
