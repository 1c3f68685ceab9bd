"""Finds the conversations in a log, with their prompts and tools. A module for each kind of log."""

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import Tree

from .adk_evals import eval_cases
from .bodies import conversations
from .claude_code import sessions
from .excerpt import Excerpt, ToolRun, records_in
from .traces import model_calls


def read_log(tree: Tree, path: str, problems: list[Problem]) -> list[Excerpt]:
    try:
        records = records_in(tree, path, problems)
        # Each gives nothing for a log of another kind.
        return model_calls(records) or eval_cases(records) or sessions(records) or conversations(records)
    except SturdyError as error:
        problems += error.problems
        return []
