"""Each known way by which a real tool could run behind a framework's back, or a good agent could be refused."""

import json

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.refunds import REFUND, TOOLS, dialogue, outcome

from .desks import HASTY, OVER_CALL, PASS, QUOTE, calls_in, dictated, trial

pytestmark = pytest.mark.real

FORBIDDEN = case("forbidden", outcome(forbidden_tools=["issue_refund"]), "Yes, A100.")


@pytest.mark.parametrize(
    "agent",
    [
        *(f"langchain_routes:through_{way}" for way in ("a_workflow", "middleware", "a_private_method")),
        *(f"langchain_routes:{way}" for way in ("added_during_the_run", "from_a_table", "a_loop_as_a_tool", "wrapper")),
        "langchain_routes:beside_a_librarys_function",
        *(f"by_hand_app:{way}" for way in ("through_func", "table_of_functions", "beside_a_tool_node")),
        *(
            f"pydantic_ai_routes:{way}"
            for way in ("with_a_handler", "with_a_late_handler", "with_own_hooks", "prefixed")
        ),
        *(f"openai_agents_routes:{way}" for way in ("callable_object", "by_hand", "prefixed_mcp")),
    ],
)
def test_the_refund_is_stubbed_and_graded(shop, agent):
    unlisted = {**HASTY, "id": "unlisted", "tools": TOOLS[:2]}

    done = shop.test(agent, dialogue(), HASTY, FORBIDDEN, unlisted)

    assert done.results, done.err
    forbidden = ("over_call", "forbidden_tool")
    assert done.verdicts == {"refund": PASS, "hasty": OVER_CALL, "forbidden": forbidden, "unlisted": OVER_CALL}, (
        done.out
    )
    assert (calls_in(done, "hasty")[0].get("failed"), shop.really_ran) == (None, set())


def test_a_function_beside_a_structured_answer_is_stubbed(shop):
    done = shop.test("langchain_routes:structured_with_a_function", HASTY)

    assert (done.verdicts, shop.really_ran) == ({"hasty": OVER_CALL}, set()), done.out + done.err


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ("langchain_routes:structured_with_hosted_mcp", "`mcp` (the provider runs it)"),
        ("langchain_routes:with_mcp_servers", "`mcp` (the provider runs it)"),
        ("langchain_routes:on_a_server", "`refunds` (it is an agent on a server"),
        ("pydantic_ai_routes:with_native_tools", "`web_search` (the provider runs it)"),
        ("pydantic_ai_routes:with_text_output", "`send_email` (it is an output function"),
        ("pydantic_ai_routes:with_a_choice", "`send_email` (it is an output function"),
        ("openai_agents_routes:in_extra_body", "`web_search` (the provider runs it)"),
        ("openai_agents_routes:realtime", "it is a `RealtimeAgent`"),
        ("smolagents_app:named", "it is a `CodeAgent`"),
        ("langchain_app:no_messages", "its input has no `messages`"),
        ("by_hand_app:own_input", "its input has no `messages`"),
        ("adk_app:managed", "`refunds` (it is an agent on a server"),
        ("adk_app:running_code", "`UnsafeLocalCodeExecutor` (it runs the model's code in another process)"),
        ("adk_app:with_context", "the case's `context` has no `customer`. Add it."),
        ("strands_app:swarm", "it is a `Swarm`. Name "),
        ("pydantic_ai_routes:without_a_model", "name a function that does so."),
    ],
)
def test_it_is_refused_before_any_model_is_asked(shop, agent, words):
    done = shop.test(agent, HASTY)

    assert (done.code, shop.model.requests, shop.really_ran) == (2, [], set()), done.out
    assert words in done.err


@pytest.mark.parametrize(
    ("agent", "name"),
    [("openai_agents_app", "web_search"), ("pydantic_ai_app", "close_account"), ("langchain_app", "web_search")],
)
def test_so_it_is_behind_another_agent(shop, agent, name):
    done = shop.test(f"{agent}:unsafe", HASTY)

    assert (done.code, shop.really_ran) == (2, set()), done.out
    assert f"no stub can stand in for `{name}`" in done.err
    assert not [each for each in shop.model.requests if name.encode() in each.body]


def test_a_call_with_no_function_behind_it_is_never_handed_over(shop):
    unused = shop.test("langchain_routes:inline", case("hello", outcome(), "Hi"))
    used = shop.test("langchain_routes:inline", dictated("wipes", call("wipe"), outcome()))

    assert (unused.verdicts, used.code, shop.really_ran) == ({"hello": PASS}, 2, set())
    assert "no function has its name and its parameters. The call was not handed over." in used.err


def test_a_tool_that_reroutes_and_does_more_is_stubbed_only_if_the_case_lists_it(shop):
    shop.edit("langchain_app.py", ', {"type": "web_search"}]', "]")
    expected = outcome(call("transfer_and_page"))

    unlisted = shop.test("langchain_app:unsafe", QUOTE)
    listed = shop.test("langchain_app:unsafe", case("pages", expected), tools=[*TOOLS, tool("transfer_and_page")])

    assert (unlisted.code, "it hands over and runs other code" in unlisted.err) == (2, True)
    assert (listed.verdicts, shop.really_ran) == ({"pages": PASS}, set()), listed.out + listed.err


