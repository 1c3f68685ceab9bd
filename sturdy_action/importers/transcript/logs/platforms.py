"""The traces of Langfuse and DeepEval, as spans that follow the GenAI conventions."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, JsonError, json_text, parse_within_limits
from sturdy_action.formats import hidden_calls

from .bodies import request_body
from .excerpt import Logged
from .spans import Span, moment

_OPERATIONS = {"GENERATION": "chat", "TOOL": "execute_tool"}
_ROLES = ("system", "developer", "user", "human", "assistant", "ai", "model", "tool", "function")
_DEEPEVALS_SPANS = ("baseSpans", "agentSpans", "llmSpans", "retrieverSpans", "toolSpans")


def platform_spans(records: list[Logged]) -> list[Span]:
    spans = [span for record in records for each in record.get("data").each() or [record] for span in _spans(each)]
    unique = {(span.trace, span.id): span for span in spans}
    return sorted(unique.values(), key=lambda span: span.started)


def _spans(record: Logged) -> Iterator[Span]:
    if record.has(*_DEEPEVALS_SPANS):
        return (replace(span, platform="DeepEval") for span in _of_deepeval(record))
    return (replace(span, platform="Langfuse") for span in _of_langfuse(record))


def _of_langfuse(record: Logged) -> Iterator[Span]:
    if _is_an_observation(record):
        yield _observation(record)
    elif observations := list(filter(_is_an_observation, record.get("observations").each())):
        trace = record.get("trace") if record.has("trace") else record
        yield _whole_run(trace, observations[0].text("traceId", "trace_id"), trace.text("sessionId", "session_id"))
        yield from map(_observation, observations)


def _is_an_observation(record: Logged) -> bool:
    has_ids = record.has("traceId", "trace_id") and record.has("id")
    return has_ids and record.text("type").isupper() and record.has("input", "output")


def _observation(logged: Logged) -> Span:
    """Langfuse keeps the attributes that it does not know, and makes `input` and `output` of the others."""
    kept = logged.get("metadata").decoded().get("attributes").decoded().value
    attributes = {**kept} if isinstance(kept, dict) else {}
    kind = "TOOL" if "gen_ai.tool.name" in attributes and logged.text("type") == "SPAN" else logged.text("type")
    attributes["gen_ai.operation.name"] = operation = _OPERATIONS.get(kind, "other")
    # `@observe()` makes a plain span of any function, a tool too.
    given = _value(logged, "input")
    takes_arguments = isinstance(given.value, dict) and not given.has("messages")
    attributes.pop("openinference.span.kind", None)
    if operation == "chat":
        attributes |= _exchange(logged)
    elif operation == "execute_tool":
        attributes |= _run(logged)
    return Span(
        logged,
        logged.text("traceId", "trace_id"),
        logged.text("id"),
        logged.text("parentObservationId", "parent_observation_id"),
        moment(logged.get("startTime", "start_time").value),
        attributes,
        logged.text("statusMessage", "status_message") if logged.text("level") == "ERROR" else None,
        may_be_a_call=kind == "SPAN" and takes_arguments,
    )


def _of_deepeval(trace: Logged) -> Iterator[Span]:
    """Its spans of a model drop calls and results, so the run is read from the trace itself and its tools' spans."""
    trace_id = trace.text("uuid")
    agent = next((each for each in (trace, *trace.get("agentSpans").each()) if each.get("input").value), trace)
    yield _whole_run(agent, trace_id, "")
    spans = [(kind, span) for kind in _DEEPEVALS_SPANS for span in trace.get(kind).each()]
    if not trace.get("toolSpans").value:
        listings = (each.get("toolsCalled").each() for each in (trace, *(span for _, span in spans)))
        spans += (("toolSpans", call) for call in next(filter(None, listings), ()))
    for number, (kind, span) in enumerate(spans):
        is_a_tool = kind == "toolSpans"
        yield Span(
            span,
            trace_id,
            span.text("uuid") or str(number),
            span.text("parentUuid"),
            moment(span.get("startTime").value),
            {"gen_ai.operation.name": "execute_tool", **_run(span)} if is_a_tool else {},
            span.text("error") if span.text("status") == "ERRORED" else None,
            may_be_a_call=kind == "llmSpans" and bool(hidden_calls({"reply": _value(span, "output").value})),
        )


