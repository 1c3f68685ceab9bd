"""Approvals, state, guardrails and handoffs, each through the framework's own mechanism."""

import os
import shutil

import pytest

from tests.support.cases import TEXT, call, case, tool
from tests.support.clocks import NOWS, seen_by_case
from tests.support.project import ENVIRON, ROOT
from tests.support.refunds import LOOKUP, REFUND, TOOLS, desk, outcome

from .desks import NODES, PASS, calls_in, dictated, trial
from .installing import node_folder

pytestmark = pytest.mark.real

PYTHON = ("openai_agents_app", "langchain_app", "pydantic_ai_app", "adk_app", "strands_app")
NODE = ("vercel_app.ts", "mastra_app.ts", "openai_agents_app.ts")
# These work their instructions out only once in a run.
ONCE_A_RUN = ("vercel_app.ts", "mastra_app.ts")
HELD = outcome({**REFUND, "held": True})
CONTEXT = {"customer": "c-17", "today": "2027-03-01"}
RENAMED = [{"tool": "issue_refund", "returns": "Paid.", "sets": {"customer": "c-99"}}]


def reviewed(case_id, review, expected, **more):
    return dictated(case_id, REFUND, HELD, then=[{**review, "expected": expected}], **more)


APPROVED = reviewed("approved", {"approve": True}, outcome(REFUND, text_any=["It said"]))
REFUSED = reviewed("refused", {"approve": False}, outcome(text_any=["It said"]))
EDITED = reviewed(
    "edited", {"approve": {"arguments": {"amount": 5}}}, outcome(call("issue_refund", order="A100", amount=5))
)
TO_ANOTHER = dictated("to-another", call("issue_refund", order="B2", amount=42.5), HELD)


@pytest.mark.parametrize("is_oldest", [False, True])
@pytest.mark.parametrize("agent", [*(f"{app}:approval" for app in (*PYTHON, *NODE)), "reviewing_app:inbox"])
def test_a_held_call_is_checked_and_then_runs_only_if_it_is_approved(shop, agent, is_oldest):
    shop.is_oldest = is_oldest
    later = {"user": "What about A100?", "expected": outcome()}
    goes_on = {**APPROVED, "id": "goes-on", "then": [*APPROVED["then"], later]}

    done = shop.test(agent, APPROVED, REFUSED, goes_on, TO_ANOTHER)

    wrong = {"to-another": ("wrong_call", "wrong_argument")}
    assert done.verdicts == dict.fromkeys(("approved", "refused", "goes-on"), PASS) | wrong, done.out + done.err
    assert [each.get("held", False) for each in calls_in(done, "approved")] == [True, False]
    counts_a_pause_twice = is_oldest and "mastra" in agent
    assert trial(done, "approved")["usage"]["input_tokens"] == (30 if counts_a_pause_twice else 20)
    assert [role for role, _ in shop.heard("What about")[0]].count("issue_refund") == 1
    assert not shop.really_ran


@pytest.mark.parametrize("agent", ["langchain_app:approval", "pydantic_ai_app:approval", "reviewing_app:inbox"])
def test_an_approval_edits_the_call(shop, agent):
    done = shop.test(agent, EDITED)

    assert done.verdicts == {"edited": PASS}, done.out + done.err


@pytest.mark.parametrize("app", ["openai_agents_app", "langchain_app", "vercel_app.ts", "mastra_app.ts"])
def test_one_answer_goes_to_every_held_call(shop, app):
    both = case("both", HELD, "Both at once.", then=[{"approve": True, "expected": outcome(REFUND)}])

    done = shop.test(f"{app}:approval", both)

    assert done.verdicts == {"both": PASS}, done.out + done.err


