"""The checks that a case can ask for, and the grader that applies them. Pure."""

from .attempts import step_turns
from .calls import Calls, ForbiddenTools, MaxCalls, expected_calls, must_call, needs_turns
from .checklist import checklist
from .expected_call import ExpectedCall
from .grader import grade, graded, inquiry, step_inquiries, step_verdicts, trial_of
from .matcher import Matcher
from .opinions import criteria_of, judge_questions, needs_a_judge, needs_meaning, needs_opinions, without_opinion_checks
from .pairing import maximum_matching
from .reading import as_seen
from .registry import CHECKS, expected_schema, read_step, step_mismatches
from .text import ReplyCheck
from .unwanted import INVALID_ARGUMENTS, NO_SUCH_TOOL, is_about, verdict_on
from .words import bare_words
