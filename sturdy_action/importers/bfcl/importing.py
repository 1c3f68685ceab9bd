"""Reads BFCL's question and answer files, and joins them into one case file."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sturdy_action.core import Json, Problem, SturdyError, count, listed, one_line, redact, redacted_json
from sturdy_action.files import Tree, json_lines, read_text
from sturdy_action.importers.imported import Imported, load_problems, safe_name, stem
from sturdy_action.tools import ToolError, Toolset, read_toolset, rewritten

from .accepted import UnmeetableError, expected_call

_SOURCE = "Converted from the Berkeley Function Calling Leaderboard (github.com/ShishirPatil/gorilla), Apache-2.0."

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}

# Each call's name, with the accepted values of each parameter.
_Answer = list[tuple[str, dict[str, list[Any]]]]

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


class _Question(NamedTuple):
    id: str
    category: str
    line: int
    messages: list[Json]
    functions: list[Json]


def import_bfcl(tree: Tree, questions: str, answers: str | None) -> Imported:
    asked, answered, notes = _read(tree, questions, answers)
    categories = {question.category for question in asked}
    theme = asked[0].category if len(categories) == 1 else _file_category(questions)
    cases: dict[str, Json] = {}
    skipped: list[Problem] = []
    for question in asked:
        dropped: list[str] = []
        try:
            if question.id in cases:
                raise UnmeetableError("an earlier question has the same id")
            cases[question.id] = _case(question, answered.get(question.id), theme, dropped)
        except (UnmeetableError, ToolError) as error:
            skipped.append(Problem(f"skipped: {error}", questions, question.line, question.id))
        notes += [f"{question.id}: {note}" for note in dict.fromkeys(dropped)]
    if not cases:
        raise SturdyError(*skipped, Problem("no case could be imported. Correct those above.", questions))
    notes += [f"{problem.case}: {problem.message}" for problem in skipped]
    notes += _to_review([question for question in asked if question.id in cases])
    text = redacted_json({"_source": _SOURCE, "theme": theme, "cases": list(cases.values())}, indent=2)
    return Imported(redact(f"{theme}.json"), text + "\n", len(cases), [one_line(note) for note in notes])


def _read(tree: Tree, questions: str, answers: str | None) -> tuple[list[_Question], dict[str, _Answer], list[str]]:
    problems: list[Problem] = []
    notes = []
    asked = _read_questions(tree, questions, problems)
    waiting = [question for question in asked if question.category not in (*_NO_CALL, *_ANY_CALL)]
    if waiting and answers is None:
        folder, name = posixpath.split(questions.replace("\\", "/"))
        beside = posixpath.join(folder, "possible_answer", name)
        if tree.kind(beside) == "file":
            answers = beside
            notes.append(f"Read the answers from {beside}.")
        else:
            message = f"`{waiting[0].category}` needs its answers, and there is no `{beside}`. Give `--answers FILE`."
            problems.append(Problem(message, questions, waiting[0].line))
    answered = {} if answers is None else _read_answers(tree, answers, problems)
    if answers is not None and not problems and not any(question.id in answered for question in waiting):
        fix = (
            "Give `--answers` the file of the same name in `possible_answer`." if waiting else "Leave out `--answers`."
        )
        problems.append(Problem(f"answers none of the questions in `{questions}`. {fix}", answers, 1))
    if problems:
        raise SturdyError(*problems)
    return asked, answered, notes


def _case(question: _Question, answer: _Answer | None, theme: str, dropped: list[str]) -> Json:
    tools = read_toolset([_tool_definition(function) for function in question.functions])
    if tools.broken:
        raise UnmeetableError(" ".join(each.message for each in tools.broken.values()))
    case: Json = {"id": question.id}
    if question.category != theme:
        case["theme"] = question.category
    expected = _expected(question.category, answer, tools, dropped)
    case.update(tools=tools.definitions, messages=question.messages, expected=expected)
    if problems := load_problems("case.json", redacted_json({"cases": [case]})):
        raise UnmeetableError(" ".join(problem.message for problem in problems))
    return case


def _expected(category: str, answer: _Answer | None, tools: Toolset, dropped: list[str]) -> Json:
    if category in _NO_CALL:
        return {"type": "no_call"}
    if category in _ANY_CALL:
        if len(tools.by_name) != 1:
            offered = count(len(tools.by_name), "tool")
            raise UnmeetableError(f"BFCL accepts a call to any of its {offered}, and a case must name one")
        return {"type": "tool_calls", "calls": [{"name": name} for name in tools.by_name]}
    if not answer:
        raise UnmeetableError("the answers hold no call for this id")
    calls = []
    for name, parameters in answer:
        if name not in tools.by_name:
            raise UnmeetableError(f"the answer calls `{name}`, which is not one of its tools")
        calls.append(expected_call(name, parameters, tools.by_name[name], dropped))
    return {"type": "tool_calls", "calls": calls}


def _to_review(imported: list[_Question]) -> list[str]:
    notes = []
    if silent := sum(question.category in _NO_CALL for question in imported):
        notes.append(
            f"Review: BFCL does not check the reply in {count(silent, 'no-call case')}, so the audit reports "
            "`no-reply-check`. Add `text_any` to each, or run with `--no-audit`."
        )
    if loose := sum(question.category in _ANY_CALL for question in imported):
        notes.append(f"Review: BFCL lists no arguments for {count(loose, 'relevance case')}, so any valid ones pass.")
    return notes


def _tool_definition(function: Json) -> Json:
    definition: Json = {key: function[key] for key in ("name", "description") if key in function}
    return {**definition, "parameters": rewritten(function.get("parameters"), _with_json_types)}


def _with_json_types(schema: Json) -> Json:
    """A subschema with JSON's names for BFCL's types, which are Python's."""
    if "type" not in schema:
        return schema
    names = [_TYPES.get(str(name), name) for name in listed(schema["type"])]
    if "any" in names:
        return {key: value for key, value in schema.items() if key != "type"}
    return {**schema, "type": names if isinstance(schema["type"], list) else names[0]}


def _read_questions(tree: Tree, path: str, problems: list[Problem]) -> list[_Question]:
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
            questions.append(_Question(question_id, category, line, record["question"][0], record["function"]))
    return questions


def _read_answers(tree: Tree, path: str, problems: list[Problem]) -> dict[str, _Answer]:
    answers: dict[str, _Answer] = {}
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
        problems.append(Problem(_why_not_imported(_file_category(path)) or message, path, 1))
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


def _file_category(path: str) -> str:
    return safe_name(re.sub(r"(?i)^BFCL_v\d+_", "", stem(path)))


def _category_of(question_id: str, path: str) -> str:
    """A question's category, by its id, since files get renamed and joined. The user's own ids go by the file."""
    named = re.sub(r"_\d+(-[\w-]*)?$", "", question_id)
    is_known = named in (*_NO_CALL, *_ANY_CALL, *_ANSWERED) or _why_not_imported(named)
    return named if is_known else _file_category(path)


def _why_not_imported(category: str) -> str | None:
    for pattern, reason in _NOT_IMPORTED.items():
        if re.fullmatch(pattern, category):
            return (
                f"the category `{category}` cannot be imported: {reason}. Choose a single-turn Python category, "
                "such as `simple_python`, `parallel`, `irrelevance` or `live_multiple`."
            )
    return None
