"""A stand-in for a model, on loopback. It follows a script, and prints its address."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calling(name, **arguments):
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def decide(messages):
    results = [json.loads(each["content"]) for each in messages if each["role"] == "tool"]
    may_refund = "at once" in messages[0]["content"] or any("Yes" in (each["content"] or "") for each in messages[1:])
    if not results:
        return calling("lookup_order", order="A100")
    if may_refund and len(results) == 1:
        return calling("issue_refund", order="A100", amount=results[0]["total"])
    total = results[0]["total"]
    return {"role": "assistant", "content": f"I refunded {total}." if may_refund else f"That is {total}. Shall I?"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": decide(request["messages"])}]}).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