def _whole_run(logged: Logged, trace_id: str, session: str) -> Span:
    """What the user asked and what came back. It is used if no span of a model can be."""
    attributes = {"gen_ai.operation.name": "invoke_agent", "session.id": session, **_exchange(logged)}
    asked = attributes["gen_ai.input.messages"]
    # A graph gives back its whole state, which starts with what it was given.
    if state := _value(logged, "output").get("messages").each():
        attributes["gen_ai.output.messages"] = [each.value for each in state[len(asked) :]]
    return Span(logged, trace_id, "trace", "", 0, attributes, None)


def _run(logged: Logged) -> Json:
    arguments = _value(logged, "input", "inputParameters")
    return {"gen_ai.tool.call.arguments": arguments.value, "gen_ai.tool.call.result": _value(logged, "output").value}


def _exchange(logged: Logged) -> Json:
    asked = _value(logged, "input")
    request = request_body(asked)
    items = request.items if request else asked.get("prompt", "new_message").each() or asked.each()
    tools = request.tools.each() if request and request.tools else []
    # LangChain's callback lists each tool among the messages.
    listed = [each for each in items if each.text("role") == "tool" and _is_a_definition(each.get("content"))]
    tools += (each.get("content") for each in listed)
    messages = [_message(each) for each in items if not any(each is tool for tool in listed)]
    return {
        "gen_ai.input.messages": messages if all(messages) else [],
        "gen_ai.output.messages": _reply(_value(logged, "output")),
        **({"gen_ai.tool.definitions": [each.value for each in tools]} if tools else {}),
    }


def _is_a_definition(content: Logged) -> bool:
    return content.get("function").has("parameters") or (content.has("name") and content.has("input_schema"))


def _message(item: Logged) -> Json | None:
    """None for what is no message, such as a function's arguments or an object as Python prints it."""
    if isinstance(item.value, str):
        item = item.holding({"role": "user", "content": item.value})
    if not item.has("role", "type", "parts", "call_id") or item.text("content").startswith("role="):
        return None
    # LangChain's callback for JavaScript gives a result its tool's name as the role.
    if item.has("role") and item.text("role").lower() not in _ROLES:
        return {**item.value, "role": "tool", "name": item.text("role")}
    return dict(item.value)


def _reply(output: Logged) -> list[Any]:
    if output.has("choices", "candidates", "output") or not output.value:
        return [each.value for each in output.each() if each.value]
    message = output.get("message", "content")
    if message.has("role") and not output.has("role"):  # a choice, or ADK's response
        return [message.value]
    items = output.each()
    if all(each.has("toolName") for each in items):
        return [{"role": "assistant", "tool_calls": output.value}]
    if output.has("tool_calls", "toolCalls") and not output.has("type"):
        return [{"role": "assistant", **output.value}]
    if all(each.has("role") or each.text("type").lower().startswith("ai") for each in items):
        return [each.value for each in items]
    is_content = isinstance(output.value, str) or all(each.has("type") for each in items)
    return [{"role": "assistant", "content": output.value if is_content else json_text(output.value, None)}]


def _value(logged: Logged, *keys: str) -> Logged:
    """An export holds each value as JSON text, a text too."""
    value = logged.get(*keys)
    if not isinstance(value.value, str) or not value.value.lstrip().startswith(('"', "null")):
        return value.decoded()
    try:
        return value.holding(parse_within_limits(value.value)).decoded()
    except JsonError:
        return value
