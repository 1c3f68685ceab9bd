"""The checks that a case can ask for, and the grader that applies them. Pure."""

from .attempts import attempts, step_turns
from .calls import Calls, ForbiddenTools, expected_calls, must_call, needs_turns
from .checklist import checklist
from .expected_call import ExpectedCall
from .grader import grade, graded, inquiry
from .leaks import leaked_names
from .matcher import Matcher
from .opinions import criteria_of, judge_questions, needs_a_judge, needs_meaning, needs_opinions, without_opinion_checks
from .registry import CHECKS, expected_schema, read_step, step_mismatches
from .text import ReplyCheck
from .words import bare_words
