"""A live base that ran with a part of the change fails as the head does. Its failures then excuse nothing."""

import pytest

from tests.support.cases import must_answer, suite
from tests.support.model_server import chat
from tests.support.server import Server

UNCOMPARED = {("b", "uncompared", True)}
# `b` fails on both sides, as it would if a new package or variable had broken it.
AGENT = "def answer(case):\n    return 'A seabird' if case['id'] == 'a' else 'A fish'"


@pytest.fixture
def failing(project):
    project.write("cases/a.json", suite(must_answer("a"), must_answer("b"))).write("agent.py", AGENT)
    return project.write("sturdy.yml", "function: agent:answer\nrepeats: 1\nconfirm: 0\n")


@pytest.mark.long
@pytest.mark.parametrize(
    ("path", "then", "now", "changes"),
    [
        ("requirements.txt", "brain==1.0", "brain==2.0", UNCOMPARED),
        ("pyproject.toml", 'dependencies = [\n "brain>=1",\n]', 'dependencies = [\n "brain>=2",\n]', UNCOMPARED),
        ("pyproject.toml", 'brain = "1.0"', 'brain = "2.0"', UNCOMPARED),
        ("package.json", '{\n"brain": "^1.0.0"\n}', '{\n"brain": "^2.0.0"\n}', UNCOMPARED),
        ("uv.lock", 'sdist = { path = "brain-1.0.zip" }', 'sdist = { path = "brain-1.1.zip" }', UNCOMPARED),
        ("uv.lock", 'name = "shop"\nversion = "1.0"', 'name = "shop"\nversion = "1.1"', set()),
        ("pyproject.toml", 'current_version = "1.0"', 'current_version = "1.1"', set()),
        ("requirements.txt", "brain==1.0", "brain==1.0  # why\nheart==2.0", set()),
        ("pyproject.toml", 'version = "1.0"\nline-length = 100', 'version = "1.1"\nline-length = 120', set()),
        ("package.json", '{\n"version": "1.0.0"\n}', '{\n"version": "1.0.1"\n}', set()),
    ],
)
def test_a_package_that_moves(failing, path, then, now, changes):
    done = failing.write(path, then).branch_off().write(path, now).against_main("--report", "all.json")

    assert (done.code, done.changes) == (bool(changes), changes)
    assert (f"packages of this change's `{path}`" in failing.sturdy("merge", "all.json").out) is bool(changes)


@pytest.mark.parametrize(("settings", "flags"), [("setup: 'true'", ()), ("", ("--case", "a"))])
def test_a_base_with_its_own_packages_or_a_head_that_passes_is_green(failing, settings, flags):
    failing.append("sturdy.yml", settings).write("requirements.txt", "brain==1.0").branch_off()

    done = failing.write("requirements.txt", "brain==2.0").against_main(*flags)

    assert (done.code, done.changes) == (0, set())


def test_a_generated_prompt(failing):
    with Server(lambda request: chat("A seabird" if "About a" in request.body.decode() else "A fish")) as server:
        failing.write(".gitignore", "built").write("built/prompt.txt", "Be kind.")
        failing.write("sturdy.yml", {"endpoint": server.url, "model": "m", "system-prompt": "built/prompt.txt"})
        done = failing.branch_off().against_main()

    assert (done.changes, "this change's `built/prompt.txt`" in done.out) == (UNCOMPARED, True)
