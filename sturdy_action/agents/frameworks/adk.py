"""Google's Agent Development Kit."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.runners import InMemoryRunner
from google.genai import types

from ..stubbing.channel import Channel, Json, as_text, guard
from ..stubbing.state import merged
from .driving import Ending, MissingFieldError, Review, UndrivableError, asked_by, is_plain, json_of, refuse_remote

_USER = "user"
_ASKS_THE_USER = ("adk_request_confirmation", "adk_request_credential", "adk_request_input", "get_user_choice")
# Any other agent of ADK's own has its loop elsewhere, as on an A2A server.
_RUNS_HERE = r"(?!google\.adk\.)|google\.adk\.agents\.(base|llm|sequential|parallel|loop|langgraph)_agent"


def install() -> None:
    guard(PluginManager, "run_before_model_callback", _before_the_model)
    guard(PluginManager, "run_after_model_callback", _after_the_model)
    guard(PluginManager, "run_before_tool_callback", _before_a_tool)
    guard(BaseAgent, "run_async", _checked)


def _before_a_tool(channel: Channel, original: Any, manager: Any, **given: Any) -> Any:
    state = given["tool_context"].state
    # Only what is assigned there is stored in the session.
    channel.trial.setters[PluginManager] = lambda sets: state.update(
        {key: merged(state.get(key), value) for key, value in sets.items()}
    )
    return original(manager, **given)


def _checked(channel: Channel, original: Any, agent: Any, *arguments: Any, **options: Any) -> Any:
    executor = getattr(agent, "code_executor", None)
    if executor and not hasattr(executor, "process_llm_request"):  # the provider's own shows in the request
        channel.say("risk", name=type(executor).__name__, why="it runs the model's code in another process")
    if all(re.match(_RUNS_HERE, kind.__module__) for kind in type(agent).__mro__ if issubclass(kind, BaseAgent)):
        return original(agent, *arguments, **options)
    return refuse_remote(channel, original, agent, *arguments, **options)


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
    def __init__(self, agent: Any, turn: Json, channel: Channel) -> None:
        self._app = agent if isinstance(agent, App) else App(name="agents", root_agent=agent)
        self._runner = InMemoryRunner(app=self._app)
        self._state = turn["context"] if isinstance(turn["context"], dict) else {}
        self._session: Any = None
        self._asking: list[Any] = []

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        sessions = self._runner.session_service
        if self._session is None:
            self._session = await sessions.create_session(app_name=self._app.name, user_id=_USER, state=self._state)
        for message in messages[:-1]:
            author = self._app.root_agent.name if message["role"] in ("assistant", "tool") else _USER
            await sessions.append_event(self._session, Event(author=author, content=_content(message)))
        return await self._run(_content(messages[-1]))

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        results = (types.FunctionResponse(id=c.id, name=c.name, response=_response(c, review)) for c in self._asking)
        return await self._run(types.Content(role=_USER, parts=[types.Part(function_response=r) for r in results]))

    async def _run(self, message: Any) -> Ending:
        place = {"user_id": _USER, "session_id": self._session.id}
        run = self._runner.run_async(**place, new_message=message)
        try:
            events = [event async for event in run if not event.partial and event.author != _USER]
        except KeyError as error:
            if field := re.search(r"Context variable not found: (`.+?`)", str(error)):
                raise MissingFieldError(f"the case's `context` has no {field[1]}") from None
            raise
        holders = [(await self._runner.session_service.get_session(app_name=self._app.name, **place)).state]
        calls = (call for event in events for call in event.get_function_calls())
        asking = self._asking = [call for call in calls if call.name in _ASKS_THE_USER]
        if asking:
            said = [*_words(events), *(as_text(call.args.get("message") or "") for call in asking)]
            names = [call.args.get("originalFunctionCall", {}).get("name", call.name) for call in asking]
            return Ending(said, True, names, holders)
        return Ending(_answer(events) if events else [], holders=holders)


def _response(request: Any, review: Review) -> Json:
    if review.key == "resume":
        return review.value if isinstance(review.value, dict) else {"result": review.value}
    if request.name != "adk_request_confirmation":
        raise UndrivableError(f"the case has an `approve` step, but `{request.name}` asks for a value. Use `resume`")
    return {"confirmed": review.as_yes_or_no("ADK")}


def _words(events: list[Any]) -> Iterator[str]:
    """An agent that is asked as a tool speaks only to its caller. No one reads the words beside a structured answer."""
    for position, event in enumerate(events):
        asked = (result.name for later in events[position:] for result in later.get_function_responses())
        if event.author not in asked and all(call.name != "set_model_response" for call in event.get_function_calls()):
            yield _text(event)


def _answer(events: list[Any]) -> list[str]:
    last, words = events[-1], list(_words(events))
    if _text(last):
        return words
    if last.output is not None:  # of a workflow's last node
        return [last.output] if isinstance(last.output, str) else [*words, as_text(last.output)]
    results = last.get_function_responses() if last.actions.skip_summarization else ()
    return [*words, *(as_text(each.response.get("result", each.response)) for each in results)]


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
            yield {**json_of(tool.raw_mcp_tool), "name": tool.name}
        elif is_plain(tool) and (declared := tool._get_declaration()):
            schema = declared.parameters_json_schema or (declared.parameters and declared.parameters.json_schema)
            if not isinstance(schema, dict | None):
                schema = json_of(schema)
            yield {"name": declared.name, "description": declared.description, "parameters": schema}


def prompts_and_context(agent: Any) -> tuple[list[Any], Any]:
    """The state needs each `{key}` of an instruction, unless an agent writes it there."""
    prompts = [getattr(agent, each, None) for each in ("global_instruction", "static_instruction", "instruction")]
    texts = " ".join(each for each in (prompts[0], prompts[2]) if isinstance(each, str))
    keys = re.findall(r"\{+\s*((?:(?:app|user|temp):)?[^\W\d]\w*)\s*\}", texts)
    written = getattr(agent, "output_key", None)
    return prompts, {**dict.fromkeys(keys, True), **({written: False} if written else {})}
