import json

import openai
import shop

client = openai.OpenAI()
async_client = openai.AsyncOpenAI()


def agent(case, call_tool):
    messages = [{"role": "system", "content": shop.prompt(case["context"]["tier"])}, *case["messages"]]
    tools = [{"type": "function", "function": each} for each in shop.TOOLS]
    while True:
        with client.chat.completions.stream(model="small", messages=messages, tools=tools) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return shop.polish(message.content)
        [call] = message.tool_calls
        if shop.must_wait(call.function.name):
            return "That waits for approval."
        result = json.dumps(call_tool(call.function.name, json.loads(call.function.arguments)))
        messages += [message.to_dict(), {"role": "tool", "tool_call_id": call.id, "content": result}]


async def chained(case, call_tool):
    """The server keeps the conversation, and only the first request has the prompt."""
    news = {"input": [{"role": "system", "content": shop.prompt(case["context"]["tier"])}, *case["messages"]]}
    tools = [{"type": "function", **each} for each in shop.TOOLS]
    while True:
        async with async_client.responses.stream(model="small", tools=tools, **news) as stream:
            response = await stream.get_final_response()
        call = response.output[-1]
        if call.type == "message" or shop.must_wait(call.name):
            return shop.polish(response.output_text) or "That waits for approval."
        result = json.dumps(await call_tool(call.name, json.loads(call.arguments)))
        output = {"type": "function_call_output", "call_id": call.call_id, "output": result}
        news = {"previous_response_id": response.id, "input": [output]}
