"""The job summary and the pull request comment. Their prose is in the templates."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from sturdy_action.core import count, redact, show
from sturdy_action.core.lazy import jinja2
from sturdy_action.model import Audit, Case, Change

from . import wording
from .cost_wording import cost_accept_lines
from .escaping import Markup, cell, code, diff_lines, prose
from .links import Links
from .timeline import last_words, story
from .view import View

# GitHub refuses a longer comment, and drops a longer summary whole. The gap leaves room for our marker.
COMMENT_BYTES = 64_000
SUMMARY_BYTES = 1_000_000
_SPARE_BYTES = 1_000  # for headings that appear only once a section has items
_MOST_IN_A_SHORT_LIST = 30
_MOST_FLAKIEST = 10
_MOST_CAUSES = 3


class _Section(Struct):
    # The macro in items.md.j2 that renders one item.
    macro: Callable[[Any], str]
    items: Sequence[Any]
    most: int | None = None
    # The part that fits, and the `accept` entries for it.
    lines: list[Markup] = []
    accepts: list[Markup] = []

    @property
    def total(self) -> int:
        return len(self.items)

    @property
    def hidden(self) -> int:
        return self.total - len(self.lines)

    def fill(self, room: int) -> int:
        """Add items while they fit, and return the room that is left: none, if one had to be left out."""
        for item in self.items[: self.most]:
            line = Markup(self.macro(item).strip("\n"))
            accepts = [wording.accept_line(item)] if isinstance(item, Change) and item.blocking else []
            accepts = [redact(each) for each in accepts if len(each) < 1000]
            room -= _size(line) + sum(map(_size, accepts)) + 6
            if room < 0:
                return 0
            self.lines.append(line)
            self.accepts.extend(map(Markup, accepts))
        return room


@functools.lru_cache(maxsize=1)  # the action writes its summary to two places
def render_markdown(view: View, links: Links, most_bytes: int = SUMMARY_BYTES) -> str:
    """The report, kept within `most_bytes` by leaving out whole items."""
    sections = _sections(view, _macros(view, links))
    template, cost_accepts = _templates().get_template("report.md.j2"), cost_accept_lines(view.results)
    page = functools.partial(template.render, view=view, links=links, cost_accepts=cost_accepts, **sections)
    room = most_bytes - _size(page()) - _SPARE_BYTES
    for section in sections.values():
        room = section.fill(room)
    return page()


def _sections(view: View, macros: Any) -> dict[str, _Section]:
    """In the order of importance. The last is dropped first when space runs out."""
    run, audit, comparison, gate = view.run, view.results.audit, view.results.comparison, view.results.gate
    blocking_findings, base_themes = set(gate.audit_errors), run.base.themes() if run.base else {}

    agent_edits = comparison.agent_edits if comparison else ()
    causes = agent_edits[:_MOST_CAUSES] if view.regressions or view.cost_remarks else ()

    def changes(*kinds: str, most: int | None = None) -> _Section:
        return _Section(macros.change, [c for c in view.other_changes if c.kind in kinds and not c.accepted], most)

    return {
        "problems": _Section(macros.problem, run.problems),
        "warnings": _Section(macros.sentence, view.warnings, _MOST_IN_A_SHORT_LIST),
        "errors": _Section(macros.error, list(view.errors.items()), _MOST_IN_A_SHORT_LIST),
        "remarks": _Section(macros.sentence, (*view.cost_remarks, *view.remarks), _MOST_IN_A_SHORT_LIST),
        # Before the regressions, so that even hundreds of those leave room for their likeliest cause.
        "causes": _Section(macros.agent_edit, causes),
        "regressions": _Section(macros.regression, view.regressions),
        "failures": _Section(macros.failure, view.failures if gate.failures else ()),
        "audit_errors": _Section(macros.finding, gate.audit_errors),
        "accepted": _Section(macros.change, [change for change in view.other_changes if change.accepted]),
        "agent_edits": _Section(macros.agent_edit, agent_edits[len(causes) :], _MOST_IN_A_SHORT_LIST),
        "edits": _Section(macros.edit, comparison.edits if comparison else ()),
        "suite": changes("added", "removed", "edited", "tightened", "relaxed"),
        "renamed": _Section(macros.rename, list(comparison.renamed.items()) if comparison else ()),
        "fixed": changes("fixed"),
        "flaky": changes("flaky"),
        "uncompared": changes("uncompared", most=_MOST_IN_A_SHORT_LIST),
        "themes": _Section(
            macros.theme, [(name, each, base_themes.get(name)) for name, each in run.head.themes().items()]
        ),
        "shifted": changes("shifted"),
        "failing": _Section(macros.brief_failure, () if gate.failures else view.failures),
        "flakiest": _Section(macros.flaky_case, view.flakiest, _MOST_FLAKIEST),
        "findings": _Section(
            macros.finding, [f for f in audit.findings if f not in blocking_findings] if audit else ()
        ),
    }


@functools.cache
def _templates() -> "jinja2.Environment":
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        # Every value is escaped unless it says that it is safe already.
        finalize=prose,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters.update(code=code, cell=cell, diff_lines=diff_lines, markup=Markup, show=show, counted=count)
    return environment


def _macros(view: View | None, links: Links) -> Any:
    def name(case: Case, *, at_base: bool = False) -> Markup:
        side = view and (view.run.base if at_base else view.run.head)
        url = links.to_case(case, view.run.folder, side.commit) if view and side else None
        return Markup(f"[{code(case.id)}]({url})") if url else code(case.id)

    context = {"name": name, "view": view, "links": links, "failure_phrase": wording.failure_phrase, "story": story}
    return _templates().get_template("items.md.j2").make_module({**context, "last_words": last_words})


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def render_audit(audit: Audit, total: int) -> str:
    finding = _macros(None, Links()).finding
    lines = [Markup(finding(each).strip("\n")) for each in (*audit.findings, *audit.notes)]
    return _templates().get_template("audit.md.j2").render(audit=audit, total=total, lines=lines)
