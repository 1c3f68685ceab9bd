"""Talks to the runner: annotations, outputs and the job summary."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sturdy_action.core import Log, clip, printable

_SHOWN_OF_A_LEVEL = 10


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
            listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
            log.command(f"::{level} {listed}::{_data(clip(message, 4000))}")


def _data(text: str) -> str:
    return printable(text).replace("##[", "## [").replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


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
