"""Two live sides share the answers to equal requests."""

import time

import pytest

from tests.support.desk_model import HASTY, DeskModel
from tests.support.shop import GUARD, LATE_GUARD, Shop

# Of one trial of each case: two for the quote, one for the greeting and five for the dialogue.
ONE_SIDE = 8


def live_shop(tmp_path, model, /, kind="function", **settings):
    return Shop(tmp_path / "shop", model, kind, **{"responses": None, "repeats": None, **settings})


@pytest.mark.parametrize("kind", ["function", "command"])
def test_a_comment_costs_one_sides_calls(tmp_path, desk_model, kind):
    done = live_shop(tmp_path, desk_model, kind).branch_off().append("prompts.py", "# a comment").live()

    assert (done.code, desk_model.asked(), done.results["comparison"]["shared"]) == (0, ONE_SIDE, 3)
    assert "In 3 cases, both sides sent the same requests" in done.out


def test_a_noisy_model_cannot_block_a_change_that_it_never_sees(tmp_path):
    with DeskModel(slips=0.5) as model:
        shop = live_shop(tmp_path, model, repeats=4, **{"fail-on": "regression", "confirm": 0}).branch_off()
        done = shop.append("prompts.py", "# a comment").live()

    assert len(done.results["cases"][0]["trial_directions"]) == 2
    assert (done.code, done.changes, "cannot tell noise" in done.out) == (0, set(), False)


def test_an_endpoint_shares_too_until_its_prompt_changes(tmp_path, desk_model):
    settings = {"endpoint": desk_model.url, "model": "small", "system-prompt": "policy.txt"}
    shop = live_shop(tmp_path, desk_model, None, **settings).branch_off()

    same, asked = shop.live(), desk_model.asked()
    edited = shop.write("policy.txt", "Be kind.").live()

    assert (same.code, same.results["comparison"]["shared"], edited.results["comparison"]["shared"]) == (0, 3, 0)
    assert desk_model.asked() == 6 * asked


@pytest.mark.parametrize(
    ("old", "new"), [('"Content-Type"', '"X-Team-Id": "cheap", "Content-Type"'), (" + route", ' + "/eu" + route')]
)
def test_another_upstream_or_header_is_asked_for_itself(tmp_path, desk_model, old, new):
    done = live_shop(tmp_path, desk_model).branch_off().edit("llm.py", old, new).live()

    assert (done.code, desk_model.asked()) == (0, 6 * ONE_SIDE)


def test_only_the_case_that_an_edit_reaches_gets_more_trials(tmp_path, desk_model):
    only = '(" Greet back." if "morning" in case["messages"][0]["content"] else "") + ROLE + '

    done = live_shop(tmp_path, desk_model).branch_off().edit("prompts.py", "ROLE + ", only).live()

    assert desk_model.asked() == ONE_SIDE + 5
    assert [(each["part"], each["cases"]) for each in done.results["agent_edits"]] == [("system", ["hello"])]


def test_a_hasty_prompt_is_confirmed_on_fresh_trials(tmp_path, desk_model):
    done = live_shop(tmp_path, desk_model, case="quote").branch_off().write("policy.txt", HASTY).live()

    assert (done.code, len(done.results["cases"][0]["confirm"])) == (1, 2)
    assert "SENT The prompt has changed, in quote" in done.out.replace("`", "")


def test_a_guard_that_comes_too_late_blocks_on_the_one_trial_that_shows_it(tmp_path):
    with DeskModel(slips=0.2) as model:
        shop = live_shop(tmp_path, model, case="quote", repeats=5)
        shop.edit("agent.py", "result = call_tool(name, arguments)", GUARD).branch_off()
        done = shop.edit("agent.py", GUARD, LATE_GUARD).live()

        assert done.results["cases"][0]["trial_directions"] == {"pass": 4, "over_call": 1}
        assert (done.code, done.changes, model.asked()) == (1, {("quote", "regressed", True)}, 11)


def test_so_does_a_guard_that_is_gone_although_the_model_is_then_told_something_else(tmp_path):
    with DeskModel(slips=0.3) as model:
        shop = live_shop(tmp_path, model, case="quote", repeats=5, concurrency=1)
        shop.edit("agent.py", "result = call_tool(name, arguments)", GUARD).branch_off()
        done = shop.edit("agent.py", GUARD, "result = call_tool(name, arguments)").live()

    assert (done.code, done.changes) == (1, {("quote", "regressed", True)})


def test_an_agents_own_chance_is_not_taken_for_proof(tmp_path, desk_model):
    once = f"""\
import os
def polish(text):
    if os.path.exists({str(tmp_path / "slipped")!r}):
        return text
    open({str(tmp_path / "slipped")!r}, "w").close()
    return "Oops"
"""
    done = live_shop(tmp_path, desk_model, case="quote").write("wording.py", once).branch_off().live()

    assert (done.code, done.changes) == (0, {("quote", "flaky", False)})


def test_a_shared_answer_takes_its_time_on_both_sides(tmp_path):
    class Slow(DeskModel):
        def handle(self, request):
            time.sleep(0.15)
            return super().handle(request)

    with Slow() as model:
        done = live_shop(tmp_path, model, case="quote").branch_off().live()

    assert done.results["base"]["cases"][0]["trials"][0]["reply"]["latency_ms"] >= 300


def test_a_conversation_that_the_server_holds_is_shared_whole_or_not_at_all(tmp_path, desk_model):
    shop = live_shop(tmp_path, desk_model, case="quote").edit(
        "agent.py", '"tools": tools}', '"tools": tools, "conversation": "c"}'
    )

    same, asked = shop.branch_off().live(), desk_model.asked()
    edited = shop.edit("agent.py", "json.dumps(result)", '"It says " + json.dumps(result)').live()

    assert (same.code, asked, edited.code, desk_model.asked()) == (0, 2, 0, 12)


def test_a_shared_answer_has_its_headers(tmp_path, desk_model):
    shop = live_shop(tmp_path, desk_model).edit("llm.py", "return json.load(", "return checked(")
    shop.append("llm.py", "def checked(response):\n    assert response.headers['Date']\n    return json.load(response)")

    assert shop.branch_off().live().results["base"]["passed"] == 3
