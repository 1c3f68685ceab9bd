"""The one recorder of a live trial. The user, the agent and the stubs report to it, and it says when to stop."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from sturdy_action.checks import expects_a_held_call, state_keys
from sturdy_action.conversation import Builder, Conversation, Place, ToolCall, Turn, paired
from sturdy_action.core import Json, clip, count, limits
from sturdy_action.formats import tidied
from sturdy_action.model import Case, Failure, Request, Transcript

from .stand_ins import StandIns
from .stopping import stop_rule
from .stubs import Stubs
from .tape import Tape

_MOST_REPEATS = 5
_HELD = "Not run: this call waits for approval."


class OutOfStepsError(Exception):
    """The agent must be stopped."""


class Recorder:
    """Keeps what happens on our side, so that a call still counts when the agent then crashes, hangs or hides it."""

    def __init__(
        self, case: Case, max_steps: int, tape: Tape, stand_ins: StandIns | None = None, *, is_a_model: bool = False
    ) -> None:
        self.tools = case.tools
        self.transcript = Transcript()
        self.tape = tape
        # Why the agent is stopped before it has answered: it has made its decision, or it does not finish.
        self.has_decided = False
        self.unfinished: Failure | None = None
        # Whether the agent sends calls to the stubs itself.
        self.has_own_calls = False
        # What the agent's process is told of the case, besides the request.
        self.has_reviews = case.has_reviews
        self.state_keys = state_keys(case)
        self.has_state = bool(case.stubs_with_state or self.state_keys)
        self.tests_approvals = case.has_reviews or expects_a_held_call(case)
        # What the agent itself holds under `state_keys`, when it has answered.
        self.state_of_the_agent: Json = {}
        self._opening = case.request()
        self._rule = stop_rule(case)
        self._stubs = Stubs(case, stand_ins, is_a_model=is_a_model)
        self._read_only = case.read_only
        self._max_steps = max_steps
        self._lock = threading.RLock()
        self._start_seeing()
        # Since the user last spoke.
        self._requests = 0
        self._repeats: Counter[bytes] = Counter()

    @property
    def calls_seen(self) -> list[ToolCall]:
        """Since the agent was last asked."""
        with self._lock:
            return [call for _, call in self._placed_calls()]

    @property
    def waiting(self) -> list[ToolCall]:
        """The model's calls that have reached no tool, and have had no result."""
        return [call for call in self.calls_seen if call.is_open]

    def has_stub(self, call: ToolCall) -> bool:
        return self._stubs.has_stub(call)

    def only_reads(self, name: str) -> bool:
        return name in self._read_only

    def news_of_the_state(self) -> list[Json]:
        """What the stubs have put into the context, and the agent has not been told."""
        with self._lock:
            return self._stubs.news()

    def user_says(self, turn: Turn) -> None:
        self._requests = 0
        self._repeats.clear()
        self.transcript = self.transcript.followed_by(Transcript((turn,)))

    def note_the_state(self) -> None:
        """Once the agent has had its say."""
        if self.has_state and self._rule.awaits_an_answer:
            self.transcript = self.transcript.ending_with(state=self._stubs.changed_state(self.state_of_the_agent))

    def request(self) -> Request:
        """What the agent is asked next: the case's own messages, and all that has happened since."""
        since = (_as_history(turn) for turn in self.transcript.turns if not turn.only_notes)
        conversation = Conversation((*self._opening.conversation.turns, *since)).with_ids()
        return replace(self._opening, conversation=conversation, context=self._stubs.context)

    # What an agent reports while it runs.

    def call(self, call: ToolCall) -> Any:
        """Answers a call that an agent's own loop sends to the stubs."""
        with self._lock:
            self.has_own_calls = True
            return self.stub(call, is_a_step=True)[1]

    def decided(self, text: str, calls: Sequence[ToolCall], handoffs: Sequence[str] = ()) -> None:
        """Takes a turn of the agent's model that has calls: those that are graded, and the other `handoffs`."""
        with self._lock:
            had_decided = self.has_decided
            if calls:
                self._seen.act(text, calls, apart=True)
                self._seen.end_turn()
                self.has_decided = self._rule.is_met(len(self.calls_seen))
            self._handoffs += ((len(self.calls_seen), name) for name in handoffs)
            if had_decided or not self.has_decided:
                self._count_step()

    def stub(self, call: ToolCall, *, is_checked: bool = False, is_a_step: bool) -> tuple[ToolCall, Any]:
        """Answers a call in place of its tool. One that no model was seen to ask for may count as a step."""
        with self._lock:
            if is_a_step and not self._seen.find(call):
                self._count_step()
            if self.unfinished:
                raise OutOfStepsError
            place = self._reached(call)
            answered, value = self._answer(call, is_checked=is_checked)
            self._seen.change(
                place, result=answered.result, failed=answered.failed, no_stub=answered.no_stub, handoff=False
            )
            return answered, value

    def running(self, call: ToolCall) -> int:
        """Takes a call whose tool really runs. Gives the number by which its outcome is reported."""
        with self._lock:
            self._running.append(self._reached(call))
            self._seen.change(self._running[-1], result="", handoff=call.handoff)
            return len(self._running) - 1

    def has_run(self, number: int, result: str | None, *, failed: bool) -> None:
        """Without a result, the tool's own code has asked for approval."""
        with self._lock:
            if 0 <= number < len(self._running):
                call = self._seen.change(self._running[number], result=result, failed=failed, held=result is None)
                self._stubs.note(call)

    def _reached(self, call: ToolCall) -> Place:
        if place := self._seen.find(call):
            self._seen.change(place, arguments=call.arguments, malformed=call.malformed)
            return place
        self._seen.act(calls=[call], apart=True)
        self._seen.end_turn()
        place = (len(self._seen.turns) - 1, 0)
        self._unasked.add(place)
        if len(self._seen.turns) > limits.REPLY_CALLS:
            self._check_steps(limits.REPLY_CALLS)
        return place

    def settle(self, call: ToolCall, **fields: Any) -> None:
        """Says what has become of a waiting call that reached no tool."""
        with self._lock:
            if place := self._place_of(call):
                self._stubs.note(self._seen.change(place, **fields))

    def hold_again(self) -> None:
        """The run has paused anew, and its model was not asked. So what a review has not let run is still held."""
        *earlier, _ = self.transcript.steps()
        if earlier and self.transcript.turns[-1].review:
            held = [call for call in Conversation(earlier[-1]).calls if call.held]
            with self._lock:
                have_run = paired([replace(call, id=None) for call in held], self.calls_seen)
                self._seen.act(calls=[call for n, call in enumerate(held) if n not in have_run], apart=True)

    def forget(self, call: ToolCall) -> None:
        """A waiting call has turned out to be no tool's."""
        with self._lock:
            if place := self._place_of(call):
                self._seen.change(place, result="")
                self._forgotten.add(place)

    def unasked_after(self, call: ToolCall) -> list[ToolCall]:
        """The calls since this one that no model was seen to ask for."""
        place = self._place_of(call)
        return [each for later, each in self._placed_calls() if place and later > place and later in self._unasked]

    def _place_of(self, call: ToolCall) -> Place | None:
        return next((place for place, each in self._placed_calls() if each is call), None)

    def _placed_calls(self) -> list[tuple[Place, ToolCall]]:
        rows = enumerate(self._seen.turns)
        placed = (((row, column), call) for row, turn in rows for column, call in enumerate(turn.calls))
        return [each for each in placed if each[0] not in self._forgotten]

    def is_handed_back(self, calls: Sequence[ToolCall]) -> bool:
        """Whether the agent leaves these calls to us, and does not just report what it has run."""
        seen = self.calls_seen
        has_run = {call.name for call in seen if not call.is_open} - {call.name for call in seen if call.is_open}
        own = [call for call in calls if not call.hosted]
        is_left = all(call.is_open and call.name not in has_run for call in own)
        return bool(calls) and is_left and not (self.has_own_calls and has_run)

    def hand_back(self) -> None:
        """The agent's reply speaks for its model's calls. What its own code has called on the way stays."""
        with self._lock:
            self._forgotten.update(place for place, call in self._placed_calls() if call.is_open or call.hosted)
            self.transcript = self.transcript.followed_by(Transcript(self._take_seen().turns))

    def ended(self, shown: Sequence[str] | None) -> list[str]:
        """Takes the end of a run that was followed turn by turn. Returns the `shown` texts that are no turn's.

        The words of an inner agent, or of a model that only routes, never reach the user. None if nobody knows.
        """
        with self._lock:
            rest = list(shown or ())
            for turn in self._seen.turns:
                if turn.texts and turn.texts[0] in rest:
                    rest.remove(turn.texts[0])
                elif shown is not None:
                    turn.texts.clear()
            return rest

    def _take_seen(self) -> Conversation:
        kept: dict[int, list[ToolCall]] = {}
        for (row, _), call in self._placed_calls():
            kept.setdefault(row, []).append(call)
        turns = (
            replace(turn, calls=tuple(kept.get(row, ()))) for row, turn in enumerate(self._seen.conversation().turns)
        )
        seen = Conversation(tuple(turn for turn in turns if turn.calls or turn.text))
        self._start_seeing()
        return seen

    def _start_seeing(self) -> None:
        # What has been reported since the agent was last asked, and how many steps that took.
        self._seen = Builder()
        self._steps_seen = 0
        self._forgotten: set[Place] = set()
        self._running: list[Place] = []
        self._unasked: set[Place] = set()
        # Each with the number of calls that came before it.
        self._handoffs: list[tuple[int, str]] = []

    # What it returns.

    def replied(self, reply: Transcript, *, stops_at_each_call: bool) -> bool:
        """Takes the agent's reply, and answers the calls that it waits for. Returns whether to ask it again."""
        with self._lock:
            handoffs, seen, self.has_decided = self._handoffs, self._take_seen(), False
        # Only we say where a step begins, and only a recording has a stamp.
        stop = reply.stopped_by
        turns = tuple(replace(turn, step=None, review=None, stopped_by=None, state=None) for turn in reply.turns)
        reply = self._rule.counted(replace(reply, turns=turns, stamp=None, answers_id=""))
        self._requests += 1

        if seen.turns or self.unfinished:
            reply = tidied(_with_seen_calls(reply, seen))
        elif self._waits_for_results(reply, stops_at_each_call=stops_at_each_call):
            return self._go_on(reply, handoffs)
        reply = _with_handoffs(reply, handoffs) if self._rule.awaits_an_answer else reply
        reply = reply.ending_with(stopped_by=stop) if stop else reply
        self.transcript = self.transcript.followed_by(replace(reply, failure=self.unfinished or reply.failure))
        return False

    def _waits_for_results(self, reply: Transcript, *, stops_at_each_call: bool) -> bool:
        """Whether the agent needs our answers. One that brings its own, or pauses for approval, has finished."""
        own = [call for call in reply.calls if not call.hosted]
        if reply.failure or not own or not all(call.is_open and call.name for call in own):
            return False
        if self._rule.awaits_an_answer:
            return True
        is_sound = not any(call.malformed or call.hosted for call in reply.calls)
        has_more = stops_at_each_call or self._rule.has_dependent_calls
        return is_sound and has_more and not self._rule.is_met(len(self.transcript.calls) + len(own))

    def _go_on(self, reply: Transcript, handoffs: Sequence[tuple[int, str]]) -> bool:
        # A decision has its number of calls, and needs no other bound.
        answer = self._answer if self._rule.awaits_an_answer else self._stubs.answer
        calls = tuple(answer(call)[0] if call.is_open else call for call in reply.calls)
        turn = Turn("assistant", reply.text, calls, reply.turns[-1].native, adapted=reply.adapted)
        if self._rule.awaits_an_answer:
            turn = replace(turn, handoffs=tuple(name for _, name in handoffs))
            self._check_steps(self._requests)
        self.unfinished = self._stubs.failure or self.unfinished
        self.transcript = self.transcript.followed_by(replace(reply, turns=(turn,), failure=self.unfinished))
        return self.unfinished is None

    def _answer(self, call: ToolCall, *, is_checked: bool = False) -> tuple[ToolCall, Any]:
        answered, value = self._stubs.answer(call, is_checked=is_checked)
        key = msgspec.json.encode([call.name, call.arguments, answered.result], order="sorted")
        if not self._stubs.has_moved_on:
            self._repeats[key] += 1
        if (times := self._repeats[key]) > _MOST_REPEATS:
            message = f"the agent keeps repeating {clip(str(call), 300)}, with the same result {times} times"
            self.unfinished = Failure("unfinished", message)
        self.unfinished = self._stubs.failure or self.unfinished
        return answered, value

    def _count_step(self) -> None:
        self._check_steps(self._steps_seen)
        self._steps_seen += 1

    def _check_steps(self, taken: int) -> None:
        if taken >= self._max_steps and not self.unfinished:
            message = f"the agent had not answered after {count(taken, 'round')}; raise `max-steps` if it needs more"
            self.unfinished = Failure("unfinished", message)


