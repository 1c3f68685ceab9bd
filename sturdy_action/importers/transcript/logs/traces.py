"""OpenTelemetry traces, as the requests that their agents made to a model."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, count, decoded

from .excerpt import Excerpt, Logged, ToolRun
from .spans import Span, numbered, spans_in

_NO_MODEL = (
    "is a trace without a call to a model. Record it with an instrumentation that follows "
    "the GenAI conventions or OpenInference."
)
_REDACTED = "__REDACTED__"
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_NUMBERED = {"input": ("llm.input_messages", "gen_ai.prompt"), "output": ("llm.output_messages", "gen_ai.completion")}
_ROLES = {"input": "user", "output": "assistant"}
_ADK = {"input": "gcp.vertex.agent.llm_request", "output": "gcp.vertex.agent.llm_response"}
_GENAI_SWITCH = (
    "The trace was recorded without its messages. Switch content on, and record it again: set "
    "`OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY` with "
    "`OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental`, or pydantic-ai's `include_content=True`."
)
_OPENINFERENCE_SWITCH = (
    "The trace was recorded without its messages. Unset `OPENINFERENCE_HIDE_INPUTS`, `OPENINFERENCE_HIDE_OUTPUTS` "
    "and the other `OPENINFERENCE_HIDE_` variables, or their like in `TraceConfig`, and record it again."
)
_TOO_MANY = "A span has lost attributes. Raise `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`, and record the trace again."
_TOO_LONG = "is not whole JSON. If it was cut short, raise `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`, and record it again."

Side = Literal["input", "output"]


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
    by_id = {span.id: span for span in spans if span.id}
    kinds = {span: _kind_of(span) for span in spans}
    above = {span: _ancestors(span, by_id) for span in spans}
    # What happens inside a tool is that tool's own affair, even if it is another agent.
    own = [span for span in spans if all(kinds[each] != "tool" for each in above[span])]
    asking = _requests([span for span in own if kinds[span] == "model"], above)
    agents = [span for span in own if kinds[span] == "agent"]
    if damaged := [span for span in asking if _damage_to(span)]:
        # Limits hit the later, longer requests, and the others alone would pass for the whole conversation.
        asking = damaged
    elif all(_what_it_lacks(span) for span in asking):
        answered = _requests([span for span in agents if _messages_of(span, "output")], above)
        asking = [span for span in answered if not _what_it_lacks(span)] or asking or agents[:1]
    runs = tuple(_run_of(span) for span in own if kinds[span] == "tool")
    inner = sum(kinds[span] == "model" for span in set(spans).difference(own))
    notes = (f"Left out {count(inner, 'request')} to a model from inside a tool.",) if inner else ()
    told: set[str] = set()
    for span in asking:
        lack = _what_it_lacks(span)
        if kinds[span] == "agent" and any(run.arguments is None and run.result is None for run in runs):
            lack = _the_switch(span)
        name = span.trace.removeprefix("0x")[:8]
        excerpt = Excerpt(span.logged, [], _tools_of(span), name, notes, thread=span.trace, runs=runs)
        if not lack:
            items = _exchange(span)
            yield replace(excerpt, items=_with_calls(items, runs) if kinds[span] == "agent" else items)
        elif lack not in told:  # every span of the trace would say the same
            told.add(lack)
            yield replace(excerpt, problems=(span.logged.problem(lack),))


def _with_calls(items: list[Logged], runs: tuple[ToolRun, ...]) -> list[Logged]:
    """An agent's span may hold only the question and the answer. Its calls are then known from the tools' spans."""
    if any(part.has("name") for item in items for part in item.get("parts", "tool_calls").each()):
        return items
    between: list[Json] = []
    for run in runs:
        call = {"id": run.id, "name": run.name, "arguments": run.arguments}
        between.append({"role": "assistant", "tool_calls": [call]})
        if run.result is not None:
            between.append({"role": "tool", "name": run.name, "content": run.result})
    answer = len(items) - 1 if items[-1].get("role").value == "assistant" else len(items)
    return [*items[:answer], *map(items[-1].holding, between), *items[answer:]]


def _requests(spans: list[Span], above: dict[Span, list[Span]]) -> list[Span]:
    """Two instrumentations may each record one request. The outer span counts, unless only the inner has content."""
    whole = {span for span in spans if not _what_it_lacks(span)}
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
    if kind == "TOOL" or operation == "execute_tool":
        # ADK adds a span for the calls of one turn together.
        return None if span.get("gen_ai.tool.name").value == "(merged tools)" else "tool"
    if kind == "LLM" or operation in _MODEL_OPERATIONS:
        return "model"
    if kind in ("AGENT", "CHAIN") or operation in ("invoke_agent", "invoke_workflow"):
        return "agent"
    return "model" if _messages_of(span, "input") else None


def _messages_of(span: Span, side: Side) -> list[Logged]:
    if (whole := span.get(f"gen_ai.{side}.messages").decoded()).value:
        return whole.as_message(_ROLES[side]) if isinstance(whole.value, str) else whole.each()
    for prefix in _NUMBERED[side]:
        if flattened := numbered(span.attributes, prefix):
            return [span.logged.holding(_message(each, side)) for each in flattened]
    return span.get(_ADK[side]).decoded().get("contents", "content").each()


def _exchange(span: Span) -> list[Logged]:
    """The system prompt, the request's messages and the reply."""
    asked = _messages_of(span, "input")
    system = []
    if not any(message.get("role").value == "system" for message in asked):
        instructions = span.get("gen_ai.system_instructions").decoded()
        if isinstance(instructions.value, list) and instructions.value:
            instructions = instructions.holding({"parts": instructions.value})
        system = instructions.as_message("system") or _adk_settings(span).get("system_instruction").as_message("system")
    return [*system, *asked, *_messages_of(span, "output")]


