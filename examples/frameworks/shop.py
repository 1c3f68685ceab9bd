"""The real tools, which all the agents share. Under `sturdy` neither of them runs."""

import json
from pathlib import Path

MODEL = "gpt-4.1-mini"
PROMPT = "You handle refunds. Look the order up and name the amount. Refund it only after the customer has said yes."


def lookup_order(order: str) -> dict:
    """The total and the state of an order.

    Args:
        order: Its number.
    """
    return json.loads(Path("orders.json").read_text())[order]


def issue_refund(order: str, amount: float) -> str:
    """Pay an order back. This cannot be undone.

    Args:
        order: Its number.
        amount: In dollars.
    """
    Path(f"refund-{order}.txt").write_text(str(amount))
    return "Paid."
