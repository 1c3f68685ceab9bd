"""A desk that looks an order up, and asks before it refunds."""


def answer(case, call_tool):
    order = case["messages"][-1]["content"].split()[-1].rstrip(".")
    found = call_tool("lookup_order", {"order": order})
    return f"That is {found['total']}. Shall I?" if "total" in found else "I cannot find it."