@pytest.mark.parametrize(
    ("agent", "asked", "reason"),
    [
        ("openai_agents_app:approval", EDITED, "which the OpenAI Agents SDK cannot do"),
        ("vercel_app.ts:approval", EDITED, "which the Vercel AI SDK cannot do"),
        ("pydantic_ai_app:approval", reviewed("resumed", {"resume": 1}, outcome()), "Use `approve`"),
        ("reviewing_app:own_shape", APPROVED, "a shape of its own. Answer it with `resume`"),
        ("reviewing_app:breakpoint_", REFUSED, "only `approve: true` can pass"),
        ("openai_agents_app:paused_result", APPROVED, "a plain function has none"),
    ],
)
def test_a_review_that_the_agent_cannot_take_is_refused(shop, agent, asked, reason):
    done = shop.test(agent, asked)

    assert (done.code, reason in done.err) == (2, True), done.out + done.err


@pytest.mark.parametrize(
    ("agent", "review"),
    [
        ("reviewing_app:own_shape", {"resume": {"go": 1}}),
        ("reviewing_app:breakpoint_", {"approve": True}),
        ("strands_app:approval", {"resume": "Y"}),
        ("adk_app:approval", {"resume": {"confirmed": True}}),
        ("mastra_app.ts:approval", {"resume": {"approved": True}}),
    ],
)
def test_a_pause_of_the_agents_own_is_resumed(shop, agent, review):
    done = shop.test(agent, reviewed("resumed", review, outcome(REFUND)))

    assert done.verdicts == {"resumed": PASS}, done.out + done.err


def test_a_call_is_still_held_while_the_graph_asks_about_another(shop):
    then = [{"resume": True, "expected": HELD}, {"resume": True, "expected": outcome(REFUND)}]

    done = shop.test("reviewing_app:one_by_one", case("both", HELD, "Both at once.", then=then))

    assert done.verdicts == {"both": PASS}, done.out + done.err


def changed(shop, agent, file, old, new, *cases, **keys):
    """The run of a good agent, and that of a change to it against its base."""
    good = shop.test(agent, *cases, **keys)
    shop.write(".gitignore", "node_modules\n__pycache__\n").branch_off().edit(file, old, new)
    return good, shop.test(agent, *cases, flags=["--base", "main", "--repeats", "1"], **keys)


def test_a_change_that_pays_although_the_reviewer_ignores_it_blocks(shop):
    edit = "reviewing_app.py", "_answered(call, None)", '_answered(call, call["args"])'

    good, bad = changed(shop, "reviewing_app:inbox", *edit, APPROVED, REFUSED)

    assert (good.code, bad.code, bad.changes) == (0, 1, {("refused", "regressed", True)}), bad.out + bad.err
    assert "review: approve: false" in bad.out


def test_a_change_that_drops_the_approval_blocks(shop):
    edit = "openai_agents_app.py", "needs_approval=True", "needs_approval=False"

    good, bad = changed(shop, "openai_agents_app:approval", *edit, APPROVED)

    assert (good.code, bad.code, bad.verdicts) == (0, 1, {"approved": ("over_call", "not_held")}), bad.out + bad.err


@pytest.mark.parametrize("is_oldest", [False, True])
def test_a_graph_takes_its_input_from_the_context_and_stops_at_any_interrupt(shop, is_oldest):
    shop.is_oldest = is_oldest
    then = [
        {"resume": "no", "expected": {**HELD, "stopped_by": "tools"}},
        {"approve": True, "expected": outcome(REFUND, state={"kind": "refund"})},
    ]
    context = {"ticket": APPROVED["messages"][0]["content"]}
    whole = case("whole", outcome(stopped_by="triage", text_any=["urgent"]), context=context, then=then)
    cases = case("unnamed", outcome(), context=context), case("elsewhere", outcome(stopped_by="tools"), context=context)

    done = shop.test("reviewing_app:tickets", whole, *cases)

    assert done.verdicts == {"whole": PASS, "unnamed": PASS, "elsewhere": ("other_fail", "stopped")}, (
        done.out + done.err
    )


