"""What a span holds, in each convention: a request and its reply, or a tool's run. And what it lacks."""

import re
from typing import Any, Literal

from sturdy_action.core import Json, clip, count, decoded
from sturdy_action.formats import as_text, hidden_calls, is_known_part, is_result

from .excerpt import Logged, ToolRun
from .spans import Span, numbered

_REDACTED = "__REDACTED__"
_BEFORE_A_TOOLS_NAME = r"(?i)^(execute_tool|running tool:|function tool:|tool:) "
TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "input.value", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "traceloop.entity.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.output", "output.value", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "traceloop.entity.output"),
)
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


def messages_of(span: Span, side: Side) -> list[Logged]:
    if (whole := span.get(f"gen_ai.{side}.messages").decoded()).value:
        return whole.as_message(_ROLES[side]) if isinstance(whole.value, str) else whole.each()
    for prefix in _NUMBERED[side]:
        if flattened := numbered(span.attributes, prefix):
            return [span.logged.holding(_message(each, side)) for each in flattened]
    if side == "output" and (output := span.get("gen_ai.output")).value:
        return _of_any_agent(output)
    if span.get("openinference.span.kind").value == "AGENT" and (words := _plain_words(span, side)):
        return words
    return span.get(_ADK[side]).decoded().get("contents", "content").each()


def _plain_words(span: Span, side: Side) -> list[Logged]:
    """An agent's span may have only the prompt and the answer, as text."""
    value = span.get(f"{side}.value").decoded()
    return value.as_message(_ROLES[side]) if isinstance(value.value, str) else []


def _of_any_agent(output: Logged) -> list[Logged]:
    asked = [each for each in output.decoded().each() if each.has("tool.name")]
    calls = [{"name": each.text("tool.name"), "arguments": each.get("tool.args").value} for each in asked]
    return [output.holding({"role": "assistant", "tool_calls": calls})] if calls else output.as_message("assistant")


def request_of(span: Span) -> list[Logged]:
    """The system prompt and the request's messages."""
    asked = messages_of(span, "input")
    if not asked or any(message.get("role").value == "system" for message in asked):
        return asked
    instructions = span.get("gen_ai.system_instructions").decoded()
    if isinstance(instructions.value, list) and instructions.value:
        instructions = instructions.holding({"parts": instructions.value})
    system = instructions.as_message("system") or _adk_settings(span).get("system_instruction").as_message("system")
    return [*system, *asked]


def reply_of(span: Span, notes: list[str]) -> list[Logged]:
    """The model's reply. Of several choices it is the first, or the first with a call, since one was then wanted."""
    messages = messages_of(span, "output")
    if len(messages) < 2 or not _has_choices(span, messages):
        return messages
    notes.append(f"Left out {count(len(messages) - 1, 'other choice')} for one request.")
    return [next((each for each in messages if hidden_calls(each.value)), messages[0])]


def _has_choices(span: Span, messages: list[Logged]) -> bool:
    """OpenInference numbers the items of one reply in the same way as choices."""
    if any(each.get("role").value != "assistant" for each in messages):
        return False
    if not span.get("openinference.span.kind").value:
        return True
    asked_for = span.get("llm.invocation_parameters").decoded().get("n", "candidate_count").value
    return asked_for == len(messages) or len(span.get("output.value").decoded().get("choices").each()) > 1


def without_custom_parts(message: Logged, notes: list[str]) -> Logged:
    """The conventions allow a part of any type. One that may be a call stays, for the reader to refuse."""
    parts = [part.value for part in message.get("parts").each()]
    custom = [part for part in parts if _is_custom(part)]
    notes += (f"Left out a part of the type `{clip(str(part['type']), 60)}`." for part in custom)
    kept = [part for part in parts if part not in custom] or [{"type": "text", "content": ""}]
    return message.holding({**message.value, "parts": kept}) if custom else message


def _is_custom(part: Any) -> bool:
    if not isinstance(part, dict) or "type" not in part:
        return False
    return not (is_known_part(part) or is_result(part) or hidden_calls({"part": part}))


