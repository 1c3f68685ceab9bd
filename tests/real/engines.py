"""Builds and runs an image with whichever container tool works on this machine."""

import contextlib
import json
import os
import shlex
import shutil
import uuid
from pathlib import Path

import pytest

from .installing import CACHE, one_at_a_time, shared_tool
from .programs import attempt, output_of


class Engine:
    """Docker or Podman, on the Dockerfile's own base."""

    def __init__(self, program, *run_options):
        self.program = program
        self.run_options = run_options
        self.tag = f"localhost/sturdy-test-{uuid.uuid4().hex[:12]}"

    @contextlib.contextmanager
    def image(self, context):
        output_of(self.program, "build", "--tag", self.tag, context)
        try:
            yield self
        finally:
            attempt(self.program, "rmi", self.tag)

    def run(self, mounts, variables, command=()):
        """Runs `command`, or else the entry point. The host's network is where the fake GitHub listens."""
        entry = ["--entrypoint", command[0]] if command else []
        options = ["--rm", "--network=host", "--workdir=/github/workspace", *self.run_options, *entry]
        return attempt(self.program, "run", *options, *_flags(mounts, variables), self.tag, *command[1:])


class Buildah:
    """Needs no daemon and no registry: the base is a stand-in made from Debian's packages."""

    def __init__(self):
        script = shared_tool("base-image")
        if os.geteuid() != 0:
            pytest.skip("neither Docker nor Podman works here, and making a base image for buildah needs root")
        self.buildah = shlex.split(_with_a_base_image("base-image", script))
        self.tag = f"localhost/sturdy-test-{uuid.uuid4().hex[:12]}"

    @contextlib.contextmanager
    def image(self, context):
        base = "--build-arg=BASE=localhost/pybase"
        output_of(*self.buildah, "build", "--pull-never", base, "--tag", self.tag, context)
        try:
            yield self
        finally:
            attempt(*self.buildah, "rmi", self.tag)

    def run(self, mounts, variables, command=()):
        """Runs `command`, or else the entry point, which `buildah run` does not look up itself."""
        image = json.loads(output_of(*self.buildah, "inspect", "--type=image", self.tag))
        command = command or image["OCIv1"]["config"]["Entrypoint"]
        container = output_of(*self.buildah, "from", "--pull-never", self.tag)
        try:
            options = ["--workingdir=/github/workspace", *_flags(mounts, variables)]
            return attempt(*self.buildah, "run", *options, container, "--", *command)
        finally:
            attempt(*self.buildah, "rm", container)


@one_at_a_time
def _with_a_base_image(name, script):
    return output_of(script, CACHE / name, timeout=1800)


def _flags(mounts, variables):
    return [
        *(f"--volume={folder}:{point}" for point, folder in mounts.items()),
        *(f"--env={name}={value}" for name, value in variables.items()),
    ]


def working_engine():
    # Only a daemon on this machine can mount a test's folders. A client alone is common.
    if shutil.which("docker") and Path("/var/run/docker.sock").exists() and attempt("docker", "info").returncode == 0:
        return Engine("docker")
    # Rootless Podman would otherwise show the user's files as root's, which they are not on a runner.
    as_on_a_runner = ["--userns=keep-id", "--user=0"] if os.geteuid() else []
    if shutil.which("podman") and attempt("podman", "run", "--rm", "--rootfs", "/:O", "true").returncode == 0:
        return Engine("podman", *as_on_a_runner)
    return Buildah()
