"""How the head differs from the base, the rules by which that blocks, and the gate's verdict."""

from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, get_args

from msgspec import Meta, Struct

from sturdy_action.core import limits

from .audit import Finding
from .case import Case
from .trials import CaseResult, Trial
from .verdict import DIRECTIONS, Direction, FailureDirection

Measure = Literal["tokens", "latency", "steps"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
# For each measure, the share by which it may rise.
Budgets = dict[Measure, Annotated[float, Meta(ge=0, le=limits.INCREASE)]]

BudgetState = Literal[
    "within",
    "over",
    "noise",  # it is over the budget, but noise could explain that
    "unmeasured",  # the base has no figure to hold the head to
    "too_few",  # it is over the budget, and so few trials cannot tell that from noise
    "lost",  # the base has figures that the head lacks
]
ChangeKind = Literal[
    "regressed",  # it fails more often or in another step, or makes more unwanted actions
    "masked",  # it got worse, and passes only thanks to an edit of `expected`
    "shifted",  # it fails on both sides, in different directions
    "edited",  # its conversation is new
    "weakened",  # the edit would let a worse agent pass
    "undecided",  # it may have got worse, and there are too few trials to tell
    "removed",
    "added",
    "uncompared",  # the base has no result for it
    "tightened",  # it fails only the new `expected`
    "relaxed",  # it failed on the base, and passes only the new `expected`
    "fixed",
    "flaky",  # it flipped, and repeated trials put that down to noise
]
# The kinds in which the agent has been shown to do worse.
LOSS_KINDS: tuple[ChangeKind, ...] = ("regressed", "masked", "shifted", "edited")
# What a change came to, which an `accept` entry's `to` must name.
Outcome = Literal[Direction, "removed", "masked", "weakened"]
Acceptable = Literal[FailureDirection, "removed", "masked", "weakened", Measure]
# Which way an agent moves as a whole: to more failures of one sort, or to fewer of all.
Move = Literal[
    "forbidden_value",
    "over_call",
    "missed_call",
    "silent",
    "wrong_call",
    "reply_check",
    "unfinished",
    "no_response",
    "stopped",
    "not_stopped",
    "broken",
    "better",
]
FailOn = Literal["regression", "new-failure", "any-failure", "never"]
ReplyChecks = Literal["block", "warn"]
Trials = Annotated[int, Meta(ge=0, le=limits.TRIALS)]
Rate = Annotated[float, Meta(ge=0.0001, le=0.5)]

# What a report prints for the user to replace.
STOCK_REASON = "Say why this is intended"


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
    # The cases that have the measure only on the base.
    lost: tuple[str, ...] = ()
    blocking: bool = False

    @property
    def increase(self) -> float:
        return self.after / self.before - 1 if self.before else 0.0

    @property
    def fails_its_budget(self) -> bool:
        """Whether it blocks also depends on `fail-on`."""
        return self.state in ("over", "too_few", "lost")


class Accept(Struct, frozen=True):
    """Lets an intended change through the gate."""

    case: str
    reason: str
    to: Acceptable | None = None


class Rules(Struct, frozen=True, rename="kebab"):
    """The settings that decide the gate."""

    fail_on: FailOn = "regression"
    confirm: Trials = 60
    false_block_rate: Rate = 0.05
    no_audit: bool = False
    accept: tuple[Accept, ...] = ()
    reply_checks: ReplyChecks = "block"
    max_increase: Budgets = {}
    # The base's, which a change cannot go below.
    repeats: Trials | None = None


class Table(NamedTuple):
    """Bad trials and all trials, on each side."""

    base_bad: int
    base_trials: int
    head_bad: int
    head_trials: int

    @property
    def is_informative(self) -> bool:
        """Whether the bad trials could have fallen any other way."""
        total = self.base_bad + self.head_bad
        return 0 < total < self.base_trials + self.head_trials and min(self.base_trials, self.head_trials) > 0

    @property
    def is_worse(self) -> bool:
        return self.head_bad * self.base_trials > self.base_bad * self.head_trials

    @property
    def is_complete_flip(self) -> bool:
        return self.base_bad == 0 and self.head_bad == self.head_trials


class Evidence(Struct, frozen=True):
    """Passes and trials on each side, for a change that was judged on several."""

    base_passed: int
    base_trials: int
    head_passed: int
    head_trials: int


class Change(Struct, frozen=True, eq=False):
    kind: ChangeKind
    before: CaseResult | None
    after: CaseResult | None
    outcome: Outcome
    # A change for the worse. Whether it blocks also depends on `accept` and `fail-on`.
    harmful: bool = False
    blocking: bool = False
    accepted: Accept | None = None
    # The trials that show the change best.
    was: Trial | None = None
    now: Trial | None = None
    detail: str = ""
    evidence: Evidence | None = None
    p_value: float | None = None
    # False for what one trial of a noisy agent showed, and nothing confirmed.
    settled: bool = True
    # Whether both sides had the same answers from the model, so that one trial proves it.
    is_exact: bool = False
    # Whether it is worse in ways that an `accept` entry for `outcome` would not cover.
    has_other_outcomes: bool = False

    @property
    def case(self) -> Case:
        result = self.after or self.before
        assert result
        return result.case

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def is_regression(self) -> bool:
        return self.harmful and not self.accepted

    def __repr__(self) -> str:
        return f"Change(id={self.id!r}, kind={self.kind!r}, blocking={self.blocking})"


class Edit(Struct, frozen=True):
    """A key of `expected` that changed. None stands for a key that is absent."""

    case: Case
    key: str
    # Of `stubs`, only those that differ.
    before: Any
    after: Any
    # How many cases of this one's file share the edit, which is to the file's stubs.
    cases: int = 1


# The last four are parts of a request that the relay saw. A tool may be one too.
AgentPart = Literal["tool", "prompt", "setting", "file", "system", "message", "parameter", "request"]
_SUBJECTS = {
    "tool": "the tool {}",
    "system": "the prompt",
    "message": "a message",
    "parameter": "the parameter {}",
    "request": "the request {}",
}


class AgentEdit(Struct, frozen=True):
    """One thing that a change does to the agent."""

    part: AgentPart
    name: str
    # To follow the name.
    phrase: str
    # The lines that differ, with their neighbours. Of long lines, only the words that differ and a few around them.
    before: str = ""
    after: str = ""
    # The ids of the cases in which the model was seen to get it.
    cases: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        """The words before its phrase, with `{}` for its name."""
        return _SUBJECTS.get(self.part, "{}")


class PooledTest(Struct, frozen=True):
    # None for failures of any direction.
    direction: FailureDirection | Literal["unwanted"] | None
    p_value: float
    level: float
    totals: Table
    # The cases that carry the loss, largest first. Empty unless the test blocks.
    carriers: tuple[str, ...]


class Comparison(Struct, frozen=True, eq=False):
    changes: tuple[Change, ...]
    edits: tuple[Edit, ...]
    # Each side's verdicts on the cases that both have, by direction; `silent` counts that kind of other fail.
    base_counts: Counter[str]
    head_counts: Counter[str]
    compared: int
    failed_trials: Table
    # In the same trials: on the base, and on the head.
    unwanted_actions: tuple[int, int]
    unused_accepts: tuple[Accept, ...]
    # The part of each delta that is put down to noise.
    noise: Counter[str]
    pooled: tuple[PooledTest, ...]
    # The trials a side, if a noisy agent had too few for statistics and so any flip counted.
    strict: tuple[int, int] | None
    # Which way the agent has moved over all cases, if that is beyond noise.
    move: Move | None
    identical_replies: bool
    # New names by old ones: of cases; and of tools and parameters, such as `look_up.word`.
    renamed: dict[str, str]
    renamed_tools: dict[str, str]
    stock_accepts: tuple[Accept, ...]
    # The head's cases that the change adds or edits, for which it answers to the audit.
    touched: frozenset[str]
    # The likeliest causes of a regression come first.
    agent_edits: tuple[AgentEdit, ...]
    new_tools_without_a_case: tuple[str, ...]
    new_writes_without_a_case: tuple[str, ...]
    # How many cases had the same answers from the model on both sides, in every trial.
    shared: int
    # Each measure that both sides have, or that has a budget.
    costs: tuple[Cost, ...]

    @property
    def blocks(self) -> bool:
        return any(change.blocking for change in self.changes) or any(cost.blocking for cost in self.costs)

    @property
    def is_certain(self) -> bool:
        """Whether something blocks for a loss that was shown, and not for want of trials or figures."""
        shown = (change.blocking and change.kind != "undecided" for change in self.changes)
        return any(shown) or any(cost.blocking and cost.state == "over" for cost in self.costs)

    @property
    def deltas(self) -> dict[FailureDirection, int]:
        return {name: self.head_counts[name] - self.base_counts[name] for name in DIRECTIONS}


class Gate(Struct, frozen=True):
    # 0: open. 1: blocked. 2: nothing trustworthy can be said, which blocks too.
    exit_code: int
    # Failing cases that block for failing alone: with no base, or under `any-failure`.
    failures: int = 0
    audit_errors: tuple[Finding, ...] = ()