def tools_of(span: Span) -> Logged | None:
    tools = span.get("gen_ai.tool.definitions").decoded()
    if not tools.value:
        tools = _adk_settings(span).get("tools")
    schemas = [each.get("tool.json_schema") for each in numbered(span.attributes, "llm.tools")]
    flattened = numbered(span.attributes, "llm.request.functions")
    functions = [{key: decoded(value) for key, value in each.items()} for each in flattened]
    found = [each.value for each in tools.each()] or schemas or functions
    return tools.holding(list(map(decoded, found))) if found else None


def damage_to(span: Span) -> str | None:
    """Which of the SDK's limits cut its messages short."""
    for name in ("gen_ai.input.messages", "gen_ai.output.messages"):
        if isinstance(text := span.get(name).decoded().value, str) and re.match(r"\[\s*\{", text):
            return f"`{name}` {_TOO_LONG}"
    has_lost_some = span.logged.get("droppedAttributesCount", "dropped_attributes_count").value
    return _TOO_MANY if has_lost_some and not span.get("gen_ai.input.messages").value else None


def what_it_lacks(span: Span, *, needs_request: bool = True) -> str | None:
    """Why a span does not hold the whole exchange, and how to record one that does."""
    if damage := damage_to(span):
        return damage
    asked = messages_of(span, "input")
    answered = messages_of(span, "output")
    is_hidden = not answered and span.get("output.value").value is not None
    if (asked or (answered and not needs_request)) and not is_hidden and not any(map(_is_hollow, (*asked, *answered))):
        return None
    return the_switch(span)


def the_switch(span: Span) -> str:
    if span.platform:
        return f"This {span.platform} trace lacks the user's words, or a tool's input. Log them as its `input`."
    return _OPENINFERENCE_SWITCH if span.get("openinference.span.kind").value else _GENAI_SWITCH


def run_of(span: Span) -> ToolRun:
    name = str(span.get(*TOOL_NAME, "traceloop.entity.name").value or span.logged.get("name").value)
    name = re.sub(_BEFORE_A_TOOLS_NAME, "", name)
    call_id = span.get("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id").value
    error = span.error
    if span.get("gen_ai.tool.status").value == "error":
        error = error or ""
    result = span.get(*_RESULT).value
    wrapped = span.logged.holding(result).decoded()
    message = wrapped.get("data") if wrapped.has("data") else wrapped
    if message.has("tool_call_id") and message.has("content"):  # LangChain's message around the result
        call_id = message.value["tool_call_id"]
        result = message.value["content"]
        error = "" if message.get("status").value == "error" else error
    result = error if result in (None, _REDACTED) else result
    schema = span.get("tool.parameters", "gen_ai.tool.json_schema").decoded()
    description = span.get("tool.description", "gen_ai.tool.description").value
    tool = {"name": name, "description": description, "parameters": schema.value}
    return ToolRun(
        name,
        _by_name(span.get(*_ARGUMENTS).decoded()),
        None if call_id is None else str(call_id),
        None if result is None else as_text(decoded(result)),
        failed=error is not None,
        tool=schema.holding(tool) if schema.has("properties") else None,
    )


def _by_name(arguments: Logged) -> Any:
    """A decorator logs a function's `args` and `kwargs`, and LangChain's callback its `inputs`."""
    if arguments.has("input_str"):
        return arguments.get("inputs").value
    if arguments.has("args") and arguments.has("kwargs"):
        return None if arguments.get("args").value else arguments.value["kwargs"]
    return arguments.value


def _adk_settings(span: Span) -> Logged:
    return span.get(_ADK["input"]).decoded().get("config")


def _is_hollow(message: Logged) -> bool:
    """With content off, some instrumentations still write each message's outline."""
    parts = message.get("parts").each()
    is_unsaid = message.value == {"role": "user", "content": None} or message.get("content").value == _REDACTED
    return is_unsaid or any(part.value == {"type": "text"} for part in parts)


def _message(flattened: Json, side: Side) -> Json:
    fields = {key.removeprefix("message."): value for key, value in flattened.items()}
    blocks = numbered(fields, "contents")
    texts = [str(each[key]) for each in blocks if (key := "message_content.text") in each and _is_said(each)]
    images = [{"type": "image"} for each in blocks if each.get("message_content.type") == "image"]
    # The instrumentation of the Claude Agent SDK numbers a message's texts.
    pieces = [str(each[""]) for each in numbered(fields, "content") if "" in each]
    said = fields.get("content") or "\n".join(texts or pieces)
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