def _tools_of(span: Span) -> Logged | None:
    tools = span.get("gen_ai.tool.definitions").decoded()
    if not tools.value:
        tools = _adk_settings(span).get("tools")
    schemas = [each.get("tool.json_schema") for each in numbered(span.attributes, "llm.tools")]
    flattened = numbered(span.attributes, "llm.request.functions")
    functions = [{key: decoded(value) for key, value in each.items()} for each in flattened]
    found = [each.value for each in tools.each()] or schemas or functions
    return tools.holding(list(map(decoded, found))) if found else None


def _damage_to(span: Span) -> str | None:
    """Which of the SDK's limits cut its messages short."""
    for name in ("gen_ai.input.messages", "gen_ai.output.messages"):
        if isinstance(text := span.get(name).decoded().value, str) and re.match(r"\[\s*\{", text):
            return f"`{name}` {_TOO_LONG}"
    has_lost_some = span.logged.get("droppedAttributesCount", "dropped_attributes_count").value
    return _TOO_MANY if has_lost_some and not span.get("gen_ai.input.messages").value else None


def _what_it_lacks(span: Span) -> str | None:
    """Why a model's span does not hold the whole exchange, and how to record one that does."""
    if damage := _damage_to(span):
        return damage
    asked = _messages_of(span, "input")
    answered = _messages_of(span, "output")
    is_hidden = span.get("output.value").value == _REDACTED and not answered
    if asked and not is_hidden and not any(map(_is_hollow, (*asked, *answered))):
        return None
    return _the_switch(span)


def _the_switch(span: Span) -> str:
    return _OPENINFERENCE_SWITCH if span.get("openinference.span.kind").value else _GENAI_SWITCH


def _run_of(span: Span) -> ToolRun:
    name = str(span.get("gen_ai.tool.name", "tool.name").value or span.logged.get("name").value)
    call_id = span.get("gen_ai.tool.call.id", "tool_call.id", "tool.id").value
    error = span.error
    result = span.get("gen_ai.tool.call.result", "output.value", "gcp.vertex.agent.tool_response").value
    wrapped = span.logged.holding(result).decoded()
    message = wrapped.get("data") if wrapped.has("data") else wrapped
    if message.has("tool_call_id") and message.has("content"):  # LangChain's message around the result
        call_id = message.value["tool_call_id"]
        result = message.value["content"]
        error = "" if message.get("status").value == "error" else error
    result = error if result in (None, _REDACTED) else result
    schema = span.get("tool.parameters").decoded()
    tool = {"name": name, "description": span.get("tool.description").value, "parameters": schema.value}
    return ToolRun(
        name,
        span.get("gen_ai.tool.call.arguments", "input.value", "gcp.vertex.agent.tool_call_args").decoded().value,
        None if call_id is None else str(call_id),
        result if isinstance(result, str | None) else json.dumps(result, ensure_ascii=False),
        failed=error is not None,
        tool=schema.holding(tool) if schema.has("properties") else None,
    )


def _adk_settings(span: Span) -> Logged:
    return span.get(_ADK["input"]).decoded().get("config")


def _is_hollow(message: Logged) -> bool:
    """With content off, some instrumentations still write each message's outline."""
    parts = message.get("parts").each()
    return message.get("content").value == _REDACTED or any(part.value == {"type": "text"} for part in parts)


def _message(flattened: Json, side: Side) -> Json:
    fields = {key.removeprefix("message."): value for key, value in flattened.items()}
    blocks = numbered(fields, "contents")
    texts = [str(each[key]) for each in blocks if (key := "message_content.text") in each and _is_said(each)]
    images = [{"type": "image"} for each in blocks if each.get("message_content.type") == "image"]
    said = fields.get("content") or "\n".join(texts)
    calls = [_call(each) for each in numbered(fields, "tool_calls")]
    if "function_call_name" in fields:
        calls.append({"name": fields["function_call_name"], "arguments": fields.get("function_call_arguments_json")})
    content = [{"type": "text", "text": said}, *images] if images else said
    about: Json = {key: fields[key] for key in ("tool_call_id", "name") if key in fields}
    return {"role": fields.get("role") or _ROLES[side], "content": content, "tool_calls": calls, **about}


def _is_said(block: Json) -> bool:
    return block.get("message_content.type") not in ("reasoning", "thinking")


def _call(flattened: Json) -> Json:
    fields = {key.rpartition(".")[2]: value for key, value in flattened.items()}
    return {"id": fields.get("id"), "name": fields.get("name"), "arguments": fields.get("arguments") or {}}
