"""The oldest git that `actions/checkout` works with, and the last one without `GIT_CONFIG_COUNT`."""

import os

import pytest

from tests.support.project import ENVIRON

from .installing import conda_environment

pytestmark = pytest.mark.real


@pytest.fixture(params=["2.18", "2.30.2"])
def path(request):
    return f"{conda_environment(f'git-{request.param}', {'git': request.param}) / 'bin'}{os.pathsep}{ENVIRON['PATH']}"


@pytest.mark.parametrize("checked_out", ["the test merge", "the head"])
def test_the_base_is_fetched_with_the_token(runner, example, path, checked_out):
    example.make_eager().commit()
    runner.pull_request()
    if checked_out == "the head":
        runner.checkout(runner.payload["pull_request"]["head"]["sha"])

    step = runner.run(PATH=path)

    if "git-2.18" in path and checked_out == "the head":  # its merge base takes a fetch of commits alone
        assert (step.code, "Install git 2.20 or later" in step.log) == (2, True), step.log
    else:
        assert (step.code, step.outputs["regressions"]) == (1, "2"), step.log
