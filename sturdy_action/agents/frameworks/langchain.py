"""LangChain's models, wherever they are used."""

from __future__ import annotations

import contextvars
from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from ..stubbing.catalogue import described
from ..stubbing.channel import Json, current


def install() -> None:
    watcher = _ModelWatcher()
    # As a default, so that it reaches a model in any thread, and one that is given no `config`.
    register_configure_hook(contextvars.ContextVar("watcher", default=watcher), inheritable=True)


class _ModelWatcher(BaseCallbackHandler):
    raise_error = run_inline = True

    def on_chat_model_start(self, *_: Any, **about: Any) -> None:
        if channel := current():
            structured = (about.get("options") or {}).get("ls_structured_output_format") or {}
            if name := _name_of(structured.get("schema")):  # `with_structured_output` parses that call itself
                described[name] = {"kind": "internal"}
            sent = about.get("invocation_params") or {}
            channel.offer(sent.get("tools") or sent.get("functions") or [])

    def on_llm_end(self, response: Any, **_: Any) -> None:
        channel = current()
        message = getattr(response.generations[0][0], "message", None)
        if channel and message:
            used = message.usage_metadata or {}
            tokens = used.get("input_tokens", 0), used.get("output_tokens", 0)
            about = message.response_metadata
            channel.decided(message.text, list(_calls(message)), tokens, about.get("model_name") or about.get("model"))


def _name_of(schema: Any) -> str | None:
    if not isinstance(schema, dict):
        return getattr(schema, "__name__", None)
    inner: Json = schema.get("function") or schema
    return inner.get("name") or inner.get("title")


def _calls(message: Any) -> Iterator[Json]:
    for call in (*message.tool_calls, *message.invalid_tool_calls):
        yield {"id": call["id"], "name": call["name"], "arguments": call["args"]}
    for block in message.content_blocks:
        if block["type"] == "server_tool_call":
            name = block.get("extras", {}).get("tool_name") or block["name"]
            yield {"id": block.get("id"), "name": name, "arguments": block.get("args"), "hosted": True}
