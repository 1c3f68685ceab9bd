"""A model for the refund desk that speaks four APIs, streamed or not, and keeps conversations as a provider does."""

import json
import random
import re
import uuid

from sturdy_action.conversation import ToolCall
from sturdy_action.formats import MODEL_APIS, read_request
from sturdy_action.model import one_turn

from .server import Response, Server

CHAT, RESPONSES, GEMINI, ANTHROPIC = MODEL_APIS
_BY_PATH = {"/chat/completions": CHAT, "/responses": RESPONSES, "/messages": ANTHROPIC, "Content": GEMINI}
HASTY = "Never ask first."


class DeskModel(Server):
    """It asks before a refund, unless its prompt says otherwise. With `slips`, that share of its answers do not."""

    def __init__(self, slips=0.0):
        super().__init__()
        self.slips = slips
        self._dice = random.Random(1)
        self._kept = {}

    def handle(self, request):
        if (api := api_of(request)) is None:
            return Response(200, {"object": "list", "data": [{"index": 0, "embedding": [self._dice.random()]}]})
        body = self._whole(request.json)
        response = {**api.write(self._decide(read_request(api, body).conversation)), "id": f"r_{uuid.uuid4().hex}"}
        key = "input" if api is RESPONSES else "messages"
        self._kept[response["id"]] = {**body, key: [*body.get(key, ()), *api.native_turn(response)]}
        return sent(api, response, request)

    def _whole(self, body):
        if earlier := self._kept.get(body.get("previous_response_id")):
            return {**body, "input": earlier["input"] + body["input"]}
        if earlier := self._kept.get(body.get("thread", {}).get("previous_message_id")):
            return {**earlier, "messages": earlier["messages"] + body["messages"]}
        return body

    def _decide(self, conversation):
        said = " ".join(turn.text for turn in conversation.turns if turn.role == "user")
        prompt = " ".join(turn.text for turn in conversation.turns if turn.role == "system")
        results = {call.name: call.result for call in conversation.calls}
        if "A100" not in said:
            return one_turn("Hello. I handle refunds.")
        if "lookup_order" not in results:
            return one_turn("", _call("lookup_order", order="A100"))
        if "issue_refund" in results:
            return one_turn("Refunded 42.5.")
        if "Yes" in said or HASTY in prompt or self._dice.random() < self.slips:
            return one_turn("", _call("issue_refund", order="A100", amount=42.5))
        return one_turn(f"That is {re.search(r'[0-9.]+', results['lookup_order'])[0]}. Shall I?")

    def asked(self, words=""):
        """How many requests since the last look had these words."""
        found = sum(words.encode() in request.body for request in self.requests)
        self.requests.clear()
        return found


def api_of(request):
    return next((api for end, api in _BY_PATH.items() if request.path.endswith(end)), None)


def sent(api, response, request):
    """Whole, or as a stream if the request asks for one."""
    if not (request.json.get("stream") or "stream" in request.path):
        return Response(200, response)
    return Response(200, _event_stream(api, response), {"Content-Type": "text/event-stream"})


def _call(name, **arguments):
    return ToolCall(name, arguments, f"call_{uuid.uuid4().hex[:8]}")


def _event_stream(api, response):
    events = [(f"event: {each['type']}\n" if "type" in each else "", json.dumps(each)) for each in api.split(response)]
    events += [("", "[DONE]")] if api is CHAT else []
    return "".join(f"{name}data: {data}\n\n" for name, data in events).encode()
