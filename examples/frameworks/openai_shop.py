"""The shop, as a plain loop around the `openai` package."""

import json

import shop
from openai import OpenAI

ORDER = {"order": {"type": "string"}}
PARAMETERS = {"lookup_order": ORDER, "issue_refund": {**ORDER, "amount": {"type": "number"}}}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}}
    for name, properties in PARAMETERS.items()
]


def chat(history):
    messages = [{"role": "system", "content": shop.PROMPT}, *history]
    while True:
        message = OpenAI().chat.completions.create(model=shop.MODEL, messages=messages, tools=TOOLS).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = getattr(shop, call.function.name)(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
