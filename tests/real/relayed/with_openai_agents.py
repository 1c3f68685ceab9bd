import shop
from agents import Agent, GuardrailFunctionOutput, function_tool, output_guardrail


@output_guardrail
def unpolished(context, agent, text):
    return GuardrailFunctionOutput(None, shop.polish(text) != text)


agent = Agent(
    "Refunds",
    instructions=lambda run, _: shop.prompt(run.context["tier"]),
    model="small",
    tools=[function_tool(shop.lookup_order), function_tool(shop.issue_refund, needs_approval=shop.NEEDS_APPROVAL)],
    output_guardrails=[unpolished],
)
