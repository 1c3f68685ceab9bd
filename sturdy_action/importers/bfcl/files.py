"""Reads BFCL's question and answer files, and checks their shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sturdy_action.core import Json, Problem, SturdyError
from sturdy_action.files import Tree, json_lines, read_text

from .categories import category_of, file_category, refusal

# Each call's name, with the accepted values of each parameter.
Answer = list[tuple[str, dict[str, list[Any]]]]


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
        category = category_of(question_id, path)
        if message := refusal(category):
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
        if refusal(category_of(question_id, path)):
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
        problems.append(Problem(refusal(file_category(path)) or message, path, 1))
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
