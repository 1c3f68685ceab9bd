"""pydantic-ai."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from pydantic_ai import (
    Agent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ToolApproved,
    UserError,
)
from pydantic_ai import messages as native
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.toolsets import WrapperToolset
from pydantic_ai.usage import UsageLimits

from ..stubbing.bodies import Passage
from ..stubbing.catalogue import described
from ..stubbing.channel import HELD, Channel, Json, as_text, guard
from ..stubbing.doors import Tool, ask
from .context import follow_the_stubs, typed_context
from .delegation import delegation_in
from .driving import Ending, Review, UndrivableError, as_the_application, asked_by, is_plain, json_of

_DESCRIPTION = "sturdy_description"
_LEFT_TO_THE_RUN = r"`model` must either be set|not among output types"
_OWN_KINDS = ("tool-search", "capability-load")


def install() -> None:
    guard(Agent, "iter", _watched)


def _watched(channel: Channel, original: Any, agent: Any, *arguments: Any, **options: Any) -> Any:
    """Every way to run an agent goes through `iter`."""
    for function in _output_functions(options.get("output_type") or agent.output_type):
        if not (inspect.isfunction(function) and delegation_in(function)):
            name = getattr(function, "__name__", type(function).__name__)
            channel.say("risk", name=name, why="it is an output function, whose value is the agent's answer")
    follow_the_stubs(options.get("deps"), channel)
    given = list(options.get("capabilities") or ())
    watcher = _Watcher(channel, [agent.root_capability, *given])
    return original(agent, *arguments, **{**options, "capabilities": [*given, watcher]})


def _output_functions(output: Any) -> Iterator[Any]:
    """The model's answer is given to one of these, wherever a wrapper keeps it."""
    if isinstance(output, functools.partial):
        yield output.func
    elif inspect.isroutine(output):
        yield output
    elif isinstance(output, type):  # `Choices` makes a class
        choices = vars(output).get("values") if output.__module__ == "pydantic_ai.output" else None
        yield from (getattr(each, "func", each) for each in (choices or {}).values() if callable(each))
    else:
        held = vars(output).values() if type(output).__module__ == "pydantic_ai.output" else ()
        for each in output if isinstance(output, list | tuple) else held:
            yield from _output_functions(each)


def _answers_deferred_calls(capability: Any) -> bool:
    """A function that has yet to make its capability may make one that does."""
    if callable(capability) or hasattr(capability, "capability_func"):
        return True
    method = getattr(type(capability), "handle_deferred_tool_calls", None)
    if method and not re.match(r"pydantic_ai\.capabilities\.(abstract|combined|wrapper|hooks)", method.__module__):
        return True
    inner = [capability.wrapped] if hasattr(capability, "wrapped") else getattr(capability, "capabilities", ())
    hooks = getattr(capability, "_registry", ())
    return "handle_deferred_tool_calls" in hooks or any(map(_answers_deferred_calls, inner))


async def definitions_and_agents(agent: Any) -> AsyncIterator[Any]:
    """The definitions of the agent's own tools, and the agents that its other tools ask."""
    leaves: list[Any] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    for toolset in leaves:
        for tool in getattr(toolset, "tools", {}).values():
            for asked in asked_by(tool):
                yield asked
            if is_plain(tool):
                yield _definition(tool.tool_def)
        if hasattr(toolset, "list_tools"):
            async with toolset:
                listed = await toolset.list_tools()
            for tool in listed:
                yield json_of(tool)
        elif not hasattr(toolset, "tools"):
            raise UndrivableError(f"its `{type(toolset).__name__}` makes its tools during a run")


def _definition(tool: Any) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}


