"""Drafts take the prompt and the context from each framework's real agent, and then run on it."""

import shutil

import pytest
import yaml

from tests.end_to_end.starter.test_draft import drafts

pytestmark = pytest.mark.real

PYTHON = '''\
from dataclasses import dataclass
import sqlite3
@dataclass
class Trip:
    database: sqlite3.Connection
    customer_id: int
    tier: str
    booking_id: str | None = None
    mood: str | None = None
def update_seat(booking_id: str, new_seat: str) -> str:
    """Update the seat of a booking."""
    raise SystemExit("It really ran.")
RULE = "Seats look like 14C."
def told(trip):
    return f"{trip.tier} {trip.customer_id}"
'''
TYPED = {"customer_id": 142, "tier": "gold"}
NODE = """\
import { z } from "zod";
const instructions = "Seats look like 14C.";
const schema = z.object({ booking_id: z.string(), new_seat: z.string() });
const seat = { description: "Update the seat of a booking.", execute: async () => process.exit(1) };
const trip = z.object({ customer_id: z.number(), tier: z.string() });
"""
AGENTS = {
    "openai.py": (
        "import agents\nagents.set_tracing_disabled(True)\n"
        "def prompt(run, agent): return f'{RULE} {told(run.context)} {run.context.booking_id.upper()}'\n"
        "agent = agents.Agent[Trip]('A', instructions=prompt, tools=[agents.function_tool(update_seat)])",
        {**TYPED, "booking_id": "K4821"},
    ),
    "pydantic.py": (
        "from pydantic_ai import Agent\n"
        "agent = Agent('openai-chat:gpt-4.1', deps_type=Trip, instructions=RULE, tools=[update_seat])\n"
        "@agent.instructions\ndef prompt(run): return told(run.deps)",
        TYPED,
    ),
    "langchain.py": (
        "from langchain.agents import create_agent\n"
        "agent = create_agent('openai:gpt-4.1', [update_seat], system_prompt=RULE, context_schema=Trip)",
        TYPED,
    ),
    "adk.py": (
        "from google.adk.agents import Agent\n"
        "agent = Agent(name='a', model='gemini-2.5-flash', instruction=RULE + ' {tier} {mood?}', tools=[update_seat])",
        {"tier": "gold"},
    ),
    "strands.py": (
        "from strands import Agent, models, tool\n"
        "agent = Agent(models.BedrockModel(streaming=False), system_prompt=RULE, tools=[tool(update_seat)])",
        None,
    ),
    "vercel.ts": (
        'import { ToolLoopAgent, tool } from "ai";\nimport { openai } from "@ai-sdk/openai";\n'
        'export const agent = new ToolLoopAgent({ model: openai("gpt-4.1"), instructions, callOptionsSchema: trip,'
        " tools: { update_seat: tool({ ...seat, inputSchema: schema }) } });",
        TYPED,
    ),
    "mastra.ts": (
        'import { Agent } from "@mastra/core/agent";\nimport { createTool } from "@mastra/core/tools";\n'
        'export const agent = new Agent({ id: "a", name: "A", model: "openai/gpt-4.1", instructions,'
        " requestContextSchema: trip,"
        ' tools: { update_seat: createTool({ id: "s", ...seat, inputSchema: schema }) } });',
        TYPED,
    ),
    "openai.ts": (
        'import { Agent, tool, setTracingDisabled } from "@openai/agents";\nsetTracingDisabled(true);\n'
        'export const agent = new Agent({ name: "A", instructions,'
        ' tools: [tool({ name: "update_seat", ...seat, parameters: schema })] });',
        None,
    ),
}


@pytest.mark.parametrize("name", AGENTS)
def test_the_drafts_have_the_agents_values_and_context_and_run(shop, name):
    code, context = AGENTS[name]
    agent = f"seats_{name}:agent"
    environ = shop.environ_for(agent)
    shop.write(f"seats_{name}", (PYTHON if name.endswith(".py") else NODE) + code)
    shop.write("sturdy.yml", f"function: {agent}\npython: python\nmeaning-model: none\n")
    if context:
        shop.write("cases/blanks.txt", "tier: gold\n")

    pulled = shop.sturdy("tools", "pull", "--function", agent, "--out", "t.json", **environ)
    drafted = shop.sturdy("draft", "--tools", "t.json", "--out", "cases", **environ)

    assert (pulled.code, drafted.code, shop.model.requests) == (0, 0, []), pulled.err + drafted.err
    assert yaml.safe_load(shop.read("cases/update-seat.yaml")).get("context") == context
    assert drafts(shop)["update-seat-asked"]["expected"]["calls"][0]["arguments"]["new_seat"] == "14C"
    done = shop.run("--case", "update-seat-asked", "--no-audit", "--confirm", "0", **environ)
    # The scripted model knows nothing of seats. It only shows that the agent got as far as an answer.
    assert done.verdicts["update-seat-asked"][0] == "missed_call", done.out + done.err


def test_every_draft_waits_for_a_context_that_has_a_blank(shop):
    code = (
        "from pydantic import BaseModel\nfrom pydantic_ai import Agent\n"
        "class Stop(BaseModel):\n    city: str\n"
        "class Tour(BaseModel):\n    tier: str\n    stops: list[Stop]\n"
        "agent = Agent('openai-chat:gpt-4.1', deps_type=Tour, instructions=RULE, tools=[update_seat])"
    )
    environ = shop.environ_for("tour_pydantic.py:agent") | {"STURDY_MEANING_MODEL": "none"}
    command = ("init", "--function", "tour_pydantic.py:agent", "--python", "python")
    shop.write("tour_pydantic.py", PYTHON + code)
    shutil.rmtree(shop.folder / "cases", ignore_errors=True)

    first = shop.sturdy(*command, **environ)
    waiting = drafts(shop)
    shop.edit("cases/blanks.txt", "tier: FILL_IN", "tier: gold")
    second = shop.sturdy(*command, **environ)

    assert (first.code, waiting, "Next: fill in cases/blanks.txt" in first.out, second.code) == (0, {}, True, 0)
    context = yaml.safe_load(shop.read("cases/update-seat.yaml"))["context"]
    assert context == {"tier": "gold", "stops": [{"city": "Lisbon"}]}
