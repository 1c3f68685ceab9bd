"""A refund agent with its own loop. It asks a model over HTTP, and knows nothing of the relay."""

import json
import os
import urllib.request

from prompts import MODEL, PROMPT


def ask(messages, tools):
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
    headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY')}", "Content-Type": "application/json"}
    body = {"model": MODEL, "messages": messages, "tools": [{"type": "function", "function": each} for each in tools]}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]


def answer(case, call_tool):
    spoken = [each for each in case["messages"] if each["role"] != "tool" and each["content"]]
    messages = [{"role": "system", "content": PROMPT}]
    messages += [{"role": each["role"], "content": each["content"]} for each in spoken]
    while (message := ask(messages, case["tools"])).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            result = call_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return message["content"]
