"""OpenTelemetry traces, as the requests that their agents made to a model."""

from collections.abc import Iterator

from sturdy_action.core import SturdyError, count

from .excerpt import Excerpt, Logged, ToolRun
from .span_content import damage_to, kind_of, messages_of, run_of, system_of, the_switch, tools_of, what_it_lacks
from .spans import Span, spans_in

_NO_MODEL = (
    "is a trace without a call to a model. Record it with an instrumentation that follows "
    "the GenAI conventions or OpenInference."
)


def model_calls(records: list[Logged]) -> list[Excerpt]:
    traces: dict[str, list[Span]] = {}
    for span in spans_in(records):
        traces.setdefault(span.trace, []).append(span)
    found = [excerpt for spans in traces.values() for excerpt in _trace(spans)]
    if not found and (traces or any(record.has("resourceSpans", "resourceLogs") for record in records)):
        raise SturdyError(records[0].problem(_NO_MODEL))
    if found and all(each.problems for each in found):
        raise SturdyError(*{problem.message: problem for each in found[::-1] for problem in each.problems}.values())
    return found


def _trace(spans: list[Span]) -> Iterator[Excerpt]:
    by_id, kinds = {span.id: span for span in spans if span.id}, {span: kind_of(span) for span in spans}
    above = {span: _ancestors(span, by_id) for span in spans}
    # What happens inside a tool is that tool's own affair, even if it is another agent.
    own = [span for span in spans if all(kinds[each] != "tool" for each in above[span])]
    asking = _requests([span for span in own if kinds[span] == "model"], above)
    agents = [span for span in own if kinds[span] == "agent"]
    if damaged := [span for span in asking if damage_to(span)]:
        # Limits hit the later, longer requests, and the others alone would pass for the whole conversation.
        asking = damaged
    elif all(what_it_lacks(span) for span in asking):
        answered = _requests([span for span in agents if messages_of(span, "output")], above)
        asking = [span for span in answered if not what_it_lacks(span)] or asking or agents[:1]
    runs = tuple(run_of(span) for span in own if kinds[span] == "tool")
    inner = sum(kinds[span] == "model" for span in set(spans).difference(own))
    notes = (f"Left out {count(inner, 'request')} to a model from inside a tool.",) if inner else ()
    told = set[str]()
    for span in asking:
        asked, lack = messages_of(span, "input"), what_it_lacks(span)
        if kinds[span] == "agent" and any(run.arguments is None and run.result is None for run in runs):
            lack = the_switch(span)
        if lack in told:  # every span of the trace would say the same
            continue
        told.update([lack] if lack else [])
        has_system = any(message.get("role").value == "system" for message in asked)
        items = [*([] if has_system else system_of(span)), *asked, *messages_of(span, "output")]
        yield Excerpt(
            span.logged,
            [] if lack else _with_calls(items, runs) if kinds[span] == "agent" else items,
            tools_of(span),
            span.trace.removeprefix("0x")[:8],
            notes,
            (span.logged.problem(lack),) if lack else (),
            thread=span.trace,
            runs=runs,
        )


def _with_calls(items: list[Logged], runs: tuple[ToolRun, ...]) -> list[Logged]:
    """An agent's span may hold only the question and the answer. Its calls are then known from the tools' spans."""
    if any(part.has("name") for item in items for part in item.get("parts", "tool_calls").each()):
        return items
    between = []
    for run in runs:
        call = {"id": run.call_id, "name": run.name, "arguments": run.arguments}
        between.append({"role": "assistant", "tool_calls": [call]})
        between += [] if run.result is None else [{"role": "tool", "name": run.name, "content": run.result}]
    answer = len(items) - (items[-1].get("role").value == "assistant")
    return [*items[:answer], *map(items[-1].holding, between), *items[answer:]]


def _requests(spans: list[Span], above: dict[Span, list[Span]]) -> list[Span]:
    """Two instrumentations may each record one request. The outer span counts, unless only the inner has content."""
    whole = {span for span in spans if not what_it_lacks(span)}
    around_whole = {each for span in whole for each in above[span]}
    return [span for span in spans if whole.isdisjoint(above[span]) and (span in whole or span not in around_whole)]


def _ancestors(span: Span, by_id: dict[str, Span]) -> list[Span]:
    found: dict[Span, None] = {}
    parent = by_id.get(span.parent)
    while parent and parent is not span and parent not in found:
        found[parent] = None
        parent = by_id.get(parent.parent)
    return list(found)
