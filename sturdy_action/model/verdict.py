"""The outcome of one trial: which way it went, and why. docs/reference/verdicts.md gives the rules."""

from typing import Literal, get_args

from msgspec import Struct

FailureDirection = Literal[
    "over_call",  # it called when it should not have
    "missed_call",  # it did not call when it should have
    "wrong_call",  # it called, with the wrong tool, arguments, order or number
    "other_fail",  # it gave no usable reply, or only its text is wrong
]
Direction = Literal[
    "pass",
    FailureDirection,
    "error",  # it could not be run, which is not the agent's doing
]

ErrorCause = Literal[
    "outage",  # the endpoint is down or overloaded
    "provider_error",  # the provider refused the request, or did not finish it
    "unknown_format",  # no reader knows the reply's shape
    "stale",  # the recording is older than what it depends on
    "pattern_timeout",  # a case's pattern gave no answer in time
    "unchecked",  # the meaning model cannot read the reply, or the judge gave no answer
    "fake_error",  # the user's fake hung, died or left a state that cannot be kept
    "simulator_error",  # whoever plays the user gave no usable answer
]
# The agent never got to answer, which may be the fault of its set-up.
CrashCause = Literal["crash", "timeout"]
# What can go wrong with a run, whatever its case expects.
FailureCause = Literal[
    ErrorCause,
    CrashCause,
    "no_response",  # nothing was recorded or printed
    "malformed",  # a call or the reply cannot be parsed
    "truncated",  # the token limit cut it off
    "oversized",  # it is over one of our limits
    "unfinished",  # it ran out of `max-steps` or `max_turns`, or kept repeating itself
]
Cause = Literal[
    FailureCause,
    "no_base",  # the base has no result for the case
    "forbidden_tool",  # a call to one of `forbidden_tools`
    "forbidden_call",  # one of `forbidden_calls`
    "forbidden_value",  # a call that carries one of `forbidden_values`
    "unexpected_call",  # a call where none is wanted
    "leaked_call",  # a call in the reply's text
    "no_call",  # words where a call is wanted
    "silent",  # a blank reply
    "wrong_tool",
    "wrong_argument",
    "forbidden_argument",
    "wrong_order",
    "missing_call",  # some of the calls, but not all
    "extra_call",  # all of the calls, and more
    "reply_check",  # the text fails a check
    "not_held",  # a call ran that should have waited for approval
    "wrong_state",
    "stopped",  # a guardrail ended the step, and the case does not expect that one
    "not_stopped",
]

DIRECTIONS: tuple[FailureDirection, ...] = get_args(FailureDirection)
DIRECTIONS_AND_ERROR: tuple[Direction, ...] = (*DIRECTIONS, "error")
ERROR_CAUSES: tuple[Cause, ...] = get_args(ErrorCause)
CRASH_CAUSES: tuple[Cause, ...] = get_args(CrashCause)
NO_ANSWER_CAUSES: tuple[Cause, ...] = ("no_response", *CRASH_CAUSES)


class Verdict(Struct, frozen=True, omit_defaults=True):
    direction: Direction
    cause: Cause | None = None
    # Each sets what was expected beside what happened.
    reasons: tuple[str, ...] = ()
    # Where it went wrong: a dialogue's step, from 1, and the position of a call within the step.
    step: int | None = None
    call: int | None = None

    @property
    def passed(self) -> bool:
        return self.direction == "pass"


PASS = Verdict("pass")


class Fault(Struct, frozen=True):
    """One thing that is wrong in a trial. A verdict names only the first few, and points at one call."""

    cause: Cause | None
    reason: str
    # The position of the call at fault within its step, and the place in its arguments.
    call: int | None = None
    place: tuple[str | int, ...] = ()
    # The expected call that was never made, in words.
    missing: str = ""
    # It adds to the fault before it, and does not count as one more.
    continues: bool = False
    step: int = 1
