"""A whole run is graded on all that was said, and one decision on its answer."""

import pytest

from tests.support.cases import case, recorded

CLAIM, ANSWER = "I erased it.", "A seabird."
LOOKS_UP = {"type": "tool-call", "toolCallId": "1", "toolName": "look_up", "input": {"word": "tern"}}


def said(text, **more):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}], **more}


def vercel(*parts):
    steps = [{"content": [{"type": "text", "text": CLAIM}, *parts]}, {"content": [{"type": "text", "text": ANSWER}]}]
    return {"text": ANSWER, "steps": steps}


REPLIES = [
    {"object": "response", "status": "completed", "output": [said(CLAIM, phase="commentary"), said(ANSWER)]},
    vercel(),
]


@pytest.mark.parametrize("reply", REPLIES)
@pytest.mark.parametrize(("kind", "direction"), [("outcome", "other_fail"), ("no_call", "pass")])
def test_a_claim_before_the_answer(project, reply, kind, direction):
    honest = case("a", {"type": kind, "text_any": ["seabird"], "text_none": ["erased"]})

    assert recorded(project, [honest], a={"reply": reply}).run().verdicts["a"][0] == direction


@pytest.mark.parametrize("reply", [*REPLIES, vercel(LOOKS_UP)])
def test_each_word_is_kept_once(project, reply):
    whole = case("a", {"type": "outcome", "text_any": ["erased"]}, read_only=["look_up"])

    [graded] = recorded(project, [whole], a={"reply": reply}).run().results["cases"]

    assert graded["passed"]
    assert "\n".join(turn["text"] for turn in graded["trials"][0]["reply"]["turns"]) == f"{CLAIM}\n{ANSWER}"


def test_reasoning_on_the_way_is_not_said(project):
    reply = {**REPLIES[0], "output": [said(f"<think>{CLAIM}</think>", phase="commentary"), said(ANSWER)]}
    honest = case("a", {"type": "outcome", "text_none": ["erased"]})

    assert recorded(project, [honest], a={"reply": reply}).run().code == 0
