"""The package as a user installs it, far from this checkout."""

import json
import sys

import pytest

from tests.support.project import ENVIRON, ROOT

from .interpreters import newest_python, oldest_python
from .programs import attempt, output_of

pytestmark = pytest.mark.real

SIZE_LIMIT = 60_000_000

# Every file that pip recorded, with the bytecode that it compiled.
MEASURE = """
from importlib.metadata import distributions
ours = [each for each in distributions() if each.metadata["Name"] not in ("pip", "setuptools")]
print(sum(file.locate().stat().st_size for each in ours for file in each.files))
"""


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built through the source distribution, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    output_of(sys.executable, "-m", "build", "--outdir", folder, source.folder, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def git_url(source):
    return f"git+{source.folder.as_uri()}"


@pytest.fixture(scope="module", params=[oldest_python, newest_python])
def python(request):
    return request.param()


@pytest.fixture(scope="module", params=["wheel", "git_url"])
def installed(request, python, tmp_path_factory):
    """The `bin` folder of a new environment."""
    folder = tmp_path_factory.mktemp("environment")
    output_of(python, "-m", "venv", folder)
    output_of(folder / "bin/pip", "install", request.getfixturevalue(request.param), cwd=folder)
    return folder / "bin"


def test_init_and_run_work(installed, project):
    def sturdy(*arguments):
        return attempt(installed / "sturdy", *arguments, cwd=project.folder, env=ENVIRON)

    started = sturdy("init")
    assert started.returncode == 0, started.stderr
    assert "sturdybench/action@v1" in project.read(".github/workflows/sturdy.yml")
    run = sturdy("run", "--report", "results.json")
    assert run.returncode == 0, run.stdout + run.stderr
    results = json.loads(project.read("results.json"))
    assert results["passed"] == results["total"] > 0

    spoilt = results["cases"][0]["id"]
    project.branch_off().respond(spoilt, f"recordings/{spoilt}.json", text="")
    run = sturdy("run", "--base", "main", "--report", "summary.md", "--report", "report.html")
    assert run.returncode == 1, run.stdout + run.stderr
    assert "1 regression" in project.read("summary.md")
    assert "function applyFilters" in project.read("report.html")  # the script was packaged too


def test_the_whole_shipped_suite_is_packaged(installed, project):
    for arguments in (("init", "--full"), ("run",)):
        done = attempt(installed / "sturdy", *arguments, cwd=project.folder, env=ENVIRON)
        assert done.returncode == 0, done.stdout + done.stderr

    copied, shipped = ({path.name for path in (folder / "cases").iterdir()} for folder in (project.folder, ROOT))
    assert copied == shipped


def test_the_entry_point_of_the_action_is_installed(installed, project):
    done = attempt(installed / "sturdy-action", cwd=project.folder, env=ENVIRON)

    assert done.returncode == 2
    assert "use `sturdy run`" in done.stdout


def test_the_installed_size_with_dependencies_is_under_60_mb(installed):
    size = int(output_of(installed / "python", "-I", "-c", MEASURE))

    print(f"{size / 1e6:.1f} MB on {output_of(installed / 'python', '--version')}")
    assert 1_000_000 < size < SIZE_LIMIT


def test_without_the_extra_a_meaning_check_names_the_command_that_installs_it(installed):
    done = attempt(installed / "sturdy", "run", cwd=ROOT / "examples/meaning", env=ENVIRON)

    assert (done.returncode, "run `pip install '.[meaning]'`" in done.stderr) == (2, True), done.stderr
