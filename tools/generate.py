"""Writes the files that restate the settings and the case format: `python tools/generate.py`.

A test fails while any of them is out of date.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from sturdy_action.action.step import SETTING_INPUTS
from sturdy_action.core import REMARK_KEYS
from sturdy_action.model import MEASURES, Accept, Budgets
from sturdy_action.settings import SETTINGS
from sturdy_action.suite import case_file_schema

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "# Written by tools/generate.py.\n"

# Each with its default.
OWN_INPUTS = {
    "github-token": ("Reads the base and artifacts, and posts the comment.", "${{ github.token }}"),
    "working-directory": ("The folder with `sturdy.yml`, from the workspace. Settings' paths start there.", "."),
    "comment": ("Whether to comment on the pull request.", "true"),
    "name": ("Keeps this action's comment apart from others, as in a matrix. Default: `working-directory`.", None),
    "output-dir": (
        "Where `report.html` and the other reports go, from the workspace.",
        "sturdy-report",
    ),
    "results": ("Shards' results to merge in place of a run; on `workflow_run`, `artifact:NAME`.", None),
}
OUTPUTS = {
    "blocked": "`true` if the action fails, with exit code 1 or 2.",
    "passed": "The number of cases that passed.",
    "total": "The number of cases.",
    "regressions": "The number of cases with a change for the worse that is not accepted, whatever `fail-on` is.",
    "directions": "Failures by direction, as a JSON object.",
    "deltas": "The change in each direction against the base, as a JSON object; `null` with no base.",
    "results": "The path of the results file, from the workspace.",
    "junit": "The path of the JUnit report, from the workspace.",
    "html": "The path of the HTML report, from the workspace.",
}


def about(name: str) -> str:
    text, options = SETTINGS[name].meta("description"), [f"`{option}`" for option in SETTINGS[name].choices]
    return f"{text} One of {', '.join(options)}." if options else text


def setting_schema(name: str) -> dict[str, Any]:
    setting = SETTINGS[name]
    if setting.kind is Accept:
        entry = msgspec.json.schema(Accept)["$defs"]["Accept"]
        entry["properties"]["case"] = {"type": ["string", "integer"]}
        return {"type": "array", "items": {**entry, "additionalProperties": False}}
    if setting.kind == Budgets:
        share = {"type": ["number", "string"], "minimum": 0, "pattern": "%$"}
        return {"type": "object", "properties": dict.fromkeys(MEASURES, share), "additionalProperties": False}
    if setting.is_list:  # one item stands for a list, and YAML takes some names for numbers
        item = {"type": ["string", "integer"]}
        return {"anyOf": [item, {"type": "array", "items": item}]}
    schema = msgspec.json.schema(setting.declared)
    return {key: value for key, value in schema.get("anyOf", [schema])[0].items() if key != "title"}


def settings_schema() -> dict[str, Any]:
    names = [name for name in SETTINGS if name != "shard"]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sturdy.yml",
        "type": "object",
        "properties": {
            name: {"description": SETTINGS[name].meta("description"), **setting_schema(name)} for name in names
        },
        "patternProperties": {REMARK_KEYS: {}},
        "additionalProperties": False,
    }


def inputs() -> dict[str, tuple[str, str | None]]:
    # A setting has no default here, since that would override `sturdy.yml`.
    return {**OWN_INPUTS, **{name: (about(name), None) for name in SETTING_INPUTS}}


def metadata(name: str, description: str, *, composite: bool) -> str:
    text = f"{NOTICE}name: {name}\ndescription: {description}\nbranding:\n  icon: shield\n  color: green\n\ninputs:\n"
    for key, (purpose, default) in inputs().items():
        text += f"  {key}:\n    description: {json.dumps(purpose)}\n"
        text += f"    default: {json.dumps(default)}\n" if default else ""
    text += "\noutputs:\n"
    for key, purpose in OUTPUTS.items():
        text += f"  {key}:\n    description: {json.dumps(purpose)}\n"
        text += f"    value: ${{{{ steps.sturdy.outputs.{key} }}}}\n" if composite else ""
    return text


def container_action() -> str:
    description = (
        "Test a whole AI agent's tool use on every pull request, against stubbed tools, and block regressions."
    )
    return (
        metadata("Sturdy agent tool calls", description, composite=False)
        + "\nruns:\n  using: docker\n  image: Dockerfile\n"
    )


def host_action() -> str:
    description = "The same gate with no container, for agents that need the job's own runtimes and packages."
    passed_on = "".join(f"        INPUT_{key.upper()}: ${{{{ inputs.{key} }}}}\n" for key in inputs())
    return metadata("Sturdy agent tool calls (host)", description, composite=True) + (
        "\nruns:\n  using: composite\n  steps:\n    - id: sturdy\n      shell: bash\n"
        f'      run: bash "$GITHUB_ACTION_PATH/run.sh"\n      env:\n{passed_on}'
    )


def with_tables(page: str, **tables: list[tuple[str, str]]) -> str:
    """The page, with the rows after each `<!-- name -->` line and its table's heading replaced."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, rows in tables.items():
        lines = "".join(f"| `{key}` | {purpose} |\n" for key, purpose in rows)
        start, end = next(re.finditer(rf"<!-- {name} -->\n\|.*\n\|.*\n((?:\|.*\n)*)", text)).span(1)
        text = text[:start] + lines + text[end:]
    return text


def generated_files() -> dict[str, str]:
    own = [
        (key, f"{purpose} Default: `{default}`." if default else purpose)
        for key, (purpose, default) in OWN_INPUTS.items()
    ]
    return {
        "action.yml": container_action(),
        "host/action.yml": host_action(),
        "schemas/cases.json": json.dumps(case_file_schema(), indent=2) + "\n",
        "schemas/settings.json": json.dumps(settings_schema(), indent=2) + "\n",
        "docs/reference/settings.md": with_tables(
            "docs/reference/settings.md", settings=[(name, about(name)) for name in SETTINGS]
        ),
        "docs/reference/action.md": with_tables("docs/reference/action.md", inputs=own, outputs=list(OUTPUTS.items())),
    }


if __name__ == "__main__":
    for path, content in generated_files().items():
        (ROOT / path).write_text(content, encoding="utf-8")
