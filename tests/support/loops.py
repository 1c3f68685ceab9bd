"""An agent with a plain loop and real tools, which asks a model over HTTP with nothing but the standard library."""

import json
import re

from sturdy_action.conversation import ToolCall
from sturdy_action.formats import read_request
from sturdy_action.model import Transcript, Usage, one_turn

from .cases import case
from .desk_model import api_of, sent
from .refunds import desk
from .server import Server
from .shop import FILES

LOOP = """\
import json, pathlib
import llm

def ran(name):
    pathlib.Path(name + ".ran").touch()
    return "It really ran."

def loop(case, run, tools=None, **options):
    messages = [each for each in case["messages"] if each["role"] == "user"][-1:]
    tools = [{"type": "function", "function": each} for each in case["tools"]] + (tools or [])
    while True:
        body = {"model": "m", "messages": messages, "tools": tools, **options}
        message = llm.post("/chat/completions", body)["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
            text = result if isinstance(result, str) else json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
"""


class ObedientModel(Server):
    """It makes the calls that the user dictates, all at once, and then repeats their results."""

    def handle(self, request):
        api = api_of(request)
        conversation = read_request(api, {**request.json, "tools": None}).conversation
        dictated = re.search(r"CALL (.*)", conversation.turns[0].text)
        if dictated and not conversation.calls:
            made = enumerate(json.loads(dictated[1]))
            reply = one_turn("", *(ToolCall(each["name"], each["arguments"], f"call_{n}") for n, each in made))
        else:
            reply = one_turn("It said " + " and ".join(call.result for call in conversation.calls))
        return sent(api, api.write(Transcript(reply.turns, usage=Usage(10, 2), model="obedient")), request)


def asking_for(*calls, expected, case_id="one", **more):
    return case(case_id, expected, f"CALL {json.dumps(calls)}", **more)


class Looping:
    """A project with that loop."""

    def __init__(self, project, model):
        self.project = project.write("llm.py", FILES["llm.py"]).write("looping.py", LOOP)
        self.model = model
        self.environ = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "not-a-real-key"}

    def test(self, code, *cases, settings=None, flags=(), **keys):
        self.project.write("agent.py", f"from looping import *\n{code}").write("cases/desk.json", desk(*cases, **keys))
        chosen = {"function": "agent:answer", "no-audit": True, "concurrency": 1, **(settings or {})}
        self.project.write("sturdy.yml", {name: value for name, value in chosen.items() if value is not None})
        return self.project.run(*flags, PYTHONDONTWRITEBYTECODE="1", **self.environ)

    @property
    def really_ran(self):
        return {path.stem for path in self.project.folder.glob("*.ran")}


def calls_of(done, position=0):
    turns = done.results["cases"][position]["trials"][0]["reply"]["turns"]
    return [each for turn in turns for each in turn.get("tool_calls", [])]