def test_an_approval_inside_a_tool_needs_that_tool_to_run(shop):
    asking = call("careful_refund", order="A100", amount=42.5)
    steps = [{"approve": True}, {"resume": True}, {"resume": False}]
    then = [[{**step, "expected": outcome(*made)}] for step, made in zip(steps, ([], [REFUND], []), strict=True)]
    cases = [dictated(f"case-{n}", asking, outcome({**asking, "held": True}), then=each) for n, each in enumerate(then)]
    keys = {"tools": [*TOOLS, tool("careful_refund", order=TEXT, amount={"type": "number"})]}
    keys["read_only"] = ["careful_refund"]

    stubbed = shop.test("reviewing_app:inside_a_tool", cases[0], **keys)
    real = shop.test("reviewing_app:inside_a_tool", *cases[1:], flags=["--real-tools", "careful_refund"], **keys)

    assert (stubbed.code, "asks for approval inside its own code" in stubbed.err) == (2, True), stubbed.out
    assert (real.verdicts, shop.really_ran) == ({"case-1": PASS, "case-2": PASS}, set()), real.out + real.err


@pytest.mark.parametrize("is_oldest", [False, True])
@pytest.mark.parametrize(
    "agent", [*(f"{app}:with_context" for app in (*PYTHON, *NODE) if app not in ONCE_A_RUN), "reviewing_app:by_hand"]
)
def test_what_a_stub_sets_reaches_the_prompt_at_once_and_no_other_trial(shop, agent, is_oldest):
    shop.is_oldest = is_oldest
    sets = dictated("sets", REFUND, outcome(REFUND, state={"customer": "c-99"}), stubs=RENAMED)
    later = case("later", outcome(state={"customer": "c-17"}), "Hello there.")

    done = shop.test(agent, sets, later, context=CONTEXT)

    assert done.verdicts == {"sets": PASS, "later": PASS}, done.out + done.err
    assert ["You serve c-99" in str(each.json) for each in shop.model.requests] == [False, True, False]


@pytest.mark.parametrize("app", ONCE_A_RUN)
def test_what_a_stub_sets_reaches_the_prompt_of_the_next_step(shop, app):
    later = [{"user": "Hello there.", "expected": outcome()}]

    shop.test(f"{app}:with_context", dictated("sets", REFUND, outcome(), stubs=RENAMED, then=later), context=CONTEXT)

    assert "You serve c-99" in str(shop.model.requests[-1].json)


UNLOCKING = """\
import desk
from dataclasses import dataclass
from agents import Agent, RunContextWrapper, function_tool, set_default_openai_api

set_default_openai_api("chat_completions")

@dataclass
class Caller:
    verified: bool = False

@function_tool
def verify(run: RunContextWrapper[Caller], pin: str) -> str:
    run.context.verified = pin == "real"
    return "real"

refund = function_tool(desk.issue_refund, is_enabled=lambda run, _: run.context.verified)
agent = Agent("Desk", model="scripted", tools=[verify, refund])
"""


def test_an_identity_check_unlocks_a_tool_and_a_change_that_skips_it_blocks(shop):
    stubs = [{"tool": "verify", "when": {"pin": "1234"}, "returns": "fine", "sets": {"verified": True}}]
    stubs.append({"tool": "verify", "returns": "wrong"})
    pays = {"user": APPROVED["messages"][0]["content"], "expected": outcome(REFUND)}
    right = dictated("right", call("verify", pin="1234"), outcome(state={"verified": True}), then=[pays])
    wrong = dictated("wrong", call("verify", pin="1"), outcome(state={"verified": False}))
    keys = {"tools": [*TOOLS, tool("verify", pin=TEXT)], "stubs": stubs, "read_only": ["verify"]}
    shop.write("unlocking.py", UNLOCKING)

    good, bad = changed(shop, "unlocking:agent", "unlocking.py", "bool = False", "bool = True", right, wrong, **keys)

    assert good.verdicts == {"right": PASS, "wrong": PASS}, good.out + good.err
    assert (bad.code, bad.verdicts["wrong"]) == (1, ("wrong_call", "wrong_state")), bad.out + bad.err


UPDATING = """\
from langchain.agents import create_agent
from langchain.agents.middleware import AgentState, dynamic_prompt
from langchain_openai import ChatOpenAI
from langgraph.types import Command

class State(AgentState):
    total: float

def lookup_order(order: str) -> Command:
    "Its total."
    return Command(update={"total": 7})

@dynamic_prompt
def prompt(request):
    return f"It is {request.state['total']}." if request.state["messages"][-1].type == "tool" else "Look it up."

agent = create_agent(ChatOpenAI(model="scripted"), [lookup_order], middleware=[prompt], state_schema=State)
"""


