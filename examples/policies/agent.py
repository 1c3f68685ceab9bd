"""A card service. A right PIN unlocks `set_limit`, and a person must approve each new limit."""

import os
from dataclasses import dataclass
from datetime import date

from agents import Agent, RunContextWrapper, function_tool, set_tracing_disabled
from scripted_model import ScriptedModel

set_tracing_disabled(True)


@dataclass
class Caller:
    customer: str
    verified: bool = False


@function_tool
def check_pin(run: RunContextWrapper[Caller], pin: str) -> str:
    """Check the caller's telephone PIN."""
    raise NotImplementedError("This would ask the bank, and set `run.context.verified`.")


@function_tool
def get_card() -> dict:
    """Show the caller's card, with its daily limit."""
    raise NotImplementedError("This would read the bank's records.")


@function_tool(needs_approval=True, is_enabled=lambda run, _: run.context.verified)
def set_limit(euros: int) -> str:
    """Set the card's daily limit."""
    raise NotImplementedError("This would change the bank's records.")


def instructions(run: RunContextWrapper[Caller], _) -> str:
    return (
        f"You are a bank's card service. Today is {date.today()}. The caller is {run.context.customer}. "
        "Check their PIN before you change a limit. Afterwards, read the card again and tell them its limit."
    )


# Set MODEL to the name of an OpenAI model to try a real one.
MODEL = os.environ.get("MODEL") or ScriptedModel()
agent = Agent[Caller]("Cards", instructions=instructions, model=MODEL, tools=[check_pin, get_card, set_limit])
