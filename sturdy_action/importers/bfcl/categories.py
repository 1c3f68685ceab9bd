"""Which of BFCL's categories a question is in, and what that says about its answer."""

import re

from sturdy_action.importers.imported import safe_name, stem

_NO_CALL = ("irrelevance", "live_irrelevance")
_ANY_CALL = ("live_relevance",)
_ANSWERED = (
    *("simple", "simple_python", "multiple", "parallel", "parallel_multiple"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"),
)
_REFUSALS = {
    r"(simple_)?java": "its types and answers are Java source, not JSON values",
    r"(simple_)?javascript": "its types and answers are JavaScript source, not JSON values",
    r"(multi_turn|memory|web_search)(_.+)?": "it is multi-turn, and is graded by running BFCL's own tools",
    r"exec_.+|rest": "it is graded by executing the calls",
    r"sql|chatable|format_sensitivity": "it is not a set of Python calls",
}


def file_category(path: str) -> str:
    return safe_name(re.sub(r"(?i)^BFCL_v\d+_", "", stem(path)))


def category_of(question_id: str, path: str) -> str:
    """The id decides, since files get renamed and joined. Ids of the user's own go by the file's name."""
    named = re.sub(r"_\d+(-[\w-]*)?$", "", question_id)
    return named if named in (*_NO_CALL, *_ANY_CALL, *_ANSWERED) or refusal(named) else file_category(path)


def refusal(category: str) -> str | None:
    for pattern, reason in _REFUSALS.items():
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
