"""The end of a run: write the baseline, and tell what was found. Under pytest-xdist the controller does this."""

import json
from collections import Counter
from typing import Any

import pytest

from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.pytest_plugin.names import Names
from mkltrace.pytest_plugin.result import RESULT, VANISHED, Result
from mkltrace.pytest_plugin.settings import BaselineFile
from mkltrace.pytest_plugin.summary import Summary
from mkltrace.text import printable
from mkltrace.tracer.diagnostics import NO_LIBRARY


class Conclusion:
    def __init__(self, baseline: BaselineFile | None, names: Names) -> None:
        self._baseline = baseline
        self._names = names
        self._results: dict[str, Result] = {}
        self._vanished: set[str] = set()
        self._rewritten: list[str] = []
        self._trouble: str | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, RESULT, None):
            self._results[result["test"]] = result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._vanished.update(getattr(node, "workeroutput", {}).get(VANISHED, []))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self._baseline and self._results):
            return
        self._vanished.update(self._names.vanished())
        try:
            self._check_gate_could_fail(self._baseline)
            if self._baseline.is_updated:
                self._update(self._baseline)
        except Error as error:
            self._trouble = str(error)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if not self._results:
            return
        summary = Summary(self._results.values(), lists_all=config.getoption("verbose") > 0)
        lines = [*summary.costs(), *summary.blind_spots()]
        if self._baseline and not self._baseline.is_updated:
            lines += summary.comparison(self._baseline.name, self._vanished)
        elif self._baseline and not self._trouble:
            lines += summary.update(self._baseline.name, self._rewritten, self._vanished)

        terminalreporter.section("mkltrace")
        for line in lines:
            terminalreporter.write_line(printable(line))
        if self._trouble:
            terminalreporter.write_line(f"ERROR: {printable(self._trouble)}", red=True, bold=True)

    def _check_gate_could_fail(self, baseline: BaselineFile) -> None:
        has_library = any(result["has_library"] for result in self._results.values())
        if not has_library and not any(baseline.content.rows_by_test.values()):
            raise Error(f"{NO_LIBRARY.of().message}, and {baseline.name} would check nothing")
        if self._names.is_of_another_project and not baseline.is_updated:
            raise Error(f"none of the files that {baseline.name} names is here, so no test was compared")

    def _update(self, baseline: BaselineFile) -> None:
        content = baseline.content
        for test in self._vanished:
            del content.rows_by_test[test]
        for test, result in self._results.items():
            if result["rows"] is None:
                continue
            rows = result["rows"]
            if _counts(content.rows_by_test.get(test, rows)) != _counts(rows):
                self._rewritten.append(test)
            content.rows_by_test[test] = rows
            content.seen_by.update(result["seen_by"])
        with writing(str(baseline.path)) as file:
            file.write("".join(content.text()).encode())


def _counts(rows: list[dict[str, Any]]) -> Counter[str]:
    """Return the calls of each row. The same calls on another library are no change to tell of."""
    counts: Counter[str] = Counter()
    for row in rows:
        identity = {key: value for key, value in row.items() if key not in ("library", "calls")}
        counts[json.dumps(identity, sort_keys=True)] += row["calls"]
    return counts
