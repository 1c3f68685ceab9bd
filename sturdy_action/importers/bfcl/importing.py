"""Joins BFCL's questions with their answers into one case file."""

import posixpath

from sturdy_action.core import Json, Problem, SturdyError, count, listed, one_line, redact, redacted_json
from sturdy_action.files import Tree
from sturdy_action.importers.imported import Imported, load_problems
from sturdy_action.tools import ToolError, Toolset, read_toolset, rewritten

from .accepted import UnmeetableError, expected_call
from .questions import (
    Answer,
    Question,
    file_category,
    needs_answers,
    read_answers,
    read_questions,
    wants_any_call,
    wants_no_call,
)

_SOURCE = "Converted from the Berkeley Function Calling Leaderboard (github.com/ShishirPatil/gorilla), Apache-2.0."

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def import_bfcl(tree: Tree, questions: str, answers: str | None) -> Imported:
    asked, answered, notes = _read(tree, questions, answers)
    categories = {question.category for question in asked}
    theme = asked[0].category if len(categories) == 1 else file_category(questions)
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


def _read(tree: Tree, questions: str, answers: str | None) -> tuple[list[Question], dict[str, Answer], list[str]]:
    problems: list[Problem] = []
    notes = []
    asked = read_questions(tree, questions, problems)
    waiting = [question for question in asked if needs_answers(question.category)]
    if waiting and answers is None:
        folder, name = posixpath.split(questions.replace("\\", "/"))
        beside = posixpath.join(folder, "possible_answer", name)
        if tree.kind(beside) == "file":
            answers = beside
            notes.append(f"Read the answers from {beside}.")
        else:
            message = f"`{waiting[0].category}` needs its answers, and there is no `{beside}`. Give `--answers FILE`."
            problems.append(Problem(message, questions, waiting[0].line))
    answered = {} if answers is None else read_answers(tree, answers, problems)
    if answers is not None and not problems and not any(question.id in answered for question in waiting):
        fix = (
            "Give `--answers` the file of the same name in `possible_answer`." if waiting else "Leave out `--answers`."
        )
        problems.append(Problem(f"answers none of the questions in `{questions}`. {fix}", answers, 1))
    if problems:
        raise SturdyError(*problems)
    return asked, answered, notes


def _case(question: Question, answer: Answer | None, theme: str, dropped: list[str]) -> Json:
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


def _expected(category: str, answer: Answer | None, tools: Toolset, dropped: list[str]) -> Json:
    if wants_no_call(category):
        return {"type": "no_call"}
    if wants_any_call(category):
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


def _to_review(imported: list[Question]) -> list[str]:
    notes = []
    if silent := sum(wants_no_call(question.category) for question in imported):
        notes.append(
            f"Review: BFCL does not check the reply in {count(silent, 'no-call case')}, so the audit reports "
            "`no-reply-check`. Add `text_any` to each, or run with `--no-audit`."
        )
    if loose := sum(wants_any_call(question.category) for question in imported):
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
