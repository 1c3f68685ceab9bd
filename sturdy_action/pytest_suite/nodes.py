"""A case file as a pytest collector, and a case as a test."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from sturdy_action.core import Log, SturdyError, one_line
from sturdy_action.model import Case
from sturdy_action.reports import failed_test_document, render_console

from .project import relative
from .runner import Tested

_Test = Callable[["CaseItem"], Tested | SturdyError]


def safe_text(lines: Iterable[str]) -> str:
    """The lines as the console writes them: without secrets, control characters or a CI runner's commands."""
    written = io.StringIO()
    Log(written, written).say("\n".join(lines))
    return written.getvalue().rstrip("\n")


def _problems_text(error: SturdyError) -> str:
    return safe_text(f"error: {problem}" for problem in error.problems)


class CaseFile(pytest.Collector):
    """A file of the suite. A `pytest.File` has no stable id outside the rootdir, and `--lf` would skip it.

    Bad settings or cases stand in place of its `cases`, as a collection error that every pytest report then shows.
    """

    def __init__(
        self, *, parent: pytest.Collector, path: Path, cases: Sequence[Case] | SturdyError, test: _Test
    ) -> None:
        name = relative(path, parent.config.rootpath)
        super().__init__(name=name, parent=parent, path=path, nodeid=name)
        self._cases = cases
        self._test = test

    def collect(self) -> Iterator[pytest.Item]:
        if isinstance(self._cases, SturdyError):
            raise self.CollectError(_problems_text(self._cases))
        for case in self._cases:
            name = safe_text([one_line(case.id)])
            # Spelled out, so that an id with brackets is read as `--lf` will read it.
            yield CaseItem.from_parent(self, name=name, nodeid=f"{self.nodeid}::{name}", case=case, test=self._test)


class CaseItem(pytest.Item):
    """A case as a test. It runs in `setup`, since only there does pytest call a failure an error."""

    def __init__(self, *, case: Case, test: _Test, **more: Any) -> None:
        super().__init__(**more)
        self.case = case
        self._test = test
        self.add_marker("sturdy")
        self.extra_keyword_matches.add(case.theme)
        # What is wrong, in words; and whether that is because the case could not be run.
        self.failure = ""
        self.is_error = False

    def setup(self) -> None:
        if self.config.getoption("setuponly", False):
            return
        tested = self._test(self)
        if isinstance(tested, SturdyError):
            self.failure = _problems_text(tested)
            self.is_error = True
        else:
            self._take(tested)
        if self.is_error:
            pytest.fail(self.failure, pytrace=False)

    def runtest(self) -> None:
        if self.failure:
            pytest.fail(self.failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, f"case {self.name}"

    def _take(self, tested: Tested) -> None:
        result = tested.result
        self.is_error = result.direction == "error"
        self.failure = ""
        if tested.audit_errors or not result.passed:
            place = f"{relative(self.path, self.config.invocation_params.dir)}:{self.case.line}"
            self.failure = safe_text([render_console(failed_test_document(result, tested.audit_errors, place))])
        self.user_properties += [("theme", one_line(result.theme)), ("direction", result.direction)]
        if result.transcript and (output := result.transcript.output):
            self.add_report_section("setup" if self.is_error else "call", "stdout", safe_text([output]))