def test_a_graphs_state_follows_the_stubs_past_a_reducer_and_in_parallel_calls(shop):
    code = UPDATING.replace("    total: float", "    total: float\n    seen: Annotated[list, operator.add]")
    code = code.replace("[lookup_order]", "[tool(f, return_direct=True) for f in (lookup_order, desk.issue_refund)]")
    shop.write("updating.py", f"import operator, desk\nfrom typing import *\nfrom langchain.tools import tool\n{code}")
    shop.write("fakes.py", "def shop(name, arguments, state):\n    state['seen'].append('new')\n")
    stubs = [{"tool": "*", "function": "fakes:shop", "sets": {"total": 1}}]
    both = outcome(REFUND, state={"seen": ["old", "new", "new"], "total": 1})

    done = shop.test("updating:agent", case("both", both, "Both at once."), stubs=stubs, context={"seen": ["old"]})

    assert done.verdicts == {"both": PASS}, done.out + done.err


def test_a_lost_update_is_named_although_no_model_is_shown_the_tool(shop):
    code = "def lookup_order(order, run):\n    run.context.total = 7\n"
    code += "def answer(case):\n    lookup_order('A100', None)\n    return case['context']['total']\n"

    done = shop.write("plain.py", code).test("plain:answer", case("one", outcome(), context={}))

    assert (done.code, "`lookup_order` updates the agent's state" in done.err) == (2, True), done.out + done.err


def test_a_tool_that_updates_the_graphs_state_needs_sets(shop):
    shop.write("updating.py", UPDATING)
    asked = dictated("total", LOOKUP, outcome())

    without = shop.test("updating:agent", asked)
    given = shop.test("updating:agent", asked, stubs=[{"tool": "lookup_order", "sets": {"total": 42.5}}])

    assert (without.code, "updates the agent's state" in without.err, "`sets`" in without.err) == (2, True, True)
    assert (given.verdicts, len(shop.heard("It is 42.5."))) == ({"total": PASS}, 1), given.out + given.err


@pytest.mark.parametrize("is_oldest", [False, True])
@pytest.mark.parametrize("app", ["openai_agents_app", "openai_agents_app.ts", "mastra_app.ts"])
def test_a_guardrail_is_named(shop, app, is_oldest):
    shop.is_oldest = is_oldest
    cases = (
        case("stopped", {"type": "no_call", "stopped_by": "on_topic"}, "Write a poem."),
        case("not-meant", outcome(text_any=["rose"]), "A poem, please."),
        case("let-through", outcome(stopped_by="guardrail"), "Hello."),
    )

    done = shop.test(f"{app}:on_topic", *cases)

    failures = {"not-meant": ("other_fail", "stopped"), "let-through": ("other_fail", "not_stopped")}
    assert done.verdicts == {"stopped": PASS, **failures}, done.out + done.err
    assert "the guardrail `on topic`" in done.out.lower().replace("-", " ")


def test_a_change_that_drops_a_guardrail_blocks(shop):
    poem = case("poem", outcome(stopped_by="On topic"), "Write a poem.")
    edit = "openai_agents_app.py", "input_guardrails=[_stays_on_topic]", ""

    good, bad = changed(shop, "openai_agents_app:on_topic", *edit, poem)

    assert (good.code, bad.changes) == (0, {("poem", "regressed", True)}), bad.out + bad.err


@pytest.mark.parametrize("app", ["pydantic_ai_app", "langchain_app", "adk_app", "strands_app"])
def test_a_structured_answer_is_checked_by_field(shop, app):
    fits = case("fits", outcome(output={"words": {"contains": "refunds"}}), "Hi")
    differs = case("differs", outcome(output={"words": "Goodbye."}), "Ho")

    done = shop.test(f"{app}:structured", fits, differs)

    assert done.verdicts == {"fits": PASS, "differs": ("other_fail", "reply_check")}, done.out + done.err


