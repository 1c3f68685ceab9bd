"""Finds the conversations in a log, with their prompts and tools. A module for each kind of log."""

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import Tree

from . import adk_evals, bodies, claude_code, codex, data_sets, gemini_cli, traces
from .excerpt import Excerpt, StatedStep, ToolRun, WantedCall
from .records import records_in

# Each gives nothing for a log of another kind.
_KINDS = (
    *(adk_evals.eval_cases, data_sets.rows, traces.model_calls),
    *(claude_code.sessions, codex.sessions, gemini_cli.sessions, bodies.conversations),
)


def read_log(tree: Tree, path: str, problems: list[Problem]) -> list[Excerpt]:
    try:
        records = records_in(tree, path, problems)
        return next(filter(None, (read(records) for read in _KINDS)), [])
    except SturdyError as error:
        problems += error.problems
        return []
