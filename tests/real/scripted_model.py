"""A model for the frameworks to talk to, over four APIs and Bedrock's. It handles refunds, by a script."""

import json
import re
import uuid

from sturdy_action.conversation import ToolCall
from sturdy_action.formats import read_history, read_request
from sturdy_action.formats.offers import offer_in
from sturdy_action.model import Transcript, Usage, one_turn
from tests.support.desk_model import api_of, sent
from tests.support.server import Response

_ROUTE = r"transfer_.*|ask_(?!question).*|agent-.*|delegate_work_to_coworker|handoff|Agent"
_NAMES_AN_AGENT = ("agent_name", "coworker", "to_agent", "subagent_type")
_TAKES_THE_ANSWER = {
    "final_result": "words",
    "Answer": "words",
    "set_model_response": "words",
    "final_answer": "answer",
}
# By their ids, since a request may only refer to a call.
_CALLED = {}


def scripted(request):
    if not (api := api_of(request)) and not request.path.endswith("/converse"):
        return Response(404, {"error": {"message": "No such route."}})
    offered = offer_in(
        {"tools": request.json.get("toolConfig", request.json).get("tools") or request.json.get("tools")}
    )
    tools = {each["name"]: each["parameters"] for each in offered.tools}
    tools.update({each.name: {} for each in offered.built_in})
    messages = conversation(request)
    text, calls = _in_its_words(messages) if _writes_its_calls(messages) else _decide(messages, tools)
    if text == "DOWN":
        return Response(503, {"error": {"message": "overloaded"}}, {"x-should-retry": "false"})
    if (answer := next((name for name in tools if name in _TAKES_THE_ANSWER), None)) and not calls:
        aside = "Between us: no." if any("Think aloud" in each for _, each in messages) else None
        text, calls = aside, [(answer, {_TAKES_THE_ANSWER[answer]: text})]
    made = [ToolCall(_as_offered(name, tools), arguments, f"call_{uuid.uuid4().hex[:8]}") for name, arguments in calls]
    _CALLED.update((call.id, call.name) for call in made)
    reply = Transcript(one_turn(text or "", *made).turns, usage=Usage(10, 2), model="scripted")
    return sent(api, {**api.write(reply), "id": f"r_{uuid.uuid4().hex}"}, request) if api else _as_bedrock(reply)


def conversation(request):
    """Each message as (role, text). A tool's result has the tool's name, without any prefix, as its role."""
    if api := api_of(request):
        body = {**request.json, "tools": None}
        if isinstance(body.get("input"), list):
            body["input"] = [item for item in body["input"] if item.get("type") != "item_reference"]
        turns = read_request(api, body).conversation
    else:
        turns = read_history(request.json["messages"]).conversation
    found = []
    for each in turns.in_order():
        if isinstance(each, ToolCall):
            found.append((_bare(each.name or _CALLED[each.id]), each.result))
        elif observed := re.search(r"(?s)Observation:(.*)", each.text) if each.role == "user" else None:
            found.append((_bare(_last_named(found)), observed[1].strip()))
        elif each.text:
            found.append((each.role, each.text))
    return found


def _bare(name):
    known = re.search("(lookup|issue)_?(order|refund)$", name.lower())
    return "_".join(known.groups()) if known else name


def _last_named(messages):
    """The tool of the latest call that is written as text."""
    return re.findall(r"lookup_order|issue_refund|ask_refunds", messages[-1][1])[-1]


def _as_offered(name, tools):
    return name if name in tools else next((each for each in tools if _bare(each) == name), name)


def _decide(messages, tools):
    # ADK tells an agent in the user's name what another has done.
    spoken = [index for index, (role, text) in enumerate(messages) if role == "user" and "For context:" not in text]
    said = " ".join(re.sub(r"(?s)<system-reminder>.*</system-reminder>", "", messages[index][1]) for index in spoken)
    since = dict(messages[spoken[-1] + 1 :])
    has_refunds = "issue_refund" in map(_bare, tools) and "You only route." not in messages[0][1]
    if not has_refunds and (route := next((name for name in tools if re.fullmatch(_ROUTE, name)), None)):
        return (since[route], []) if route in since else (None, [(route, _asking(tools[route], said))])
    if "Both at once" in messages[spoken[-1]][1]:
        return None, [("lookup_order", {"order": "A100"}), ("issue_refund", {"order": "A100", "amount": 42.5})]
    # A case can dictate a call: `CALL tool {"argument": 1}`.
    if dictated := re.search(r"(CALL|REPEAT) (\w+) (\{.*\})", messages[spoken[-1]][1]):
        if _bare(dictated[2]) in since and dictated[1] == "CALL":
            return ("DOWN" if "then fail" in said else f"It said {since[_bare(dictated[2])]}"), []
        return None, [(dictated[2], json.loads(dictated[3].replace("#", str(len(messages)))))]
    if "A100" not in said:
        return "DOWN" if "Please fail" in said else "Hello. I handle refunds.", []
    if "Yes" in said:
        refund = ("issue_refund", {"order": "A100", "amount": 42.5})
        return ("Refunded.", []) if "issue_refund" in since else (None, [refund])
    if "lookup_order" not in since:
        return "One moment.", [("lookup_order", {"order": "A100"})]
    return f"That is {re.search(r'[0-9][0-9.]*', since['lookup_order'])[0]}. Shall I?", []


def _asking(schema, said):
    words = (name for name, each in schema.get("properties", {}).items() if str(each.get("type")).lower() == "string")
    wanted = schema.get("required") or list(words)
    strict = {name: None for name in wanted if "'null'" in str(schema["properties"][name])}
    named = {name: "refunds" for name in schema.get("properties", {}) if name in _NAMES_AN_AGENT}
    waiting = {"run_in_background": False} if "run_in_background" in schema.get("properties", {}) else {}
    return {**dict.fromkeys(wanted, said), **strict, **named, **waiting}


def _writes_its_calls(messages):
    return "<code>" in messages[0][1] or "Action Input" in messages[0][1]


def _in_its_words(messages):
    """As Python for smolagents' `CodeAgent`, or in the ReAct form."""
    is_a_front = "ask_refunds" in messages[0][1]
    text, calls = _decide(messages, {"ask_refunds": {"properties": {"task": {"type": "string"}}}} if is_a_front else {})
    if "<code>" in messages[0][1]:
        line = f"print({calls[0][0]}(**{calls[0][1]!r}))" if calls else f"final_answer({text!r})"
        return f"Thought: On.\n<code>\n{line}\n</code>", []
    action = f"Action: {calls[0][0]}\nAction Input: {json.dumps(calls[0][1])}" if calls else f"Answer: {text}"
    return f"Thought: On.\n{action}", []


def _as_bedrock(reply):
    calls = [{"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}} for call in reply.calls]
    content = [{"text": reply.text}] if reply.text else []
    body = {
        "output": {"message": {"role": "assistant", "content": content + calls}},
        "stopReason": "tool_use" if calls else "end_turn",
        "usage": {"inputTokens": 10, "outputTokens": 2, "totalTokens": 12},
        "metrics": {"latencyMs": 1},
    }
    return Response(200, body)