@dataclasses.dataclass
class _StandIn(WrapperToolset):
    """Stands right in front of a toolset. It notes each tool's own name, and stubs those that have no function."""

    watcher: _Watcher

    async def get_tools(self, context: Any) -> Json:
        tools = await super().get_tools(context)
        of_this_run = getattr(context, "root_capability", None)
        is_handled = any(map(_answers_deferred_calls, [of_this_run] if of_this_run else self.watcher.others))
        return {
            name: dataclasses.replace(each, tool_def=self._marked(each, is_handled)) for name, each in tools.items()
        }

    def _marked(self, tool: Any, has_a_handler: bool) -> Any:
        definition = tool.tool_def
        description = {"own_name": definition.name}
        if definition.kind == "external" and not has_a_handler:
            description["kind"] = "deferred"
        elif not hasattr(tool, "call_func"):
            description.update(kind="tool", has_code=True)
            if definition.kind == "external":  # the handler is what would do its work
                definition = dataclasses.replace(definition, kind="function")
        return dataclasses.replace(definition, metadata={**(definition.metadata or {}), _DESCRIPTION: description})

    async def call_tool(self, name: str, arguments: Json, context: Any, tool: Any) -> Any:
        run = functools.partial(super().call_tool, name, arguments, context, tool)
        if hasattr(tool, "call_func"):  # its function is stubbed itself
            return await run()
        answer = ask(self.watcher.channel, [Tool(name, is_checked=False)], arguments)
        if not isinstance(answer, Passage):
            return answer["value"]
        if tool.tool_def.kind == "function" and isinstance(self.wrapped, ExternalToolset):
            raise CallDeferred
        with answer:
            return answer.giving(await run())


@dataclasses.dataclass
class _Watcher(AbstractCapability):
    channel: Channel
    others: list[Any]

    def get_ordering(self) -> Any:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return toolset.visit_and_replace(lambda leaf: _StandIn(leaf, self))

    async def wrap_model_request(self, _: Any, *, request_context: Any, handler: Any) -> Any:
        shown = request_context.model_request_parameters
        tools = [*shown.function_tools, *shown.output_tools]
        for tool in tools:
            is_own = tool.kind == "output" or tool.tool_kind in _OWN_KINDS
            described[tool.name] = {"kind": "internal"} if is_own else (tool.metadata or {}).get(_DESCRIPTION, {})
        self.channel.offer([*map(_definition, tools), *({"type": tool.kind} for tool in shown.native_tools)])
        response = await handler(request_context)
        tokens = response.usage.input_tokens, response.usage.output_tokens
        self.channel.decided(response.text or "", list(_calls(response)), tokens, response.model_name)
        return response


def _calls(response: Any) -> Iterator[Json]:
    for part in response.parts:
        if part.part_kind == "tool-call":
            yield {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args}
        elif part.part_kind == "builtin-tool-call":
            yield {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args, "hosted": True}


