"""The second half of `sturdy record`: the judge's answers about the replies that are in the file."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from sturdy_action.checks import criteria_of, judge_questions
from sturdy_action.core import Json, Problem
from sturdy_action.files import DiskTree
from sturdy_action.judges import Judge
from sturdy_action.model import Case, JudgeQuestion, Opinion, key_of
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, judge_settings
from sturdy_action.store import (
    Recording,
    judge_stamp,
    read_responses,
    recorded_answers,
    transcript_in,
    with_answers,
    write_recording,
)


def record_answers(job: Job, cases: Sequence[Case], path: Path, earlier: Recording) -> tuple[int, list[Problem]]:
    """Returns how many answers were asked for, and why some are missing. Those in `earlier` are used again."""
    tree, judged = DiskTree(job.folder), [case for case in cases if criteria_of(case)]
    if not judged or not path.exists():
        return 0, []
    recording, stamp = read_responses(tree, job.settings.responses or ""), judge_stamp(tree, job.settings)
    questions = {case.id: [_questions(case, entry) for entry in recording.entries.get(case.id, ())] for case in judged}
    known = recorded_answers(earlier, stamp)
    every = {key: each for listed in questions.values() for asked in listed for key, each in asked.items()}
    wanted = {key: question for key, question in every.items() if key not in known}
    try:
        if wanted:
            judge = Judge(judge_settings(job.settings), Workplace(job.folder, job.environ, ProcessTree()), job.log)
            with contextlib.closing(judge):
                for key, opinion in judge.answers(wanted):
                    known[key] = opinion
    finally:
        entries = dict(recording.entries)
        for name in questions.keys() & entries.keys():
            pairs = zip(entries[name], questions[name], strict=True)
            entries[name] = [with_answers(entry, asked, known, stamp) for entry, asked in pairs]
        if entries != recording.entries:
            write_recording(path, [entry for each in entries.values() for entry in each], recording.header)
    return len(wanted), _unanswered(questions, known)


def _questions(case: Case, entry: Json) -> dict[str, JudgeQuestion]:
    return {key_of(question): question for question in judge_questions(case, transcript_in(entry, case))}


def _unanswered(questions: Mapping[str, list[dict[str, JudgeQuestion]]], known: Mapping[str, Opinion]) -> list[Problem]:
    opinions = ((name, known[key]) for name, listed in questions.items() for asked in listed for key in asked)
    return [Problem(opinion.reason, case=name) for name, opinion in opinions if opinion.holds is None]
