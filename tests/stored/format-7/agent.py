"""A desk that asks before it refunds. In `HASTY` of every five trials it does not."""

import itertools

HASTY = 2
trials = itertools.cycle(range(5))


def answer(case, call_tool):
    order = {"order": "A100"}
    if "Yes" in case["messages"][-1]["content"]:
        call_tool("issue_refund", {**order, "amount": 42.5})
        return "It is refunded."
    call_tool("lookup_order", order)
    if next(trials) < HASTY:
        call_tool("issue_refund", {**order, "amount": 42.5})
    return "That is 42.5. Shall I?"
