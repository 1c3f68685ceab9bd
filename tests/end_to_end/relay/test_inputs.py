"""A recording finds its agent's inputs by itself."""

import json
import shutil

import pytest

from tests.support.cases import must_answer, suite
from tests.support.project import ROOT, Project
from tests.support.shop import stale

NO_PYTHON = ("--python", "no-such-python")
REPLY = "\ndef answer(case):\n    return 'A seabird'\n"


def recorded(project, code="", **settings):
    """An agent with no model, so that nothing is replayed and each message names the files."""
    settings = settings if "command" in settings else {"function": "agent:answer", **settings}
    project.write("agent.py", code + REPLY).write("cases/a.json", suite(must_answer("a")))
    project.write("sturdy.yml", {"responses": "recordings/", "repeats": 1, "no-audit": True, **settings})
    project.write(".gitignore", "__pycache__\nbuilt\n.env\n")
    done = project.sturdy("record")
    assert done.code == 0, done.err
    project.branch_off()
    assert why_stale(project) is None
    return project


def why_stale(project, *flags):
    reason = stale(project.run(*flags)).get("a")
    return reason and reason.removeprefix("the recording is stale: ").partition(". Run")[0]


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("import shop.rules", "shop/rules.py"),
        ("import runpy; runpy.run_path('shop/rules.py')", "shop/rules.py"),
        ("open('prompts/main.txt').close()", "prompts/main.txt"),
        ("import os; os.close(os.open('prompts/main.txt', os.O_RDWR))", "prompts/main.txt"),
        ("import sqlite3; sqlite3.connect('prompts/main.txt')", "prompts/main.txt"),
        ("open('README.md').close()", "README.md"),
        ("open('built/prompt.txt').close()", "built/prompt.txt"),
        ("import subprocess; subprocess.run(['cat', 'prompts/main.txt'])", "prompts/main.txt"),
        ("import multiprocessing as m; m.get_context('fork').Process(target=int).start()", "prompts/main.txt"),
        ("", "uv.lock"),
        ("", "requirements/dev.txt"),
        ("import shop.rules", "shop/package-lock.json"),
    ],
)
def test_what_a_function_reads_is_an_input(project, code, path):
    recorded(project.write("shop/rules.py", "").write(path, "# one\n"), code)

    assert why_stale(project.append(path, "# two\n")) == f"`{path}` has changed"


@pytest.mark.parametrize("cache", ["", "../cache"])
def test_a_module_is_an_input_although_python_reads_only_its_bytecode(project, cache):
    recorded(project.write("rules.py", ""), "import rules")
    for _ in range(2):
        shutil.rmtree(project.folder / "recordings")
        project.sturdy("record", PYTHONPYCACHEPREFIX=cache and str(project.folder.with_name("cache")))
    assert list(project.folder.glob(f"{cache or '__pycache__'}/**/rules.*.pyc"))

    assert why_stale(project.append("rules.py", "# edited")) == "`rules.py` has changed"


@pytest.mark.parametrize(
    ("code", "path", "reason"),
    [
        ("import glob; glob.glob('prompts/*')", "prompts/more.txt", "`prompts/*` has changed"),
        ("import os; os.path.exists('local.txt')", "local.txt", "`local.txt` is new"),
        ("import pathlib; pathlib.Path('local.txt').is_file()", "local.txt", "`local.txt` is new"),
        ("try: open('local.txt')\nexcept OSError: pass", "local.txt", "`local.txt` is new"),
        ("try: import local\nexcept ImportError: pass", "local.py", "`local.py` is new"),
        (
            "import importlib\ntry: importlib.import_module('local')\nexcept ImportError: pass",
            "local.py",
            "`local.py` is new",
        ),
        ("import os; os.path.isdir('skills')", "skills/a.md", "`skills` is new"),
        ("import rules", "rules/__init__.py", "`rules/__init__.py` is new"),
        ("", "agent/__init__.py", "`agent/__init__.py` is new"),
        ("", "requirements.txt", "`requirements.txt` is new"),
    ],
)
def test_so_is_what_it_looks_for(project, code, path, reason):
    recorded(project.write("prompts/main.txt", "a").write("rules.py", ""), code).write(path, "").commit()

    assert why_stale(project) == reason


