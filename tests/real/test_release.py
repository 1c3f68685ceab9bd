"""tools/release.py, on a scratch repository and its remote."""

import sys

import pytest
import yaml

from tests.support.project import ENVIRON, ROOT, git

from .programs import attempt

pytestmark = pytest.mark.real

IMAGE = f"registry.example/action:1@sha256:{'a' * 64}"
NEXT_IMAGE = f"registry.example/action:2@sha256:{'b' * 64}"


@pytest.fixture
def remote(project, tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    set_version(project.write("action.yml", (ROOT / "action.yml").read_bytes()), "1.9.0")
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.com")
    project.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    project.git("push", "--quiet", "origin", "main")
    return tmp_path / "remote.git"


def set_version(project, version):
    return project.write("sturdy_action/__init__.py", f'__version__ = "{version}"\n').commit()


def release(project, *arguments):
    return attempt(sys.executable, ROOT / "tools/release.py", *arguments, cwd=project.folder, env=ENVIRON)


def image_at(remote, ref):
    return yaml.safe_load(git(remote, "show", f"{ref}:action.yml"))["runs"]["image"]


def test_the_tags_use_the_image_and_main_keeps_the_dockerfile(project, remote):
    assert release(project, "version").stdout == "1.9.0\n"
    assert release(project, "tag", IMAGE).returncode == 0

    assert image_at(remote, "v1") == image_at(remote, "v1.9.0") == f"docker://{IMAGE}"
    assert image_at(remote, "main") == "Dockerfile"
    assert git(remote, "rev-parse", "v1^") == git(remote, "rev-parse", "main") == project.git("rev-parse", "HEAD")
    assert git(remote, "diff", "--numstat", "main", "v1") == "1\t1\taction.yml"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("version", "at_v1"), [("1.10.0", NEXT_IMAGE), ("2.0.0", IMAGE)])
def test_a_later_release_moves_only_its_own_major_tag(project, remote, version, at_v1):
    release(project, "tag", IMAGE)
    set_version(project, version)

    assert release(project, "tag", NEXT_IMAGE).returncode == 0
    assert image_at(remote, f"v{version[0]}") == f"docker://{NEXT_IMAGE}"
    assert image_at(remote, "v1") == f"docker://{at_v1}"
    assert image_at(remote, "v1.9.0") == f"docker://{IMAGE}"


@pytest.mark.parametrize(
    ("version", "image", "reason"),
    [
        ("1.9.0", NEXT_IMAGE, "v1.9.0 is already released"),
        ("1.8.5", NEXT_IMAGE, "v1.9.0 is already released"),
        ("1.10.0rc1", NEXT_IMAGE, "must be three numbers"),
        ("1.10.0", "registry.example/action:2", "has no digest"),
    ],
)
def test_a_bad_release_moves_nothing(project, remote, version, image, reason):
    release(project, "tag", IMAGE)
    before = git(remote, "show-ref")
    set_version(project, version)
    done = release(project, "tag", image)

    assert done.returncode == 1
    assert reason in done.stderr
    assert git(remote, "show-ref") == before


def test_a_refused_push_moves_nothing_and_names_the_way_round(project, remote):
    hook = remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho 'refusing to allow a GitHub App to create or update workflow' >&2\nexit 1\n")
    hook.chmod(0o755)

    done = release(project, "tag", IMAGE)

    assert (done.returncode, git(remote, "tag")) == (1, "")
    assert "add the secret `RELEASE_TOKEN`" in done.stderr
    assert "secrets.RELEASE_TOKEN || github.token" in (ROOT / ".github/workflows/release.yml").read_text("utf-8")
