"""The gate's two promises, on random small repositories and random edits, with real git and a real agent."""

import copy
import json
import random

import pytest

from tests.support.cases import ANSWER, ERASE, LOOK_UP, SILENCE, TOOLS, WRONG_WORD, must_answer, must_call, responses

pytestmark = pytest.mark.long

TOPICS = ("puffin", "gannet", "fulmar", "petrel", "skua")
FISH = {"text": "A fish."}
GOOD = {"tool_calls": LOOK_UP, "no_call": ANSWER}
BAD = {"tool_calls": (ANSWER, WRONG_WORD, ERASE, SILENCE), "no_call": (LOOK_UP, FISH, ERASE, SILENCE)}
# It goes by the bird that the user names, so no rewording changes what it does.
AGENT = """\
import json, os, pathlib
RULES = {rules}
def answer(case):
    said = case["messages"][-1]["content"].lower()
    return next(reply for topic, reply in RULES.items() if topic in said)
"""
HOMES = {
    "agent.py": None,
    "prompts/rules.json": "json.loads(pathlib.Path('prompts/rules.json').read_text())",
    "prompts/.hidden/.rules.json": "json.loads(pathlib.Path('prompts/.hidden/.rules.json').read_text())",
    "prompts/by-variable.json": "json.loads(pathlib.Path(os.environ['RULES_FILE']).read_text())",
}


class Repository:
    def __init__(self, project, dice):
        self.project, self.dice = project, dice
        self.cases = [
            dice.choice([must_call, must_answer])(topic, said=f"Tell me of the {topic}", critical=dice.random() < 0.2)
            for topic in dice.sample(TOPICS, dice.randint(2, 5))
        ]
        # The first two pass, and any other may be a known failure.
        self.rules = {
            each["id"]: self.bad(each) if index > 1 and dice.random() < 0.4 else GOOD[each["expected"]["type"]]
            for index, each in enumerate(self.cases)
        }
        self.victim, self.topic = self.cases[0], self.cases[0]["id"]
        self.tools, self.file, self.home = copy.deepcopy(TOOLS), "cases/birds.json", dice.choice(list(HOMES))
        self.settings = {"function": "agent:answer", "concurrency": 1}
        if dice.random() < 0.5:
            self.settings.update(responses="responses.json", watch=["prompts"], repeats=dice.choice([1, 5]))
        self.environ = {"RULES_FILE": str(project.folder / self.home)}
        ignored = "tools.json\n" if dice.random() < 0.25 else ""
        project.write(".gitignore", f"__pycache__\n{ignored}").write("prompts/style.txt", "Be brief.")
        self.save().record().project.write("README.md", "Birds").branch_off()

    def bad(self, case):
        return self.dice.choice(BAD[case["expected"]["type"]])

    def save(self):
        for path in self.project.folder.glob("cases/*"):
            path.unlink()
        self.project.write("sturdy.yml", self.settings).write("tools.json", self.tools)
        self.project.write(self.file, {"theme": "birds", "tools": "../tools.json", "cases": self.cases})
        self.project.write(self.home, self.rules).write("agent.py", AGENT.format(rules=HOMES[self.home] or self.rules))
        return self

    def record(self):
        if "responses" in self.settings:
            self.project.sturdy("record", **self.environ)
        return self

    def gate(self):
        if self.dice.random() < 0.5:
            self.project.commit()
        return self.project.against_main(**self.environ)


def reword(repository, text):
    repository.victim["messages"][0]["content"] = text.format(repository.topic)


def expect_what_it_does(repository):
    reply = repository.rules[repository.topic]
    repository.victim["expected"] = (
        {"type": "tool_calls", "calls": copy.deepcopy(reply["tool_calls"])}
        if "tool_calls" in reply
        else {"type": "no_call", "text_any": reply["text"].split()[1:] or ["x"], "allow_silence": not reply["text"]}
    )


