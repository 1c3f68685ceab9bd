"""Which files make a recording stale."""

import json
import shutil

import pytest

from sturdy_action.core import fingerprint
from tests.support.cases import ANSWER, must_answer, responses, suite
from tests.support.project import git

CODE = "def answer(case):\n    return 'A seabird'\n"
SCRIPT = "print('\"A seabird\"')\n"


def record(project, **settings):
    settings = settings if "function" in settings or "command" in settings else {"agent": "echo", **settings}
    project.write("cases/a.json", suite(must_answer("a")))
    project.write("sturdy.yml", {"responses": "r.json", "repeats": 1, "fail-on": "never", **settings})
    assert project.sturdy("record").code == 0
    return project


def why_stale(project):
    (result,) = project.run().results["cases"]
    return result["reasons"][0].split(": ")[1].split(". Run")[0] if result["cause"] == "stale" else None


@pytest.mark.parametrize(
    ("setting", "value", "path", "text"),
    [
        ("function", "agent:answer", "agent.py", CODE),
        ("function", "shop.agent:answer", "shop/agent.py", CODE),
        ("function", "shop:answer", "src/shop/__init__.py", CODE),
        ("function", "./bots/one.py:answer", "bots/one.py", CODE),
        ("command", "python3 bots/one.py --fast", "bots/one.py", SCRIPT),
        ("command", "python3 -u -m bots.one", "bots/one.py", SCRIPT),
        ("command", "sh 'run.sh' 2>> log.txt", "run.sh", "echo '\"A seabird\"'; date >&2\n"),
    ],
)
def test_the_agents_own_code_is_watched_without_being_listed(project, setting, value, path, text):
    record(project.write(path, text), **{setting: value}).write("README.md", "Birds").write("log.txt", "more")
    assert why_stale(project) is None

    assert why_stale(project.append(path, "# edited\n")) == f"`{path}` has changed"
    assert "recorded 1 reply" in project.sturdy("record").out
    assert why_stale(project) is None


def test_a_sparse_checkout_without_the_agents_code_is_graded_unless_the_change_edits_it(project):
    record(project.write("bots/one.py", CODE), function="bots.one:answer").branch_off()
    project.git("sparse-checkout", "set", "cases")
    assert (project.folder / "bots/one.py").exists() is False
    assert project.against_main().code == 0

    project.git("sparse-checkout", "disable")
    project.append("bots/one.py", "# edited").commit()
    project.git("sparse-checkout", "set", "cases")

    assert "`bots/one.py` has changed, and is not checked out here" in project.against_main().out


def test_a_built_script_is_not_the_agents_own_code(project):
    project.write(".gitignore", "dist").write("dist/bot.py", SCRIPT).commit()

    assert why_stale(record(project, command="python3 dist/bot.py").append("dist/bot.py", "# rebuilt")) is None


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("pattern", ["prompts", "prompts/**", "prompts/*", "."])
def test_hidden_files_are_watched_and_leftovers_are_not(project, pattern, in_git):
    project.write("prompts/main.txt", "a").write("prompts/.rules", "a").write("prompts/.more/b.txt", "a")
    if in_git:
        project.commit()
    record(project, watch=pattern)
    for leftover in (".DS_Store", ".main.txt.swp", ".env", "__pycache__/x.bin", ".mypy_cache/x"):
        project.write(f"prompts/{leftover}", "x")
    assert why_stale(project) is None

    project.write("prompts/.rules", "b").write("prompts/.new", "b")
    shutil.rmtree(project.folder / "prompts/.more")

    assert why_stale(project) == "`prompts/.more/b.txt` is gone, `prompts/.new` is new, `prompts/.rules` has changed"


def test_a_first_hidden_file_is_noticed(project):
    record(project.write("prompts/main.txt", "a"), watch="prompts")

    assert why_stale(project.write("prompts/.rules", "a")) == "`prompts/.rules` is new"


def test_what_git_tracks_is_watched_whatever_its_name(project):
    project.write("prompts/.env", "a").write("prompts/node_modules/x.js", "a").commit()
    record(project, watch="prompts").write("prompts/.env", "b").write("prompts/node_modules/x.js", "b")

    assert why_stale(project) == "`prompts/.env` has changed, `prompts/node_modules/x.js` has changed"


def test_a_folder_of_built_files_is_watched_although_git_ignores_them(project):
    project.write("built/.gitignore", "*\n!.gitignore").write("built/prompt.txt", "a").commit()

    assert why_stale(record(project, watch="built").write("built/prompt.txt", "b")) == "`built/prompt.txt` has changed"


