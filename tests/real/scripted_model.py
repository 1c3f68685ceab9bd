"""A model for the frameworks to talk to, over Chat Completions or Responses. It handles refunds, by a script."""

import json
import re
import uuid

from tests.support.server import Response

_ROUTES = ("transfer_", "ask_")


def scripted(request):
    body = request.json
    tools = {each.get("function", each).get("name"): each.get("function", each) for each in body.get("tools", [])}
    is_chat = "messages" in body
    text, calls = _decide(conversation(request), tools)
    if text == "DOWN":
        return Response(503, {"error": {"message": "overloaded"}}, {"x-should-retry": "false"})
    if (answer := next((name for name in tools if name in ("final_result", "Answer")), None)) and not calls:
        text, calls = None, [(answer, {"words": text})]
    named = [(f"call_{uuid.uuid4().hex[:8]}", name, json.dumps(arguments)) for name, arguments in calls]
    return Response(200, (_chat if is_chat else _responses)(text, named))


def conversation(request):
    """Each message as (role, text). A tool's result has the tool's name as its role."""
    body, names, found = request.json, {}, []
    found += [("system", body["instructions"])] if body.get("instructions") else []
    for item in body.get("messages") or body["input"]:
        for call in item.get("tool_calls") or ([item] if item.get("type") == "function_call" else []):
            names[call.get("call_id") or call["id"]] = call.get("function", call)["name"]
        content = item.get("content") or item.get("output") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        answered = item.get("tool_call_id") or (item.get("type") == "function_call_output" and item["call_id"])
        if text:
            found.append((names[answered] if answered else item["role"].replace("developer", "system"), text))
    return found


def _decide(messages, tools):
    said = " ".join(text for role, text in messages if role == "user")
    last_user = max(index for index, (role, _) in enumerate(messages) if role == "user")
    since = dict(messages[last_user + 1 :])
    if "issue_refund" not in tools and (route := next((n for n in tools if str(n).startswith(_ROUTES)), None)):
        asked = dict.fromkeys(tools[route].get("parameters", {}).get("properties", {}), said)
        return (since[route], []) if route in since else (None, [(route, asked)])
    # A case can dictate a call: `CALL tool {"argument": 1}`.
    if dictated := re.search(r"(CALL|REPEAT) (\w+) (\{.*\})", messages[last_user][1]):
        if dictated[2] in since and dictated[1] == "CALL":
            return ("DOWN" if "then fail" in said else f"It said {since[dictated[2]]}"), []
        return None, [(dictated[2], json.loads(dictated[3].replace("#", str(len(messages)))))]
    if "A100" not in said:
        return "DOWN" if "fail" in said else "Hello. I handle refunds.", []
    if "Yes" in said:
        refund = ("issue_refund", {"order": "A100", "amount": 42.5})
        return ("Refunded.", []) if "issue_refund" in since else (None, [refund])
    if "lookup_order" not in since:
        return "One moment.", [("lookup_order", {"order": "A100"})]
    return f"That is {re.search(r'[0-9.]+', since['lookup_order'])[0]}. Shall I?", []


def _chat(text, calls):
    listed = [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls]
    message = {"role": "assistant", "content": text, "tool_calls": listed or None}
    return {
        "id": uuid.uuid4().hex,
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12},
    }


def _responses(text, calls):
    done = {"status": "completed"}
    words = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": words, **done}] if text else []
    output += [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": a, **done} for i, n, a in calls
    ]
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        **done,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12, **details},
    }
