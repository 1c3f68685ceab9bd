import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.desk_model import DeskModel
from tests.support.github import FakeGitHub
from tests.support.loops import Looping, ObedientModel
from tests.support.project import NOWHERE, Project
from tests.support.runner import Runner

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []

# No test may reach a real GitHub, whatever it starts.
os.environ.update(GITHUB_API_URL=NOWHERE, GITHUB_SERVER_URL=NOWHERE)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Each of xdist's workers keeps to a core, or every run in it would start an agent for each core of the machine."""
    if CORES and (worker := os.environ.get("PYTEST_XDIST_WORKER")):
        own = CORES[int(worker.removeprefix("gw")) % len(CORES)]
        os.sched_setaffinity(0, CORES if item.get_closest_marker("every_core") else [own])


@pytest.fixture(scope="session")
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("the third-party reference data in ../shared/reference is absent")
    return REFERENCE


@pytest.fixture
def project(tmp_path):
    """An empty folder to run `sturdy` in."""
    return Project(tmp_path / "project")


@pytest.fixture
def example(project):
    """The recorded example, committed on `main`, with the branch `change` checked out."""
    return project.with_example().branch_off()


@pytest.fixture
def desk_model():
    with DeskModel() as server:
        yield server


@pytest.fixture
def looping(project):
    with ObedientModel() as model:
        yield Looping(project, model)


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "server") as server:
        yield server


@pytest.fixture
def runner(example, github, tmp_path):
    return Runner(example, github, tmp_path / "runner")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("STURDY_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, although STURDY_NO_SKIPS is set: {report.longrepr}"
    return report
