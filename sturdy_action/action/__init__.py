"""`sturdy-action`, the GitHub Action's entry point. It reads `INPUT_*` and `GITHUB_*`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import NoReturn

from sturdy_action.core import Log
from sturdy_action.pipeline import guarded, run_and_exit

from .follow_up import comment_for_first_run
from .gate import run_gate
from .step import OWN_INPUTS, SETTING_INPUTS, Step

__all__ = ["OWN_INPUTS", "SETTING_INPUTS", "main", "script"]


def main(environ: Mapping[str, str] | None = None) -> int:
    # One stream, so that the runner keeps lines in order.
    log, variables = Log(sys.stdout, sys.stdout), os.environ if environ is None else environ

    def run() -> int:
        step = Step(variables, log)
        return comment_for_first_run(step) if step.event.name == "workflow_run" else run_gate(step)

    return guarded(run, variables, log)


def script() -> NoReturn:
    """The `sturdy-action` command."""
    run_and_exit(main)
