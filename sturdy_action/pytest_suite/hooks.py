"""Joins the suite to a pytest session: collection, reports, and the session's end."""

import functools
import io
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from sturdy_action.core import SturdyError, one_line
from sturdy_action.model import Case
from sturdy_action.settings import Settings

from .nodes import CaseFile, CaseItem, safe_text
from .project import Project, is_wanted, load_project
from .runner import Runner, Tested

_CASE_ENDINGS = (".json", ".yaml", ".yml")
_FOR_THE_GATE = ("base", "baseline", "accept", "fail-on", "reply-checks", "max-increase", "report")
# pytest shows progress in its own way.
_PROGRESS = r"\w+: (asking for|[\d,]+ of [\d,]+)"


class Hooks:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._status = io.StringIO()
        self._runner: Runner | None = None
        self._has_shown_problems = False
        self._named_files: set[Path] = set()
        self._items: list[CaseItem] = []
        self._positions: dict[CaseItem, int] = {}
        self._closing: list[str] = []
        self._closing_by_worker: dict[str, list[str]] = {}
        # An xdist worker is handed its tests one by one, and its lines go to the controller.
        self._worker_output: dict[str, Any] | None = getattr(config, "workeroutput", None)

    @functools.cached_property
    def _project(self) -> Project | SturdyError:
        """Read when collection first needs it, and so never by `--help` or by xdist's controller."""
        return load_project(self._config, self._status)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> CaseFile | None:
        """Collects a file that an argument names. The others do not wait for pytest to walk past them."""
        if not (file_path.suffix.lower() in _CASE_ENDINGS and parent.session.isinitpath(file_path)):
            return None
        if isinstance(self._project, SturdyError):
            return self._file(parent, file_path, self._project)
        self._named_files.add(real := file_path.resolve())
        cases = next((each for path, each in self._project.files.items() if path.resolve() == real), None)
        return self._file(parent, file_path, cases) if cases else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if isinstance(collector, pytest.Session) and not outcome.excinfo:
            outcome.get_result().result.extend(self._unnamed_files(collector))

    def _unnamed_files(self, session: pytest.Session) -> Iterator[CaseFile]:
        settings_file = self._config.rootpath / "sturdy.yml"
        if isinstance(self._project, Project):
            yield self._file(session, settings_file, ())  # so that `--lf` forgets an earlier error
            for path, cases in self._project.files.items():
                if path.resolve() not in self._named_files and is_wanted(self._config, path):
                    yield self._file(session, path, cases)
        elif not self._has_shown_problems:
            yield self._file(session, settings_file, self._project)

    def _file(self, parent: pytest.Collector, path: Path, cases: Sequence[Case] | SturdyError) -> CaseFile:
        self._has_shown_problems |= isinstance(cases, SturdyError)
        return CaseFile.from_parent(parent, path=path, cases=cases, test=self._test)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items = [item for item in session.items if isinstance(item, CaseItem)]
        self._positions = {item: position for position, item in enumerate(self._items)}
        if isinstance(self._project, Project):
            self._runner = Runner(self._project, [item.case for item in self._items], self._config)

    def _test(self, item: CaseItem) -> Tested | SturdyError:
        assert self._runner
        return self._runner.test(item.case, self._cases_after(item))

    def _cases_after(self, item: CaseItem) -> Iterator[Case]:
        """The later cases that this process is sure to come to, unless it stops."""
        later = range(self._positions[item] + 1, len(self._items)) if self._worker_output is None else ()
        for each in map(self._items.__getitem__, later):
            if not any(map(_may_keep_from_running, each.iter_markers())):
                yield each.case

    # Outside the wrapper that applies `xfail`.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not (isinstance(item, CaseItem) and call.excinfo and str(call.excinfo.value) == item.failure != ""):
            return
        if item.is_error:  # an expected failure must not excuse an outage
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)
        if crash := getattr(report.longrepr, "reprcrash", None):  # it points at our code
            crash.path = str(item.path)
            crash.lineno = item.case.line
            crash.message = item.failure

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self._runner is None or isinstance(self._project, SturdyError):
            return
        self._runner.close()
        self._closing += self._closing_lines(self._runner, self._project.job.settings)
        if self._worker_output is not None:
            self._worker_output["sturdy"] = safe_text(self._closing).splitlines()

    def _closing_lines(self, runner: Runner, settings: Settings) -> Iterator[str]:
        report = runner.report()
        yield from (one_line(f"warning: {text}") for text in report.warnings)
        yield from (line for line in self._status.getvalue().splitlines() if not re.match(_PROGRESS, line))
        yield from map(one_line, report.remarks)
        if unused := [f"`{name}`" for name in _FOR_THE_GATE if settings.get(name) != Settings().get(name)]:
            yield f"Only `sturdy run` uses {', '.join(unused)}. Here, every failing case fails."
        if runner.has_audit_warnings:
            yield "The audit warns of some of these cases; `sturdy audit` lists them."
        if not self._items:
            yield "warning: No case is selected, so the agent is not tested."

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._closing_by_worker[node.gateway.id] = getattr(node, "workeroutput", {}).get("sturdy", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """Shows the closing lines. As Python warnings, `-W error` would turn them red and a filter would hide them."""
        if lines := [*self._closing, *_merged(self._closing_by_worker)]:
            terminalreporter.section("sturdy", yellow=True)
            terminalreporter.line(safe_text(dict.fromkeys(lines)))


def _merged(by_worker: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """The lines of xdist's workers. One that only some say holds for their share of the cases, and bears their name."""
    for worker, lines in sorted(by_worker.items()):
        for line in lines:
            yield line if all(line in each for each in by_worker.values()) else f"[{worker}] {line}"


def _may_keep_from_running(mark: pytest.Mark) -> bool:
    return mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True))
