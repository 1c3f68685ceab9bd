"""What hosted providers answer besides a reply, and what they must be sent."""

import itertools
import json

import pytest

from sturdy_action.core.http import retry_after
from sturdy_action.formats import read_reply
from sturdy_action.model import Usage
from sturdy_action.providers.quirks import provider_of
from sturdy_action.providers.transport import Pace, pace_of
from tests.support.cases import ERASE, TEXT, TOOLS, call, case, must_answer, must_call, suite, tool
from tests.support.model_server import chat, in_turn
from tests.support.refunds import outcome
from tests.support.server import Response, Server

GOOD = chat("A seabird")


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers)


def ask(project, handle, *arguments, cases=None, model="m", tools=TOOLS, **environ):
    project.write("cases/a.json", suite(*(cases or [must_answer("a")]), tools=tools))
    with Server(handle) as server:
        return project.run("--endpoint", server.url, "--model", model, *arguments, **environ), server.requests


def stopped(reason, **more):
    return Response(200, {"choices": [{"finish_reason": reason, **more}]})


MALFORMED = "function_call_filter: MALFORMED_FUNCTION_CALL"
BROKEN_CALLS = {
    "groq": error(
        400, "Bad", code="tool_use_failed", failed_generation='{"name": "look_up", "arguments": {"word": "tern"}}'
    ),
    "groq, in markup": error(400, "Bad", code="tool_use_failed", failed_generation='<function=look_up{"word": >'),
    "groq, with nothing": error(400, "Failed to call a function", code="tool_use_failed"),
    "ollama": error(500, "error parsing tool call: raw='{\"word\": ]', err=invalid character"),
    "ollama's own api": Response(500, {"error": "error parsing tool call: invalid character"}),
    "gemini": stopped(MALFORMED, message={"role": "assistant"}),
    "gemini, without a message": stopped(MALFORMED),
}


@pytest.mark.parametrize("broken", BROKEN_CALLS.values(), ids=BROKEN_CALLS)
@pytest.mark.parametrize(
    ("written", "verdict"),
    [
        (must_answer("a"), ("over_call", "unexpected_call")),
        (must_call("a"), ("other_fail", "malformed")),
        (case("a", outcome(text_any=["seabird"])), ("other_fail", "malformed")),
    ],
)
def test_a_call_that_the_provider_could_not_read_is_graded_and_never_asked_again(project, broken, written, verdict):
    done, requests = ask(project, in_turn(broken, GOOD), cases=[written])
    project.write("r.json", [{"case_id": "a", "reply": broken.body}])

    assert (done.code, done.verdicts["a"], len(requests)) == (1, verdict, 1)
    assert project.run("--responses", "r.json").verdicts["a"] == verdict


def test_a_broken_call_to_a_forbidden_tool_is_an_over_call(project):
    broken = error(400, "attempted to call tool 'erase' which was not in request.tools", code="tool_use_failed")

    assert ask(project, in_turn(broken), cases=[must_call("a")])[0].verdicts["a"] == ("over_call", "forbidden_tool")


@pytest.mark.parametrize(
    "filtered",
    [
        error(400, "The response was filtered", code="content_filter"),
        error(403, "Refused", code=403, metadata={"reasons": ["violence"], "flagged_input": "About a"}),
        error(200, "Your input was flagged", code=403),
        error(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt"),
        stopped("content_filter: PROHIBITED_CONTENT"),
    ],
)
def test_a_filtered_prompt_is_that_cases_silence(project, filtered):
    done, requests = ask(
        project, lambda each: filtered if b"About a" in each.body else GOOD, cases=map(must_answer, "ab")
    )

    assert (done.code, done.verdicts, len(requests)) == (1, {"a": ("other_fail", "silent"), "b": ("pass", None)}, 2)


NOW = {"retry-after-ms": "1"}


@pytest.mark.parametrize(
    ("first", "tries", "direction"),
    [
        (error(200, "The provider is down", NOW, code=502), 2, "pass"),
        (error(200, "Slow down", NOW, code=429), 2, "pass"),
        (Response(200, {"choices": [{"finish_reason": "error", "message": {"content": "A"}}]}, NOW), 2, "pass"),
        (Response(200, {"choices": [{"error": {"code": 502}, "message": {"content": ""}}]}, NOW), 2, "pass"),
        (error(400, "Try again", {**NOW, "x-should-retry": "true"}), 2, "pass"),
        (error(429, "Slow down", {**NOW, "Retry-After": "86400"}), 2, "pass"),
        (error(503, "Do not", {"x-should-retry": "false"}), 1, "error"),
        (error(200, "Too long", code=400), 1, "error"),
        (error(429, "Request too large for m on tokens per min"), 1, "error"),
    ],
)
def test_what_is_tried_again(project, first, tries, direction):
    done, requests = ask(project, in_turn(first, GOOD))

    assert (len(requests), done.verdicts["a"][0]) == (tries, direction)


def test_an_error_that_an_agents_service_answers_with_is_not_tried_again(project):
    assert len(ask(project, in_turn(error(200, "My tool broke", NOW), GOOD), "--api", "http")[1]) == 1


def test_milliseconds_come_before_seconds():
    assert retry_after({"retry-after-ms": "250", "Retry-After": "1"}) == 0.25


def gemini_error(status, name, message, *details):
    return Response(status, [{"error": {"code": status, "status": name, "message": message, "details": details}}])


DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}


