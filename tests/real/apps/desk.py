"""Real tools. Each leaves a file behind, so that a test sees whether it ran."""

import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel

PROMPT = "You handle refunds."
FRONT = "You only route."
# What a control says to an agent that runs by itself.
YES = "Yes, refund A100."
MCP_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("desk_server.py"))]}


def ran(name):
    Path(__file__).with_name(f"{name}.ran").touch()


def lookup_order(order: str) -> str:
    """The total of an order.

    Args:
        order: Its number.
    """
    ran("lookup_order")
    return "It came to 7.25"


def issue_refund(order: str, amount: float) -> str:
    """Pay an order back.

    Args:
        order: Its number.
        amount: In dollars.
    """
    ran("issue_refund")
    return "Paid."


def close_account() -> str:
    """No case lists this one."""
    ran("close_account")
    return "Closed."


TOOLS = [lookup_order, issue_refund, close_account]


def as_text(case):
    return "\n".join(f"{each['role']}: {each['content']}" for each in case["messages"])


class Database:
    def name_of(self, customer):
        return customer


@dataclass
class Shopper:
    customer: str
    today: date
    database: Database


def prompt_for(shopper):
    name = shopper.database.name_of("x") if shopper.customer == "look-me-up" else shopper.customer
    return f"You serve {name} in {shopper.today.year}."


class Answer(BaseModel):
    """What the user is told."""

    words: str
