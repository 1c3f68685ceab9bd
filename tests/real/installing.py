"""Where the tests get their tools. Each is fetched once, into a cache outside the project."""

import fcntl
import functools
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.project import ROOT

from .programs import output_of

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sturdy-action"

# Pinned, so that a linter's new rule arrives with a change to this line.
_CONDA_TOOLS = {"act": "0.2.87", "actionlint": "1.7.12", "gitea": "1.25.5", "zizmor": "1.23.1"}


def one_at_a_time(fetch):
    """Tests run in several processes, and two may want the same thing."""

    @functools.wraps(fetch)
    def locked(name, *more):
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / f"{name.replace('/', '-')}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return fetch(name, *more)

    return locked


def on_path(name):
    return shutil.which(name) or pytest.skip(f"`{name}` is not installed")


def shared_tool(name):
    path = ROOT.parent / "shared" / "tools" / name
    if not path.is_file():
        pytest.skip(f"../shared/tools/{name} is absent")
    return path


@one_at_a_time
def conda_environment(name, versions):
    folder = CACHE / name
    if not all(any(folder.glob(f"conda-meta/{package}-{version}[-.]*")) for package, version in versions.items()):
        packages = [f"{package}={version}" for package, version in versions.items()]
        micromamba = on_path("micromamba")
        shutil.rmtree(folder, ignore_errors=True)
        output_of(micromamba, "create", "--quiet", "--yes", "--prefix", folder, "--channel", "conda-forge", *packages)
    return folder


def conda_tool(name):
    return conda_environment("tools", _CONDA_TOOLS) / "bin" / name


def frameworks_python():
    """An interpreter like a user's: it has the agent frameworks, and nothing of ours."""
    return python_with("frameworks")


@one_at_a_time
def python_with(name):
    pinned, folder = Path(__file__).with_name(f"{name}.txt"), CACHE / name
    installed = folder / pinned.name
    if not installed.is_file() or installed.read_bytes() != pinned.read_bytes():
        output_of(sys.executable, "-m", "venv", "--clear", folder)
        output_of(folder / "bin/pip", "install", "--quiet", "--requirement", pinned)
        shutil.copy(pinned, installed)
    return folder / "bin/python"


def node_folder(version):
    """Where this Node's programs are."""
    return conda_environment(f"node-{version}", {"nodejs": version}) / "bin"


@one_at_a_time
def node_modules_with(name, node):
    """The packages that `NAME.json` pins."""
    pinned, folder = Path(__file__).with_name(f"{name}.json"), CACHE / name
    installed = folder / pinned.name
    if not installed.is_file() or installed.read_bytes() != pinned.read_bytes():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(pinned, folder / "package.json")
        environ = {**os.environ, "PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
        output_of(node / "npm", "install", "--silent", "--no-audit", "--legacy-peer-deps", cwd=folder, env=environ)
        shutil.copy(pinned, installed)
    return folder / "node_modules"


@one_at_a_time
def npm_file(package, version, path):
    """One file of an npm package. The rest is not unpacked, since it can be hundreds of megabytes."""
    folder = CACHE / "npm" / f"{package}@{version}"
    file = folder / "package" / path
    if not file.is_file():
        npm, partial = on_path("npm"), folder / "partial"
        partial.mkdir(parents=True, exist_ok=True)
        archive = output_of(npm, "pack", "--silent", f"{package}@{version}", cwd=partial)
        output_of("tar", "--extract", "--file", archive, f"package/{path}", cwd=partial)
        file.parent.mkdir(parents=True, exist_ok=True)
        (partial / "package" / path).replace(file)
        shutil.rmtree(partial)
    return file