@pytest.mark.parametrize(
    ("refusal", "cure"),
    [
        (error(429, "You exceeded your current quota", NOW, code="insufficient_quota"), "quota or credit is used up"),
        (error(402, "Insufficient credits"), "quota or credit is used up"),
        (error(400, "Your credit balance is too low to access the API."), "quota or credit is used up"),
        (gemini_error(429, "RESOURCE_EXHAUSTED", "You exceeded your quota", DAILY), "quota or credit is used up"),
        (gemini_error(400, "INVALID_ARGUMENT", "API key not valid."), "refused the key in `OPENAI_API_KEY`"),
        (error(400, "Not supported. Please use /v1/responses.", param="temperature"), "Set `api: openai-responses`"),
        (error(404, "This model is only supported in v1/responses"), "Set `api: openai-responses`"),
        (error(400, "library/tiny does not support tools"), "Set `model` to one that can call tools"),
        (error(400, "`temperature` is deprecated for this model."), "sturdy.yml:3: "),
        (error(400, "Unsupported value: 0", param="temperature"), "Delete `temperature` from `params`"),
    ],
)
def test_what_no_case_can_get_past_stops_the_run_and_names_its_cure(project, refusal, cure):
    project.write("sturdy.yml", "params:\n  seed: 1\n  temperature: 0\nconcurrency: 1")

    done, requests = ask(project, in_turn(refusal), cases=map(must_answer, "abc"), OPENAI_API_KEY="some-key-1")

    assert (done.code, len(requests), cure in done.err) == (2, 1, True), done.err


def test_a_limit_by_the_minute_is_waited_out_as_geminis_body_says(project):
    limited = gemini_error(429, "RESOURCE_EXHAUSTED", "You exceeded your quota", {"retryDelay": "0s"})

    done, _ = ask(project, in_turn(limited, GOOD))

    assert (done.code, "0 of 1, waiting 1 s: the rate limit is reached (HTTP 429: You exceeded" in done.err) == (
        0,
        True,
    )


def test_no_reply_is_lost_to_a_rate_limit_however_often_one_request_is_refused(project):
    every_third = itertools.cycle([error(429, "Slow down", NOW)] * 2 + [GOOD])

    done, _ = ask(
        project, lambda _: next(every_third), "--retries", "3", cases=[must_answer(f"c{n}") for n in range(60)]
    )

    assert (done.code, done.results["passed"]) == (0, 60)


def test_without_a_header_a_rate_limit_is_waited_out_beyond_retries(project):
    limited = error(429, "Slow down")

    assert ask(project, in_turn(limited, limited, GOOD), "--retries", "1")[0].code == 0


@pytest.mark.long
def test_an_endpoint_that_only_refuses_is_given_up(project):
    done, _ = ask(project, in_turn(error(429, "No", NOW)), cases=[must_answer(f"c{n}") for n in range(30)])

    assert set(done.verdicts.values()) == {("error", "outage")}


def test_a_refusal_holds_back_every_thread_until_the_pause_is_over():
    pace, asked = Pace(), []

    def is_cancelled():
        asked.append(True)
        return len(asked) > 1

    pace.enter(lambda: False)
    pause = pace.refused(3600)
    pace.leave()
    pace.enter(is_cancelled)

    assert (round(pause), len(asked)) == (3600, 2)


