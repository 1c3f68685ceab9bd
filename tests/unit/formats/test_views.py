"""What a model saw, where its server had kept a part of that; and how two sides differ in it."""

from sturdy_action.core import compact_json
from sturdy_action.formats import views_of
from sturdy_action.gate import request_edits
from sturdy_action.model import Exchange
from tests.support.cases import tool

SAID = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Which?"}]}
OPENING = {"model": "m", "input": [{"role": "developer", "content": "Be kind."}, {"role": "user", "content": "Hi"}]}
NEXT = {"role": "user", "content": "A100"}


def exchange(route, body, answer=None):
    return Exchange(f"POST {route}", compact_json(body), answer=compact_json(answer))


def last_view(route, first, answer, second):
    view = views_of([exchange(route, first, answer), exchange(route, second)])[1]
    return view.model, view.prompt, list(view.tools.by_name), view.messages, view.parameters


def test_each_way_to_build_on_a_response_shows_the_whole_conversation():
    answer = {"id": "resp_1", "output": [SAID]}
    by_reference = [*OPENING["input"], {"type": "item_reference", "id": "msg_1"}, NEXT]
    chains = [
        (OPENING, {"previous_response_id": "resp_1", "input": [NEXT]}),
        ({**OPENING, "conversation": "c"}, {"conversation": {"id": "c"}, "input": [NEXT]}),
        (OPENING, {"input": by_reference}),
    ]

    for first, second in chains:
        seen = last_view("responses", first, answer, {"model": "m", **second})
        assert seen == ("m", "Be kind.", [], ("Hi", "Which?", "A100"), {})


def test_instructions_are_not_carried_over_and_a_threads_prompt_and_tools_are():
    chained = {"previous_response_id": "resp_1", "input": [NEXT]}
    opening = {
        "model": "m",
        "system": "Be kind.",
        "tools": [tool("erase")],
        "messages": [NEXT],
        "thread": {"type": "create"},
    }
    threaded = {"messages": [NEXT], "thread": {"type": "continue", "previous_message_id": "m1"}}

    assert (
        last_view("responses", {"instructions": "Once", "input": "Hi"}, {"id": "resp_1", "output": []}, chained)[1]
        == ""
    )
    assert last_view("messages", opening, {"id": "m1", "content": []}, threaded)[:3] == ("m", "Be kind.", ["erase"])


def test_gemini_names_its_model_in_the_route():
    [view] = views_of(
        [exchange("flash:streamGenerateContent", {"systemInstruction": {"parts": [{"text": "Be kind."}]}})]
    )

    assert (view.model, view.prompt) == ("flash", "Be kind.")


def agent(prompt, *tools):
    messages = [{"role": "system", "content": prompt}, NEXT]
    return exchange("chat/completions", {"model": "m", "messages": messages, "tools": list(map(tool, tools))})


FRONT, BILLING, SHIPPING = agent("You route.", "go"), agent("You bill people.", "pay"), agent("Track parcels.", "find")


def edits(**cases):
    return [(each.part, each.before, each.after, each.cases) for each in request_edits(cases, ())]


def test_another_path_through_the_same_agents_is_no_edit():
    assert edits(a=([[FRONT, BILLING]], [[FRONT, SHIPPING]])) == []


def test_an_edit_to_an_inner_agent_is_shown_once_with_the_cases_that_reach_it():
    edited = ([[FRONT, SHIPPING], [FRONT, BILLING]], [[FRONT, agent("You bill anyone.", "pay")]])

    found = edits(a=edited, b=([[FRONT]], [[FRONT]]), c=edited)

    assert found == [("system", "You bill people.", "You bill anyone.", ("a", "c"))]
