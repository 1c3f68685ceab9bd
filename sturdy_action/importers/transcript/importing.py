"""From a log and its tools to a draft that is known to load."""

from sturdy_action.core import Problem, SturdyError, one_line, redact
from sturdy_action.files import Tree
from sturdy_action.importers.imported import Imported, load_problems, safe_name, stem

from .conversation import read_conversation
from .draft import draft_text, expected_calls
from .log_file import read_log
from .tool_sources import tools_from_calls, tools_from_file, tools_from_log

_REVIEW_CALLS = "Review `expected`: it repeats the logged calls. If they were the mistake, the draft demands it."
_REVIEW_WORDS = "Review `expected`: add `text_any` or the right call. Until then the audit reports `no-reply-check`."


def import_transcript(tree: Tree, path: str, tools: str | None, case_id: str | None) -> Imported:
    problems: list[Problem] = []
    notes: list[str] = []
    case_id = safe_name(redact(stem(path))) if case_id is None else redact(case_id.strip())
    if not case_id:
        problems.append(Problem("`--id` is blank. Give the case a name, or leave the flag out."))
    log = read_log(tree, path, problems)
    conversation = read_conversation(log.messages, path, problems, notes)
    known = (
        tools_from_log(log.tools, path, problems, notes) if tools is None else tools_from_file(tree, tools, problems)
    )
    if problems:
        raise SturdyError(*sorted(problems, key=lambda problem: (problem.file or "", problem.line or 0)))
    offered = known or tools_from_calls(conversation, notes)
    calls = expected_calls(conversation.last_turn, offered, notes)
    file_name = f"{safe_name(case_id)}.yaml"
    text = redact(draft_text(case_id, conversation, offered, calls, notes))
    if invalid := load_problems(file_name, text):
        raise SturdyError(*(Problem(f"makes no valid case: {problem.message}", path) for problem in invalid))
    notes.append(_REVIEW_CALLS if calls else _REVIEW_WORDS)
    return Imported(file_name, text, 1, [one_line(note) for note in notes])
