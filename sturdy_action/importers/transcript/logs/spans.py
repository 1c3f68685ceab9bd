"""OpenTelemetry spans: OTLP JSON, Jaeger's JSON, or the plainer form of the SDK's console exporter."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from sturdy_action.core import Json, decoded

from .excerpt import Logged

_EXPORTS = ("resourceSpans", "resource_spans", "batches")
_TRACE = ("traceId", "trace_id", "traceID")
_SPAN = ("spanId", "span_id", "spanID")
_ATTRIBUTES = ("attributes", "tags")
_START = (
    *("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime"),
    *("timeUnixNano", "observedTimeUnixNano", "timestamp", "observed_timestamp"),
)
_FAILED = (2, "STATUS_CODE_ERROR", "ERROR", "error")


class Event(Struct, frozen=True):
    """An event of a span, or a log record that refers to one."""

    name: str
    # Its attributes, and the fields of its body.
    fields: Json


class Span(Struct, frozen=True, eq=False):
    logged: Logged
    trace: str
    id: str
    parent: str
    started: float
    attributes: Json
    # Why it failed, which may be blank; None if it did not.
    error: str | None
    events: tuple[Event, ...] = ()
    # Who stored it, if it is in a spelling of theirs.
    platform: str = ""
    # It is not marked as a tool's or a model's, but holds what looks like a call.
    may_be_a_call: bool = False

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
    # An instrumentation may send a span's content as log records.
    logs: dict[str, list[Logged]] = {}
    for record in records:
        for log in _log_records(record):
            logs.setdefault(log.text(*_SPAN), []).append(log)
    spans = [_span(each, logs) for record in records for each in _logged_spans(record)]
    unique = {(span.trace, span.id or number): span for number, span in enumerate(spans)}
    # A file may hold the logs alone. The first record of a span then stands for it.
    without_spans = [] if spans else [_span(first, logs) for first, *_ in logs.values()]
    return sorted([*unique.values(), *without_spans], key=lambda span: span.started)


def _log_records(record: Logged) -> Iterator[Logged]:
    yield from _nested(record.get("resourceLogs", "resource_logs"), ("scopeLogs", "scope_logs"), "logRecords")
    if _is_a_log_record(record):
        yield record


def _is_a_log_record(record: Logged) -> bool:
    return record.has("body") and record.has(*_SPAN)


def _logged_spans(record: Logged) -> Iterator[Logged]:
    yield from _nested(record.get(*_EXPORTS), ("scopeSpans", "scope_spans", "instrumentationLibrarySpans"), "spans")
    for trace in (record, *record.get("data").each()):
        for each in trace.get("spans").each() or [trace]:
            has_ids = _ids(each).has(*_TRACE) and _ids(each).has(*_SPAN)
            if has_ids and each.has(*_ATTRIBUTES) and not _is_a_log_record(each):
                yield each


def _ids(span: Logged) -> Logged:
    return span.get("context") if span.has("context") else span


def _nested(resources: Logged, scopes: tuple[str, ...], key: str) -> Iterator[Logged]:
    for resource in resources.each():
        for scope in resource.get(*scopes).each():
            yield from scope.get(key).each()


def _span(logged: Logged, logs: dict[str, list[Logged]]) -> Span:
    span_id = _ids(logged).text(*_SPAN)
    status = logged.get("status")
    events = [*logs.get(span_id, ()), *logged.get("events", "logs").each()]
    attributes = {}
    for holder in (*events, logged):
        attributes.update(_attributes(holder))
    code = status.get("code", "status_code").value or attributes.get("otel.status_code")
    has_failed = code in _FAILED or "error.type" in attributes
    why = attributes.get("exception.message") or status.get("message", "description").value
    referred_to = (each.get(*_SPAN).value for each in logged.get("references").each())
    parent = logged.text("parentSpanId", "parent_span_id", "parent_id") or logged.get("parent").text(*_SPAN)
    return Span(
        logged,
        str(_ids(logged).get(*_TRACE).value),
        span_id,
        parent or str(next(referred_to, "")),
        moment(logged.get(*_START).value),
        attributes,
        str(why or attributes.get("error.type") or "") if has_failed else None,
        tuple(map(_event, events)),
    )


def _event(logged: Logged) -> Event:
    body = logged.get("body")
    said = decoded(_value(body) if body.has("kvlistValue", "stringValue") else body.value)
    fields = {**_attributes(logged), **(said if isinstance(said, dict) else {})}
    name = logged.text("eventName", "event_name", "name") or fields.get("event.name") or fields.get("event")
    return Event(str(name), fields)


def moment(time: Any) -> float:
    """Only the order matters, and so not the unit."""
    with contextlib.suppress(ValueError):
        if str(time).isdecimal():
            return int(time)
        return datetime.fromisoformat(str(time).replace("Z", "+00:00")).timestamp()
    return 0


def _attributes(holder: Logged) -> Json:
    attributes = holder.get(*_ATTRIBUTES, "fields")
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
