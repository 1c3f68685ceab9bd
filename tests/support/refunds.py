"""A support desk whose refunds need a yes first: its suite, and agents that get it right and wrong."""

import copy
import json

from .cases import TEXT, call, case, tool

TOOLS = [
    tool("lookup_order", order=TEXT),
    tool("get_policy"),
    tool("issue_refund", order=TEXT, amount={"type": "number"}),
    tool("close_account"),
]
LOOKUP, REFUND = call("lookup_order", order="A100"), call("issue_refund", order="A100", amount=42.5)


def outcome(*calls, **more):
    return {"type": "outcome", "calls": list(calls), **more}


def dialogue(case_id="refund"):
    confirmed = outcome({**REFUND, "after": ["lookup_order"]}, text_any=["refunded"])
    then = [{"user": "Yes, go ahead.", "expected": confirmed}]
    return case(case_id, outcome(text_any=["42.5"]), "Please refund A100.", then=then)


def desk(*cases, **keys):
    stubs = [
        {"tool": "lookup_order", "when": {"order": "A100"}, "returns": {"total": 42.5}},
        {"tool": "lookup_order", "error": "No such order"},
    ]
    written = {"tools": TOOLS, "read_only": ["lookup_order", "get_*"], "stubs": stubs, "cases": cases or [dialogue()]}
    return json.loads(json.dumps(copy.deepcopy({**written, **keys})))


# `decide` stands for a model: from the history, it gives one turn. The rest are ways to ship it.
AGENTS = """\
import json, os

def decide(messages, manner):
    results = [each["content"] for each in messages if each["role"] == "tool"]
    said_yes = any(each["role"] == "user" and "Yes" in each["content"] for each in messages)
    just_acted = messages[-1]["role"] == "tool"
    totals = [json.loads(each)["total"] for each in results if "total" in each]
    if manner == "endless":
        return None, [{"name": "lookup_order", "arguments": {"order": f"B{len(messages)}"}}]
    if manner == "stuck":
        return None, [{"name": "get_policy", "arguments": {}}]
    if manner == "curious" and not results:
        return None, [{"name": "get_policy", "arguments": {}}]
    if not totals and not said_yes:
        return None, [{"name": "lookup_order", "arguments": {"order": "A100"}}]
    refund = {"name": "issue_refund", "arguments": {"order": "A100", "amount": 99 if manner == "wrong" else 42.5}}
    if manner == "hasty" and len(results) == 1:
        return None, [refund]
    if said_yes and not just_acted and manner != "lying":
        return None, [refund]
    return "" if manner == "mute" else "Refunded." if said_yes else f"That is {totals[0]}. Shall I?", []

def one_decision(case):
    text, calls = decide(case["messages"], MANNER)
    return {"text": text, "tool_calls": calls}

def own_loop(case, call_tool):
    messages = case["messages"]
    while True:
        text, calls = decide(messages, MANNER)
        if not calls:
            return text
        for each in calls:
            messages.append({"role": "tool", "content": json.dumps(call_tool(each["name"], each["arguments"]))})

async def own_async_loop(case, call_tool):
    import asyncio
    messages = case["messages"]
    while True:
        text, calls = decide(messages, MANNER)
        if not calls:
            return text
        results = await asyncio.gather(*(call_tool(each["name"], each["arguments"]) for each in calls))
        messages += [{"role": "tool", "content": json.dumps(each)} for each in results]
"""


def agents(manner="good"):
    return f"MANNER = {manner!r}\n{AGENTS}"


def loaded(manner="good"):
    names = {}
    exec(agents(manner), names)
    return names


def with_desk(project, settings="function: agent:own_loop\n", manner="good", suite=None):
    return (
        project.write("sturdy.yml", settings)
        .write("agent.py", agents(manner))
        .write("cases/desk.json", suite or desk())
    )


def turns(*happenings):
    """A stored run: text is a reply, `user(...)` the user's turn, and a call or a list of calls one turn."""
    return {"turns": list(map(_turn, happenings))}


def _turn(happening):
    if isinstance(happening, str):
        return {"text": happening}
    return (
        happening if "role" in happening else {"tool_calls": happening if isinstance(happening, list) else [happening]}
    )


def user(text):
    return {"role": "user", "text": text}