def test_among_many_files_the_folder_is_named(project):
    for number in range(600):
        project.write(f"prompts/{number % 3}/{number}.txt", "a")

    assert why_stale(record(project, watch="prompts").write("prompts/1/1.txt", "b")) == "`prompts/1/` has changed"


def test_links_that_lead_back_end_the_walk_on_both_sides(project):
    project.write("prompts/main.txt", "a").write("shared/tone.txt", "a").write(".gitignore", "*.log")
    for name, target in {"again": ".", "once-more": "../prompts", "a-shared": "../shared"}.items():
        (project.folder / "prompts" / name).symlink_to(target)
    project.write("cases/a.json", "{}")
    (project.folder / "cases/self").symlink_to(".")
    (project.folder / "cases/self2").symlink_to(".")
    project.commit()
    record(project, watch="prompts").branch_off().write("prompts/z.log", "x").write("shared/z.log", "x")

    done = project.against_main()

    assert (done.code, done.results["notes"]) == (0, [])
    assert why_stale(project.write("shared/tone.txt", "b")) == "`prompts/a-shared/tone.txt` has changed"


def test_a_submodules_files_are_watched_and_its_ignored_ones_are_not(project):
    project.write("prompts/inner/main.txt", "a").write("prompts/inner/.gitignore", "*.log")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Prompts"]):
        git(project.folder / "prompts/inner", *step)
    project.commit()
    assert why_stale(record(project, watch="prompts").write("prompts/inner/a.log", "x")) is None

    assert why_stale(project.write("prompts/inner/main.txt", "b")) == "`prompts/inner/main.txt` has changed"


def as_format_1(project, *paths):
    """The recording as the first release stamped it, which saw only these files."""
    (entry,) = json.loads(project.read("r.json"))["responses"]
    of_case, _, of_agent = entry["stamp"].split("-")[:3]
    watched = fingerprint({path: fingerprint(project.read(path)) for path in paths})
    return project.write("r.json", responses(a={**ANSWER, "stamp": f"{of_case}-{watched}-{of_agent}"}))


@pytest.mark.parametrize("edited", ["agent.py", "prompts/.rules"])
def test_a_released_recording_stays_fresh_until_a_change_edits_what_it_misses(project, edited):
    project.write("agent.py", CODE).write("prompts/main.txt", "a").write("prompts/.rules", "a")
    as_format_1(record(project, function="agent:answer", watch="prompts"), "prompts/main.txt").branch_off()
    assert "recorded 0 replies" in project.sturdy("record").out
    assert (project.git("status", "--porcelain", "r.json"), project.against_main().results["notes"]) == ("", [])

    done = project.append(edited, "# edited").against_main()

    assert done.code == 2
    assert f"an earlier release made it, which lists no inputs, and `{edited}` has changed" in done.out
    assert why_stale(project.write("prompts/main.txt", "b")) == "`watch`, or a file in it, has changed"


@pytest.mark.parametrize("command", ["run", "record"])
def test_a_released_recording_is_not_taken_for_fresh_when_git_cannot_list_the_edits(project, command):
    project.write("agent.py", CODE).write("prompts/main.txt", "a")
    as_format_1(record(project, function="agent:answer", watch="prompts"), "prompts/main.txt").branch_off()
    recorded = project.read("r.json")

    done = project.append("agent.py", "# edited").write(".git/index", "cut short").sturdy(command)

    assert (done.code, project.read("r.json")) == (2, recorded)
    assert "Git cannot say which files have changed" in done.out + done.err


def test_a_released_recording_that_counted_ignored_files_behind_a_link_is_stale_once(project):
    project.write("shared/tone.txt", "a").write("prompts/zone/z.log", "a").write(".gitignore", "*.log")
    (project.folder / "prompts/link").symlink_to("../shared")
    project.commit()

    as_format_1(record(project, watch="prompts"), "prompts/link/tone.txt", "prompts/zone/z.log")

    assert why_stale(project) == "`watch`, or a file in it, has changed"
    assert (project.sturdy("record").code, why_stale(project)) == (0, None)


def test_dropping_the_agent_does_not_hide_an_edit_to_it(project):
    record(project.write("agent.py", CODE), function="agent:answer").branch_off()
    project.write("sturdy.yml", "responses: r.json").append("agent.py", "# edited")

    done = project.against_main()

    assert (done.code, "`agent.py` has changed" in done.out) == (2, True)
