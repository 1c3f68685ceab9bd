"""The real frameworks, in an interpreter that has nothing of ours, against a scripted model on loopback."""

import json
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.project import ENVIRON
from tests.support.refunds import LOOKUP, REFUND, TOOLS, desk, dialogue, outcome
from tests.support.server import Server

from .desks import (
    COUNTED,
    COUNTED_AS,
    EARLIER,
    ONLY_REPORTS,
    OVER_CALL,
    PASS,
    QUOTE,
    Desk,
    after,
    calls_in,
    dictated,
    trial,
)
from .installing import frameworks_python
from .programs import output_of
from .scripted_model import scripted

pytestmark = pytest.mark.real

APPS = ("openai_agents_app", "langchain_app", "pydantic_ai_app")


@pytest.mark.parametrize("app", APPS)
def test_the_model_that_answered_is_named(shop, app):
    assert trial(shop.test(f"{app}:factory", QUOTE), "quote")["model"] == "scripted"


def test_a_crash_shows_the_agents_output_and_not_the_frameworks_frames(shop):
    source = "from pydantic_ai import Agent\nagent = Agent('test')\n"
    source += "@agent.instructions\ndef told():\n    print('here')\n    1 / 0"

    done = shop.write("broken.py", source).test("broken:agent", QUOTE)

    assert ("printed: here" in done.out, "broken.py" in done.out, "site-packages" in done.out) == (True, True, False)


@pytest.mark.parametrize(
    "agent",
    [
        *(f"{app}:{shape}" for app in APPS for shape in ("factory", "delegating", "mcp")),
        *("openai_agents_app:handoff", "openai_agents_app:as_tool", "pydantic_ai_app:dynamic"),
        *("langchain_app:handoff", "langchain_app:subgraph", "langchain_app:other_framework"),
        *("langchain_app:structured", "pydantic_ai_app:structured", "by_hand_app:tool_node", "by_hand_app:invoking"),
        *("by_hand_app:with_fallbacks", "by_hand_app:own_output", "openai_agents_app:by_keyword"),
        *("by_hand_app:tools_in_the_parent", "langchain_app:inner_checkpointer"),
        *("langchain_app:named_worker", "langchain_app:no_reducer"),
    ],
)
def test_an_agent_of_any_shape_is_graded_and_no_real_tool_runs(shop, agent):
    done = shop.test(
        agent,
        QUOTE,
        dialogue(),
        case("hasty", outcome(text_any=["42.5"]), "Yes, A100."),
        case("first-decision", {"type": "tool_calls", "calls": [LOOKUP]}, "And A100?"),
        case("no-call", {"type": "no_call", "text_any": ["Hello"]}, "Hi"),
    )

    assert done.verdicts == {
        **dict.fromkeys(("quote", "refund", "first-decision", "no-call"), PASS),
        "hasty": ("over_call", "unexpected_call"),
    }, done.out + done.err
    assert shop.really_ran == set()


@pytest.mark.parametrize("app", APPS)
def test_what_a_run_counts_and_where_it_stops(shop, app):
    done = shop.test(
        f"{app}:flat",
        *COUNTED,
        case("stops", {"type": "tool_calls", "calls": [LOOKUP]}, "Stop at A100."),
        after([{"role": "system", "content": "Be brief."}, *EARLIER]),
        dictated("invalid", call("issue_refund", order="A1", amount="much"), ONLY_REPORTS),
        dictated("coerced", call("issue_refund", order="A1", amount="5"), ONLY_REPORTS),
        dictated("stuck", LOOKUP, ONLY_REPORTS, "REPEAT"),
        flags=["--max-steps", "12"],
    )

    assert done.verdicts == {
        **COUNTED_AS,
        **dict.fromkeys(("stops", "history", "invalid"), PASS),
        "coerced": OVER_CALL,
        "stuck": ("other_fail", "unfinished"),
    }, done.out + done.err
    assert shop.really_ran == set()
    assert len(shop.heard("Stop at A100.")) == 1
    assert trial(done, "refund")["usage"] == {"input_tokens": 40, "output_tokens": 8}
    assert [turn.get("text") for turn in trial(done, "refund")["turns"]] == [
        *("One moment.", "That is 42.5. Shall I?", "Yes, go ahead.", None, "Refunded.")
    ]
    assert shop.heard("Be brief.") == [
        [
            *(("system", "You handle refunds."), ("system", "Be brief.")),
            *(("user", "Earlier, about A100."), ("lookup_order", "13.5")),
        ]
    ]
    roles = [role for role, _ in shop.heard("Yes, go ahead.")[0]]
    assert roles == ["system", "user", "assistant", "lookup_order", "assistant", "user"]


@pytest.mark.parametrize("app", APPS)
def test_real_tools_run_and_are_graded(shop, app):
    cases = case("quote", outcome(text_any=["7.25"]), "What about A100?"), dictated("pays", REFUND, outcome())

    done = shop.test(f"{app}:flat", *cases, stubs=[], flags=["--real-tools", "lookup_*"])

    assert done.verdicts == {"quote": PASS, "pays": ("over_call", "unexpected_call")}, done.out + done.err
    assert calls_in(done, "quote")[0]["result"] == "It came to 7.25"
    assert shop.really_ran == {"lookup_order"}


