"""From a log and its tools to a draft that is known to load."""

from collections.abc import Iterable

from sturdy_action.core import Problem, SturdyError, limits, one_line, redact
from sturdy_action.files import Tree
from sturdy_action.importers.imported import Imported, load_problems, safe_name, stem
from sturdy_action.tools import Toolset

from .draft_file import Source, draft_file
from .logs import read_log
from .sessions import Session, read_sessions
from .steps import Cut, cut
from .tool_sources import tools_from_file, tools_from_log, with_inferred

_NO_TOOLS = "are empty, and an agent without tools cannot call one"
_GIVE_TOOLS = "Give the real ones with `--tools FILE`."


def import_transcript(
    tree: Tree, path: str, tools: str | None, case_id: str | None, *, last_turn: bool = False
) -> Imported:
    problems: list[Problem] = []
    notes: list[str] = []
    name = safe_name(redact(stem(path))) if case_id is None else redact(case_id.strip())
    if not name:
        problems.append(Problem("`--id` is blank. Give the case a name, or leave the flag out."))
    sessions = read_sessions(read_log(tree, path, problems))
    if len(sessions) > limits.CONVERSATIONS:
        message = f"holds {len(sessions):,} conversations, over the limit of {limits.CONVERSATIONS:,}. Split it."
        raise SturdyError(Problem(message, path))
    given = None if tools is None else tools_from_file(tree, tools, problems, notes)
    skipped: list[Problem] = []
    sources = _sources(dict(zip(_ids(name, sessions), sessions, strict=True)), given, skipped, notes, last_turn)
    if problems or not sources:
        raise SturdyError(*_in_order([*problems, *skipped]))
    return _loadable(f"{safe_name(name)}.yaml", sources, skipped, notes)


def _ids(name: str, sessions: list[Session]) -> Iterable[str]:
    ids: dict[str, None] = {}
    for number, session in enumerate(sessions, 1):
        first = session.excerpts[0]
        unique = f"{name}-{safe_name(redact(first.name)) if first.name else number}"
        while unique in ids:
            unique = f"{unique}-{number}"
        ids[unique] = None
    return ids if len(ids) != 1 else [name]


def _sources(
    sessions: dict[str, Session],
    given: Toolset | None,
    skipped: list[Problem],
    notes: list[str],
    last_turn: bool,
) -> list[Source]:
    """`notes` takes what is to be said of the whole file."""
    usable = []
    for case_id, session in sessions.items():
        problems, own = list(session.problems), list(session.notes)
        parts = cut(session, own, last_turn=last_turn)
        tools = given or tools_from_log(session, problems, own)
        skipped += problems
        usable += [] if problems else [(case_id, session, parts, tools, own)]
    without_tools = [session for _, session, _, tools, _ in usable if not tools]
    inferred = with_inferred(None, (call for session in without_tools for call in session.conversation.calls))
    if without_tools:
        found = "were inferred from the calls" if inferred.by_name else _NO_TOOLS
        (notes if usable[1:] else usable[0][-1]).append(
            f"No tool definitions were logged, so `tools` {found}. {_GIVE_TOOLS}"
        )
    sources = []
    for case_id, session, parts, tools, own in usable:
        offered = _with_those_that_answered(tools or inferred, parts, own)
        sources.append(Source(case_id, session, parts, offered, tuple(own)))
    return sources


def _with_those_that_answered(tools: Toolset, parts: Cut, notes: list[str]) -> Toolset:
    """A tool that took a call is real, whatever the list says."""
    offered = with_inferred(tools, (call for call in parts.calls if parts.is_outcome and call.took_effect))
    if added := [f"`{name}`" for name in offered.by_name if name not in tools.by_name]:
        notes.append(f"The tools lack {', '.join(added)}, so that was inferred from the calls. {_GIVE_TOOLS}")
    return offered


def _loadable(file_name: str, sources: list[Source], skipped: list[Problem], notes: list[str]) -> Imported:
    """One conversation that makes no valid case does not hold up the others."""
    text, said = draft_file(sources, [*(f"Skipped {each}" for each in _in_order(skipped)), *notes])
    text = redact(text)
    invalid = load_problems(file_name, text)
    if not invalid:
        return Imported(file_name, text, len(sources), [one_line(note) for note in said])
    by_id = {each.id: each for each in sources}
    found = [_no_valid_case(by_id.get(each.case or "", sources[0]), each) for each in invalid]
    valid = [each for each in sources if each.id not in {problem.case for problem in invalid}]
    if len(valid) in (0, len(sources)):
        raise SturdyError(*_in_order([*skipped, *found]))
    return _loadable(file_name, valid, [*skipped, *found], notes)


def _no_valid_case(source: Source, problem: Problem) -> Problem:
    way_out = " Or import only its end, with `--last-turn`." if source.cut.is_outcome else ""
    return source.session.excerpts[0].start.problem(f"makes no valid case: {problem.message}{way_out}")


def _in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))
