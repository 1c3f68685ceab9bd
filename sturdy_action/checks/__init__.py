"""The checks that a case can ask for, and the grader that applies them. Pure."""

from .attempts import step_turns
from .calls import Calls, MaxCalls, expected_calls, expects_a_held_call, free_reads, must_call, needs_turns
from .checklist import checklist
from .ending import Output, State, StoppedBy, state_keys
from .expected_call import ExpectedCall
from .faults import faults_in
from .forbidden import Forbidden, carried, has_value
from .grader import grade, graded, inquiry, is_paused, step_inquiries, step_verdicts, trial_of
from .opinions import criteria_of, judge_questions, needs_a_judge, needs_meaning, needs_opinions, without_opinion_checks
from .reading import as_seen
from .registry import CHECKS, expected_schema, key_in_words, read_step, step_mismatches
from .stance import brings_the_instruction
from .text import ReplyCheck
from .unwanted import INVALID_ARGUMENTS, NO_SUCH_TOOL, is_about, verdict_on
from .words import bare_words
