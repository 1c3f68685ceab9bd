"""From a command line to its exit code."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.api import failed_report, guarded, write_reports_of_failure
from sturdy_action.core import Log, SturdyError
from sturdy_action.settings import SETTINGS, read_job

from .parser import parser, reports_and_other_words


def main(
    argv: Sequence[str] | None = None, environ: Mapping[str, str] | None = None, folder: Path | None = None
) -> int:
    log = Log(sys.stdout, sys.stderr)
    variables = os.environ if environ is None else environ
    words = list(sys.argv[1:] if argv is None else argv)

    def work() -> int:
        here = (folder or Path.cwd()).resolve()
        try:
            arguments = parser().parse_args(words)
        except SystemExit:  # after `--help` or `--version`
            return 0
        except SturdyError as error:
            reports, others = reports_and_other_words(words)
            job = read_job(here, {"report": reports or None}, "--{}", variables, log, with_file=words[:1] == ["run"])
            write_reports_of_failure(replace(job, inputs=tuple(others)), failed_report(error))
            raise
        flags = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
        job = read_job(here, flags, "--{}", variables, log, with_file=arguments.reads_settings)
        return int(arguments.handler(job, arguments))

    return guarded(work, variables, log)
