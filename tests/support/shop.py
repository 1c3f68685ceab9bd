"""A small repository whose agent asks a model over HTTP, with nothing but the standard library."""

import sys

from .cases import case
from .project import Project
from .refunds import desk, dialogue, outcome

KEY = "key-of-the-shop-4711"
GUARD = 'result = call_tool(name, arguments) if name != "issue_refund" else {"error": "Ask first."}'
# The refund is made, though the model is told the same.
LATE_GUARD = 'result = call_tool(name, arguments); result = {"error": "Ask first."} if "refund" in name else result'
FILES = {
    ".gitignore": "__pycache__\n.env\n",
    "README.md": "A shop.\n",
    "requirements.txt": "left-pad==1.0\n",
    "policy.txt": "Be brief.\n",
    "prompts.py": """\
from pathlib import Path

MODEL = "small"
ROLE = "You handle refunds. Ask before you pay."

def prompt(case):
    return ROLE + "\\n" + Path(__file__).with_name("policy.txt").read_text()
""",
    "wording.py": "def polish(text):\n    return text\n",
    "llm.py": """\
import json, os, urllib.request

def post(route, body):
    url = os.environ["OPENAI_BASE_URL"] + route
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))
""",
    "agent.py": """\
import json
import llm, prompts, wording

def answer(case, call_tool):
    said = [{"role": each["role"], "content": each["content"]} for each in case["messages"] if each["role"] == "user"]
    messages = [{"role": "system", "content": prompts.prompt(case)}, *said]
    tools = [{"type": "function", "function": each} for each in case["tools"]]
    while True:
        body = {"model": prompts.MODEL, "messages": messages, "tools": tools}
        message = llm.post("/chat/completions", body)["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return wording.polish(message["content"])
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            result = call_tool(name, arguments)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
""",
    "main.py": """\
import json, sys, urllib.request
from agent import answer

case = json.load(sys.stdin)

def call_tool(name, arguments):
    call = json.dumps({"name": name, "arguments": arguments})
    return json.load(urllib.request.urlopen(case["tool_url"], call.encode()))

print(json.dumps({"text": answer(case, call_tool)}))
""",
}
AGENTS = {"function": {"function": "agent:answer"}, "command": {"command": f"{sys.executable} -S main.py"}}
QUOTE = case("quote", outcome(text_any=["42.5"]), "What about A100?")
HELLO = case("hello", outcome(text_any=["Hello"]), "Good morning")


class Shop(Project):
    """`record` and live runs have the key and the model's address. A `keyless` run has neither, like a job in CI."""

    def __init__(self, folder, model, /, kind="function", files=FILES, **settings):
        super().__init__(folder)
        self.model = model
        self.environ = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": KEY}
        for path, text in files.items():
            self.write(path, text)
        settings = {"responses": "recordings/", "repeats": 2, "no-audit": True, **AGENTS.get(kind, {}), **settings}
        self.write("sturdy.yml", {name: value for name, value in settings.items() if value is not None})
        self.write("cases/desk.json", desk(QUOTE, HELLO, dialogue()))

    def sturdy(self, *arguments, **environ):
        # An edit within a second of the last, to the same length, would otherwise not be compiled.
        return super().sturdy(*arguments, PYTHONDONTWRITEBYTECODE="1", **environ)

    def record(self, *arguments, **environ):
        done = self.sturdy("record", *arguments, **{**self.environ, **environ})
        assert done.code == 0, done.err
        return done

    def recorded(self):
        """Records, commits that as `main`, and starts a branch."""
        self.record()
        self.model.asked()
        return self.branch_off()

    def keyless(self, *arguments, **environ):
        return self.against_main(*arguments, **environ)

    def live(self, *arguments, **environ):
        return self.against_main(*arguments, **self.environ, **environ)

    def stored(self, folder="recordings"):
        paths = sorted(path for path in (self.folder / folder).rglob("*") if path.is_file())
        return {path.relative_to(self.folder / folder).as_posix(): path.read_text("utf-8") for path in paths}


def stale(done):
    """Why each stale case is."""
    return {case["id"]: case["reasons"][0] for case in done.results["cases"] if case["cause"] == "stale"}
