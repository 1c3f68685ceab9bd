"""OpenTelemetry spans: OTLP JSON, Jaeger's JSON, or the plainer form of the SDK's console exporter."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from sturdy_action.core import Json

from .excerpt import Logged

_EXPORTS = ("resourceSpans", "resource_spans", "batches")
_TRACE = ("traceId", "trace_id", "traceID")
_SPAN = ("spanId", "span_id", "spanID")
_ATTRIBUTES = ("attributes", "tags")
_FAILED = (2, "STATUS_CODE_ERROR", "ERROR")


class Span(Struct, frozen=True, eq=False):
    logged: Logged
    trace: str
    id: str
    parent: str
    started: float
    attributes: Json
    # Why it failed, which may be blank; None if it did not.
    error: str | None

    def get(self, *names: str) -> Logged:
        """The first of these attributes that it has."""
        return self.logged.holding(next((self.attributes[name] for name in names if name in self.attributes), None))


def numbered(attributes: Json, prefix: str) -> list[Json]:
    """A list that was flattened into `prefix.0.key`, `prefix.1.key` and so on."""
    items: dict[int, Json] = {}
    for name, value in attributes.items():
        number, _, key = name.removeprefix(f"{prefix}.").partition(".")
        if name.startswith(prefix) and number.isdecimal() and len(number) < 10:
            items.setdefault(int(number), {})[key] = value
    return [items[number] for number in sorted(items)]


def spans_in(records: list[Logged]) -> list[Span]:
    """In the order in which they started. A span that was exported twice counts once."""
    # An instrumentation may send a span's content as a log record.
    events: dict[str, Json] = {}
    for record in records:
        for event in _nested(record.get("resourceLogs"), ("scopeLogs",), "logRecords"):
            events.setdefault(str(event.get("spanId").value), {}).update(_attributes(event))
    spans = (_span(each, events) for record in records for each in _logged_spans(record))
    unique = {(span.trace, span.id or number): span for number, span in enumerate(spans)}
    return sorted(unique.values(), key=lambda span: span.started)


def _logged_spans(record: Logged) -> Iterator[Logged]:
    yield from _nested(record.get(*_EXPORTS), ("scopeSpans", "scope_spans", "instrumentationLibrarySpans"), "spans")
    for trace in (record, *record.get("data").each()):
        for each in trace.get("spans").each() or [trace]:
            if each.has(*_ATTRIBUTES) and _ids(each).has(*_TRACE) and _ids(each).has(*_SPAN):
                yield each


def _ids(span: Logged) -> Logged:
    return span.get("context") if span.has("context") else span


def _nested(resources: Logged, scopes: tuple[str, ...], key: str) -> Iterator[Logged]:
    for resource in resources.each():
        for scope in resource.get(*scopes).each():
            yield from scope.get(key).each()


def _span(logged: Logged, events: dict[str, Json]) -> Span:
    span_id = _ids(logged).text(*_SPAN)
    status = logged.get("status")
    attributes = {**events.get(span_id, {})}
    for holder in (*logged.get("events").each(), logged):
        attributes.update(_attributes(holder))
    code = status.get("code", "status_code").value or attributes.get("otel.status_code")
    has_failed = code in _FAILED or "error.type" in attributes
    why = attributes.get("exception.message") or status.get("message", "description").value
    referred_to = (each.get(*_SPAN).value for each in logged.get("references").each())
    return Span(
        logged,
        str(_ids(logged).get(*_TRACE).value),
        span_id,
        str(logged.get("parentSpanId", "parent_span_id", "parent_id").value or next(referred_to, "")),
        _moment(logged.get("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime").value),
        attributes,
        str(why or attributes.get("error.type") or "") if has_failed else None,
    )


def _moment(time: Any) -> float:
    """Only the order matters, and so not the unit."""
    with contextlib.suppress(ValueError):
        return int(time) if str(time).isdecimal() else datetime.fromisoformat(str(time)).timestamp()
    return 0


def _attributes(holder: Logged) -> Json:
    attributes = holder.get(*_ATTRIBUTES)
    return attributes.value if isinstance(attributes.value, dict) else _fields(attributes)


def _fields(pairs: Logged) -> Json:
    return {str(pair.get("key").value): _value(pair.get("value")) for pair in pairs.each()}


def _value(tagged: Logged) -> Any:
    """OTLP wraps each value in an object that names its type, and writes integers as text."""
    if not isinstance(tagged.value, dict):
        return tagged.value
    kind, value = next(iter(tagged.value.items()), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in tagged.get(kind).get("values").each()]
    if kind.startswith("kvlist"):
        return _fields(tagged.get(kind).get("values"))
    is_an_integer = kind.startswith("int") and str(value).removeprefix("-").isdecimal() and len(str(value)) <= 20
    return int(str(value)) if is_an_integer else value
