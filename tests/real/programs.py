"""Runs other programs: to their end, or as a server for the length of a test."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
import requests

from tests.support.project import ENVIRON


def attempt(*command, timeout=900, **options):
    """By default with the machine's own variables, which installers need for proxies and certificates."""
    options.setdefault("env", {**os.environ, **ENVIRON})
    return subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        **options,
    )


def output_of(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
    openssl = shutil.which("openssl") or pytest.skip("`openssl` is not installed")
    output_of(openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate)
    return certificate, key


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, health_url, log, *, patience, **options):
    with log.open("wb") as file:
        server = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
            **options,
        )
    try:
        deadline = time.monotonic() + patience
        while not _is_healthy(health_url):
            assert server.poll() is None, f"the server exited:\n{log.read_text(errors='replace')}"
            assert time.monotonic() < deadline, f"the server did not come up:\n{log.read_text(errors='replace')}"
            time.sleep(0.2)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _is_healthy(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.RequestException:
        return False