@pytest.mark.parametrize(("link", "path"), [("now.txt", "now.txt"), ("now", "now/a.txt")])
def test_so_is_where_a_link_leads(project, link, path):
    project.write("one/a.txt", "1").write("two/a.txt", "2")
    targets = [name if link == "now" else f"{name}/a.txt" for name in ("one", "two")]
    (project.folder / link).symlink_to(targets[0])
    recorded(project, f"import pathlib; pathlib.Path({path!r}).resolve().read_text()")

    (project.folder / link).unlink()
    (project.folder / link).symlink_to(targets[1])

    assert why_stale(project) == f"`{link}` has changed"


def test_and_a_file_that_requirements_include(project):
    recorded(project.write("requirements.txt", "-r deps/prod.txt").write("deps/prod.txt", "-c ../requirements.txt"))

    assert why_stale(project.append("deps/prod.txt", "\nleft-pad")) == "`deps/prod.txt` has changed"


@pytest.mark.parametrize("path", ["texts/license_renewal.txt", "skills/changelog.md", "readme_writer.md", "readme.js"])
def test_a_prompt_that_is_named_like_a_paper_is_an_input_of_a_command(project, path):
    recorded(project.write("bots/reply.json", '"A seabird"').write(path, "a"), **COMMAND)

    assert why_stale(project.write(path, "b")) == f"`{path}` has changed"


def test_what_a_function_does_not_read_is_none(project):
    code = "import platform; platform.platform(); open('../log', 'a').close(); open('.env').close()"
    recorded(project.write(".env", "A=1").write("unused.py", ""), code)

    for path in ("README.md", "unused.py", "docs/new.md", ".env", "tests/test_it.py"):
        project.write(path, "# edited").commit()

    assert why_stale(project) is None


def test_a_file_that_git_ignores_may_be_missing_on_another_machine(project):
    project.commit()
    recorded(project.write("built/prompt.txt", "a"), "open('built/prompt.txt').close()")
    (project.folder / "built/prompt.txt").unlink()

    assert why_stale(project) is None


def test_in_a_larger_repository_shared_code_and_the_lock_file_count(project):
    project.write("lib/rules.py", "").write("uv.lock", "1").write("other/uv.lock", "1").commit()
    inner = Project(project.folder / "agents/mail")
    inner.write("agent.py", f"import sys; sys.path.append('../../lib'); import rules{REPLY}")
    inner.write("cases/a.json", suite(must_answer("a"))).write("sturdy.yml", "function: agent:answer\nresponses: r/")
    inner.sturdy("record")
    assert why_stale(inner.write("../../other/uv.lock", "2")) is None

    project.write("lib/rules.py", "# edited").write("uv.lock", "2")

    assert why_stale(inner) == "`../../lib/rules.py` has changed, `../../uv.lock` has changed"


COMMAND = {"command": "cat bots/reply.json"}


def test_a_command_depends_on_every_tracked_file_but_the_papers(project):
    project.write("bots/reply.json", '"A seabird"').write("license.py", "").write("notes/a.txt", "")
    recorded(project, **COMMAND)
    for path in ("README.md", "docs/README.de.md", "CHANGELOG", "LICENSE-MIT", ".github/workflows/ci.yml"):
        project.write(path, "edited")
    project.write("cases/b.json", suite(must_answer("b"))).run("--report", "report.html")
    project.commit()
    assert why_stale(project.write("scratch.txt", "not in git")) is None

    project.write("license.py", "# edited").write("notes/b.txt", "").git("add", "notes/b.txt")
    (project.folder / "notes/a.txt").unlink()

    assert why_stale(project) == "`license.py` has changed, `notes/a.txt` is gone, `notes/b.txt` is new"


def test_watch_bounds_a_command_but_for_its_dependencies(project):
    recorded(project.write("bots/reply.json", '"A seabird"').write("yarn.lock", "1"), **COMMAND, watch="bots")

    assert why_stale(project.append("agent.py", "# edited")) is None
    assert why_stale(project.write("yarn.lock", "2")) == "`yarn.lock` has changed"


