"""A judge's answers in a recording. Each entry keeps those about its own reply."""

import contextlib
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from sturdy_action.checks import judge_questions, needs_a_judge
from sturdy_action.core import Json
from sturdy_action.files import Tree
from sturdy_action.model import Case, JudgeQuestion, Opinion, Transcript, key_of
from sturdy_action.settings import Settings

from .base_trials import base_trials_in
from .helper_stamps import helper_stamp
from .migrations import is_a_judge_stamp_v1
from .responses_file import Recording

JUDGED_KEY = "judged"


class _Judgement(Struct, rename={"holds": "pass"}):
    # For people. The key of the question covers it.
    criterion: str
    holds: bool
    reason: str
    question: str
    judge: str


def judge_stamp(tree: Tree, settings: Settings) -> str:
    return helper_stamp(tree, settings, settings.judge)


def is_by(judge: str, stamp: str) -> bool:
    """Whether an answer with this stamp is the judge's. A job that only grades may name none, or lack its code."""
    return judge in ("", stamp, stamp.partition("-")[0]) or is_a_judge_stamp_v1(stamp, of=judge)


def _answers_in(entries: Sequence[Json], judge: str) -> dict[str, Opinion]:
    found = {}
    for entry in entries:
        with contextlib.suppress(msgspec.ValidationError):  # a damaged answer is a missing one
            for each in msgspec.convert(entry.get(JUDGED_KEY, []), list[_Judgement]):
                if is_by(judge, each.judge):
                    found[each.question] = Opinion(each.holds, each.reason)
    return found


def recorded_answers(recording: Recording, judge: str) -> dict[str, Opinion]:
    of_the_base = (trials.replies for name in recording.entries if (trials := base_trials_in(recording, name)))
    entries = (entry for each in (*recording.entries.values(), *of_the_base) for entry in each)
    return _answers_in([entry for entry in entries if JUDGED_KEY in entry], judge)


def outdated_answers(entry: Json, case: Case, transcript: Transcript, judge: str) -> str | None:
    """Why its answers are stale, if they are. About an entry that `record` has never seen, the judge is asked."""
    if not (transcript.stamp or JUDGED_KEY in entry) or not needs_a_judge(case):
        return None
    keys = set(map(key_of, judge_questions(case, transcript)))
    if keys <= _answers_in([entry], judge).keys():
        return None
    is_other_judge = keys <= _answers_in([entry], "").keys()
    return "the judge has changed" if is_other_judge else "the judge has not seen this reply under these criteria"


def with_answers(entry: Json, questions: Mapping[str, JudgeQuestion], known: Mapping[str, Opinion], judge: str) -> Json:
    answered = [
        _Judgement(question.criterion, opinion.holds, opinion.reason, key, judge)
        for key, question in questions.items()
        if (opinion := known.get(key)) and opinion.holds is not None
    ]
    rest = {key: value for key, value in entry.items() if key != JUDGED_KEY}
    return {**rest, JUDGED_KEY: msgspec.to_builtins(answered)} if answered else rest
