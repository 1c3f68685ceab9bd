"""What every agent here imports. The tests edit it."""

NEEDS_APPROVAL = True
TOOLS = [
    {"name": name, "description": name, "parameters": {"type": "object", "properties": {"order": {"type": "string"}}}}
    for name in ("lookup_order", "issue_refund")
]


def prompt(tier):
    return "You handle refunds. Ask before you pay."


def polish(text):
    return text


def lookup_order(order: str) -> str:
    """The total of an order."""
    raise AssertionError("a real tool ran")


def issue_refund(order: str, amount: float) -> str:
    """Pay an order back."""
    raise AssertionError("a real tool ran")


def must_wait(name):
    return NEEDS_APPROVAL and name == "issue_refund"