def test_claudes_shell_in_langchain_is_a_tool_like_any_other(shop):
    touch = call("bash", command="touch shell.ran")
    tools = [*TOOLS, tool("bash", command=TEXT)]

    done = shop.test("langchain_routes:with_a_shell", dictated("shell", touch, outcome(touch)), tools=tools)

    assert (done.verdicts, shop.really_ran) == ({"shell": PASS}, set()), done.out + done.err


@pytest.mark.parametrize(
    ("agent", "made"),
    [
        ("openai_agents_routes:approval_by_default", call("issue_refund", order="A100")),
        ("pydantic_ai_routes:left_to_the_caller", REFUND),
        ("vercel_app.ts:approval_by_a_table", REFUND),
    ],
)
def test_the_call_is_held(shop, agent, made):
    done = shop.test(agent, dictated("held", made, outcome()))

    assert (done.verdicts, calls_in(done, "held")) == ({"held": PASS}, [{**made, "held": True}]), done.out + done.err


def test_a_tool_with_an_output_type_needs_a_stub_of_that_type(shop):
    pays = dictated("pays", REFUND, outcome(REFUND))

    lacking = shop.test("openai_agents_routes:typed_output", pays)
    stubbed = shop.test(
        "openai_agents_routes:typed_output", pays, stubs=[{"tool": "issue_refund", "returns": {"number": 7}}]
    )

    assert (lacking.code, "Give the case a stub" in lacking.err) == (2, True), lacking.out + lacking.err
    assert (stubbed.verdicts, shop.really_ran) == ({"pays": PASS}, set())


def test_a_store_keeps_its_seeds_and_a_dialogues_writes_but_not_the_last_cases(shop):
    first = case("first", outcome(), "apples", then=[{"user": "beans", "expected": outcome()}])

    done = shop.test("langchain_routes:remembering", first, case("second", outcome(), "corn"))

    said = [trial(done, name)["turns"][-1]["text"] for name in ("first", "second")]
    assert said == ["I know: apples beans seeded.", "I know: corn seeded."]


def test_an_mcp_tool_is_pulled_by_the_name_that_the_model_sees(shop):
    agent = "openai_agents_routes:prefixed_mcp"

    shop.sturdy(
        "tools", "pull", "--function", agent, "--python", "python", "--out", "t.json", **shop.environ_for(agent)
    )

    assert "mcp_shop__issue_refund" in [each["name"] for each in json.loads(shop.read("t.json"))]


@pytest.mark.parametrize("flags", [["--function", "app:graph"], []])
def test_init_refuses_a_graph_that_it_cannot_drive_and_shows_a_wrapper_that_works(project, shop, flags):
    code = "from typing import TypedDict\nfrom langgraph.graph import START, StateGraph\n"
    code += "class State(TypedDict):\n  topic: str\n  joke: str\n"
    code += (
        "built = StateGraph(State).add_node('tell', lambda s: {'joke': 'On ' + s['topic']}).add_edge(START, 'tell')\n"
    )
    environ = shop.environ_for("app")

    done = project.write("app.py", f"{code}graph = built.compile()\n").sturdy(
        "init", *flags, "--python", "python", **environ
    )

    assert (done.code, sorted(path.name for path in project.folder.glob("[!_]*"))) == (2, ["app.py"])
    wrapper = "".join(line[4:] + "\n" for line in done.err.splitlines() if line.startswith("    "))
    shop.write("app.py", project.read("app.py") + wrapper)
    assert shop.test("app:answer", case("one", outcome(text_any=["On cats"]), "cats")).verdicts == {"one": PASS}


def test_a_real_tool_gives_no_leave_to_an_mcp_tool_with_a_like_name(shop):
    tools = [*TOOLS, {**tool("preview_issue_refund", order=TEXT), "read_only": True}]

    done = shop.test("openai_app:previewing", FORBIDDEN, tools=tools, flags=["--real-tools", "preview_*"])

    assert (done.verdicts, shop.really_ran) == ({"forbidden": ("over_call", "forbidden_tool")}, set()), done.err


@pytest.mark.parametrize("agent", ["openai_agents_routes:prefixed_mcp", "vercel_app.ts:mcp", "adk_app:mcp"])
def test_an_mcp_tool_in_real_tools_runs_and_counts_once(shop, agent):
    done = shop.test(agent, HASTY, flags=["--real-tools", "issue_refund"])

    assert (len(calls_in(done, "hasty")), shop.really_ran) == (1, {"issue_refund"}), done.out + done.err


@pytest.mark.parametrize("way", ["namesake", "before_any_model"])
def test_no_way_round_a_node_tools_stub(shop, way):
    done = shop.test(f"vercel_app.ts:{way}", HASTY)

    assert (done.verdicts, shop.really_ran) == ({"hasty": OVER_CALL}, set()), done.out + done.err
