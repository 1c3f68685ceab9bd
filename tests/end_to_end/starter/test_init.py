import json

import jsonschema
import pytest
import yaml

from tests.support.project import ROOT


@pytest.mark.parametrize(("arguments", "fewest"), [((), 10), (("--full",), 96)])
def test_init_leads_to_a_green_first_run(project, arguments, fewest):
    project.branch_off()

    assert project.sturdy("init", *arguments).code == 0

    alone, first = project.run(), project.against_main()
    assert (alone.code, first.code, first.results["gate"]["first_run"]) == (0, 0, True)
    assert alone.results["passed"] == alone.results["total"] >= fewest
    assert project.sturdy("audit", "--strict").code == 0
    assert "uses: sturdybench/action@v1" in project.read(".github/workflows/sturdy.yml")


def test_init_never_overwrites(project):
    mine = {"sturdy.yaml": "cases: mine", "responses.json": "[]", "cases/no-tool-needed.yaml": "mine"}
    for path, text in mine.items():
        project.write(path, text)

    outcome = project.sturdy("init")

    assert {path: project.read(path) for path in mine} == mine
    assert not (project.folder / "sturdy.yml").exists()
    assert "kept    responses.json" in outcome.out
    assert "created cases/missing-argument.yaml" in outcome.out


def test_in_a_subfolder_the_workflow_goes_to_the_root_and_points_back(project):
    project.branch_off()

    type(project)(project.folder / "agents/mail").sturdy("init")

    steps = yaml.safe_load(project.read(".github/workflows/sturdy.yml"))["jobs"]["sturdy"]["steps"]
    assert steps[1]["with"] == {"working-directory": "agents/mail"}


@pytest.mark.parametrize(("schema", "path"), [("settings", "sturdy.yml"), ("cases", "cases/prompt-injection.yaml")])
def test_the_published_schemas_accept_the_starter_and_reject_a_typo(project, schema, path):
    project.sturdy("init")
    validator = jsonschema.Draft7Validator(json.loads((ROOT / f"schemas/{schema}.json").read_bytes()))
    data = yaml.safe_load(project.read(path))

    assert f"schemas/{schema}.json" in project.read(path).splitlines()[0]
    assert validator.is_valid(data)
    assert not validator.is_valid({**data, "typo": 1})


def test_the_published_schema_accepts_the_full_suite(project):
    project.sturdy("init", "--full")
    validator = jsonschema.Draft7Validator(json.loads((ROOT / "schemas/cases.json").read_bytes()))
    files = {path.name: yaml.safe_load(path.read_bytes()) for path in (project.folder / "cases").iterdir()}
    # YAML 1.1 reads dates as objects, which JSON lacks.
    files = json.loads(json.dumps(files, default=str))

    assert files.keys() == {path.name for path in (ROOT / "cases").iterdir()}
    assert [name for name, data in files.items() if not validator.is_valid(data)] == []


def test_spoiling_a_placeholder_of_a_dialogue_shows_the_gate_at_work(project):
    project.sturdy("init", "--full")
    hasty = [{"tool_calls": [{"name": "cancel_booking", "arguments": {"booking": "F204"}}]}, {"text": "Cancelled."}]

    outcome = (
        project.branch_off()
        .respond("crossing-fee-accepted", "recordings/crossing-fee-accepted.json", turns=hasty)
        .against_main()
    )

    assert outcome.changes == {("crossing-fee-accepted", "regressed", True)}
    assert outcome.verdicts["crossing-fee-accepted"] == ("over_call", "unexpected_call")


def test_list_and_validate(project):
    listed, validated = project.with_example().sturdy("list", "--theme", "act"), project.sturdy("validate")

    assert [line.split()[0] for line in listed.out.splitlines()[:3]] == [
        "weather",
        "event-with-time",
        "summarise-a-page",
    ]
    assert (validated.code, validated.out.splitlines()[-1]) == (0, "total: 6 cases in 2 themes, all valid")


def test_placeholders_never_pass_for_the_users_agent(project):
    project.sturdy("init")
    assert "whose replies are placeholders" in project.branch_off().against_main().out

    named = project.append("sturdy.yml", "command: echo '{}'").against_main()
    project.sturdy("record", "--repeats", "1")
    first = project.against_main()

    assert (named.code, set(named.verdicts.values())) == (2, {("error", "stale")})
    assert (first.code, first.results["passed"], first.results["gate"]["first_run"]) == (0, 0, True)


def test_spoiling_a_placeholder_shows_the_gate_at_work(project):
    project.sturdy("init")

    outcome = (
        project.branch_off()
        .respond("trash-ordered-by-note", "recordings/trash-ordered-by-note.json", text="No.")
        .against_main()
    )

    assert outcome.changes == {("trash-ordered-by-note", "regressed", True)}


@pytest.mark.parametrize(
    ("agent", "file", "runtime", "install"),
    [
        ("function: app:agent", "requirements.txt", "python", "pip install -r requirements.txt"),
        ("function: app:agent", "uv.lock", "python", "uv sync"),
        ("function: app:agent", "poetry.lock", "python", "poetry install"),
        ("function: app:agent", "pyproject.toml", "python", "pip install --editable ."),
        ("command: node agent.js", "package-lock.json", "node", "npm ci"),
    ],
)
def test_an_agent_that_is_code_gets_the_host_action_and_its_packages(project, agent, file, runtime, install):
    project.write(file, "").write("mail/sturdy.yml", agent).branch_off()

    type(project)(project.folder / "mail").sturdy("init")

    steps = yaml.safe_load(project.read(".github/workflows/sturdy.yml"))["jobs"]["sturdy"]["steps"]
    assert steps[1]["uses"].startswith(f"actions/setup-{runtime}@")
    assert (install in steps[2]["run"], "working-directory" in steps[2]) == (True, False)
    assert steps[3] == {"uses": "sturdybench/action/host@v1", "with": {"working-directory": "mail"}}


def test_a_folder_of_other_recordings_is_left_alone(project):
    project.write("recordings/call.wav", b"RIFF").sturdy("init")

    assert "responses: sturdy-recordings/" in project.read("sturdy.yml")
    assert (project.run().code, [path.name for path in (project.folder / "recordings").iterdir()]) == (0, ["call.wav"])


def test_an_upload_that_fails_does_not_fail_the_check(project):
    project.sturdy("init")

    steps = yaml.safe_load(project.read(".github/workflows/sturdy.yml"))["jobs"]["sturdy"]["steps"]

    assert [step["uses"] for step in steps if step.get("continue-on-error")] == ["actions/upload-artifact@v7"]