def test_a_scratch_file_that_was_never_committed_is_not_missed(project):
    recorded(project.write("bots/reply.json", '"A seabird"'), **COMMAND).write("scratch.txt", "a").sturdy(
        "record", "--force"
    )
    (project.folder / "scratch.txt").unlink()
    project.commit()
    assert why_stale(project) is None

    project.git("rm", "bots/reply.json")
    project.commit()

    assert why_stale(project) == "`bots/reply.json` is gone"


def test_a_file_that_is_edited_while_the_agent_runs_is_not_taken_as_recorded(project):
    project.write("prompt.txt", "a").write("bots/reply.json", '"A seabird"').commit()
    project.write("cases/a.json", suite(must_answer("a")))
    project.write(
        "sturdy.yml", "responses: r/\nrepeats: 1\ncommand: sleep 0.05; echo b > prompt.txt; cat bots/reply.json"
    )

    assert (project.sturdy("record").code, why_stale(project)) == (0, "`prompt.txt` has changed")


def test_among_many_tracked_files_a_folder_stands_for_its_own(project):
    for number in range(600):
        project.write(f"data/{number % 3}/{number}.txt", "a")
    project.write("bots/reply.json", '"A seabird"').commit()
    recorded(project, **COMMAND).sturdy("record", "--force")

    assert len(next(project.folder.glob("recordings/_shared/inputs-*")).read_text().splitlines()) < 12
    assert why_stale(project.write("data/1/1.txt", "b")) == "`data/1/` has changed"


def edit_entries(project, path, change):
    entries = json.loads(project.read(path))["responses"]
    change(entries)
    return project.write(path, {"responses": entries})


EDITS = {
    "a reply": lambda entries: entries[0].update(text="A gull"),
    "a trial": lambda entries: entries.pop(),
    "a reply and its seal": lambda entries: [each.update(text="A gull") or each.pop("_seal", 0) for each in entries],
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("agent", [{"function": "agent:answer"}, {"function": None, "agent": "echo"}])
def test_an_edited_reply_is_stale(project, edit, agent):
    recorded(project, repeats=2, **agent, **{"fail-on": "never"})

    assert why_stale(edit_entries(project, "recordings/a.json", EDITS[edit]))


def test_a_note_or_a_new_name_is_no_edit(project):
    recorded(project).edit("cases/a.json", '"id": "a"', '"id": "b"')

    edit_entries(project, "recordings/a.json", lambda entries: entries[0].update(case_id="b", notes="Ours", _by="us"))

    assert project.run().code == 0


@pytest.fixture(params=["format-2", "format-4"])
def released(request, project):
    """A function's recording and a command's, as earlier releases made them."""
    for path in (ROOT / "tests/stored" / request.param).rglob("*.*"):
        project.write(path.relative_to(ROOT / "tests/stored" / request.param), path.read_bytes())
    project.write("helpers.py", "").write("requirements.txt", "a==1").branch_off()
    assert not stale(project.against_main())
    return project


@pytest.mark.parametrize("path", ["helpers.py", "requirements.txt"])
def test_an_older_recording_is_stale_when_the_change_edits_an_input(released, path):
    assert not stale(released.write("README.md", "More").against_main())

    uncommitted = released.write(path, "# edited").run()
    released.commit()

    for done in (uncommitted, released.against_main()):
        assert len(stale(done)) == done.results["total"]
        assert f"which lists no inputs, and `{path}` has changed. Run `sturdy record --force`" in done.out


def test_an_older_recording_is_stale_when_the_change_edits_a_reply(released):
    edit_entries(released, "responses.json", lambda entries: entries[0].update(usage={"input_tokens": 1}))

    [reason] = stale(released.against_main()).values()

    assert reason.startswith("the recording is stale: its replies were edited")


def test_record_renews_an_older_recording_only_once_an_input_is_newer(project):
    for path in (ROOT / "tests/stored/format-5").rglob("*.*"):
        project.write(path.relative_to(ROOT / "tests/stored/format-5"), path.read_bytes())
    assert "recorded 0 replies" in project.branch_off().sturdy("record").out

    project.write("prompt.txt", "new").commit()

    assert "kept 0" in project.sturdy("record").out
    assert not stale(project.against_main())
