"""What the runner says about this run, and what it is told: annotations, outputs and the job summary."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sturdy_action.core import JsonError, Log, SturdyError, clip, parse_json, printable
from sturdy_action.files import DiskTree, read_text

_SHOWN_OF_A_LEVEL = 10


class Event:
    """What started the run, from the runner's environment and the event's payload."""

    def __init__(self, environ: Mapping[str, str], payload: Any) -> None:
        self.name = environ.get("GITHUB_EVENT_NAME", "")
        self.repository = environ.get("GITHUB_REPOSITORY", "")
        self.sha = environ.get("GITHUB_SHA", "")
        self.run_id = environ.get("GITHUB_RUN_ID", "")
        self.server_url = environ.get("GITHUB_SERVER_URL", "").rstrip("/")
        self.api_url = environ.get("GITHUB_API_URL", "").rstrip("/")
        self._payload = payload
        self.ref = self.text("ref") if self.name == "push" else environ.get("GITHUB_REF", "")
        self.repository_id = environ.get("GITHUB_REPOSITORY_ID") or self.text("repository.id")

    def text(self, path: str) -> str:
        """The payload's field at a dotted path. Absent and null, as `head.repo` can be, are both empty."""
        value = self._payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return str(value) if value and isinstance(value, (str, int)) else ""

    @property
    def pull_number(self) -> str:
        """The pull request's number, if any. Its reviews have one too, since they run on its test merge."""
        return self.text("pull_request.number") or (self.text("number") if self.name == "pull_request" else "")

    @property
    def is_merged(self) -> bool:
        """Whether the pull request is merged. The run is then on the base branch, perhaps after a squash or rebase."""
        return bool(self.text("pull_request.merged") or self.text("pull_request.merged_at"))

    @property
    def head_sha(self) -> str:
        return self.text("pull_request.head.sha") or self.sha

    @property
    def names_a_change(self) -> bool:
        """Whether the verdict is taken to be about the event's commit. A manual run may check out any."""
        return bool(self.pull_number) or self.name in ("push", "merge_group")

    @property
    def default_branch(self) -> str:
        scheduled = self.ref.removeprefix("refs/heads/") if self.name == "schedule" else ""
        return self.text("repository.default_branch") or scheduled

    @property
    def on_default_branch(self) -> bool:
        return self.name == "schedule" or not self.default_branch or self.ref == f"refs/heads/{self.default_branch}"

    @property
    def from_fork(self) -> bool:
        return (
            bool(self.pull_number) and self.text("pull_request.head.repo.full_name").lower() != self.repository.lower()
        )

    @property
    def from_dependabot(self) -> bool:
        return self.text("sender.login") == "dependabot[bot]"

    @property
    def deletes_a_branch(self) -> bool:
        return self.name == "push" and (bool(self.text("deleted")) or set(self.text("after")) == {"0"})

    @property
    def repository_url(self) -> str:
        return f"{self.server_url}/{self.repository}" if self.server_url and self.repository else ""

    def run_url(self, run_id: str) -> str:
        return f"{self.repository_url}/actions/runs/{run_id}" if self.repository_url and run_id else ""


def read_event(environ: Mapping[str, str]) -> Event:
    path = environ.get("GITHUB_EVENT_PATH")
    if not environ.get("GITHUB_EVENT_NAME") or not path:
        raise SturdyError("`sturdy-action` is the GitHub Action's entry point. Anywhere else, use `sturdy run`.")
    try:
        return Event(environ, parse_json(read_text(DiskTree(Path()), path), unique_keys=False))
    except JsonError as error:
        raise SturdyError(error.problem(path)) from None


class Annotation(NamedTuple):
    level: str
    title: str
    message: str
    file: str | None = None
    line: int | None = None


def annotate(log: Log, annotations: Iterable[Annotation]) -> None:
    sent: Counter[str] = Counter()
    for level, title, message, file, line in annotations:
        sent[level] += 1
        if sent[level] <= _SHOWN_OF_A_LEVEL:
            properties = {"file": file, "line": file and line, "title": clip(title, 200)}
            listed = ",".join(f"{key}={_escaped_property(str(value))}" for key, value in properties.items() if value)
            log.command(f"::{level} {listed}::{_escaped_message(clip(message, 4000))}")


def _escaped_message(text: str) -> str:
    return printable(text).replace("##[", "## [").replace("%", "%25").replace("\n", "%0A")


def _escaped_property(text: str) -> str:
    return _escaped_message(text).replace(":", "%3A").replace(",", "%2C")


def set_outputs(environ: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    delimiter = f"sturdy_{os.urandom(16).hex()}"
    lines = (
        f"{name}={value}\n" if value.isprintable() else f"{name}<<{delimiter}\n{value}\n{delimiter}\n"
        for name, value in outputs.items()
    )
    _append(environ.get("GITHUB_OUTPUT"), "".join(lines))


def append_summary(environ: Mapping[str, str], markdown: str) -> None:
    _append(environ.get("GITHUB_STEP_SUMMARY"), markdown)


def _append(path: str | None, text: str) -> None:
    if path:
        with open(path, "a", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(text)
