"""Google's Agent Development Kit."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.runners import InMemoryRunner
from google.genai import types

from ..observers import after_import
from ..stubbing.channel import Channel, Json, as_text, guard
from .driving import Ending, asked_by, is_plain, mcp_definition, refuse_remote

_USER = "user"
_ASKS_THE_USER = ("adk_request_confirmation", "adk_request_credential")


def install() -> None:
    guard(PluginManager, "run_before_model_callback", _before_the_model)
    guard(PluginManager, "run_after_model_callback", _after_the_model)
    for module in ("google.adk.agents.remote_a2a_agent", "google.adk.a2a.agent._remote_a2a_agent"):
        after_import(module, lambda each: guard(each.RemoteA2aAgent, "_run_async_impl", refuse_remote))


def _before_the_model(channel: Channel, original: Any, manager: Any, **given: Any) -> Any:
    request = given["llm_request"]
    channel.offer([each.model_dump(mode="json", exclude_none=True) for each in request.config.tools or ()])
    for result in (part.function_response for content in request.contents[-1:] for part in content.parts or ()):
        if result:
            channel.result(result.id, result.name, result.response, failed="error" in (result.response or {}))
    return original(manager, **given)


def _after_the_model(channel: Channel, original: Any, manager: Any, **given: Any) -> Any:
    response = given["llm_response"]
    if not response.partial:
        made = filter(None, (part.function_call for part in _parts(response)))
        calls = [{"id": call.id, "name": call.name, "arguments": call.args or {}} for call in made]
        used = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
        tokens = used.prompt_token_count or 0, (used.candidates_token_count or 0) + (used.thoughts_token_count or 0)
        channel.decided(_text(response), calls, tokens, response.model_version)
    return original(manager, **given)


def _parts(response: Any) -> list[Any]:
    return (response.content and response.content.parts) or []


def _text(response: Any) -> str:
    return "".join(part.text or "" for part in _parts(response) if not part.thought)


class Dialogue:
    def __init__(self, agent: Any, context: Any, channel: Channel) -> None:
        self._app = agent if isinstance(agent, App) else App(name="agents", root_agent=agent)
        self._runner = InMemoryRunner(app=self._app)
        self._state = context if isinstance(context, dict) else {}
        self._session: Any = None

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        sessions = self._runner.session_service
        if self._session is None:
            self._session = await sessions.create_session(app_name=self._app.name, user_id=_USER, state=self._state)
        for message in messages[:-1]:
            author = self._app.root_agent.name if message["role"] in ("assistant", "tool") else _USER
            await sessions.append_event(self._session, Event(author=author, content=_content(message)))
        run = self._runner.run_async(user_id=_USER, session_id=self._session.id, new_message=_content(messages[-1]))
        events = [event async for event in run if not event.partial]
        is_paused = any(call.name in _ASKS_THE_USER for event in events for call in event.get_function_calls())
        said = [_text(event) for event in events if event.author != _USER]
        return Ending(said if is_paused else [*said, *_result_as_the_answer(events)], is_paused)


def _result_as_the_answer(events: list[Any]) -> Iterator[str]:
    """With `skip_summarization`, a tool's result is what the user gets."""
    for event in events[-1:]:
        if event.actions.skip_summarization and not _text(event):
            yield from (as_text(each.response.get("result", each.response)) for each in event.get_function_responses())


def _content(message: Json) -> Any:
    if message["role"] == "tool":
        response = {"result": message["content"]}
        result = types.FunctionResponse(id=message["tool_call_id"], name=message["tool_name"], response=response)
        return types.Content(role=_USER, parts=[types.Part(function_response=result)])
    calls = (types.FunctionCall(id=c["id"], name=c["name"], args=c["arguments"]) for c in message.get("tool_calls", []))
    parts = [types.Part(text=message["content"])] if message["content"] else []
    role = "model" if message["role"] == "assistant" else _USER
    return types.Content(role=role, parts=[*parts, *(types.Part(function_call=call) for call in calls)])


async def definitions_and_agents(agent: Any) -> AsyncIterator[Any]:
    """The definitions of the agent's own tools, and the agents that it hands over to or asks."""
    nodes = getattr(getattr(agent, "graph", None), "nodes", ())
    for each in [agent.root_agent] if isinstance(agent, App) else [*getattr(agent, "sub_agents", ()), *nodes]:
        yield each
    for tool in await agent.canonical_tools() if hasattr(agent, "canonical_tools") else ():
        for asked in (getattr(tool, "agent", None), *asked_by(tool)):
            yield asked
        if hasattr(tool, "raw_mcp_tool"):
            yield {**mcp_definition(tool.raw_mcp_tool), "name": tool.name}
        elif is_plain(tool) and (declared := tool._get_declaration()):
            schema = declared.parameters_json_schema or (declared.parameters and declared.parameters.json_schema)
            if not isinstance(schema, dict | None):
                schema = mcp_definition(schema)
            yield {"name": declared.name, "description": declared.description, "parameters": schema}
