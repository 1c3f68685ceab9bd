import desk
from smolagents import CodeAgent, OpenAIModel, Tool, ToolCallingAgent, tool

model = OpenAIModel("scripted")
TOOLS = list(map(tool, desk.TOOLS))


def flat(case):
    return ToolCallingAgent(TOOLS, model).run(desk.as_text(case))


def delegating(case):
    refunds = ToolCallingAgent(TOOLS, model, name="ask_refunds", description="Handles refunds.")
    return ToolCallingAgent([], model, managed_agents=[refunds]).run(desk.as_text(case))


class Refund(Tool):
    name, description, output_type = "issue_refund", "Pays.", "string"
    inputs = TOOLS[1].inputs

    def forward(self, order, amount):
        desk.ran("issue_refund")


def writing_code(case):
    return CodeAgent([TOOLS[0], Refund()], model).run(desk.as_text(case))


named = CodeAgent(TOOLS, model)


def by_itself():
    flat({"messages": [{"role": "user", "content": desk.YES}]})