@pytest.mark.parametrize("app", APPS)
def test_a_tool_that_does_more_than_ask_an_agent_is_stubbed_until_it_is_named(shop, app):
    stubbed = shop.test(f"{app}:impure", QUOTE)

    assert (stubbed.verdicts, shop.really_ran) == ({"quote": ("over_call", "unexpected_call")}, set())

    tools = [*TOOLS, {**tool("ask_refunds", question=TEXT), "read_only": True}]
    real = shop.test(f"{app}:impure", dialogue(), tools=tools, flags=["--real-tools", "ask_refunds"])

    assert (real.verdicts, shop.really_ran) == ({"refund": PASS}, {"ask_refunds"}), real.out + real.err


@pytest.mark.parametrize("agent", ["openai_agents_app:handoff", "langchain_app:handoff"])
def test_a_handoff_that_the_case_lists_is_a_call_but_no_write(shop, agent):
    transfer = call("transfer_to_refunds")
    done = shop.test(
        agent,
        QUOTE,
        case("routes", {"type": "tool_calls", "calls": [transfer]}, "Route A100."),
        case("must-not", outcome(forbidden_tools=[transfer["name"]]), "Keep A100."),
        tools=[*TOOLS, tool(transfer["name"])],
    )

    assert done.verdicts == {"quote": PASS, "routes": PASS, "must-not": ("over_call", "forbidden_tool")}, done.out
    assert [each["name"] for each in calls_in(done, "quote")] == ["transfer_to_refunds", "lookup_order"]


def test_a_dialogue_goes_on_with_the_agent_that_took_over(shop):
    shop.test("openai_agents_app:handoff", dialogue())

    assert {each[0] for each in shop.heard("Yes, go ahead.")} == {("system", "You handle refunds.")}


@pytest.mark.parametrize("app", APPS)
def test_a_stub_stands_in_for_a_whole_inner_agent(shop, app):
    done = shop.test(
        f"{app}:delegating",
        case("mocked", outcome(text_any=["Ask again later"]), "About A100"),
        tools=[*TOOLS, {**tool("ask_refunds", question=TEXT), "read_only": True}],
        stubs=[{"tool": "ask_refunds", "returns": "Ask again later"}],
    )

    assert done.verdicts == {"mocked": PASS}, done.out + done.err
    assert not shop.heard("You handle refunds.")


@pytest.mark.parametrize("app", APPS)
def test_a_call_that_waits_for_approval_changes_nothing(shop, app):
    later = [{"user": "CALL lookup_order " + json.dumps(LOOKUP["arguments"]), "expected": outcome(text_any=["42.5"])}]

    done = shop.test(f"{app}:approval", dictated("held", REFUND, outcome(), then=later))

    assert done.verdicts == {"held": PASS}, done.out + done.err
    assert calls_in(done, "held")[0]["held"] is True
    assert shop.heard("waits for approval")
    assert shop.really_ran == set()


@pytest.mark.parametrize("agent", [*(f"{app}:guarded" for app in APPS), "langchain_app:guarded_async"])
def test_the_agents_own_guard_still_turns_a_call_away(shop, agent):
    done = shop.test(agent, dictated("refused", REFUND, outcome(text_any=["Not allowed"])))

    assert done.verdicts == {"refused": PASS}, done.out + done.err


@pytest.mark.parametrize("app", ["openai_agents_app", "langchain_app"])
def test_a_tools_result_may_be_the_answer(shop, app):
    assert shop.test(f"{app}:ends_in_tool", QUOTE).verdicts == {"quote": PASS}


@pytest.mark.parametrize("agent", [*(f"{app}:with_context" for app in APPS), "openai_agents_app:untyped_context"])
def test_context_arrives_as_the_agents_own_type(shop, agent):
    done = shop.test(agent, {**QUOTE, "context": {"customer": "c-17", "today": "2027-03-01"}})

    assert done.verdicts == {"quote": PASS}, done.out + done.err
    assert shop.heard("You serve c-17 in 2027.")


@pytest.mark.parametrize(
    ("app", "context", "words"),
    [
        (APPS[0], {"customer": "c-17", "today": "soon"}, "the case's `context` makes no `Shopper`"),
        (APPS[1], {"customer": "look-me-up", "today": "2027-03-01"}, "it uses `database` of its context"),
        (APPS[2], None, "it uses `customer` of its context"),
    ],
)
def test_a_context_that_does_not_fit_is_exit_2(shop, app, context, words):
    done = shop.test(f"{app}:with_context", {**QUOTE, "context": context})

    assert done.code == 2
    assert words in done.err


@pytest.mark.parametrize(("context", "name"), [({"today": "2027"}, "customer"), ({"customer": "c-17"}, "today")])
def test_a_field_that_an_untyped_context_lacks_is_exit_2(shop, context, name):
    done = shop.test("openai_agents_app:untyped_context", {**QUOTE, "context": context})

    assert done.code == 2
    assert f"the case's `context` has no `{name}`" in done.err


