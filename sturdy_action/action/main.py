"""From the runner's environment to the step's exit code."""

import os
import sys
from collections.abc import Mapping

from sturdy_action.api import guarded
from sturdy_action.core import Log

from .follow_up import comment_for_first_run
from .gate import run_gate
from .step import Step


def main(environ: Mapping[str, str] | None = None) -> int:
    # One stream, so that the runner keeps lines in order.
    log, variables = Log(sys.stdout, sys.stdout), os.environ if environ is None else environ

    def run() -> int:
        step = Step(variables, log)
        return comment_for_first_run(step) if step.event.name == "workflow_run" else run_gate(step)

    return guarded(run, variables, log)
