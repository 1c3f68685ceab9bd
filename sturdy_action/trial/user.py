"""The simulated user: what it may see of a trial, and when it has its turn."""

import itertools
from collections.abc import Iterator

import msgspec

from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import Json, compact_json, count, masked
from sturdy_action.model import USER_ROUTE, Case, Exchange, Failure, SimulatedUser, Transcript

from .recorder import Recorder
from .stand_ins import StandIns, Words
from .tape import Tape


def simulated_turns(case: Case, recorder: Recorder, stand_ins: StandIns) -> Iterator[Turn | Failure]:
    """What the user says, each time that the agent has answered."""
    if (user := case.user) is None:
        return
    for answers in itertools.count():
        if recorder.transcript.failure or _cannot_go_on(recorder.transcript):
            return
        question = _question(user, case.opening.conversation, recorder.transcript)
        words = _words(masked(question, case.spelled_out()), recorder.tape, stand_ins)
        if isinstance(words, Words) and not words.done and answers == user.max_turns:
            advice = "raise `max_turns` if the job needs more"
            words = Failure("unfinished", f"the user was not done after {count(answers, 'answer')}; {advice}")
        if isinstance(words, Failure):
            yield words
        elif words.say and answers < user.max_turns:
            yield Turn("user", words.say)
        if isinstance(words, Failure) or words.done:
            return


def _cannot_go_on(so_far: Transcript) -> bool:
    """A guardrail has ended the run, or it waits for an approval, which is not this user's to give."""
    stop = so_far.stopped_by
    last = Conversation(so_far.rounds()[-1])
    is_waiting = any(call.held for call in last.calls) and (stop is not None or not last.text.strip())
    return is_waiting or (stop is not None and stop.kind == "guardrail")


def _question(user: SimulatedUser, opening: Conversation, so_far: Conversation) -> Json:
    """Only words: no expectation, no call, no result and no system message."""
    spoken = (turn for turn in opening.turns if turn.role in ("user", "assistant") and turn.text)
    messages = [{"role": turn.role, "content": turn.text} for turn in spoken]
    said = [turn.text for turn in so_far.turns if turn.role == "user"]
    for number, turns in enumerate(so_far.rounds()):
        messages.append({"role": "assistant", "content": Conversation(turns).text})
        messages += ({"role": "user", "content": text} for text in said[number : number + 1])
    return {"goal": user.goal, "knows": user.knows, "messages": messages}


def _words(question: Json, tape: Tape, stand_ins: StandIns) -> Words | Failure:
    """They go on the tape, so that the base and a replay get the same words for the same conversation."""
    asked = Exchange(USER_ROUTE, compact_json(question))
    if known := tape.answer_to(asked):
        return msgspec.json.decode(known.answer, type=Words)
    if tape.is_closed:
        return Failure("stale", "the recording has no words of the user for this conversation")
    words = stand_ins.user(question)
    if isinstance(words, Words):
        tape.keep(Exchange(USER_ROUTE, asked.request, answer=compact_json(words)))
    return words
