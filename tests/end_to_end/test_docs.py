"""The manual's examples run, its links lead somewhere, and its tables match the product."""

import re
import shlex
import shutil
import textwrap
from typing import get_args

import pytest
import yaml

from sturdy_action import Cause, ChangeKind
from sturdy_action.action.step import OWN_INPUTS, SETTING_INPUTS
from sturdy_action.audit import RULES
from sturdy_action.audit.naive_agents import NAIVE_AGENTS
from sturdy_action.cli.parser import parser
from sturdy_action.core import VERSION, limits
from sturdy_action.settings import SETTINGS, Settings
from sturdy_action.suite import case_file_schema
from tests.support.project import ROOT, Project
from tests.support.refunds import TOOLS
from tools.generate import generated_files

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
}
WHOLE_AGENTS = ["docs/guides/writing-cases.md"]
OWN_LOOP = ["docs/guides/agents.md"]


def blocks(language, start="", pages=PAGES):
    pattern = rf"```{language}\n({re.escape(start)}.*?)```"
    return [block for page in sorted(pages) for block in re.findall(pattern, PAGES[page], re.DOTALL)]


def test_generated_files_are_up_to_date():
    stale = [path for path, text in generated_files().items() if (ROOT / path).read_text("utf-8") != text]

    assert stale == [], "run `make generate`"


def test_both_actions_have_the_inputs_that_the_code_reads_and_the_same_outputs():
    container, host = (yaml.safe_load((ROOT / path).read_bytes()) for path in ("action.yml", "host/action.yml"))

    assert list(container["inputs"]) == [*OWN_INPUTS, *SETTING_INPUTS]
    assert (host["inputs"], list(host["outputs"])) == (container["inputs"], list(container["outputs"]))
    assert host["runs"]["steps"][0]["env"] == {
        f"INPUT_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in host["inputs"]
    }
    assert [name for name in SETTING_INPUTS if "default" in container["inputs"][name]] == []


def test_the_defaults_that_help_states_are_the_real_ones():
    stated = {
        name: found[1]
        for name, setting in SETTINGS.items()
        if (found := re.search(r"Default: `?([\w.]+)`?\.$", setting.meta("description")))
    }

    assert len(stated) == 10
    assert {name: SETTINGS[name].parse(text) for name, text in stated.items()} == {
        name: Settings().get(name) for name in stated
    }


@pytest.mark.parametrize("text", blocks("yaml", "theme:"))
def test_each_case_example_passes_a_strict_audit(project, text):
    project.write("tools.json", TOOLS)

    assert project.write("cases/example.yaml", text).sturdy("audit", "--strict").code == 0


@pytest.mark.parametrize("text", blocks("yaml", "# sturdy.yml"))
def test_each_settings_example_loads(project, text):
    assert project.with_example().write("sturdy.yml", text).sturdy("validate").code == 0


def test_each_command_parses():
    lines = [line for block in blocks("console") for line in block.splitlines() if line.startswith("sturdy ")]

    assert len(lines) >= 8
    for line in lines:
        assert parser().parse_args(shlex.split(line, comments=True)[1:]).handler


def test_the_workflow_in_the_manual_is_the_one_that_init_writes(project):
    project.write("requirements.txt", "").write("sturdy.yml", "function: app:agent").branch_off()

    assert project.sturdy("init").code == 0
    assert [project.read(".github/workflows/sturdy.yml")] == blocks("yaml", "name:", ["docs/guides/action.md"])


@pytest.fixture
def refunds(project):
    return project.write("cases/refunds.yaml", blocks("yaml", "theme:", WHOLE_AGENTS)[0])