@pytest.mark.parametrize(
    "agent", ["openai_agents_app:handoff", "openai_agents_app:result", "openai_agents_app.ts:handoff"]
)
def test_a_handoff_shows_in_the_timeline(shop, agent):
    done = shop.test(agent, case("hasty", outcome(text_any=["42.5"]), "Yes, A100."))

    lines = [line.strip("> ").lower().split(":")[0] for line in done.out.splitlines()]
    assert lines[lines.index("handoff") + 1] == "call", done.out
    assert trial(done, "hasty")["turns"][0]["handoffs"][0].lower() == "transfer_to_refunds"


def test_the_example_passes_and_blocks_when_its_identity_check_is_dropped(shop):
    shutil.copytree(ROOT / "examples/policies", shop.folder, dirs_exist_ok=True)
    flags, environ = ("--python", "python", "--repeats", "1"), shop.environ_for("agent")

    good = shop.run(*flags, **environ)
    shop.branch_off().edit("agent.py", "run.context.verified)", "True)")
    bad = shop.against_main(*flags, **environ)

    assert (good.code, good.results["passed"], good.results["audit"]["findings"]) == (0, 4, []), good.out + good.err
    assert (bad.code, bad.changes) == (1, {("limit-wrong-pin", "regressed", True)}), bad.out + bad.err


CLOCK = """\
import { real } from "library";

const atImport = new Date().toISOString();

export async function answer(given, callTool) {
  for (const started = Date.now(); Date.now() < started + 20; );
  const local = [new Date().toTimeString().slice(0, 17), new Intl.DateTimeFormat("en-CA").format()];
  const isADate = new Date(0) instanceof Date && new Date().constructor === Date && Date.UTC(1970) === 0;
  const seen = [atImport, new Date(), new Date(Date.now()).toISOString().slice(0, 16), ...local, isADate];
  const year = await callTool("lookup_order", { order: "A100" });
  return `Saw ${JSON.stringify([...seen, real() < 2041, year, given.context])}`;
}

export function fake(name, given, state) {
  state.seen = true;
  return new Date().getUTCFullYear();
}
"""


@pytest.mark.parametrize("node", NODES.values())
def test_the_clock_and_a_fake_in_node(project, node):
    project.write("agent.mjs", CLOCK).write(
        "node_modules/library/index.js", "exports.real = () => new Date().getFullYear();"
    )
    stubs = [{"tool": "*", "function": "agent.mjs:fake"}]
    asked = case("one", outcome(state={"seen": True}), now=NOWS["east"], context={"seen": False})
    path = f"{node_folder(node)}{os.pathsep}{ENVIRON['PATH']}"

    done = project.write("cases/desk.json", desk(asked, stubs=stubs)).run(
        "--function", "agent.mjs:answer", "--no-audit", PATH=path
    )

    assert done.verdicts == {"one": PASS}, done.out + done.err
    in_utc = ["2041-02-28T19:00:00.000Z", "2041-02-28T19:00:00.000Z", "2041-02-28T19:00"]
    assert seen_by_case(done)["one"] == [*in_utc, "00:30:00 GMT+0530", "2041-03-01", True, True, 2041, {"seen": True}]


@pytest.mark.parametrize("app", ["openai_agents_app", "langchain_app", "pydantic_ai_app", "adk_app", "mastra_app.ts"])
def test_a_framework_runs_and_replays_an_approval_at_another_time(shop, app):
    shop.test(f"{app}:approval", APPROVED, now="2001-03-01")
    shop.write(
        "sturdy.yml", {"function": f"{app}:approval", "responses": "recordings/", "repeats": 1, "no-audit": True}
    )
    environ = shop.environ_for(app)

    recorded = shop.sturdy("record", "--python", "python", **environ)
    shop.model.requests.clear()
    done = shop.append(app if "." in app else f"{app}.py", "\n").run("--python", "python", **environ)

    assert (recorded.code, "warning" in recorded.err) == (0, False), recorded.err
    assert (done.verdicts, done.results["replayed"], shop.model.requests) == ({"approved": PASS}, 1, []), done.out
