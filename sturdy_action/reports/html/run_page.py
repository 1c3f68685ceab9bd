"""A run's page: the verdict, every case, and the audit. Only the cases need its script."""

from collections.abc import Iterator

from sturdy_action.core import one_line
from sturdy_action.model import DIRECTIONS, DIRECTIONS_AND_ERROR, AgentEdit, SideResult
from sturdy_action.reports.audit_sheet import audit_blocks
from sturdy_action.reports.cost_wording import cost_accept_lines, model_names
from sturdy_action.reports.links import Links
from sturdy_action.reports.sheet import Alert, BarChart, Block, Bullets
from sturdy_action.reports.view import View
from sturdy_action.reports.wording import LABELS, STATES, accept_line

from .case_data import case_data
from .elements import Html, joined, prose, tag
from .page import asset, page
from .sheet_page import blocks_html

_MOST_LISTED = 200


def run_page(view: View, links: Links) -> Iterator[str]:
    state = "One shard" if view.run.shard and not view.results.blocked else STATES[view.results.exit_code]
    title = one_line(f"{state}: {view.headline}").replace("`", "")
    return page(title, _body(view, links, state), asset("cases.js") if view.results.cases else "")


def _body(view: View, links: Links, state: str) -> Iterator[str]:
    results = view.results
    verdict = tag("h1", tag("span", view.sign, aria_hidden="true"), f" {state}: ", prose(view.headline))
    yield tag(f"header.exit-{results.exit_code}", verdict, _subject(view, links))
    yield blocks_html(_summary(view, links))
    yield _agent_edits(view)
    yield _accepts(view)
    if view.measurements:
        yield tag("details", tag("summary", "Measurements"), blocks_html([Bullets(view.measurements)]))
    if results.cases:
        yield asset("cases.html")
        # Only `<` can end the element, and JSON has another way to write it.
        yield '<script type="application/json" id="data">'
        yield from (piece.replace("<", "\\u003c") for piece in case_data(view, links))
        yield "</script>\n"
    if results.audit:
        yield blocks_html(audit_blocks(results.audit, _MOST_LISTED))


def _subject(view: View, links: Links) -> Html:
    run, results = view.run, view.results
    parts = [
        f"{results.passed:,} of {results.total:,} passed" if results.cases else "",
        _named(run.head, links.commit or run.head.commit),
        f"against {view.base}: {_named(run.base, run.base.commit, run.head)}".removesuffix(": ") if run.base else "",
        f"`{links.name}`" if links.name else "",
    ]
    link = [" · ", tag("a", "The workflow run", href=links.run)] if links.run else []
    return tag("p", prose(" · ".join(filter(None, parts))), *link)


def _named(side: SideResult, commit: str | None, beside: SideResult | None = None) -> str:
    """Without what the other side has said already."""
    said = [side.agent.partition(":")[2], *((beside.agent, model_names(beside)) if beside else ())]
    names = [each for each in (side.agent, model_names(side)) if each not in said]
    return ", ".join(f"`{one_line(each, 80)}`" for each in (*names, (commit or "")[:7]) if each)


def _summary(view: View, links: Links) -> Iterator[Block]:
    yield Bullets(list(map(str, view.run.problems[:_MOST_LISTED])))
    yield from map(Alert, view.warnings[:_MOST_LISTED])
    if view.results.cases:
        yield _chart(view, links)
    yield from filter(None, (view.movement, view.scope, *view.cost_remarks, *view.remarks[:_MOST_LISTED]))


def _chart(view: View, links: Links) -> BarChart:
    comparison, counts = view.results.comparison, view.run.head.counts
    if comparison and view.is_compared:
        series, before, after = (view.base_label, links.head_title), comparison.base_counts, comparison.head_counts
        rows = zip(DIRECTIONS, view.rows, strict=False)
        return BarChart(series, [(row.label, (before[name], after[name]), row.change("▲ ", "−")) for name, row in rows])
    shown = DIRECTIONS_AND_ERROR if counts["error"] else DIRECTIONS
    return BarChart((links.head_title,), [(LABELS[name], (counts[name],), "") for name in shown])


def _agent_edits(view: View) -> Html:
    edits = view.results.comparison.agent_edits if view.results.comparison else ()
    if not edits:
        return Html()
    listed = tag("ul", *map(_agent_edit, edits[:_MOST_LISTED]))
    is_cause = view.results.blocked and len(edits) <= 3
    return tag("details", tag("summary", f"What changed in the agent ({len(edits):,})"), listed, **_open(is_cause))


def _open(is_open: bool) -> dict[str, str]:
    return {"open": ""} if is_open else {}


def _agent_edit(edit: AgentEdit) -> Html:
    words = (
        tag("div", f"{label}: ", tag("code", text))
        for label, text in (("was", edit.before), ("now", edit.after))
        if text
    )
    return tag(
        "li", "The tool " * (edit.part == "tool"), tag("code", edit.name), " ", prose(edit.phrase), joined(words)
    )


def _accepts(view: View) -> Html:
    blocking = [accept_line(change) for change in view.regressions[:_MOST_LISTED] if change.blocking]
    lines = [*cost_accept_lines(view.results), *blocking]
    first = "# Under your `accept:`" if view.run.rules.accept else "accept:"
    summary = tag("summary", prose("Intended? Accept it in `sturdy.yml`"))
    return tag("details", summary, tag("pre", "\n".join([first, *lines]))) if lines else Html()
