"""A user who answers whatever the agent asks."""

import json
import sys

import pytest

from tests.support.cases import case
from tests.support.model_server import chat, in_turn
from tests.support.refunds import REFUND, desk, outcome
from tests.support.server import Response, Server
from tests.support.shop import HELLO, Shop, stale

PASS = ("pass", None)
USER = {"goal": "Get the order refunded", "knows": {"order": "A100"}}
ASKING = case("asking", outcome(REFUND, text_any=["Refunded"]), "I want my money back.", user=USER)
CALLER = """\
import json, os, sys

def answer(question):
    with open(os.environ["QUESTIONS"], "a") as log:
        log.write(json.dumps(question) + "\\n")
    heard = question["messages"][-1]["content"]
    if "Refunded" in heard:
        return {"done": True}
    return {"say": "Yes." if "Shall I" in heard else f"It is {question['knows']['order']}."}

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""
FUNCTION = {"function": "caller:answer"}


class Desk(Shop):
    def __init__(self, folder, model, simulator=FUNCTION, asked=ASKING, **settings):
        super().__init__(folder, model, simulator=simulator, **{"responses": None, "repeats": 1, **settings})
        self.log = folder.with_name("questions")
        self.log.touch()
        self.environ["QUESTIONS"] = str(self.log)
        self.write("caller.py", CALLER).write("cases/desk.json", desk(asked, HELLO))

    def questions(self):
        """Since the last look."""
        found = list(map(json.loads, self.log.read_text().splitlines()))
        self.log.write_text("")
        return found

    def alone(self, *flags):
        return self.run(*flags, **self.environ)


def said(done):
    return [turn["text"] for turn in done.results["cases"][0]["trials"][0]["reply"]["turns"] if turn.get("role")]


@pytest.mark.parametrize("kind", ["function", "command"])
@pytest.mark.parametrize("simulator", [FUNCTION, {"command": f"{sys.executable} caller.py"}])
def test_the_user_sees_only_its_goal_its_facts_and_the_words(tmp_path, desk_model, simulator, kind):
    asked = {**ASKING, "messages": [{"role": "system", "content": "A secret rule."}, *ASKING["messages"]]}
    shop = Desk(tmp_path / "shop", desk_model, simulator, asked, kind=kind)

    done = shop.alone()

    words = ["I want my money back.", "Hello. I handle refunds.", "It is A100.", "That is 42.5. Shall I?", "Yes."]
    messages = [{"role": ("user", "assistant")[n % 2], "content": x} for n, x in enumerate([*words, "Refunded 42.5."])]
    assert done.verdicts == {"asking": PASS, "hello": PASS}, done.out + done.err
    assert shop.questions()[-1] == {**USER, "messages": messages}


def test_one_more_question_fails_a_script_and_not_a_simulated_user(tmp_path, desk_model):
    scripted = case("scripted", outcome(), "About A100.", then=[{"user": "Yes.", "expected": outcome(REFUND)}])
    shop = Desk(tmp_path / "shop", desk_model).write("cases/desk.json", desk(ASKING, scripted)).branch_off()
    shop.edit(
        "agent.py", "    tools = ", '    if len(said) == 2:\n        return "Which order was that?"\n    tools = '
    )

    assert shop.live().changes == {("scripted", "regressed", True)}


def test_an_agent_that_forgets_the_refund_blocks(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model).branch_off()
    shop.edit(
        "agent.py", "result = call_tool(name, arguments)", 'result = call_tool("lookup_order", {"order": "A100"})'
    )
    shop.edit("agent.py", "    while True:", '    if "Yes." in str(said):\n        return "Refunded."\n    while True:')

    done = shop.live()

    assert (done.code, done.changes) == (1, {("asking", "regressed", True)}), done.out + done.err
    assert "user:    Yes." in done.out
    assert "> missing: issue_refund(" in done.out


@pytest.mark.parametrize(("most", "wanted"), [(2, PASS), (1, ("other_fail", "unfinished"))])
def test_max_turns_counts_the_users_answers(tmp_path, desk_model, most, wanted):
    done = Desk(tmp_path / "shop", desk_model, asked={**ASKING, "user": {**USER, "max_turns": most}}).alone()

    assert (done.verdicts["asking"], len(said(done))) == (wanted, most)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise KeyError(7)", "KeyError"),
        ("return 'Yes.'", 'not `{"say"'),
        ("return {'say': ' '}", 'not `{"say"'),
        ("return {'say': 'x' * 20_001}", "limit of 20,000"),
        ("return (", "cannot be loaded"),
    ],
)
def test_the_simulators_failure_is_never_the_agents(tmp_path, desk_model, body, words):
    done = Desk(tmp_path / "shop", desk_model).write("caller.py", f"def answer(question):\n    {body}\n").alone()

    assert (done.code, done.verdicts) == (2, {"asking": ("error", "simulator_error"), "hello": PASS})
    assert words in done.out


def test_without_a_simulator_no_model_is_asked(tmp_path, desk_model):
    done = Desk(tmp_path / "shop", desk_model, None).alone()

    assert (done.code, "Set `simulator`" in done.err, desk_model.asked()) == (2, True, 0)


@pytest.mark.parametrize(
    ("answers", "wanted"),
    [
        (["It is A100.", "Yes.", "DONE"], PASS),
        (["It is A100.", "Yes. **DONE**"], PASS),
        (['{"say": "It is A100."}', "Yes, I want it done.", "Done."], PASS),
        (["It is A100.", "Yes.", "Goodbye!"], PASS),
        (["It is A100.", ""], ("error", "simulator_error")),
        (["It is A100.", Response(503, {})], ("error", "simulator_error")),
    ],
)
def test_a_model_plays_the_user(tmp_path, desk_model, answers, wanted):
    with Server(in_turn(*(chat(each) if isinstance(each, str) else each for each in answers))) as model:
        done = Desk(tmp_path / "shop", desk_model, {"endpoint": model.url, "model": "small"}, retries=0).alone()

    system, *turns = model.requests[1].json["messages"]
    assert done.verdicts["asking"] == wanted, done.out + done.err
    assert ("Get the order refunded" in system["content"], "total" in str(turns)) == (True, False)
    assert [each["role"] for each in turns] == ["user", "assistant", "user", "assistant", "user"]


def test_its_words_are_recorded_so_that_a_replay_needs_no_simulator(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model, responses="recordings/").recorded()
    shop.questions()

    unchanged = shop.keyless()
    replayed = shop.append("agent.py", "# A comment.\n").keyless()
    reworded = shop.write("wording.py", "def polish(text):\n    return text + '!'\n").keyless()

    assert [(each.code, each.results["replayed"]) for each in (unchanged, replayed)] == [(0, 0), (0, 2)], replayed.out
    assert "the simulated user would be asked something else" in stale(reworded)["asking"]
    assert (shop.questions(), desk_model.asked()) == ([], 0)


def test_both_sides_share_the_words_for_the_same_conversation(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model).branch_off()

    done = shop.append("agent.py", "# A comment.\n").live()

    assert (done.code, len(shop.questions()), done.results["comparison"]["agent_edits"][1:]) == (0, 3, [])


EASY = 'f"It is {question', 'f"Yes, it is {question'


def test_the_bases_simulator_plays_both_sides(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model).branch_off()

    done = shop.edit("caller.py", *EASY).live()

    assert (done.code, said(done)) == (0, ["It is A100.", "Yes."]), done.out + done.err


def test_a_change_may_repair_the_bases_simulator_but_that_is_weakened(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model).write("caller.py", "import nowhere").branch_off()

    done = shop.write("caller.py", CALLER).live()

    assert (done.verdicts["asking"], ("asking", "weakened", True) in done.changes) == (PASS, True), done.out


def test_a_recording_with_new_words_from_an_edited_simulator_is_weakened(tmp_path, desk_model):
    shop = Desk(tmp_path / "shop", desk_model, responses="recordings/").recorded()

    outdated = shop.append("caller.py", "# A comment.\n").keyless()
    shop.record()
    same_words = shop.keyless()
    shop.edit("caller.py", *EASY).record()

    assert list(stale(outdated)) == ["asking"]
    assert "the simulator has changed" in stale(outdated)["asking"]
    assert (same_words.code, shop.keyless().changes) == (0, {("asking", "weakened", True)})
