"""A module for each check, and the grader that applies them. Pure."""

from .allow_silence import AllowSilence
from .asks_question import AsksQuestion
from .attempts import attempts as step_attempts
from .attempts import step_turns
from .calls import Calls, awaited_calls, has_order_of_results, must_call, needs_turns
from .checklist import Checked, checklist
from .criteria import Criteria, criteria_of, judge_questions
from .expected_call import ExpectedCall
from .forbidden_tools import ForbiddenTools
from .grader import grade, graded, inquiry
from .leaks import leaked_names
from .length import MaxChars, MinChars
from .matcher import Matcher
from .meaning import Asks, AsksFor, ClaimsDone, Declines
from .not_echo import NotEcho
from .opinion_check import needs_a_judge, needs_meaning, needs_opinions, without_opinion_checks
from .registry import CHECKS, expected_schema, read_step, step_mismatches
from .reply_check import ReplyCheck
from .text_all import TextAll
from .text_any import TextAny
from .text_none import TextNone
from .text_regex import TextRegex
from .words import bare_words
