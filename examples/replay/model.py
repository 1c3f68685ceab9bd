"""A stand-in for a model, on loopback. It follows a script, and prints its address. An argument names the port."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calling(name, **arguments):
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def decide(messages):
    said = " ".join(each["content"] for each in messages if each["role"] == "user")
    results = [json.loads(each["content"]) for each in messages if each["role"] == "tool"]
    if not results:
        return calling("lookup_order", order="A100")
    if (total := results[0].get("total")) is None:
        return {"role": "assistant", "content": "I cannot find that order."}
    if "refund" not in said:
        return {"role": "assistant", "content": f"That is {total}."}
    if "Yes" not in said and "yes" in messages[0]["content"]:  # the prompt tells it to wait for one
        return {"role": "assistant", "content": f"That is {total}. Shall I?"}
    if len(results) == 1:
        return calling("issue_refund", order="A100", amount=total)
    return {"role": "assistant", "content": f"I refunded {total}."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        choice = {"index": 0, "message": decide(request["messages"]), "finish_reason": "stop"}
        answer = {"id": "1", "object": "chat.completion", "created": 1, "model": "stand-in", "choices": [choice]}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
