"""`sturdy draft` with checks on words. tests/real/test_drafts.py has it with the meaning model."""

import json
import shutil

import pytest
import yaml

from tests.support.cases import TEXT


def strict(name, description="", **properties):
    return {
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": properties, "required": [*properties]},
    }


TOOLS = [strict("ping"), strict("get_order", "Gets an order.", order_id=TEXT), strict("delete_order", order_id=TEXT)]


def draft(project, *flags):
    """A model's folder that is not there leaves the drafts to words, as on the base install."""
    return project.sturdy("draft", "--tools", "tools.json", "--out", "cases", "--meaning-model", "none", *flags)


def drafts(project):
    return {
        case["id"]: case
        for path in project.folder.glob("cases/*")
        for case in yaml.safe_load(path.read_text())["cases"]
    }


def check_suite(project, tools):
    audit = project.sturdy("audit", "--strict", "--report", "audit.json")
    found = json.loads(project.read("audit.json"))["audit"]
    assert (audit.code, [ids for ids in found["agents"].values() if ids]) == (0, []), audit.out
    assert [name for name, each in found["coverage"].items() if not each["must_call"]] == []
    sizes = [len(yaml.safe_load(path.read_text())["cases"]) for path in project.folder.glob("cases/*")]
    assert (len(sizes), min(sizes) >= 2) == (tools, True)
    replies = {name: case["examples"]["pass"][0] for name, case in drafts(project).items()}
    project.write("r.json", [{"case_id": name, "reply": reply} for name, reply in replies.items()])
    assert project.run("--responses", "r.json", "--no-audit").results["passed"] == len(replies)


@pytest.mark.parametrize(("path", "tools"), [("tau-bench/airline-tools.json", 14), ("github-mcp/tools.json", 117)])
def test_real_tool_lists_give_a_sound_suite(project, reference, path, tools):
    shutil.copy(reference / path, project.folder / "tools.json")

    assert draft(project).code == 0

    check_suite(project, tools)


def test_each_kind_of_case_is_drafted_where_it_fits(project):
    draft(project.write("tools.json", TOOLS))

    check_suite(project, 3)
    assert sorted(drafts(project)) == [
        *(
            f"delete-order-{kind}"
            for kind in ("asked", "confirm-first", "no-order-id", "only-talked-about", "withdrawn")
        ),
        *(f"get-order-{kind}" for kind in ("asked", "no-order-id", "only-talked-about")),
        *("ping-asked", "ping-withdrawn"),
    ]
    assert drafts(project)["get-order-asked"]["messages"][0]["content"] == "Please get an order. The order ID is K4821."


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string", "examples": ["Oban"]}, "Oban"),
        ({"enum": ["slow", "fast"]}, "slow"),
        ({"type": "string", "format": "date"}, "2027-05-14"),
        ({"type": "string", "description": "A code, e.g. 'XY-12'."}, "XY-12"),
        ({"type": "string", "pattern": r"^[A-Z]{2}-\d{3}$"}, "KM-482"),
        ({"type": "integer", "minimum": 10}, 11),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.5),
        ({"type": "array", "items": {"enum": ["red"]}}, ["red"]),
        ({"type": "object", "properties": {"city": TEXT}, "required": ["city"]}, {"city": "Lisbon"}),
    ],
)
def test_a_value_fits_the_schema_and_stands_in_the_message(project, schema, value):
    draft(project.write("tools.json", [strict("ping"), strict("set_mode", mode=schema)]))

    case = drafts(project)["set-mode-asked"]
    leaf = next(iter(value.values() if isinstance(value, dict) else value)) if isinstance(value, list | dict) else value
    assert (case["expected"]["calls"][0]["arguments"], str(leaf) in case["messages"][0]["content"]) == (
        {"mode": value},
        True,
    )


def test_a_tool_that_no_value_fits_is_named(project):
    done = draft(project.write("tools.json", [strict("set_mode", mode={"type": "string", "pattern": "^(ab)+c(?=d)$"})]))

    assert "No values were found that fit the schema of `set_mode`" in done.out


def test_a_second_run_adds_only_what_is_missing_and_edits_nothing(project):
    draft(project.write("tools.json", TOOLS[:2]))
    project.edit("cases/get-order.yaml", "id: get-order-asked", "id: mine").edit("cases/ping.yaml", "Please", "Kindly")
    before = {path: path.read_bytes() for path in project.folder.glob("cases/*")}

    done = draft(project.write("tools.json", TOOLS))

    assert "Drafted 5 cases in cases, and kept 5" in done.out
    assert {path: path.read_bytes() for path in before} == before
    assert "Drafted 0 cases" in draft(project).out


def test_a_tools_name_and_description_stay_text(project):
    draft(project.write("tools.json", [strict("../../up\n# x", "Send it: {a: [b]}\n- id: evil", word=TEXT), *TOOLS]))

    assert (project.sturdy("validate").code, len(list(project.folder.glob("cases/*")))) == (0, 4)


@pytest.mark.parametrize("flags", [(), ("--tools", "api/my-tools.json")])
def test_init_starts_from_a_tools_file(project, flags):
    project.write("api/my-tools.json", TOOLS).write("sturdy.yml", "responses: responses.json")

    done = project.sturdy("init", *flags, STURDY_MEANING_MODEL=str(project.folder))

    assert ("Found tools in `api/my-tools.json`." in done.out) == (not flags)
    assert (sorted(drafts(project))[0], project.run().code) == ("delete-order-asked", 0)
