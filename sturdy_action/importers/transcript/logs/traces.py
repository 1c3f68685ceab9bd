"""Traces, as the requests that their agents made to a model, and the runs of their tools."""

import bisect
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from sturdy_action.core import SturdyError, clip, count
from sturdy_action.formats import hidden_calls

from .excerpt import Excerpt, Logged, ToolRun
from .message_events import with_messages_from_events
from .platforms import platform_spans
from .span_content import (
    TOOL_NAME,
    damage_to,
    messages_of,
    reply_of,
    request_of,
    run_of,
    the_switch,
    tools_of,
    what_it_lacks,
    without_custom_parts,
)
from .spans import Span, spans_in

_NO_MODEL = (
    "is a trace without a call to a model. Record it with an instrumentation that follows "
    "the GenAI conventions or OpenInference."
)
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion", "call_llm")


def model_calls(records: list[Logged]) -> list[Excerpt]:
    traces: dict[str, list[Span]] = {}
    for span in list(map(with_messages_from_events, spans_in(records))) or platform_spans(records):
        traces.setdefault(span.trace, []).append(span)
    found = [excerpt for spans in traces.values() for excerpt in _trace(spans)]
    if not found and (traces or any(record.has("resourceSpans", "resourceLogs") for record in records)):
        raise SturdyError(records[0].problem(_NO_MODEL))
    if found and all(each.problems for each in found):
        raise SturdyError(*{problem.message: problem for each in found[::-1] for problem in each.problems}.values())
    return found


def _trace(spans: list[Span]) -> Iterator[Excerpt]:
    by_id = {span.id: span for span in spans if span.id}
    kinds = {span: _kind_of(span) for span in spans}
    above = {span: _ancestors(span, by_id) for span in spans}
    # What happens inside a tool is that tool's own affair, even if it is another agent.
    own = [span for span in spans if all(kinds[each] != "tool" for each in above[span])]
    models = _requests([span for span in own if kinds[span] == "model"], above)
    asking = _to_read(models, [span for span in own if kinds[span] == "agent"], above)
    runs = {span: run_of(span) for span in own if kinds[span] == "tool"}
    inner = sum(kinds[span] == "model" for span in set(spans).difference(own))
    notes = (f"Left out {count(inner, 'request')} to a model from inside a tool.",) if inner else ()
    name = spans[0].trace.removeprefix("0x")[:8]
    of_the_trace = Excerpt(spans[0].logged, [], None, name, notes, thread=spans[0].trace, runs=tuple(runs.values()))
    if not runs:
        of_the_trace = replace(of_the_trace, unread=_unread(own, models, asking))

    told: set[str] = set()
    has_begun = False
    for span, next_runs in zip(asking, _runs_after_each(asking, runs), strict=True):
        excerpt = replace(of_the_trace, start=span.logged, tools=tools_of(span), next_runs=next_runs)
        is_agent = kinds[span] == "agent"
        lack = what_it_lacks(span, needs_request=is_agent or not has_begun)
        if is_agent and any(run.arguments is None and run.result is None for run in runs.values()):
            lack = the_switch(span)
        if not lack:
            has_begun = True
            yield from _of_an_agent(span, excerpt) if is_agent else [_of_a_model(span, excerpt)]
        elif lack not in told:  # every span of the trace would say the same
            told.add(lack)
            yield replace(excerpt, problems=(span.logged.problem(lack),))


def _to_read(models: list[Span], agents: list[Span], above: dict[Span, list[Span]]) -> list[Span]:
    """The spans of the model or, if none of them holds its messages, those of the agent."""
    if damaged := [span for span in models if damage_to(span)]:
        # Limits hit the later, longer requests, and the others alone would pass for the whole conversation.
        return damaged
    if not all(map(what_it_lacks, models)):
        return models
    answered = _requests([span for span in agents if messages_of(span, "output")], above)
    return [span for span in answered if not what_it_lacks(span)] or models or agents[:1]


def _unread(spans: list[Span], models: list[Span], asking: list[Span]) -> tuple[str, ...]:
    """What may hold a call, in a trace that shows none."""
    replies = {span: messages_of(span, "output") for span in asking}
    if any(hidden_calls({"reply": each.value}) for reply in replies.values() for each in reply):
        return ()
    if any(span.error is None and not replies.get(span) for span in models):
        return ("some replies of the model",)
    parents = {span.parent for span in spans}
    leaves = (span for span in spans if span.may_be_a_call and span.id not in parents)
    return tuple(dict.fromkeys(f"the span `{clip(span.logged.text('name'), 60)}`" for span in leaves))


def _runs_after_each(asking: list[Span], runs: dict[Span, ToolRun]) -> list[tuple[ToolRun, ...]]:
    starts = [span.started for span in asking]
    after: list[list[ToolRun]] = [[] for _ in asking]
    for span, run in runs.items() if asking else ():
        after[max(0, bisect.bisect_right(starts, span.started) - 1)].append(run)
    return list(map(tuple, after))


def _of_a_model(span: Span, excerpt: Excerpt) -> Excerpt:
    """Some instrumentations write the request only once in a trace."""
    notes = list(excerpt.notes)
    request = request_of(span)
    items = [without_custom_parts(each, notes) for each in (*request, *reply_of(span, notes))]
    return replace(excerpt, items=items, notes=tuple(notes), goes_on=not request)


def _of_an_agent(span: Span, excerpt: Excerpt) -> Iterator[Excerpt]:
    """Its span holds one message of the user and all the turns that answer it, mostly without their results."""
    notes = list(excerpt.notes)
    request = [without_custom_parts(each, notes) for each in request_of(span)]
    turns = [without_custom_parts(each, notes) for each in messages_of(span, "output")]
    excerpt = replace(excerpt, notes=tuple(notes))
    if session := span.get("session.id", "gen_ai.conversation.id").value:
        excerpt = replace(excerpt, thread=str(session), goes_on=True)
    if len(turns) < 2 or any(turn.get("role").value != "assistant" for turn in turns):
        yield replace(excerpt, items=[*request, *turns])
        return
    # With no result between them, they would be read as one turn.
    yield replace(excerpt, items=[*request, turns[0]])
    yield from (replace(excerpt, items=[turn], goes_on=True, next_runs=()) for turn in turns[1:])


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


def _kind_of(span: Span) -> Literal["model", "tool", "agent"] | None:
    kind = span.get("openinference.span.kind").value
    operation = span.get("gen_ai.operation.name").value
    names_a_tool = not (kind or operation) and span.get(*TOOL_NAME).value
    if kind == "TOOL" or operation == "execute_tool" or names_a_tool or span.get("traceloop.span.kind").value == "tool":
        # ADK adds a span for the calls of one turn together.
        return None if span.get("gen_ai.tool.name").value == "(merged tools)" else "tool"
    if kind == "LLM" or operation in _MODEL_OPERATIONS:
        return "model"
    if kind in ("AGENT", "CHAIN") or operation in ("invoke_agent", "invoke_workflow"):
        return "agent"
    return "model" if not operation and messages_of(span, "input") else None