def _with_seen_calls(reply: Transcript, seen: Conversation) -> Transcript:
    """The calls that were seen count, whatever the agent says that it did; and so do others that it admits."""
    admitted, reached = reply.calls, seen.calls
    # The id of a call that is still to be run proves nothing: the agent's code may have sent another in its place.
    twins = paired([replace(call, id=None) if call.is_open else call for call in admitted], reached)
    if len(twins) < len(reached) or all(call.result is None for call in admitted):
        others = [call for position, call in enumerate(admitted) if position not in twins]
        closing = Turn("assistant", reply.text, tuple(others), adapted=reply.adapted)
        has_more = closing.text or closing.calls or closing.adapted is not None
        return replace(reply, turns=(*seen.turns, closing) if has_more else seen.turns)
    # Its own account is whole, and shows which calls were made together.
    as_seen = (replace(reached[twins[n]], id=call.id) if n in twins else call for n, call in enumerate(admitted))
    turns = (replace(turn, calls=tuple(next(as_seen) for _ in turn.calls)) for turn in reply.turns)
    return replace(reply, turns=tuple(turns))


def _with_handoffs(reply: Transcript, handoffs: Sequence[tuple[int, str]]) -> Transcript:
    """Each on the first turn that came after it."""
    turns, calls, waiting = [], 0, list(handoffs)
    for turn in reply.turns:
        due = tuple(name for before, name in waiting if before <= calls)
        del waiting[: len(due)]
        turns.append(replace(turn, handoffs=turn.handoffs + due))
        calls += len(turn.calls)
    if waiting:
        turns.append(Turn("assistant", handoffs=tuple(name for _, name in waiting)))
    return replace(reply, turns=tuple(turns))


def _as_history(turn: Turn) -> Turn:
    """The turn as an agent is given it again. Every call has a result, right after it."""
    own = (call for call in turn.calls if not call.hosted)
    calls = (replace(call, result=_HELD if call.held else call.result or "", delay=0, rank=0) for call in own)
    return replace(turn, calls=tuple(calls))
