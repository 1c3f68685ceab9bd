"""What a case costs, and how a change moves that."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from sturdy_action.core import limits

Measure = Literal["tokens", "latency", "steps"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
# For each measure, the share by which it may rise.
Budgets = dict[Measure, Annotated[float, Meta(ge=0, le=limits.INCREASE)]]

BudgetState = Literal[
    "within",
    "over",
    "noise",  # it is over the budget, but noise could explain that
    "unmeasured",  # no case has the measure on both sides
    "too_few",  # even the clearest result could not be told from noise
]


class CaseCost(Struct, frozen=True):
    id: str
    before: float
    after: float


class Cost(Struct, frozen=True):
    """One measure, as the mean over the cases that have it on both sides."""

    measure: Measure
    cases: int
    before: float
    after: float
    # Large enough for a remark.
    is_large: bool = False
    # The cases that moved most in the same direction.
    movers: tuple[CaseCost, ...] = ()
    # The other cases on both sides that could have had the measure.
    missing: int = 0
    budget: float | None = None
    state: BudgetState | None = None
    # How many cases an `accept` entry takes out of the budget, and the increase over the rest.
    accepted: int = 0
    unaccepted_increase: float = 0.0
    blocking: bool = False
    # Tokens and steps block all the same.
    may_be_noise: bool = False

    @property
    def increase(self) -> float:
        return self.after / self.before - 1 if self.before else 0.0
