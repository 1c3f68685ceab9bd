"""A stand-in for a model, so that the example needs no key."""

import json
import re
import uuid

from agents import Model, ModelResponse, Usage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText


def call(name, **arguments):
    arguments, call_id = json.dumps(arguments), uuid.uuid4().hex
    return ResponseFunctionToolCall(type="function_call", name=name, arguments=arguments, call_id=call_id)


def say(text):
    content = [ResponseOutputText(type="output_text", text=text, annotations=[])]
    return ResponseOutputMessage(type="message", id="said", role="assistant", status="completed", content=content)


def decide(items, tools):
    said = " ".join(each["content"] for each in items if each.get("role") == "user")
    names = {each["call_id"]: each["name"] for each in items if each.get("type") == "function_call"}
    results = {names[each["call_id"]]: each["output"] for each in items if "output" in each}
    pin, euros = re.search(r"PIN is (\d+)", said), re.search(r"(\d+) euros", said)
    if not pin:
        return say("What is your PIN?")
    if "check_pin" not in results:
        return call("check_pin", pin=pin[1])
    if "set_limit" not in tools:
        return say("That PIN is wrong.")
    if not euros:
        return say("Which limit would you like?")
    if "set_limit" not in results:
        return call("set_limit", euros=int(euros[1]))
    if "get_card" not in results:
        return call("get_card")
    limit = re.search(r"\d+", results["get_card"])[0]
    return say(f"Your limit is {limit} euros.")


class ScriptedModel(Model):
    async def get_response(self, *, input, tools, **_):
        return ModelResponse([decide(input, [each.name for each in tools])], Usage(), None)

    def stream_response(self, **_):
        raise NotImplementedError