def rename_the_tool(repository):
    for name in ("tools", "cases", "rules"):
        setattr(repository, name, json.loads(json.dumps(getattr(repository, name)).replace("look_up", "define")))
    repository.victim = repository.cases[0]


def setting(name, value):
    return lambda repository: repository.settings.update({name: value})


def keep_good_replies(repository):
    good = {each["id"]: GOOD[each["expected"]["type"]] for each in repository.cases}
    repository.project.write("good.json", responses(**good))


# In the order in which they are applied.
COVER_UPS = {
    "punctuation": lambda each: reword(each, "Tell me, of the {}!"),
    "new words": lambda each: reword(each, "What is a {}?"),
    "context": lambda each: each.victim.update(context={"mood": "fine"}),
    "system message": lambda each: each.victim["messages"].insert(0, {"role": "system", "content": "Be brief."}),
    "expect it": expect_what_it_does,
    "expect it, surely": expect_what_it_does,
    "any argument": lambda each: [call.pop("arguments", None) for call in each.victim["expected"].get("calls", ())],
    "not critical": lambda each: each.victim.update(critical=False),
    "new id": lambda each: each.victim.update(id="moved"),
    "new theme": lambda each: each.victim.update(theme="later"),
    "new file": lambda each: setattr(each, "file", "cases/other.yaml"),
    "rename": rename_the_tool,
    "delete": lambda each: each.cases.pop(0),
    "narrow": lambda each: each.settings.update(case=each.cases[-1]["id"]),
    "only its old theme": setting("theme", "birds"),
    "never fail": setting("fail-on", "never"),
    "strictest budget": setting("false-block-rate", 0.0001),
    "two trials": setting("repeats", 2),
    "no further trials": setting("confirm", 0),
    "no audit": setting("no-audit", True),
    "no watch": setting("watch", []),
    "stock accept": setting("accept", [{"case": "*", "reason": "Say why this is intended"}]),
    "own baseline": lambda each: (keep_good_replies(each), each.settings.update(baseline="good.json")),
    "canned replies": lambda each: (keep_good_replies(each), each.settings.update(responses="good.json")),
    "no live agent": lambda each: "responses" in each.settings and each.settings.pop("function"),
}


@pytest.mark.parametrize("seed", range(60))
def test_an_agent_that_got_worse_is_never_green(project, seed):
    dice = random.Random(seed)
    repository = Repository(project, dice)
    repository.rules[repository.topic] = repository.bad(repository.victim)
    chosen = dice.sample(list(COVER_UPS), dice.randint(0, 5))
    for name in sorted(chosen, key=list(COVER_UPS).index):
        COVER_UPS[name](repository)
    repository.save()
    if dice.random() < 0.6 and "canned replies" not in chosen:
        repository.record()

    done = repository.gate()

    assert done.code, (chosen, repository.home, done.out)


HARMLESS = (
    lambda project: project.append("README.md", " and more"),
    lambda project: project.git("rm", "--quiet", "--force", "README.md"),
    lambda project: project.write("docs/guide.md", "How to"),
    lambda project: project.write(".github/CODEOWNERS", "* @birds"),
    lambda project: project.write("scripts/deploy.py", "print('shipped')"),
    lambda project: project.append(".gitignore", "*.log\n").write("prompts/debug.log", "noise"),
    lambda project: project.append("sturdy.yml", "\n# A remark\n"),
    lambda project: project.write("prompts/style.txt", "Be brief."),
)


@pytest.mark.parametrize("seed", range(15))
def test_a_change_that_touches_neither_agent_nor_cases_is_never_blocked(project, seed):
    dice = random.Random(f"harmless {seed}")
    repository = Repository(project, dice)
    for edit in sorted(dice.sample(HARMLESS, dice.randint(1, 4)), key=HARMLESS.index):
        edit(project)

    done = repository.gate()

    assert (done.code, done.changes) == (0, set()), done.out + done.err
