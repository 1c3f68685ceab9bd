import json

import anthropic
import shop

client = anthropic.Anthropic()


def agent(case, call_tool):
    messages = list(case["messages"])
    tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in shop.TOOLS]
    system = shop.prompt(case["context"]["tier"])
    while True:
        with client.messages.stream(model="small", max_tokens=99, system=system, messages=messages, tools=tools) as it:
            [block] = it.get_final_message().content
        if block.type == "text":
            return shop.polish(block.text)
        if shop.must_wait(block.name):
            return "That waits for approval."
        result = {
            "type": "tool_result",
            "tool_use_id": block.id,
            "content": json.dumps(call_tool(block.name, block.input)),
        }
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]


def runner(case, call_tool):
    """The SDK's own loop, whose later requests name a thread and hold neither the prompt nor the tools."""

    @anthropic.beta_tool
    def lookup_order(order: str) -> str:
        """The total of an order."""
        return json.dumps(call_tool("lookup_order", {"order": order}))

    system = shop.prompt(case["context"]["tier"])
    options = {"model": "small", "max_tokens": 99, "system": system, "messages": case["messages"]}
    return client.beta.messages.tool_runner(tools=[lookup_order], **options).until_done().content[0].text
