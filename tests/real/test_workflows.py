"""actionlint, zizmor and GitHub's schemas, on every workflow that we run, ship or print."""

import re
import shutil
import sys
import textwrap

import pytest

from tests.support.project import ENVIRON, ROOT, Project

from .installing import conda_tool
from .programs import attempt

pytestmark = pytest.mark.real

ACTIONS = ("action.yml", "host/action.yml")
STARTER = ROOT / "sturdy_action/starter/workflow.yml"
# Projects for which `init` writes other steps.
STARTED = [
    *(("function: app:agent", file) for file in ("uv.lock", "poetry.lock", "pyproject.toml", "README.md")),
    ("command: node agent.js", "package-lock.json"),
]


def workflows_in(page):
    blocks = re.findall(r"^ *```ya?ml\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [
        text
        for text in map(textwrap.dedent, blocks)
        if all(re.search(rf"^{key}:", text, re.MULTILINE) for key in ("on", "jobs"))
    ]


def users_workflows():
    examples = sorted(ROOT.glob("examples/workflows/*.yml"))
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return {
        "starter.yml": STARTER.read_text(encoding="utf-8"),
        **{f"example-{path.name}": path.read_text(encoding="utf-8") for path in examples},
        **{
            f"{page.parent.name}-{page.stem}-{n}.yml": text
            for page in pages
            for n, text in enumerate(workflows_in(page), 1)
        },
    }


@pytest.fixture
def gathered(tmp_path):
    """A repository with both actions and all the workflows, where the linters look for them."""
    project = Project(tmp_path / "gathered")
    shutil.copytree(ROOT / ".github", project.folder / ".github")
    for path in (*ACTIONS, "Dockerfile"):
        project.write(path, (ROOT / path).read_bytes())
    for number, (agent, file) in enumerate(STARTED):
        started = Project(tmp_path / f"started-{number}").write("sturdy.yml", agent).write(file, "")
        started.sturdy("init")
        project.write(f".github/workflows/started-{number}.yml", started.read(".github/workflows/sturdy.yml"))
    for name, text in users_workflows().items():
        project.write(f".github/workflows/{name}", text)
    project.commit()
    return project


def workflow_files(project):
    return sorted(project.folder.glob(".github/workflows/*"))


def actionlint(project):
    # It checks inputs and outputs only for an action that it can read.
    for path in workflow_files(project):
        text = path.read_text(encoding="utf-8")
        path.write_text(re.sub(r"uses: sturdybench/action/?(host)?@v1", r"uses: ./\1", text), encoding="utf-8")
    return [conda_tool("actionlint")]


def zizmor(project):
    options = ["--offline", "--strict-collection", "--config=.github/zizmor.yml"]
    return [conda_tool("zizmor"), *options, *ACTIONS, *workflow_files(project)]


def workflow_schema(project):
    return schema_check("github-workflows", workflow_files(project))


def action_schema(_):
    return schema_check("github-actions", ACTIONS)


def schema_check(name, files):
    return [sys.executable, "-m", "check_jsonschema", f"--builtin-schema=vendor.{name}", *files]


def lint(linter, project):
    done = attempt(*linter(project), cwd=project.folder, env={**ENVIRON, "HOME": str(project.folder.parent)})
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("linter", [actionlint, zizmor, workflow_schema, action_schema])
def test_everything_passes(linter, gathered):
    code, findings = lint(linter, gathered)

    assert code == 0, findings


@pytest.mark.parametrize(
    ("linter", "path", "old", "new", "finding"),
    [
        (actionlint, ".github/workflows/starter.yml", "@v1\n", "@v1\n        with: {fail_on: never}\n", "fail_on"),
        (zizmor, ".github/workflows/starter.yml", "sturdybench/action@v1", "another/action@v1", "unpinned-uses"),
        (workflow_schema, ".github/workflows/starter.yml", "steps:", "stepz:", "starter.yml"),
        (action_schema, "host/action.yml", "using: composite", "using: compost", "host/action.yml"),
    ],
)
def test_a_mistake_is_found(linter, path, old, new, finding, gathered):
    code, findings = lint(linter, gathered.edit(path, old, new))

    assert code != 0
    assert finding in findings


def test_whole_workflows_are_taken_from_a_page_and_fragments_are_not(project):
    whole = "on: push\njobs: {}\n"
    project.write("page.md", f"```yaml\njobs: {{}}\n```\n\n- Then:\n  ```yaml\n{textwrap.indent(whole, '  ')}  ```\n")

    assert workflows_in(project.folder / "page.md") == [whole]
