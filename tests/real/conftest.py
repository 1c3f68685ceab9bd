import shutil

import pytest

from tests.support.project import ROOT, Project
from tests.support.server import Server

from .browser import launched
from .desks import Desk
from .scripted_model import scripted


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A scratch repository with the project's files as they are now, committed or not."""
    project = Project(tmp_path_factory.mktemp("source"))
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text(encoding="utf-8").split()]
    shutil.copytree(ROOT, project.folder, ignore=shutil.ignore_patterns(".git", *ignored), dirs_exist_ok=True)
    project.commit()
    return project


@pytest.fixture
def shop(tmp_path):
    with Server(scripted) as model:
        yield Desk(tmp_path / "shop", model)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as started:
        yield started
