"""The text of a draft file. What several of its cases share stands in it once."""

import glob
from collections import Counter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import count, masked
from sturdy_action.files.yaml_text import Inline, comment, indented, yaml_lines
from sturdy_action.tools import Toolset

from .case_lines import DECIDE, decision_lines, run_lines
from .expected import guessed_reads, is_the_frameworks
from .sessions import Session
from .steps import FAILED_WHEN, Cut
from .tool_sources import written_tools

_ONE = "A draft from a logged conversation. Settle {} DECIDE comment, and remove private data."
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


class Source(Struct, frozen=True):
    """All that one case is drafted from."""

    id: str
    session: Session
    cut: Cut
    tools: Toolset
    notes: tuple[str, ...]


def draft_file(sources: list[Source], file_notes: list[str]) -> tuple[str, list[str]]:
    """The file, and the lines to print about it."""
    is_alone, whole = len(sources) == 1, [each for each in sources if each.cut.is_outcome]
    reads, reviews = _reads(whole), list[str]()
    about_tools = _about_tools(whole, reads)
    prompts = Counter(turn.text for each in sources for turn in each.cut.history.turns if turn.role == "system")
    shared = [text for text, uses in prompts.items() if uses > 1 and len(text) > _SHARED_PROMPT and not is_alone]
    (common, uses), *others = Counter(each.tools for each in sources).most_common()
    anchors: dict[Any, str] = {text: f"prompt-{number}" for number, text in enumerate(shared, 1)}
    anchors.update((tools, f"tools-{number}") for number, (tools, used) in enumerate(others, 1) if used > 1)
    noted: dict[str, list[str]] = {}
    cases = []
    for each in sources:
        own = list(each.notes)
        body = _expectations(each, reads, own, reviews, is_alone=is_alone)
        own = list(dict.fromkeys(own))
        for note in own:
            noted.setdefault(note, []).append(each.id)
        lines = [*([] if is_alone else _comments(own)), *_opening(each, anchors), *[""] * is_alone, *body]
        if is_alone:
            lines += ["", *about_tools, *[""] * bool(about_tools), *_tools(each.tools, anchors)]
        elif each.tools is not common or uses == 1:
            lines += _tools(each.tools, anchors)
        cases += [*indented(yaml_lines([{"id": each.id}])), *indented(lines, 2), ""]
    notes = [*file_notes, *(note if is_alone else f"{_some(ids)}: {note}" for note, ids in noted.items())]
    advice = [_OWN_PROMPT] * bool(prompts and whole)
    if is_alone:
        lines = [
            *_comments([_ONE.format("each" if whole else "the"), *notes, *advice]),
            "theme: incidents",
            "cases:",
            *cases[:-1],
        ]
    else:
        title = _MANY.format(count(len(sources), "logged conversation"))
        lines = [
            *_comments([title, *file_notes, *advice, DECIDE]),
            "theme: incidents",
            *about_tools,
            *_held_once(anchors),
        ]
        lines += ["", "cases:", *cases, *(_tools(common, {}) if uses > 1 else [])]
    reviews += ["Review `read_only`: it is a guess from the tools' names."] * bool(reads)
    return "\n".join(lines).rstrip("\n") + "\n", [*notes, *dict.fromkeys(reviews)]


def _some(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) <= 3 else f"{', '.join(ids[:2])} and {len(ids) - 2:,} more"


def _reads(whole: list[Source]) -> list[str]:
    own = (call.name for each in whole for call in each.cut.calls if call.name and is_the_frameworks(call))
    return list(dict.fromkeys([*guessed_reads(each.tools for each in whole), *own]))


def _about_tools(whole: list[Source], reads: list[str]) -> list[str]:
    lines = []
    if reads:
        lines += [
            *comment(_DECIDE_ON_READS),
            *yaml_lines({"read_only": Inline.if_short(list(map(glob.escape, reads)))}),
        ]
    elif any(each.tools.by_name and not each.tools.read_only for each in whole):
        lines += comment(_NO_READS)
    if any(each.cut.has_unmarked_errors for each in whole):
        lines += [*comment(_ERRORS), *yaml_lines({"failed_when": FAILED_WHEN})]
    return lines


def _expectations(
    source: Source, reads: list[str], notes: list[str], reviews: list[str], *, is_alone: bool
) -> list[str]:
    if not source.cut.is_outcome:
        return decision_lines(source.cut, source.tools, notes, reviews, is_alone=is_alone)
    free, every_call = {*reads, *source.tools.read_only}, source.session.excerpts[0].is_expectation
    lines = run_lines(source.cut, source.tools, free, notes, reviews, every_call=every_call)
    return [*comment(DECIDE), "#", *lines] if is_alone else lines


def _opening(source: Source, anchors: dict[Any, str]) -> list[str]:
    context = masked(source.session.excerpts[0].context)
    lines = [*(yaml_lines({"context": context}) if context else []), "messages:"]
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


def _comments(texts: list[str]) -> list[str]:
    return [line for text in texts for line in comment(text)]