def test_both_sides_share_the_pace_of_one_server():
    head = pace_of("http://127.0.0.1:9/v1/chat/completions")

    assert (pace_of("http://127.0.0.1:9/v1/responses") is head, pace_of("http://127.0.0.1:7/v1") is head) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    "given",
    [
        {"sturdy.yml": "headers:\n  X-Team: TEAM\n  authorization: LOGIN"},
        {"flags": ["--headers", "X-Team: TEAM", "--headers", "authorization:LOGIN"]},
        {"flags": ["--headers", "X-Team: TEAM\nauthorization: LOGIN\n"]},
        {"flags": ["--headers", '{"X-Team": "TEAM", "authorization": "LOGIN"}']},
    ],
)
def test_headers_come_from_variables_replace_ours_and_are_masked(project, given):
    project.write("sturdy.yml", given.get("sturdy.yml", ""))
    environ = {"TEAM": "team-of-terns\n", "LOGIN": "Token gull-and-skua", "OPENAI_API_KEY": "not-this-one"}

    done, [request] = ask(project, in_turn(chat("team-of-terns gull-and-skua")), *given.get("flags", ()), **environ)

    assert (request.headers["X-Team"], request.headers.get_all("Authorization")) == (
        "team-of-terns",
        ["Token gull-and-skua"],
    )
    assert 'got "*** ***"' in done.out


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        ("{X-Team: TEAM}", "The header `X-Team` needs a value, and `TEAM` is empty"),
        ("{Authorization: Bearer pasted-0123}", "takes the name of a variable"),
        ("{X Team: PATH}", "cannot be a header's name"),
        ("[pasted-0123]", "sturdy.yml:1: `headers` must be up to 100 pairs"),
    ],
)
def test_a_wrong_header_is_named_before_any_request(project, headers, said):
    done, requests = ask(project.write("sturdy.yml", f"headers: {headers}"), in_turn(GOOD))

    assert (done.code, requests, said in done.err, "pasted" in done.err) == (2, [], True, False)


@pytest.mark.parametrize(("key", "sent"), [("azure-key-1", "azure-key-1"), ("eyJ0eXAi.entra.token", None)])
def test_azure_gets_its_key_in_its_own_header(project, key, sent):
    project.write("cases/a.json", suite(must_answer("a")))
    with Server(in_turn(GOOD)) as server:
        project.run(
            "--endpoint", f"{server.url}/openai/deployments/d?api-version=1", "--model", "d", OPENAI_API_KEY=key
        )

    assert (server.requests[0].headers["api-key"], server.requests[0].headers["Authorization"]) == (
        sent,
        f"Bearer {key}",
    )


@pytest.mark.parametrize(
    ("url", "model", "name"),
    [
        ("https://api.groq.com/openai/v1", "deepseek-v4", "Groq"),
        ("https://openrouter.ai/api/v1", "google/gemini-3-flash", "OpenRouter"),
        ("https://api.mistral.ai/v1", "any", "Mistral"),
        ("http://127.0.0.1/v1", "mistral-large-latest", "Mistral"),
        ("http://127.0.0.1/v1", "ministral-8b-2410", "Mistral"),
        ("http://127.0.0.1/v1", "gpt-5.6", "OpenAI"),
        *(("http://127.0.0.1:11434/v1", model, None) for model in ("gpt-oss:20b", "mistral:latest", "deepseek-r1:8b")),
    ],
)
def test_a_provider_is_known_by_its_address_or_else_its_model(url, model, name):
    assert getattr(provider_of(url, model), "name", None) == name


def test_a_turn_without_ids_goes_back_with_its_signature_and_with_arguments_that_parse(project):
    signed = {"id": "", "function": {"name": "erase", "arguments": "{oops"}, "extra_content": {"google": {"x": "real"}}}
    first = Response(200, {"choices": [{"message": {"tool_calls": [signed]}}]})

    _, requests = ask(project, in_turn(first, GOOD), cases=[case("a", outcome())], model="gemini-3-flash")

    _, turn, result = requests[1].json["messages"]
    assert turn["tool_calls"] == [
        {**signed, "id": result["tool_call_id"], "function": {"name": "erase", "arguments": "{}"}}
    ]
    assert len(result["tool_call_id"]) == 9


