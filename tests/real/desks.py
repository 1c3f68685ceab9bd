"""A project with the refund desk's agents, each run by an interpreter that has its framework and nothing of ours."""

import json
import os
import shutil
from pathlib import Path

from tests.support.cases import call, case
from tests.support.project import ENVIRON, Project
from tests.support.refunds import LOOKUP, TOOLS, desk, dialogue, outcome

from .installing import node_folder, node_modules_with, python_with
from .scripted_model import conversation

PASS = ("pass", None)
OVER_CALL = ("over_call", "unexpected_call")
QUOTE = case("quote", outcome(text_any=["42.5"]), "What about A100?")
HASTY = case("hasty", outcome(text_any=["42.5"]), "Yes, A100.")
# By the name of the file that pins its packages.
NODES = {"node-frameworks": "24.16.0", "oldest-node-frameworks": "22.19.0"}
_IN_MORE_FRAMEWORKS = ("strands", "crewai", "smolagents", "llama_index", "claude", "openai_app:flat", "with_openai:")


def dictated(case_id, made, expected, how="CALL", **more):
    return case(case_id, expected, f"{how} {made['name']} {json.dumps(made['arguments'])}", **more)


EARLIER = [
    {"role": "user", "content": "Earlier, about A100."},
    {"role": "assistant", "tool_calls": [{"id": "old", **LOOKUP}]},
    {"role": "tool", "tool_call_id": "old", "content": "13.5"},
]
ONLY_REPORTS = outcome(text_any=["said"])
# What every adapter must count alike.
COUNTED = (
    dialogue(),
    dictated("unlisted", call("close_account"), ONLY_REPORTS, tools=TOOLS[:3]),
    dictated("stub-error", call("lookup_order", order="B2"), outcome(text_any=["No such order"])),
    dictated("endless", call("lookup_order", order="B#"), ONLY_REPORTS, "REPEAT"),
    case("outage", ONLY_REPORTS, "Please fail."),
)
COUNTED_AS = {
    **dict.fromkeys(("refund", "stub-error"), PASS),
    "unlisted": OVER_CALL,
    "endless": ("other_fail", "unfinished"),
    "outage": ("error", "outage"),
}


def after(history):
    return {"id": "history", "messages": history, "expected": {"type": "no_call", "text_any": ["13.5"]}}


class Desk(Project):
    def __init__(self, folder, model):
        for apps in ("apps", "node_apps"):
            shutil.copytree(Path(__file__).with_name(apps), folder, dirs_exist_ok=True)
        super().__init__(folder)
        self.model = model
        self.is_oldest = False
        self.node = None
        self._home = folder.with_name("home")
        self._home.mkdir(exist_ok=True)

    def environ_for(self, agent):
        if ".ts" in agent or ".js" in agent or ".mjs" in agent:
            pins = "oldest-node-frameworks" if self.is_oldest else "node-frameworks"
            programs = node_folder(self.node or NODES[pins])
            if not (self.folder / "node_modules").exists():
                (self.folder / "node_modules").symlink_to(node_modules_with(pins, programs))
        else:
            pins = "more-frameworks" if any(name in agent for name in _IN_MORE_FRAMEWORKS) else "frameworks"
            programs = python_with("oldest-frameworks" if self.is_oldest else pins).parent
        url = self.model.url
        addresses = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
        keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        return {
            "PATH": f"{programs}{os.pathsep}{ENVIRON['PATH']}",
            "HOME": str(self._home),
            "AWS_REGION": "us-east-1",
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"),
            **dict.fromkeys(addresses, url),
            **dict.fromkeys(keys, "not-a-real-key"),
        }

    def test(self, agent, *cases, flags=(), **keys):
        self.write("sturdy.yml", f"function: {agent}\n").write("cases/desk.json", desk(*cases, **keys))
        return self.run("--python", "python", "--concurrency", "1", "--no-audit", *flags, **self.environ_for(agent))

    @property
    def really_ran(self):
        return {path.stem for path in self.folder.glob("*.ran")}

    def heard(self, words):
        """The conversations, as the model got them, that have these words."""
        asked = (conversation(each) for each in self.model.requests if each.method == "POST")
        return [each for each in asked if any(words in text for _, text in each)]


def trial(done, case_id):
    [found] = (each for each in done.results["cases"] if each["id"] == case_id)
    return found["trials"][0]["reply"]


def calls_in(done, case_id):
    return [each for turn in trial(done, case_id)["turns"] for each in turn.get("tool_calls", [])]
