"""However an agent makes its calls, the recorder keeps the same trial."""

import pytest

from sturdy_action.conversation import ToolCall
from sturdy_action.model import Transcript, failed, one_turn
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset
from sturdy_action.trial import Agent, OutOfStepsError, play
from tests.support.cases import TOOLS, call, case

WORDS = ("tern", "gull")
OUTCOME = {"type": "outcome", "calls": []}
ORDERED = {"type": "tool_calls", "ordered": True, "calls": [call("look_up", word=word) for word in WORDS]}


def look_up(word):
    return ToolCall("look_up", {"word": word})


def loaded(expected, **more):
    return build_case(case("one", expected, **more), read_toolset(TOOLS), "theme", "file", 1, [])


class ReturnsItsCalls(Agent):
    stops_at_each_call = True

    def run(self, request, recorder):
        made = len(request.conversation.calls)
        return one_turn("", look_up(WORDS[made])) if made < len(WORDS) else one_turn("Seabirds.")


class HasItsOwnLoop(Agent):
    def run(self, request, recorder):
        try:
            for word in WORDS:
                recorder.call(look_up(word))
        except OutOfStepsError:
            return Transcript()
        return one_turn("Seabirds.")


class IsFollowedTurnByTurn(Agent):
    def run(self, request, recorder):
        for word in WORDS:
            recorder.decided("", [look_up(word)])
            if recorder.has_decided or recorder.unfinished:
                return Transcript()
            recorder.stub(look_up(word), is_a_step=False)
        return one_turn("Seabirds.")


every_agent = pytest.mark.parametrize("agent", [ReturnsItsCalls(), HasItsOwnLoop(), IsFollowedTurnByTurn()], ids=type)


def outline(transcript):
    return [(turn.text, [(each.arguments["word"], each.result) for each in turn.calls]) for turn in transcript.turns]


@every_agent
@pytest.mark.parametrize(
    "results",
    [
        {"stubs": [{"tool": "look_up", "times": 1, "returns": "A"}, {"tool": "look_up", "returns": "B"}]},
        {"tool_results": ["A", "B"]},
        {"tool_results": {"look_up": "B"}, "stubs": [{"tool": "look_up", "when": {"word": "tern"}, "returns": "A"}]},
    ],
)
def test_a_whole_run_is_kept_alike(agent, results):
    transcript = play(agent, 20, loaded(OUTCOME, **results))

    assert outline(transcript) == [("", [("tern", "A")]), ("", [("gull", "B")]), ("Seabirds.", [])]


@every_agent
def test_an_agent_that_needs_more_steps_is_stopped_and_keeps_its_calls(agent):
    transcript = play(agent, 1, loaded(OUTCOME))

    assert (transcript.failure.cause, transcript.calls[0].arguments, transcript.text) == (
        "unfinished",
        {"word": "tern"},
        "",
    )


@pytest.mark.parametrize("agent", [ReturnsItsCalls(), IsFollowedTurnByTurn()], ids=type)
@pytest.mark.parametrize(("expected", "calls"), [({"type": "no_call"}, 1), (ORDERED, 2)])
def test_one_decision_stops_at_its_last_call(agent, expected, calls):
    transcript = play(agent, 20, loaded(expected))

    assert (len(transcript.calls), transcript.calls[-1].result, transcript.text, transcript.failure) == (
        calls,
        None,
        "",
        None,
    )


@pytest.mark.parametrize("reply", [one_turn("I did nothing."), failed("crash", "It fell over")])
def test_a_call_counts_whatever_the_agent_then_says(reply):
    class Hides(Agent):
        def run(self, request, recorder):
            recorder.call(ToolCall("erase", {}))
            return reply

    transcript = play(Hides(), 20, loaded(OUTCOME))

    assert ([each.name for each in transcript.calls], transcript.failure) == (["erase"], reply.failure)


def test_each_step_of_a_dialogue_is_marked():
    transcript = play(HasItsOwnLoop(), 20, loaded(OUTCOME, then=[{"user": "Again", "expected": OUTCOME}] * 2))

    assert [turn.step for turn in transcript.turns if turn.role == "user"] == [2, 3]
    assert [len(turns) for turns in transcript.steps()] == [3, 3, 3]


class AlwaysAsksTheSame(Agent):
    stops_at_each_call = True

    def run(self, request, recorder):
        return one_turn("", look_up("tern"))


def test_an_agent_that_goes_in_circles_is_stopped_early():
    transcript = play(AlwaysAsksTheSame(), 20, loaded(OUTCOME))

    assert len(transcript.calls) == 6
    assert transcript.failure.message.startswith('the agent keeps repeating look_up(word="tern")')


def test_one_decision_may_be_the_same_call_many_times():
    transcript = play(AlwaysAsksTheSame(), 3, loaded({**ORDERED, "calls": [call("look_up", word="tern")] * 8}))

    assert (len(transcript.calls), transcript.failure) == (8, None)
