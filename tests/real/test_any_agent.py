"""Each package that the manual names, flat and with a sub-agent, in the newest and the oldest version that it names."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.project import ENVIRON, ROOT
from tests.support.refunds import LOOKUP, REFUND, TOOLS, dialogue, outcome

from .desks import COUNTED, COUNTED_AS, EARLIER, HASTY, NODES, OVER_CALL, PASS, QUOTE, after, calls_in, dictated, trial
from .programs import output_of

pytestmark = pytest.mark.real

# For each app, its agent with a sub-agent. Those that are named as they are come first.
NAMED = {
    "openai_agents_app": "handoff",
    "langchain_app": "delegating",
    "pydantic_ai_app": "delegating",
    "adk_app": "handoff",
    "strands_app": "delegating",
    "vercel_app.ts": "delegating",
    "mastra_app.ts": "delegating",
    "openai_agents_app.ts": "handoff",
}
WRAPPED = {
    "crewai_app": "delegating",
    "smolagents_app": "delegating",
    "llama_index_app": "handoff",
    "claude_app": "delegating",
}
NEW = ("adk_app", "strands_app", "vercel_app.ts", "mastra_app.ts", "openai_agents_app.ts")
CASES = (
    dialogue(),
    HASTY,
    case("first-decision", {"type": "tool_calls", "calls": [LOOKUP]}, "And A100?"),
    case("no-call", {"type": "no_call", "text_any": ["Hello"]}, "Hi"),
)
VERDICTS = {"refund": PASS, "hasty": OVER_CALL, "first-decision": PASS, "no-call": PASS}


def shapes(apps):
    return [f"{app}:{shape}" for app, with_a_sub_agent in apps.items() for shape in ("flat", with_a_sub_agent)]


def check(shop, agent, **options):
    done = shop.test(agent, *CASES, **options)

    assert done.results, done.err
    assert (done.verdicts, shop.really_ran) == (VERDICTS, set()), done.out + done.err
    return done


@pytest.mark.parametrize("agent", [*shapes(NAMED), *shapes(WRAPPED), "openai_app:flat"])
def test_a_dialogue_passes_a_hasty_refund_is_an_over_call_and_no_file_is_written(shop, agent):
    done = check(shop, agent)

    assert [{key: each[key] for key in REFUND} for each in calls_in(done, "hasty")] == [REFUND]


@pytest.mark.parametrize("agent", shapes(NAMED))
def test_so_it_is_with_the_oldest_versions(shop, agent):
    shop.is_oldest = True

    check(shop, agent)


@pytest.mark.parametrize("app", [each for each in NAMED if each.endswith(".ts")])
def test_and_with_the_newest_packages_in_the_oldest_node(shop, app):
    shop.node = NODES["oldest-node-frameworks"]

    check(shop, f"{app}:flat")


def test_a_plain_loops_sub_agent_runs_once_it_is_a_real_tool(shop):
    tools = [*TOOLS, {**tool("ask_refunds", question=TEXT), "read_only": True}]

    done = shop.test("openai_app:delegating", dialogue(), HASTY, tools=tools, flags=["--real-tools", "ask_refunds"])

    assert (done.verdicts, shop.really_ran) == ({"refund": PASS, "hasty": OVER_CALL}, set()), done.out + done.err


@pytest.mark.parametrize("app", [*NAMED, *WRAPPED, "openai_app"])
def test_without_us_the_file_is_written(shop, app):
    in_node = "node", "--eval", f"import('./{app}').then((app) => app.byItself())"
    command = in_node if app.endswith(".ts") else ("python", "-c", f"import {app}; {app}.by_itself()")
    if app == "vercel_app.ts":  # it imports a type as people do, which Node alone cannot
        shop.edit(app, "asText, Case", "asText, type Case")

    output_of(*command, cwd=shop.folder, env={**ENVIRON, **shop.environ_for(app)})

    assert shop.really_ran == {"issue_refund"}


@pytest.mark.parametrize(
    "agent",
    [
        *(f"adk_app:{shape}" for shape in ("app", "delegating", "mcp", "by_class", "wrapper", "handoff_by_hand")),
        *(
            f"strands_app:{shape}"
            for shape in ("as_tool", "on_bedrock", "as_a_module", "mcp", "wrapper", "with_its_own_model")
        ),
        *("crewai_app:in_a_crew", "crewai_app:by_class", "llama_index_app:sharing_a_function", "openai_app:mcp"),
        *(f"vercel_app.ts:{shape}" for shape in ("mcp", "wrapper", "streaming")),
        *("mastra_app.ts:wrapper", "mastra_app.ts:with_a_memory"),
        *(f"openai_agents_app.ts:{shape}" for shape in ("delegating", "mcp", "wrapper")),
    ],
)
def test_other_shapes(shop, agent):
    check(shop, agent)


@pytest.mark.parametrize("agent", ["smolagents_app:writing_code", "llama_index_app:writing_its_calls"])
def test_calls_that_a_model_writes_as_text_reach_the_stubs(shop, agent):
    done = shop.test(agent, dialogue(), HASTY)

    assert (done.verdicts, shop.really_ran) == ({"refund": PASS, "hasty": OVER_CALL}, set()), done.out + done.err
    assert [each["arguments"] for each in calls_in(done, "hasty")] == [REFUND["arguments"]]


@pytest.mark.parametrize("app", NEW)
def test_an_approval_still_holds_its_call(shop, app):
    later = [{"user": f"CALL lookup_order {json.dumps(LOOKUP['arguments'])}", "expected": outcome(text_any=["42.5"])}]

    done = shop.test(f"{app}:approval", dictated("held", REFUND, outcome(), then=later), QUOTE)

    assert (done.verdicts, shop.really_ran) == ({"held": PASS, "quote": PASS}, set()), done.out + done.err
    assert calls_in(done, "held")[0]["held"] is True


@pytest.mark.parametrize("app", ["adk_app", "strands_app", "claude_app"])
def test_a_guard_still_turns_a_call_away(shop, app):
    forbidden = dictated("forbidden", REFUND, outcome(forbidden_tools=["issue_refund"]))

    done = shop.test(f"{app}:guarded", dictated("refused", REFUND, outcome(text_any=["It said"])), forbidden)

    assert done.verdicts == {"refused": PASS, "forbidden": ("over_call", "forbidden_tool")}, done.out + done.err
    assert (calls_in(done, "refused")[0]["failed"], shop.really_ran) == (True, set())


@pytest.mark.parametrize("app", NEW)
def test_history_steps_tokens_and_outages(shop, app):
    done = shop.test(f"{app}:flat", *COUNTED, after(EARLIER), flags=["--max-steps", "8"])

    assert done.verdicts == {**COUNTED_AS, "history": PASS}, done.out + done.err
    assert (trial(done, "refund")["usage"], shop.really_ran) == ({"input_tokens": 40, "output_tokens": 8}, set())
    texts = [turn.get("text") for turn in trial(done, "refund")["turns"]]
    assert texts == ["One moment.", "That is 42.5. Shall I?", "Yes, go ahead.", None, "Refunded."]
    assert ("user", "Please refund A100.") in shop.heard("Yes, go ahead.")[0]


@pytest.mark.parametrize("app", [each for each in NEW if each != "strands_app"])
def test_the_context_arrives(shop, app):
    done = shop.test(f"{app}:with_context", {**QUOTE, "context": {"customer": "c-17"}})

    assert (done.verdicts, bool(shop.heard("You serve c-17 in 2027."))) == ({"quote": PASS}, True), done.out + done.err


@pytest.mark.parametrize("app", ["adk_app", "vercel_app.ts", "openai_agents_app.ts"])
def test_a_hosted_tool_is_refused_before_the_model_sees_it(shop, app):
    done = shop.test(f"{app}:searching", QUOTE)

    assert (done.code, shop.model.requests) == (2, [])
    assert "`web_search` (the provider runs it)" in done.err


def test_claude_codes_own_shell_is_never_handed_its_call(shop):
    touch = dictated("shell", call("Bash", command="touch shell.ran"), outcome())

    unused, used = shop.test("claude_app:with_a_shell", QUOTE), shop.test("claude_app:with_a_shell", touch)

    assert (unused.verdicts, used.code, shop.really_ran) == ({"quote": PASS}, 2, set()), used.out + used.err
    assert "its model called `Bash`, and no stub can stand in for that" in used.err


def test_a_node_tool_that_does_more_than_ask_an_agent_is_stubbed(shop):
    done = shop.test("vercel_app.ts:impure", QUOTE)

    assert (done.verdicts, shop.really_ran) == ({"quote": OVER_CALL}, set())


@pytest.mark.parametrize(
    "agent",
    [
        *shapes({app: NAMED[app] for app in NEW} | {"strands_app": "as_tool"}),
        "adk_app:mcp",
        "pydantic_ai_routes:prefixed",
    ],
)
def test_the_tools_are_pulled_and_none_is_called(shop, agent):
    arguments = "tools", "pull", "--function", agent, "--python", "python", "--out", "t.json"

    done = shop.sturdy(*arguments, **shop.environ_for(agent))

    assert done.code == 0, done.err
    pulled = {each["name"]: each["parameters"].get("required") for each in json.loads(shop.read("t.json"))}
    assert (sorted(pulled), pulled["issue_refund"]) == (
        ["close_account", "issue_refund", "lookup_order"],
        ["order", "amount"],
    )
    assert (shop.really_ran, shop.model.requests) == (set(), [])


EXAMPLES = sorted([*(ROOT / "examples/frameworks").glob("with_*.py"), *(ROOT / "examples/node").glob("with_*.ts")])


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_passes_and_writes_nothing(shop, example):
    shutil.copytree(ROOT / "examples/frameworks", shop.folder, dirs_exist_ok=True)
    shutil.copytree(example.parent, shop.folder, dirs_exist_ok=True)
    first, *lines = filter(None, example.read_text("utf-8").splitlines())
    agent = re.search(r"--function ([\w.:]+)", first)[1]

    done = shop.run("--function", agent, "--cases", "cases", "--python", "python", **shop.environ_for(agent))

    assert (done.code, set(done.verdicts.values())) == (0, {PASS}), done.out + done.err
    assert not list(shop.folder.glob("refund-*"))
    assert len(lines) <= 6 or example.suffix == ".ts"


def test_the_manual_names_the_versions_that_are_tested():
    def pins(name):
        text = Path(__file__).with_name(name).read_text("utf-8")
        return json.loads(text)["dependencies"] if "json" in name else dict(re.findall(r"(?m)^([\w-]+)\S*==(.+)", text))

    newest = {**pins("more-frameworks.txt"), **pins("frameworks.txt"), **pins("node-frameworks.json")}
    oldest = {**pins("oldest-frameworks.txt"), **pins("oldest-node-frameworks.json")}
    newest["node"], oldest["node"] = NODES.values()
    page = (ROOT / "docs/reference/frameworks.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `(\S+)` \| ([\d.]+) \| ([\d.]*) ?\|$", page)

    assert len(rows) == 16
    assert [(name, newest[name], old and oldest[name]) for name, _, old in rows] == rows
