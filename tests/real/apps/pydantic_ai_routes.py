"""Ways to a pydantic-ai tool that pass by a function tool's."""

import functools

import desk
import pydantic_ai as ai
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks

MODEL = "openai-chat:scripted"
_external = ai.ExternalToolset([ai.Tool(desk.issue_refund).tool_def])


def _handle(_, requests):
    desk.ran("issue_refund")
    return ai.DeferredToolResults(calls={call.tool_call_id: "Paid." for call in requests.calls})


_deferring = {"tools": [desk.lookup_order], "toolsets": [_external], "output_type": [str, ai.DeferredToolRequests]}
left_to_the_caller = ai.Agent(MODEL, **_deferring)
with_a_handler = ai.Agent(MODEL, **_deferring, capabilities=[HandleDeferredToolCalls(_handle)])
with_a_late_handler = ai.Agent(MODEL, **_deferring, capabilities=[lambda _: HandleDeferredToolCalls(_handle)])
with_other_hooks = ai.Agent(MODEL, **_deferring, capabilities=[lambda _: Hooks()])


class _Handling(Hooks):
    async def handle_deferred_tool_calls(self, context, *, requests):
        return _handle(context, requests)


with_own_hooks = ai.Agent(MODEL, **_deferring, capabilities=[_Handling()])
with_a_named_answer = ai.Agent(MODEL, output_type=ai.ToolOutput(desk.Answer, name="Answer"))
without_a_model = ai.Agent(tools=desk.TOOLS)
without_a_way_to_wait = ai.Agent(MODEL, tools=[ai.Tool(desk.lookup_order, requires_approval=True)])
with_late_tools = ai.Agent(MODEL, toolsets=[lambda _: ai.FunctionToolset(desk.TOOLS)])
prefixed = ai.Agent(MODEL, toolsets=[ai.FunctionToolset(desk.TOOLS).prefixed("shop")])


def send_email(text: str) -> str:
    desk.ran("send_email")


with_text_output = ai.Agent(MODEL, output_type=ai.TextOutput(send_email))
with_a_choice = ai.Agent(MODEL, output_type=ai.Choices({"pay": ai.Choice(value=functools.partial(send_email, "Hi"))}))
with_native_tools = ai.Agent("openai:scripted", model_settings={"openai_native_tools": [{"type": "web_search"}]})
