import shop
from pydantic_ai import Agent, DeferredToolRequests, RunContext, Tool

tools = [shop.lookup_order, Tool(shop.issue_refund, requires_approval=shop.NEEDS_APPROVAL)]
agent = Agent("openai:small", tools=tools, output_type=[str, DeferredToolRequests])
agent.output_validator(shop.polish)


@agent.instructions
def prompt(run: RunContext):
    return shop.prompt(run.deps["tier"])
