"""A function's body is taken out by changing its code object, which each Python builds in its own way."""

import pytest

from tests.support.cases import case
from tests.support.clocks import check_clocks, with_clocks
from tests.support.late_work import WAYS, paying_late
from tests.support.loops import ANSWER, PLAIN, SHAPES, asking_for
from tests.support.refunds import REFUND, outcome

from .installing import conda_environment

pytestmark = pytest.mark.real


@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_every_shape_of_tool_in_the_oldest_and_the_newest_python(looping, version):
    python = conda_environment(f"python-{version}", {"python": version}) / "bin/python"
    looping.project.write("late.py", f"from looping import ran\n{PLAIN}")
    unasked = asking_for(REFUND, expected=outcome())

    for real_tools, ran in (([], set()), (["*"], {"refund"})):
        for shape, (code, way) in SHAPES.items():
            settings = {"python": str(python), "real-tools": real_tools}
            done = looping.test(f"{code}\n{ANSWER.format(way)}", unasked, settings=settings)

            assert (done.verdicts, looping.really_ran) == ({"one": ("over_call", "unexpected_call")}, ran), (
                shape + done.err
            )
            (looping.project.folder / "refund.ran").unlink(missing_ok=True)


@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_every_way_to_a_late_call_in_the_oldest_and_the_newest_python(looping, version):
    python = conda_environment(f"python-{version}", {"python": version}) / "bin/python"

    for way in WAYS:
        done = looping.test(paying_late(way), case("one", outcome(), "Pay"), settings={"python": str(python)})

        assert done.verdicts == {"one": ("over_call", "unexpected_call")}, way + done.err


@pytest.mark.parametrize("version", ["3.8", "3.14"])
def test_the_clock_in_the_oldest_and_the_newest_python(project, version):
    python = conda_environment(f"python-{version}", {"python": version}) / "bin/python"

    check_clocks(with_clocks(project).run("--function", "agent:answer", "--no-audit", "--python", python))


def test_an_annotation_that_only_a_type_checker_can_read(looping):
    python = conda_environment("python-3.14", {"python": "3.14"}) / "bin/python"
    code = "def issue_refund(order: Unknown, amount) -> Unknown: pass\n" + ANSWER.format("issue_refund(**given)")

    done = looping.test(code, asking_for(REFUND, expected=outcome(REFUND)), settings={"python": str(python)})

    assert done.verdicts == {"one": ("pass", None)}, done.out
