"""From a log and its tools to a draft that is known to load."""

from sturdy_action.core import Problem, SturdyError, limits, one_line, redact
from sturdy_action.files import Tree
from sturdy_action.importers.imported import Imported, load_problems, safe_name, stem
from sturdy_action.tools import read_toolset

from .case_lines import Source
from .draft_file import draft_file
from .logs import read_log
from .sessions import Session, read_sessions
from .steps import Form, cut
from .tool_sources import tools_from_file, tools_from_log, with_inferred

_NO_TOOLS = "are empty, and an agent without tools cannot call one"
_GIVE_TOOLS = "Give the real ones with `--tools FILE`."


def import_transcript(
    tree: Tree, path: str, tools: str | None, case_id: str | None, form: Form = "dialogue"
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

    sources: list[Source] = []
    skipped: list[Problem] = []
    for unique, session in _by_id(name, sessions).items():
        own_problems = list(session.problems)
        own_notes = list(session.notes)
        parts = cut(session, own_notes, form)
        offered = given or tools_from_log(session, parts.calls, own_problems, own_notes)
        skipped += own_problems
        if not own_problems:
            sources.append(Source(unique, session, parts, offered, own_notes))
    if problems or not sources:
        raise SturdyError(*_in_order([*problems, *skipped]))

    if not given and (without_tools := [each for each in sources if not each.tools.definitions]):
        _infer_tools(without_tools, notes if len(sources) > 1 else sources[0].notes)
    for source in sources:
        if source.cut.is_outcome:
            _add_tools_that_answered(source)
        first = source.session.excerpts[0]
        # What somebody wrote as an expectation is meant as it stands.
        if not first.is_expectation:
            source.cut = source.cut.with_facts(first.context, source.tools)
    return _loadable(f"{safe_name(name)}.yaml", sources, skipped, notes)


def _by_id(name: str, sessions: list[Session]) -> dict[str, Session]:
    if len(sessions) == 1:
        return {name: sessions[0]}
    by_id = {}
    for number, session in enumerate(sessions, 1):
        first = session.excerpts[0]
        unique = f"{name}-{safe_name(redact(first.name)) if first.name else number}"
        while unique in by_id:
            unique = f"{unique}-{number}"
        by_id[unique] = session
    return by_id


def _infer_tools(sources: list[Source], notes: list[str]) -> None:
    """Gives the conversations that came without tools one list, from all of their calls."""
    calls = (call for each in sources for call in (*each.cut.history.calls, *each.cut.calls))
    inferred = with_inferred(read_toolset([]), calls)
    found = "were inferred from the calls" if inferred.by_name else _NO_TOOLS
    notes.append(f"No tool definitions were logged, so `tools` {found}. {_GIVE_TOOLS}")
    for each in sources:
        each.tools = inferred


def _add_tools_that_answered(source: Source) -> None:
    """A tool that took a call is real, whatever the list says."""
    known = source.tools.by_name
    source.tools = with_inferred(source.tools, (call for call in source.cut.calls if call.took_effect))
    if added := ", ".join(f"`{name}`" for name in source.tools.by_name if name not in known):
        source.notes.append(f"The tools lack {added}, so that was inferred from the calls. Add the real definition.")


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
    way_out = (
        " Or import only its end, with `--last-turn`."
        if source.cut.is_outcome and not source.cut.steps[0].stated
        else ""
    )
    return source.session.excerpts[0].start.problem(f"makes no valid case: {problem.message}{way_out}")


def _in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))
