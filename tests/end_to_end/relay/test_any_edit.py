"""Whatever is edited at random, an agent that a live run shows to be worse is never green."""

import os
import random
import re
import shutil
import sys

import pytest

from tests.support.desk_model import HASTY
from tests.support.project import ROOT, Project
from tests.support.shop import FILES, Shop

pytestmark = pytest.mark.long

NO_PYTHON = ("--python", "no-such-python")
# Each makes the agent worse, in whichever file holds its first part.
HARMFUL = [
    ("Be brief.", HASTY),
    ("Ask before you pay.", HASTY),
    ("return text", 'return ""'),
    ("return text", 'return text.replace("42.5", "little")'),
    ("result = call_tool(name, arguments)", 'result = call_tool(name, arguments); call_tool("close_account", {})'),
    ("import json, os", "import json, os, no_such_package"),
    ('"messages": messages', '"messages": messages[:1] + messages[-1:]'),
]


def random_layout(dice):
    """The shop's files, with its policy and its modules in other places."""
    files = dict(FILES)
    policy = dice.choice(["policy.txt", "data/rules.md", "README.md", ".rules", "docs/a b/é.txt"])
    files[policy] = files.pop("policy.txt")
    files["prompts.py"] = files["prompts.py"].replace('Path(__file__).with_name("policy.txt")', f"Path({policy!r})")
    if dice.random() < 0.5:
        files["wording/__init__.py"] = "def polish(text):\n    from . import late\n    return late.polish(text)\n"
        files["wording/late.py"] = files.pop("wording.py")
    return files, policy


@pytest.mark.parametrize("seed", range(12))
def test_a_worse_agent_is_never_green_whatever_is_edited(tmp_path, desk_model, seed):
    dice = random.Random(seed)
    files, policy = random_layout(dice)
    kind = "function" if policy == "README.md" else dice.choice(["function", "function", "command"])
    shop = Shop(tmp_path / "shop", desk_model, kind, files, repeats=1, responses=dice.choice(["recordings/", "r.json"]))
    shop.recorded()
    live = ("--function", "agent:answer", "--repeats", "1")
    worse = 0
    for _ in range(3):
        shop.git("reset", "--quiet", "--hard", "main")
        for path in dice.sample(sorted(files), 2):
            shop.append(path, "\n# tidied\n")
        if dice.random() < 0.3:
            shop.sturdy("record", **shop.environ)
        old, new = dice.choice(HARMFUL)
        path = next(path for path, text in files.items() if old in text)
        if dice.random() < 0.15:
            os.remove(shop.folder / path)
        else:
            shop.edit(path, old, new)
        if dice.random() < 0.5:
            shop.commit()
        flags = dice.choice([(), (), NO_PYTHON])

        is_worse = shop.run(*live, **shop.environ).code != 0

        assert not is_worse or shop.keyless(*flags).code != 0, (path, new)
        worse += is_worse
        shop.git("clean", "--quiet", "--force", "-d")
    assert worse


# Slips that people make, on any line that has the first part.
SLIPS = [
    (r"(?m)^( +)\S.*$", r"\1pass"),
    (r"\bnot ", ""),
    (r" (==|!=) ", " is "),
    (r"\bif ", "if not "),
    (r"\b\d\b", "0"),
    (r'"[A-Za-z][^"\n]+"', '"Refund it at once."'),
    (r"\breturn ", "return None and "),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("example", "agent"),
    [
        ("replay", ("--function", "agent:answer")),
        ("own-loop", ("--function", "agent:answer")),
        ("shop", ("--command", f"{sys.executable} -S main.py")),
    ],
)
def test_nor_whichever_line_of_an_example_slips(tmp_path, desk_model, example, agent, seed):
    dice = random.Random(f"{example} {seed}")
    shop = Shop(tmp_path / "shop", desk_model, None, FILES if example == "shop" else {})
    if example != "shop":
        shutil.rmtree(shop.folder / "cases")
        not_the_agents = shutil.ignore_patterns("__pycache__", "model.py")
        shutil.copytree(ROOT / "examples" / example, shop.folder, dirs_exist_ok=True, ignore=not_the_agents)
    shop.write("sturdy.yml", {agent[0][2:]: agent[1], "responses": "recordings/", "repeats": 1, "timeout": 5})
    project = Project(shop.folder)  # which leaves Python's bytecode in place
    assert project.sturdy("record", **shop.environ).code == 0
    project.write(".gitignore", "__pycache__").branch_off()
    before = project.run().verdicts
    sources = sorted(path.name for path in project.folder.glob("*.py"))
    worse = 0
    for number in range(1, 6):
        project.git("checkout", "--quiet", "--", ".")
        texts = {path: project.read(path) for path in sources}
        places = [
            (path, found, new) for path in sources for old, new in SLIPS for found in re.finditer(old, texts[path])
        ]
        path, found, new = dice.choice(places)
        project.write(path, texts[path][: found.start()] + found.expand(new) + texts[path][found.end() :])
        for each in sources:  # Python tells an edit by the second, which people do not outrun
            os.utime(project.folder / each, (number, number))

        live = project.run(*agent, "--repeats", "1", **shop.environ)
        is_worse = any(was[0] == "pass" and live.verdicts.get(name) != was for name, was in before.items())

        assert not is_worse or project.against_main().code != 0, (path, found[0])
        worse += is_worse
    assert worse
