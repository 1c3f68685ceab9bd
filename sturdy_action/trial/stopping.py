"""When a case stops its agent, and so what counts of a run that was recorded elsewhere."""

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import Calls, step_turns
from sturdy_action.core import fold_words
from sturdy_action.model import Case, Failure, Transcript

from .stubs import Stubs, with_state


class StopRule(Struct, frozen=True):
    """A step ends when the agent has answered the user. A case about one decision ends it sooner, at the calls."""

    # How many calls make the decision. None if the agent goes on until it has answered.
    calls: int | None
    # Whether some call must wait for another's result, so that any agent is asked again after each.
    has_dependent_calls: bool = False

    @property
    def awaits_an_answer(self) -> bool:
        return self.calls is None

    def is_met(self, calls_made: int) -> bool:
        return self.calls is not None and calls_made >= self.calls

    def counted(self, reply: Transcript) -> Transcript:
        """The reply as it is graded. Where only the answer ends a step, so do the words and calls on the way to it."""
        if self.awaits_an_answer:
            return reply.as_a_whole_run()
        return reply.with_adapted_calls() if self.has_dependent_calls else reply


def stop_rule(case: Case) -> StopRule:
    if case.runs_whole:
        return StopRule(None)
    calls, has_dependent_calls = 1, False
    for way in case.opening.ways:
        expected = way.check(Calls)
        if (waits := any(call.after for call in expected.calls)) or expected.ordered:
            calls, has_dependent_calls = max(calls, len(expected.calls)), has_dependent_calls or waits
    return StopRule(calls, has_dependent_calls)


def held_to(max_steps: int, case: Case, transcript: Transcript) -> Transcript:
    """A run that was allowed more rounds, as unfinished if over the base's limit. All that it did still counts."""
    if transcript.failure or not case.runs_whole:
        return transcript
    rounds = transcript.rounds() if case.user else step_turns(case, transcript)
    by_step = ([turn for turn in turns if turn.calls and turn.role != "tool"] for turns in rounds)
    if (taken := max(map(len, by_step))) <= max_steps:
        return transcript
    message = f"the agent took {taken:,} rounds, and the base's `max-steps` of {max_steps:,} still applies"
    return replace(transcript, failure=Failure("unfinished", message))


def recorded(case: Case, reply: Transcript) -> Transcript:
    """A stored reply, as the recorder would have kept it."""
    if case.runs_whole or reply.adapted is not None:
        return with_state(case, with_steps_marked(case, stop_rule(case).counted(reply)))
    return reply


def with_stubbed_results(case: Case, transcript: Transcript) -> Transcript:
    """A made-up run, with the results that its calls would have got before the agent was stopped."""
    if not case.runs_whole:
        return transcript
    stubs = Stubs(case)
    return with_state(case, transcript.with_calls(lambda call: stubs.answer(call)[0] if call.is_open else call))


def with_steps_marked(case: Case, transcript: Transcript) -> Transcript:
    """Marks where the case's steps begin in a transcript that does not say so, such as another program's log."""
    wanted = [(number, step.user) for number, step in enumerate(case.steps[1:], 2)]
    marked = [(turn.step, turn.text) for turn in transcript.turns if turn.step]
    if marked == wanted[: len(marked)] and (marked or not wanted):
        return transcript
    spoken = {index: fold_words(turn.text) for index, turn in enumerate(transcript.turns) if turn.role == "user"}
    starts: list[int] = []
    for _, words in wanted:
        said = fold_words(words)
        later = [index for index in spoken if index > max(starts, default=-1)]
        # An agent may wrap the user's words in its own.
        found = [index for index in later if said == spoken[index]] or [i for i in later if said in spoken[i]]
        if not found:
            break
        starts.append(found[0])
    if len(starts) < len(spoken) == len(wanted):  # as many user turns, in other words
        starts = list(spoken)
    steps = {index: number for number, index in enumerate(starts, 2)}
    turns = (replace(turn, step=steps.get(index)) for index, turn in enumerate(transcript.turns))
    return replace(transcript, turns=tuple(turns))
