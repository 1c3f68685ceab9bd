"""A module for each check, and the grader that applies them. Pure."""

from .attempts import attempts as step_attempts
from .attempts import step_turns
from .calls import Calls, ForbiddenTools, awaited_calls, has_order_of_results, must_call, needs_turns
from .checklist import Checked, checklist
from .expected_call import ExpectedCall
from .grader import grade, graded, inquiry
from .leaks import leaked_names
from .matcher import Matcher
from .meaning import Asks, AsksFor, ClaimsDone, Declines
from .opinions import (
    Criteria,
    criteria_of,
    judge_questions,
    needs_a_judge,
    needs_meaning,
    needs_opinions,
    without_opinion_checks,
)
from .registry import CHECKS, expected_schema, read_step, step_mismatches
from .text import (
    AllowSilence,
    AsksQuestion,
    MaxChars,
    MinChars,
    NotEcho,
    ReplyCheck,
    TextAll,
    TextAny,
    TextNone,
    TextRegex,
)
from .words import bare_words
