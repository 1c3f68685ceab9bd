"""A recorded stream is measured like the response that it spells."""

import json

from tests.support.cases import must_answer, recorded, responses
from tests.unit.formats.streams import anthropic_stream, block


def streamed(tokens):
    said = block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": "A seabird."})
    return {"reply": anthropic_stream(*said, reason="end_turn", tokens=tokens)}


def test_an_anthropic_stream_has_its_tokens_and_model(project):
    recorded(project, [must_answer("tern")], tern=streamed(75))
    project.append("sturdy.yml", "max-increase: {tokens: 0.1}").branch_off()
    project.write("responses.json", responses(tern=streamed(175)))

    outcome = project.against_main()

    assert (outcome.code, outcome.verdicts) == (1, {"tern": ("pass", None)})
    assert "Tokens rose from 100 a case on `main` to 200 here" in outcome.out
    assert '"model": "heron-1"' in json.dumps(outcome.results["cases"])