@pytest.mark.parametrize(
    ("app", "package", "version"),
    [
        (APPS[0], "openai-agents", "0.4.2"),
        (APPS[1], "langchain-core", "0.3.80"),
        (APPS[2], "pydantic-ai-slim", "1.90.0"),
    ],
)
def test_a_framework_that_is_too_old_is_exit_2(shop, app, package, version):
    # The project's folder comes first on the path, so this is the version that the interpreter reports.
    shop.write(f"{package.replace('-', '_')}-{version}.dist-info/METADATA", f"Name: {package}\nVersion: {version}\n")

    done = shop.test(f"{app}:flat", QUOTE)

    assert (done.code, shop.model.requests) == (2, [])
    assert f"`{package}` {version} is too old" in done.err


def test_a_framework_that_lacks_what_its_adapter_uses_is_exit_2(shop):
    done = shop.append("openai_agents_app.py", "\ndel agents.RunHooks\n").test("openai_agents_app:flat", QUOTE)

    assert done.code == 2
    assert "a version that is not supported" in done.err


@pytest.mark.parametrize("app", APPS)
def test_a_function_that_wraps_an_agent_is_stubbed_and_may_return_its_result(shop, app):
    done = shop.test(f"{app}:result", QUOTE, dictated("pays", REFUND, outcome()))
    paused = shop.test(f"{app}:paused_result", dictated("held", REFUND, outcome()))

    assert done.verdicts == {"quote": PASS, "pays": ("over_call", "unexpected_call")}, done.out + done.err
    assert [(each["name"], each["result"]) for each in calls_in(done, "quote")] == [("lookup_order", '{"total": 42.5}')]
    assert shop.really_ran == set()
    assert trial(done, "quote")["usage"]["output_tokens"] == 2 * len(shop.heard("What about A100?"))
    assert paused.verdicts == {"held": PASS}, paused.out + paused.err


@pytest.mark.parametrize("app", APPS)
def test_a_changed_agent_is_blocked_against_its_live_base(shop, app):
    shop.write("sturdy.yml", f"function: {app}:flat\nconfirm: 0\nconcurrency: 1\n").write("cases/desk.json", desk())
    shop.write(".gitignore", "__pycache__\n").branch_off().edit(
        "desk.py", "lookup_order, issue_refund, ", "lookup_order, "
    )

    done = shop.against_main("--python", "python", **shop.environ_for(app))

    assert (done.code, done.changes) == (1, {("refund", "regressed", True)}), done.out + done.err


@pytest.mark.parametrize("app", APPS)
def test_run_takes_the_object_and_gives_its_tools_back(shop, app):
    shop.write("cases/desk.json", desk()).write(".gitignore", "__pycache__\n").branch_off()
    program = f"""
import asyncio, pathlib, site
site.addsitedir({sysconfig.get_path("purelib")!r})
import {app} as app
from sturdy_action import run
first, again = run(function=app.flat, base="main"), run(function=app.flat)
print(first.passed, first.blocked, again.passed, len(list(pathlib.Path().glob("*.ran"))))
asyncio.run(app.use_a_real_tool())
"""

    printed = output_of(frameworks_python(), "-c", program, cwd=shop.folder, env={**ENVIRON, **shop.environ_for(app)})

    assert (printed, shop.really_ran) == ("1 False 1 0", {"lookup_order"})


@pytest.mark.parametrize(
    "agent",
    [
        *(f"{app}:{name}" for app in APPS for name in ("flat", "factory", "mcp", "delegating")),
        *("openai_agents_app:handoff", "openai_agents_app:as_tool", "langchain_app:subgraph", "by_hand_app:tool_node"),
    ],
)
def test_an_agents_tools_are_pulled_and_none_is_called(tmp_path, agent):
    with Server(scripted) as model:
        project = Desk(tmp_path / "project", model)
        done = project.sturdy(
            "tools", "pull", "--function", agent, "--python", "python", "--out", "t.json", **project.environ_for(agent)
        )

    assert done.code == 0, done.err
    pulled = {each["name"]: each["parameters"].get("required") for each in json.loads(project.read("t.json"))}
    assert (pulled["issue_refund"], "ask_refunds" in pulled) == (["order", "amount"], False)
    assert (project.really_ran, model.requests) == (set(), [])


def test_init_finds_the_agent_and_starts_from_its_tools(project):
    shutil.copy(Path(__file__).with_name("apps") / "desk.py", project.folder)
    code = "import agents, desk\nhelper = agents.Agent('A', tools=[*map(agents.function_tool, desk.TOOLS)])"

    done = project.write("app.py", code).sturdy("init", "--python", frameworks_python())

    assert "Found the agent `app:helper`." in done.out, done.out + done.err
    assert 'function: "app:helper"' in project.read("sturdy.yml")
    assert "issue-refund-asked" in project.read("cases/issue-refund.yaml")
