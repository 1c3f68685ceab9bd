"""BFCL's question and answer files: their shape, and what a question's category says about its answer."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sturdy_action.core import Json, Problem, SturdyError
from sturdy_action.files import Tree, json_lines, read_text
from sturdy_action.importers.imported import safe_name, stem

# Each call's name, with the accepted values of each parameter.
Answer = list[tuple[str, dict[str, list[Any]]]]

_NO_CALL = ("irrelevance", "live_irrelevance")
_ANY_CALL = ("live_relevance",)
_ANSWERED = (
    *("simple", "simple_python", "multiple", "parallel", "parallel_multiple"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"),
)
_NOT_IMPORTED = {
    r"(simple_)?java": "its types and answers are Java source, not JSON values",
    r"(simple_)?javascript": "its types and answers are JavaScript source, not JSON values",
    r"(multi_turn|memory|web_search)(_.+)?": "it is multi-turn, and is graded by running BFCL's own tools",
    r"exec_.+|rest": "it is graded by executing the calls",
    r"sql|chatable|format_sensitivity": "it is not a set of Python calls",
}


class Question(NamedTuple):
    id: str
    category: str
    line: int
    messages: list[Json]
    functions: list[Json]


def read_questions(tree: Tree, path: str, problems: list[Problem]) -> list[Question]:
    questions = []
    refused: set[str] = set()
    for line, question_id, record in _records(tree, path, problems):
        category = _category_of(question_id, path)
        if message := _why_not_imported(category):
            if category not in refused:
                problems.append(Problem(message, path, line))
            refused.add(category)
        elif "ground_truth" in record and "question" not in record:
            message = "holds answers, not questions. Give the question file first, and this one with `--answers`."
            problems.append(Problem(message, path, line))
            break
        elif message := _question_error(record):
            problems.append(Problem(message, path, line, question_id))
        else:
            questions.append(Question(question_id, category, line, record["question"][0], record["function"]))
    return questions


def read_answers(tree: Tree, path: str, problems: list[Problem]) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for line, question_id, record in _records(tree, path, problems):
        calls: Any = record.get("ground_truth")
        if _why_not_imported(_category_of(question_id, path)):
            continue  # said once, about the questions
        if "question" in record and calls is None:
            message = "holds questions, not answers. Point `--answers` at the file in `possible_answer`."
            problems.append(Problem(message, path, line))
            break
        if not _is_objects(calls) or not all(map(_is_call, calls)):
            message = '`ground_truth` must be a list of calls, each `{"name": {"parameter": [values]}}`. Correct it.'
            problems.append(Problem(message, path, line, question_id))
        elif question_id in answers:
            problems.append(Problem("is answered twice. Keep one answer.", path, line, question_id))
        else:
            answers[question_id] = [pair for call in calls for pair in call.items()]
    return answers


def _records(tree: Tree, path: str, problems: list[Problem]) -> Iterator[tuple[int, str, Json]]:
    try:
        text = read_text(tree, path)
    except SturdyError as error:
        problems += error.problems
        return
    first_line = text.lstrip().partition("\n")[0].strip()
    if not first_line:
        problems.append(Problem("is empty. Give one of BFCL's JSON Lines files.", path, 1))
    elif first_line == "{" or not first_line.startswith("{"):  # one message, not one for each of its lines
        message = "is not JSON Lines. Give BFCL's file as published, with one object on each line."
        problems.append(Problem(_why_not_imported(file_category(path)) or message, path, 1))
    else:
        for line, record in json_lines(text, path, problems):
            if isinstance(record, dict) and isinstance(record.get("id"), str) and record["id"].strip():
                yield line, record["id"].strip(), record
            else:
                problems.append(Problem("each line must be an object with a text `id`. Add one.", path, line))


def _question_error(record: Json) -> str | None:
    turns = record.get("question")
    if not isinstance(turns, list) or not turns or not all(turn and _is_objects(turn) for turn in turns):
        return '`question` must hold a list of messages, as in `[[{"role": "user", "content": "..."}]]`. Correct it.'
    if len(turns) > 1:
        return f"is multi-turn, with {len(turns)} turns, and only single turns can be imported. Remove it."
    if not _is_objects(record.get("function")):
        return "`function` must be a list of tools. Correct it; `[]` means none."
    return None


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_call(call: Json) -> bool:
    return len(call) == 1 and all(
        isinstance(parameters, dict) and all(isinstance(values, list) for values in parameters.values())
        for parameters in call.values()
    )


def file_category(path: str) -> str:
    return safe_name(re.sub(r"(?i)^BFCL_v\d+_", "", stem(path)))


def _category_of(question_id: str, path: str) -> str:
    """A question's category, by its id, since files get renamed and joined. The user's own ids go by the file."""
    named = re.sub(r"_\d+(-[\w-]*)?$", "", question_id)
    is_known = named in (*_NO_CALL, *_ANY_CALL, *_ANSWERED) or _why_not_imported(named)
    return named if is_known else file_category(path)


def _why_not_imported(category: str) -> str | None:
    for pattern, reason in _NOT_IMPORTED.items():
        if re.fullmatch(pattern, category):
            return (
                f"the category `{category}` cannot be imported: {reason}. Choose a single-turn Python category, "
                "such as `simple_python`, `parallel`, `irrelevance` or `live_multiple`."
            )
    return None


def wants_no_call(category: str) -> bool:
    return category in _NO_CALL


def wants_any_call(category: str) -> bool:
    return category in _ANY_CALL


def needs_answers(category: str) -> bool:
    return category not in (*_NO_CALL, *_ANY_CALL)
