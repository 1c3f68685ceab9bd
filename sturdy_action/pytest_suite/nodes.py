"""A case file as a pytest collector, and a case as a test."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from sturdy_action.core import one_line
from sturdy_action.model import Case

from .paths import relative
from .project import Unusable
from .runner import Tested
from .wording import failure_lines, problem_lines, safe_text

Test = Callable[["CaseItem"], Tested | Unusable]


class SuiteFile(pytest.Collector):
    """Not a `pytest.File`: outside the rootdir, that has no stable id, and `--lf` skips it although it failed."""

    def __init__(self, *, parent: pytest.Collector, path: Path, **more: Any) -> None:
        name = relative(path, parent.config.rootpath)
        super().__init__(name=name, parent=parent, path=path, nodeid=name, **more)


class SetUp(SuiteFile):
    """Holds no test. Bad settings or cases are its collection error, which every pytest report then shows."""

    def __init__(self, *, unusable: Unusable | None, **more: Any) -> None:
        super().__init__(**more)
        self._unusable = unusable

    def collect(self) -> list[pytest.Item]:
        if self._unusable:
            raise self.CollectError(safe_text(problem_lines(self._unusable)))
        return []


class CaseFile(SuiteFile):
    def __init__(self, *, cases: Sequence[Case], test: Test, **more: Any) -> None:
        super().__init__(**more)
        self._cases, self._test = cases, test

    def collect(self) -> Iterator[pytest.Item]:
        for case in self._cases:
            name = safe_text([one_line(case.id)])
            # Spelled out, so that an id with brackets is read as `--lf` will read it.
            yield CaseItem.from_parent(self, name=name, nodeid=f"{self.nodeid}::{name}", case=case, test=self._test)


class CaseItem(pytest.Item):
    """The case runs in `setup`, since only there does pytest call a failure an error."""

    def __init__(self, *, case: Case, test: Test, **more: Any) -> None:
        super().__init__(**more)
        self.case, self._test = case, test
        self.add_marker("sturdy")
        self.extra_keyword_matches.add(case.theme)
        # What is wrong, in words; and whether that is because the case could not be run.
        self.failure, self.is_error = "", False

    def setup(self) -> None:
        if self.config.getoption("setuponly", False):
            return
        tested = self._test(self)
        if isinstance(tested, Unusable):
            self.failure, self.is_error = safe_text(problem_lines(tested)), True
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
        result, place = tested.result, f"{relative(self.path, self.config.invocation_params.dir)}:{self.case.line}"
        self.is_error = result.direction == "error"
        self.failure = safe_text(failure_lines(tested, place)) if tested.audit_errors or not result.passed else ""
        self.user_properties += [("theme", one_line(result.theme)), ("direction", result.direction)]
        if result.transcript and (output := result.transcript.output):
            self.add_report_section("setup" if self.is_error else "call", "stdout", safe_text([output]))
