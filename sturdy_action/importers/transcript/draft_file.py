"""The text of a draft file. What several of its cases share stands in it once."""

import glob
from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import FAILED_WHEN
from sturdy_action.core import count, masked
from sturdy_action.files.yaml_text import Inline, comment, indented, yaml_lines
from sturdy_action.tools import Toolset

from .case_lines import DECIDE, CaseLines, Source, case_lines
from .expected import guessed_reads, is_the_frameworks
from .tool_sources import written_tools

_ONE = "An imported draft. Settle {} DECIDE comment, and remove private data."
_MANY = "Drafts from {}. Settle each DECIDE comment, and remove private data."
_DECIDE_ON_READS = (
    "DECIDE: do these tools really change nothing? That is a guess from their names, and any call to them passes. "
    "Every other tool counts as a write, so add the reads that are missing."
)
_NO_READS = "DECIDE: every tool counts as a write. List those that change nothing in `read_only`."
_ERRORS = "The log does not mark its errors, so results that start like this are taken for them."
_OWN_PROMPT = "If your agent brings its own system prompt, delete the logged one."
# Below this length, a prompt is easier to read where it is used.
_SHARED_PROMPT = 200


def draft_file(sources: list[Source], file_notes: list[str]) -> tuple[str, list[str]]:
    """The file, and the lines to print about it."""
    whole_runs = [each for each in sources if each.cut.is_outcome]
    reads = _reads(whole_runs)
    about_tools = _about_tools(whole_runs, reads)
    advice = [_OWN_PROMPT] if whole_runs and _prompts(sources) else []
    cases = [case_lines(each, reads, is_alone=len(sources) == 1) for each in sources]
    if len(sources) == 1:
        notes = [*file_notes, *dict.fromkeys(cases[0].notes)]
        heading = [_ONE.format("each" if whole_runs else "the"), *notes, *advice]
        body = _one_case(sources[0], cases[0], about_tools)
    else:
        notes = [*file_notes, *_notes_with_ids(sources, cases)]
        heading = [_MANY.format(count(len(sources), "conversation")), *file_notes, *advice]
        if not all(each.session.excerpts[0].stated for each in sources):
            heading.append(DECIDE)
        body = [*about_tools, *_many_cases(sources, cases)]
    reviews = list(dict.fromkeys(review for case in cases for review in case.reviews))
    if reads:
        reviews.append("Review `read_only`: it is a guess from the tools' names.")
    text = "\n".join([*_comments(heading), "theme: incidents", *body])
    return text.rstrip("\n") + "\n", [*notes, *reviews]


def _one_case(source: Source, case: CaseLines, about_tools: list[str]) -> list[str]:
    lines = [*_opening(source, {}), "", *case.lines, ""]
    if about_tools:
        lines += [*about_tools, ""]
    return ["cases:", *_item(source, [*lines, *_tools(source.tools, {})])]


def _many_cases(sources: list[Source], cases: list[CaseLines]) -> list[str]:
    """The commonest tools are the file's. Other tools and long prompts that are used again get an anchor."""
    shared = [text for text, uses in _prompts(sources).items() if uses > 1 and len(text) > _SHARED_PROMPT]
    (common, uses), *others = Counter(each.tools for each in sources).most_common()
    anchors: dict[Any, str] = {text: f"prompt-{number}" for number, text in enumerate(shared, 1)}
    anchors.update((tools, f"tools-{number}") for number, (tools, used) in enumerate(others, 1) if used > 1)
    lines = [*_held_once(anchors), "", "cases:"]
    for source, case in zip(sources, cases, strict=True):
        own = [*_comments(dict.fromkeys(case.notes)), *_opening(source, anchors), *case.lines]
        if source.tools is not common or uses == 1:
            own += _tools(source.tools, anchors)
        lines += [*_item(source, own), ""]
    return [*lines, *_tools(common, {})] if uses > 1 else lines


def _item(source: Source, lines: list[str]) -> list[str]:
    return indented([*yaml_lines([{"id": source.id}]), *indented(lines)])


def _prompts(sources: list[Source]) -> Counter[str]:
    return Counter(turn.text for each in sources for turn in each.cut.history.turns if turn.role == "system")


def _notes_with_ids(sources: list[Source], cases: list[CaseLines]) -> list[str]:
    noted: dict[str, list[str]] = {}
    for source, case in zip(sources, cases, strict=True):
        for note in dict.fromkeys(case.notes):
            noted.setdefault(note, []).append(source.id)
    return [f"{_some(ids)}: {note}" for note, ids in noted.items()]


def _some(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) <= 3 else f"{', '.join(ids[:2])} and {len(ids) - 2:,} more"


def _reads(whole_runs: list[Source]) -> list[str]:
    own = (call.name for each in whole_runs for call in each.cut.calls if call.name and is_the_frameworks(call))
    return list(dict.fromkeys([*guessed_reads(each.tools for each in whole_runs), *own]))


def _about_tools(whole_runs: list[Source], reads: list[str]) -> list[str]:
    lines = []
    if reads:
        lines += comment(_DECIDE_ON_READS)
        lines += yaml_lines({"read_only": Inline.if_short(list(map(glob.escape, reads)))})
    elif any(each.tools.by_name and not each.tools.read_only for each in whole_runs):
        lines += comment(_NO_READS)
    if any(each.cut.has_unmarked_errors for each in whole_runs):
        lines += [*comment(_ERRORS), *yaml_lines({"failed_when": FAILED_WHEN})]
    return lines


def _opening(source: Source, anchors: dict[Any, str]) -> list[str]:
    context = masked(source.session.excerpts[0].context)
    lines = yaml_lines({"context": context}) if context else []
    lines.append("messages:")
    readable = source.cut.history.with_calls(lambda call: replace(call, arguments={}) if call.malformed else call)
    for message in readable.written():
        if message["role"] == "system" and message["content"] in anchors:
            lines += indented([f"- {{role: system, content: *{anchors[message['content']]}}}"])
            continue
        if "tool_calls" in message and not message["content"]:
            del message["content"]
        lines += indented(yaml_lines([message]))
    return lines


def _tools(tools: Toolset, anchors: dict[Any, str]) -> list[str]:
    return [f"tools: *{anchors[tools]}"] if tools in anchors else yaml_lines({"tools": written_tools(tools)})


def _held_once(anchors: dict[Any, str]) -> list[str]:
    lines = []
    for value, anchor in anchors.items():
        first, *rest = yaml_lines({f"x-{anchor}": value if isinstance(value, str) else written_tools(value)})
        lines += ["", first.replace(":", f": &{anchor}", 1), *rest]
    return lines


def _comments(texts: Iterable[str]) -> list[str]:
    return [line for text in texts for line in comment(text)]
