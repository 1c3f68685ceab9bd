import shop
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, after_agent, dynamic_prompt
from langchain_core.messages import AIMessage


@dynamic_prompt
def prompt(request):
    return shop.prompt(request.runtime.context["tier"])


@after_agent
def polish(state, runtime):
    last = state["messages"][-1]
    return {"messages": [AIMessage(shop.polish(last.text), id=last.id)]}


approval = HumanInTheLoopMiddleware({"issue_refund": shop.NEEDS_APPROVAL})
agent = create_agent("openai:small", [shop.lookup_order, shop.issue_refund], middleware=[prompt, polish, approval])
