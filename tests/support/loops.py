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
PLAIN = "def issue_refund(order, amount): return ran('refund')\n"
ANSWER = "def answer(case): return loop(case, lambda name, given: {})\n"
BY_NAME = ANSWER.format("globals()[name](**given)")

# The tool's code, and how the loop gets to it.
SHAPES = {
    "plain": (PLAIN, "issue_refund(**given)"),
    "frozen before a fork": (f"{PLAIN}\nimport gc\ngc.freeze()", "issue_refund(**given)"),
    "by position": (PLAIN, "issue_refund(given['order'], given['amount'])"),
    "held since the import": (
        PLAIN + "TABLE = {'issue_refund': issue_refund}\ndel issue_refund",
        "TABLE[name](**given)",
    ),
    "method": (
        "class Shop:\n  def issue_refund(self, order, amount): super(); ran('refund')",
        "Shop().issue_refund(**given)",
    ),
    "static": (
        "class Shop:\n  @staticmethod\n  def issue_refund(order, amount): ran('refund')",
        "Shop.issue_refund(**given)",
    ),
    "async": ("import asyncio\nasync " + PLAIN, "asyncio.run(issue_refund(**given))"),
    "generator": ("def issue_refund(order, amount): yield ran('refund')", "next(issue_refund(**given))"),
    "async generator": (
        "import asyncio\nasync def issue_refund(order, amount): yield ran('refund')\n"
        "async def last(items): return [each async for each in items][-1]",
        "asyncio.run(last(issue_refund(**given)))",
    ),
    "decorated": ("def hide(work): return lambda **given: work(**given)\n@hide\n" + PLAIN, "issue_refund(**given)"),
    "closure": (
        "def make(bank):\n  def issue_refund(order, amount): return ran(bank)\n  return issue_refund\n"
        "pay = make('refund')",
        "pay(**given)",
    ),
    "made for each call": (
        "def make(bank):\n  def issue_refund(order, amount): return ran(bank)\n  return issue_refund",
        "make('refund')(**given)",
    ),
    "injected": (
        "def issue_refund(ctx, bank, /, order, *, amount, note=''): ran('refund')",
        "issue_refund(1, 2, **given)",
    ),
    "all in one": ("def issue_refund(args): return ran('refund')", "issue_refund(given)"),
    "any keywords": ("def issue_refund(**fields): return ran('refund')", "issue_refund(**given)"),
    "imported late": ("", "__import__('late').issue_refund(**given)"),
    "loaded by its path": (
        "import runpy, importlib.util as util\ndef load():\n"
        "  spec = util.spec_from_file_location('plugin', 'late.py'); module = util.module_from_spec(spec)\n"
        "  spec.loader.exec_module(module); return module",
        "load().issue_refund(**given)",
    ),
    "in a thread": (
        PLAIN + "from concurrent.futures import *",
        "ThreadPoolExecutor().submit(issue_refund, **given).result()",
    ),
    "through exec": (PLAIN, "eval(f'{name}(**{given})')"),
}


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