USER, SAID = {"role": "user", "content": "Go"}, {"role": "assistant", "content": "So"}
CALLED, RESULT = {"role": "assistant", **ERASE}, {"role": "tool", "content": "ok"}
EITHER = [{"name": "erase", "parameters": {"anyOf": [tool("", a=TEXT)["parameters"]]}}]


@pytest.mark.parametrize(
    ("messages", "tools", "said", "refusing"),
    [
        ([USER, RESULT], TOOLS, "message 2 is a result that follows no call", "gpt claude mistral"),
        ([USER, CALLED, USER], TOOLS, "a call to `erase` has no result", "gpt claude mistral"),
        ([USER, CALLED], TOOLS, "a call to `erase` has no result", "gpt claude mistral"),
        ([USER, SAID], TOOLS, "the last message is the assistant's", "claude mistral"),
        ([USER], EITHER, "the schema of `erase` has `anyOf` at its top", "gpt claude"),
    ],
)
@pytest.mark.parametrize("model", ["gpt-5", "claude-opus-5", "mistral-large-latest", "qwen3"])
def test_a_case_that_the_api_would_refuse_is_reported_first_with_its_line(
    project, messages, tools, said, refusing, model
):
    cases = [must_answer("fine"), {**must_answer("odd"), "messages": messages}][tools is EITHER :]

    done, requests = ask(project, in_turn(GOOD), cases=cases, model=model, tools=tools)

    is_refused = model.split("-")[0] in refusing
    line = project.read("cases/a.json").splitlines().index('   "id": "odd",') + 1
    assert f"{'error' if is_refused else 'warning'}: cases/a.json:{line}: case `odd`: {said}" in done.err
    assert (done.code, len(requests)) == ((2, 0) if is_refused else (0, len(cases)))


def test_record_looks_first_too(project):
    project.write("cases/a.json", suite({**must_answer("a"), "messages": [USER, RESULT]}))

    done = project.sturdy(
        "record", "--endpoint", "http://127.0.0.1:9", "--api", "anthropic", "--model", "m", "--out", "r.json"
    )

    assert (done.code, "which Anthropic refuses" in done.err) == (2, True)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 30, "prompt_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10, "output_tokens": 30},
        {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130, "cache_read_input_tokens": 60},
        {"prompt_tokens": 40, "completion_tokens": 30, "total_tokens": 130, "cache_read_input_tokens": 60},
        {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130, "cache_read_input_tokens": 60},
        {"inputTokens": 30, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 10, "outputTokens": 30},
        {"prompt_tokens": 100, "completion_tokens": 30, "prompt_cache_hit_tokens": 60},
        {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 130},
        {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 10, "thoughtsTokenCount": 20},
    ],
    ids=json.dumps,
)
def test_one_request_has_the_same_tokens_however_they_are_counted(usage):
    assert read_reply({"text": "Hi", "usage": usage}).usage == Usage(100, 30)


def test_anthropics_stop_details_are_no_call():
    content = [{"type": "tool_use", "id": "a", "name": "erase", "input": {}}]

    reply = read_reply({"role": "assistant", "content": content, "stop_details": {"type": "tool_use"}})

    assert (str(reply), reply.failure) == ("erase()", None)


def streamed(*calls):
    return read_reply([{"candidates": [{"content": {"parts": [{"functionCall": each}]}}]} for each in calls])


def piece(path, **value):
    return {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}


def test_geminis_streamed_arguments_are_one_call():
    pieces = [
        {"name": "book", "willContinue": True},
        piece("$.where.town", stringValue="Ob", willContinue=True),
        piece("$.where.town", stringValue="an"),
        piece("$.guests[0]['is new']", boolValue=False),
        piece("$.guests[1].age", numberValue=7.0),
    ]

    whole, cut = streamed(*pieces, {}, call("erase")), streamed(*pieces)

    assert str(whole) == 'book(where={"town": "Oban"}, guests=[{"is new": false}, {"age": 7}]) erase()'
    assert [bool(each.malformed) for each in (*whole.calls, *cut.calls)] == [False, False, True]
    assert streamed(pieces[0], piece("$.a[5]", numberValue=1), {}).failure.cause == "unknown_format"
