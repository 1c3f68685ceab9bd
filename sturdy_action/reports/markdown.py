"""The job summary and the pull request comment. Their prose is in the templates."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sturdy_action.audit import Audit
from sturdy_action.core import count, redact, show
from sturdy_action.results import Results
from sturdy_action.suite import Case

from . import wording
from .delta_table import delta_rows, table_scope
from .escaping import Markup, cell, code, diff_lines, prose
from .links import Links
from .sections import Section, sections

if TYPE_CHECKING:
    import jinja2

# GitHub refuses a longer comment, and drops a longer summary whole. The gap leaves room for our marker.
COMMENT_BYTES = 64_000
SUMMARY_BYTES = 1_000_000
_SPARE_BYTES = 1_000  # for headings that appear only once a section has items


class Shown(NamedTuple):
    """The part of a section that fits."""

    lines: list[Markup]
    total: int
    accepts: list[Markup]

    @property
    def hidden(self) -> int:
        return self.total - len(self.lines)


@functools.cache
def _templates() -> jinja2.Environment:
    import jinja2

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


def _macros(results: Results | None, links: Links) -> Any:
    run = results.run if results else None

    def name(case: Case, *, at_base: bool = False) -> Markup:
        side = run and (run.base if at_base else run.head)
        url = links.to_case(case, run.folder, side.commit) if run and side else None
        return Markup(f"[{code(case.id)}]({url})") if url else code(case.id)

    base = wording.base_name(results) if results else ""
    context = {"name": name, "base": base, "base_label": base.strip("`")[:20], "wording": wording, "links": links}
    return _templates().get_template("items.md.j2").make_module(context)


def render_markdown(results: Results, links: Links, most_bytes: int = SUMMARY_BYTES) -> str:
    """The report, kept within `most_bytes` by leaving out whole items."""
    listed = sections(results)
    shown = {key: Shown([], len(section.items), []) for key, section in listed.items()}
    sign, verdict = wording.headline(results)
    page = functools.partial(
        _templates().get_template("report.md.j2").render,
        **results._asdict(),
        **shown,
        links=links,
        sign=sign,
        verdict=verdict,
        base=wording.base_name(results),
        rows=delta_rows(results),
        scope=table_scope(results),
        movement=results.comparison and wording.movement(results.comparison),
        costs=list(wording.costs(results)),
    )
    room = most_bytes - _size(page()) - _SPARE_BYTES
    macros = _macros(results, links)
    for key, section in listed.items():
        room = _fill(shown[key], section, macros, room)
    return page()


def _fill(shown: Shown, section: Section, macros: Any, room: int) -> int:
    """Add items while they fit, and return the room that is left: none, if one had to be left out."""
    for item in section.items[: section.most]:
        line = Markup(getattr(macros, section.macro)(item).strip("\n"))
        accepts = [Markup(wording.accept_line(item))] if section.macro == "regression" and item.blocking else []
        accepts = [Markup(redact(each)) for each in accepts if len(each) < 1000]
        room -= _size(line) + sum(map(_size, accepts)) + 6
        if room < 0:
            return 0
        shown.lines.append(line)
        shown.accepts.extend(accepts)
    return room


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def render_audit(audit: Audit, total: int) -> str:
    finding = _macros(None, Links()).finding
    lines = [Markup(finding(each).strip("\n")) for each in audit.findings]
    return _templates().get_template("audit.md.j2").render(audit=audit, total=total, lines=lines)