class Dialogue:
    def __init__(self, agent: Any, turn: Json, channel: Channel) -> None:
        self._agent = agent
        self._deps = typed_context(agent.deps_type, turn["context"], channel)
        self._history: list[Any] = []
        self._result: Any = None

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        prompt = messages.pop()["content"] if messages[-1]["role"] == "user" else None
        added = list(map(_message, messages))
        # An agent adds its system prompt only to an empty history.
        if added and not self._history:
            own = await self._agent.system_prompt_parts(deps=self._deps, prompt=prompt)
            if own:
                added.insert(0, native.ModelRequest(own))
        return self._ending(channel, await self._run(prompt, self._history + added))

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        if review.key == "resume":
            raise UndrivableError("the case has a `resume` step, but pydantic-ai pauses only at calls. Use `approve`")
        results, is_alone = DeferredToolResults(), len(_waiting(self._result)) == 1
        for call in self._result.output.approvals:
            edited = review.edited(call.args_as_dict(), is_alone=is_alone)
            results.approvals[call.tool_call_id] = review.is_a_yes and ToolApproved(override_args=edited)
        for call in self._result.output.calls:  # the application would run these itself
            arguments = review.edited(call.args_as_dict(), is_alone=is_alone) or call.args_as_dict()
            results.calls[call.tool_call_id] = as_the_application(channel, review, call.tool_name, arguments)
        history = self._result.all_messages()
        return self._ending(channel, await self._run(None, history, deferred_tool_results=results))

    def _ending(self, channel: Channel, result: Any) -> Ending:
        self._result = result
        for part in (part for message in result.new_messages() for part in message.parts):
            if part.part_kind in ("tool-return", "retry-prompt"):
                channel.result(part.tool_call_id, None, part.content, failed=part.part_kind == "retry-prompt")
        self._history = result.all_messages()
        if waiting := _waiting(result):
            held = [native.ToolReturnPart(call.tool_name, HELD, call.tool_call_id) for call in waiting]
            self._history = [*self._history, native.ModelRequest(held)]
        answers = (each for each in result.new_messages() if each.kind == "response")
        words = [each.text or "" for each in answers if _goes_on([call.tool_name for call in each.tool_calls], result)]
        return Ending([*words, *_output(result)], bool(waiting), [call.tool_name for call in waiting], [self._deps])

    async def _run(self, prompt: str | None, history: list[Any], **options: Any) -> Any:
        limits = UsageLimits(request_limit=None)  # the case's `max-steps` bounds the run
        try:
            return await self._agent.run(
                prompt, message_history=history, deps=self._deps, usage_limits=limits, infer_name=False, **options
            )
        except UserError as error:
            if re.search(_LEFT_TO_THE_RUN, str(error)):
                cure = "If your application gives that to `run`, name a function that does so"
                raise UndrivableError(f"{error} {cure}") from None
            raise


def _goes_on(called: list[str], result: Any) -> bool:
    """Whether a turn does more than deliver the output, which alone speaks for such a turn."""
    return any(name != result._output_tool_name for name in called)


def _message(message: Json) -> Any:
    role, content = message["role"], message["content"]
    if role == "assistant":
        calls = [native.ToolCallPart(c["name"], c["arguments"], c["id"]) for c in message.get("tool_calls", [])]
        return native.ModelResponse([native.TextPart(content), *calls] if content or not calls else calls)
    if role == "tool":
        return native.ModelRequest([native.ToolReturnPart(message["tool_name"], content, message["tool_call_id"])])
    part = native.UserPromptPart if role == "user" else native.SystemPromptPart
    return native.ModelRequest([part(content)])


def _waiting(result: Any) -> list[Any]:
    output = result.output
    return [*output.approvals, *output.calls] if isinstance(output, DeferredToolRequests) else []


def _output(result: Any) -> list[str]:
    return [] if result.output is None or _waiting(result) else [as_text(result.output)]


def read_result(result: Any) -> Json:
    messages = native.ModelMessagesTypeAdapter.dump_python(result.new_messages(), mode="json")
    for message in messages:
        has_calls = _goes_on(
            [part["tool_name"] for part in message["parts"] if part["part_kind"] == "tool-call"], result
        )
        message["parts"] = [part for part in message["parts"] if _is_kept(part, result, has_calls=has_calls)]
    said = [{"role": "assistant", "content": text} for text in _output(result)]
    return {
        "reply": [*(message for message in messages if message["parts"]), *said],
        "tokens": (result.usage.input_tokens, result.usage.output_tokens),
        "is_paused": bool(_waiting(result)),
    }


def _is_kept(part: Json, result: Any, *, has_calls: bool) -> bool:
    """Prompts are not the agent's, and the output stands for the last text and for the call that delivered it."""
    kind = part["part_kind"]
    if kind == "text":
        return has_calls
    if kind in ("tool-call", "tool-return", "retry-prompt"):
        return bool(part["tool_name"] != result._output_tool_name)
    return kind not in ("user-prompt", "system-prompt")


def prompts_and_context(agent: Any) -> tuple[list[Any], Any]:
    places = ("_instructions", "_system_prompts", "_system_prompt_functions")
    return [getattr(agent, each, None) for each in places], agent.deps_type