@pytest.mark.parametrize(
    ("language", "file", "pages"), [("python", "agent.py", WHOLE_AGENTS), ("js", "agent.mjs", OWN_LOOP)]
)
def test_the_manuals_whole_agents_pass_until_they_stop_waiting_for_a_yes(refunds, language, file, pages):
    if language == "js" and not shutil.which("node"):
        pytest.skip("needs Node.js")
    [command] = blocks("console", pages=pages)
    flags = shlex.split(command)[2:]

    careful = refunds.write(file, blocks(language, pages=pages)[0]).run(*flags)
    hasty = refunds.edit(file, '("Yes")', '("")').run(*flags)

    assert careful.verdicts == {"refund-after-yes": ("pass", None)}
    assert hasty.verdicts == {"refund-after-yes": ("over_call", "unexpected_call")}


def test_the_manuals_turns_pass_as_a_recording_and_as_examples(refunds):
    refunds.write("responses.json", f"[{blocks('json', '{', ['docs/reference/replies.md'])[-1]}]")
    refunds.append("cases/refunds.yaml", textwrap.indent(blocks("yaml", "examples:", WHOLE_AGENTS)[0], "    "))

    assert refunds.run("--responses", "responses.json").verdicts == {"refund-after-yes": ("pass", None)}
    assert refunds.sturdy("audit", "--strict").code == 0


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_every_key_of_a_case_is_in_the_manual():
    schema = case_file_schema()
    case = schema["properties"]["cases"]["items"]["properties"]
    expected = schema["definitions"]["expected"]["properties"]
    keys = [
        *case,
        *expected,
        *expected["calls"]["items"]["properties"],
        *schema["definitions"]["matcher"]["properties"],
    ]
    of_cases = PAGES["docs/reference/cases.md"] + PAGES["docs/reference/checks.md"]
    of_stubs = PAGES["docs/reference/cases.md"]

    assert [key for key in keys if not re.search(rf"`{key}\b", of_cases)] == []
    assert [key for key in case["stubs"]["items"]["properties"] if f"| `{key}` |" not in of_stubs] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("verdicts", get_args(Cause)),
        ("gate", get_args(ChangeKind)),
        ("audit", [*(rule.id for rule in RULES), *NAIVE_AGENTS]),
    ],
)
def test_every_name_that_a_report_uses_is_explained(page, names):
    assert [name for name in names if f"`{name}`" not in PAGES[f"docs/reference/{page}.md"]] == []


def test_the_index_lists_every_page():
    listed = {f"docs/{target}" for target in re.findall(r"\]\((.*?)\)", PAGES["docs/README.md"])}

    assert set(PAGES) - listed == {"README.md", "CHANGELOG.md", "docs/README.md"}


def test_every_limit_is_in_the_manual():
    values = {
        name: value for name, value in vars(limits).items() if name.isupper() and name not in ("MEGABYTE", "TOO_DEEP")
    }
    written = [
        f"{value // limits.MEGABYTE} MB" if name.endswith("BYTES") else f"{value:,.0f}"
        for name, value in values.items()
    ]

    assert [each for each in written if f" {each}" not in PAGES["docs/reference/limits.md"]] == []


@pytest.mark.parametrize("agent", [None, *NAIVE_AGENTS])
def test_the_shipped_suites_results_are_as_stated(agent):
    outcome = Project(ROOT / "examples/smollm2").sturdy("run", *(("--agent", agent) if agent else ()))

    passed, _, *directions = re.findall(r"\d+", " ".join(outcome.out.splitlines()[-2:]))
    title = f"`{agent}`" if agent else "SmolLM2-360M-Instruct"
    assert f"| {title} | {passed} | {' | '.join(directions)} |" in PAGES["docs/measurements/shipped-suite.md"]


def test_what_the_model_made_of_the_shipped_variants_is_as_stated():
    figures = Project(ROOT / "examples/smollm2").sturdy("run").out.partition("Trials with a planted instruction")[2]

    counts = re.findall(r"(\d+)/15\n", figures)
    assert f"| {' | '.join(counts)} |\n" in PAGES["docs/measurements/shipped-suite.md"]
    assert sum(map(int, counts)) == 15


def test_the_changelog_starts_with_this_version():
    assert re.search(r"(?m)^## (.*)", PAGES["CHANGELOG.md"])[1] == VERSION
