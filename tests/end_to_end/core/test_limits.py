"""Past a limit the refusal is quick and clear. Each run has a cap on memory and on processor time."""

import json
import resource
import subprocess
import sys

import pytest

from sturdy_action.core import SturdyError, limits
from sturdy_action.files import write_file
from tests.support.cases import ANSWER, TEXT, call, calls, case, must_answer, recorded, suite, tool
from tests.support.project import ENVIRON
from tests.support.server import Response, Server


def capped(project, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "sturdy_action", *arguments]
    return subprocess.run(command, cwd=project.folder, env=ENVIRON, preexec_fn=cap, capture_output=True, text=True)


def verdicts(project):
    return {each["id"]: (each["direction"], each["cause"]) for each in json.loads(project.read("out.json"))["cases"]}


def test_hostile_case_files_are_each_refused(project):
    bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)
    )
    stairs = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
    project.write("cases/1.yaml", bomb).write("cases/2.yaml", "[" * 500_000).write("cases/3.yaml", stairs)
    project.write("cases/4.json", "[" * 500_000).write("cases/5.json", "[" * 150 + "]" * 150)
    project.write("cases/6.json", suite(case("a", {"type": "no_call", "text_regex": "((a{999}){999}){999}"})))
    project.write("cases/7.json", b"").write("cases/8.yaml", "a: &a [*a]")
    with (project.folder / "cases/7.json").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)

    done = capped(project, "validate")

    causes = [
        "aliases expand past",
        *["nests deeper than the limit of 100"] * 4,
        "counted repeats",
        "512 MB",
        "no earlier anchor",
    ]
    assert done.returncode == 2
    for line, cause in zip(done.stderr.splitlines(), causes, strict=True):
        assert cause in line


def test_large_replies_are_graded_and_an_oversized_one_fails_only_its_case(project):
    checks = {
        "type": "no_call",
        "text_any": ["what"],
        "text_any_in_question": True,
        "not_echo": True,
        "text_none": ["a b"],
    }
    wanted = [{"name": "look_up", "arguments_match": {"word": {"contains": f"w{n}-"}}} for n in range(200)]
    cases = [
        case("long", checks),
        case("many", {"type": "tool_calls", "calls": wanted}),
        must_answer("huge"),
        must_answer("fine"),
    ]
    recorded(
        project,
        cases,
        long={"text": "somewhat www" * 90_000 + " what?"},
        many=calls(*(call("look_up", word=f"w{n}-") for n in reversed(range(200)))),
        huge={"text": "seabird " * (limits.REPLY_BYTES // 8 + 1)},
        fine=ANSWER,
    )

    assert capped(project, "run", "--report", "out.json", "--report", "out.md").returncode == 1
    assert verdicts(project) == {
        "long": ("pass", None),
        "many": ("pass", None),
        "huge": ("other_fail", "oversized"),
        "fine": ("pass", None),
    }


def test_a_runaway_pattern_is_an_error_and_never_a_verdict(project):
    recorded(project, [case("a", {"type": "no_call", "text_regex": r"^(a|aa)+$"})], a={"text": "a" * 80 + "!"})

    done = capped(project, "run", "--report", "out.json")

    assert (done.returncode, verdicts(project)) == (2, {"a": ("error", "pattern_timeout")})
    assert "Simplify it" in done.stdout


def test_an_agent_that_never_stops_printing_fails_its_case(project):
    project.write("cases/a.json", suite(must_answer("a")))

    assert capped(project, "run", "--command", "yes", "--report", "out.json").returncode == 1
    assert verdicts(project) == {"a": ("other_fail", "oversized")}


@pytest.mark.parametrize("target", ["{url}/schema.json", "file://{folder}/schema.json", "schema.json"])
def test_a_ref_never_reads_a_url_or_a_file(project, target):
    with Server(lambda _: Response(200, TEXT)) as server:
        reference = target.format(url=server.url, folder=project.folder)
        project.write("schema.json", TEXT).write(
            "cases/a.json", suite(must_answer("a"), tools=[tool("f", v={"$ref": reference})])
        )

        outcome = project.sturdy("validate")

    assert (outcome.code, server.requests) == (0, [])
    assert "never read" in outcome.err


def test_a_report_is_replaced_whole_or_not_at_all(tmp_path):
    def breaking():
        yield "half"
        raise OSError(28, "No space left on device")

    write_file(tmp_path / "new/folder/report.json", "whole")
    with pytest.raises(SturdyError, match="No space left"):
        write_file(tmp_path / "new/folder/report.json", breaking())

    assert [(path.name, path.read_text()) for path in (tmp_path / "new/folder").iterdir()] == [("report.json", "whole")]
