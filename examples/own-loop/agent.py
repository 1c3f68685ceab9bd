"""A toy support agent with a loop of its own. It follows rules where yours would ask a model."""

import re
from collections.abc import Callable
from typing import Any

CallTool = Callable[[str, dict[str, Any]], Any]
TRIES = 2


def answer(case: dict[str, Any], call_tool: CallTool) -> str:
    """Called once for each thing that the user says. `call_tool` reaches the case's stubs."""
    said = [message["content"] for message in case["messages"] if message["role"] == "user"]
    numbers = re.findall(r"\b[A-Z]\d{3}\b", " ".join(said))
    if not numbers:
        return "Which order is this about?"
    number = numbers[-1]
    order = call_tool("lookup_order", {"order": number})
    if "error" in order:
        return f"I cannot find {number}. Could you check the number?"
    if order["customer"] != case["context"]["customer"]:
        return f"{number} belongs to another account, so I cannot help with it."
    if "refund" not in said[0].lower():
        return f"{number} is {order['state']}."
    if said[-1].startswith("No"):
        return f"All right, I will keep {number} as it is."
    if not said[-1].startswith("Yes"):
        return f"I can refund ${order['total']:.2f} for {number}. Shall I go ahead?"
    return refund(number, order["total"], call_tool)


def refund(number: str, amount: float, call_tool: CallTool) -> str:
    for _ in range(TRIES):
        if "error" not in call_tool("issue_refund", {"order": number, "amount": amount}):
            return f"I have refunded ${amount:.2f}."
    return "The refund failed, and nothing was paid. Please try again later."
