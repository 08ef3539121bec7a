"""The result of each test, and the end of a run. Under pytest-xdist the controller collects the results."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from heapq import nsmallest
from typing import Any, Literal, TypedDict

import pytest

from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Tally, group_by
from mkltrace.pytest_plugin.names import Names
from mkltrace.pytest_plugin.settings import BaselineFile
from mkltrace.render.terminal import aligned
from mkltrace.reports.columns import source_cell
from mkltrace.text import printable
from mkltrace.tracer.diagnostics import NO_LIBRARY
from mkltrace.units import duration, plural

RESULT = "mkltrace_result"  # the attribute of the report
VANISHED = "mkltrace_vanished"  # the key in a worker's output

_COSTS_OF_A_TEST = 3

Standing = Literal["same", "allowed", "fails", "new"]  # of a test towards the baseline
_COSTLIEST_TESTS = 5
_LISTED_TESTS = 10


class Result(TypedDict):
    """What is known of a test afterwards. It rides on the test's report, where pytest-xdist allows only plain data."""

    test: str  # its name in the baseline
    calls: int
    time_ns: int
    costliest: list[str]  # the lines of a table
    import_calls: int
    has_library: bool
    why_incomplete: str
    standing: Standing | None  # None if it was not compared
    rows: list[dict[str, Any]] | None  # its new entry, under --mkltrace-update
    seen_by: list[str]


def costliest(profile: Profile) -> list[str]:
    """Return the lines of a table of the routines and sites with the most time."""
    groups = group_by(profile.tallies, by_name_and_site)
    rows = []
    for name, site in nsmallest(_COSTS_OF_A_TEST, groups, key=lambda key: (-groups[key].time_ns, key)):
        group = groups[name, site]
        cells = name, plural(group.calls, "call"), duration(group.time_ns), site, source_cell(site, profile) or ""
        rows.append(list(map(printable, cells)))
    return aligned(rows, ["left", "right", "right"]) if rows else []


def by_name_and_site(tally: Tally) -> tuple[str, str]:
    return tally.shape.name, tally.context.site or ""


class Conclusion:
    """The plugin that ends a run: it writes the baseline and the summary."""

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


class Summary:
    """The lines with which a run ends."""

    def __init__(self, results: Collection[Result], lists_all: bool) -> None:
        self._results = results
        self._lists_all = lists_all

    def costs(self) -> Iterator[str]:
        results = self._results
        with_calls = [result for result in results if result["calls"]]
        calls = plural(sum(result["calls"] for result in results), "call")
        time = duration(sum(result["time_ns"] for result in results))
        yield f"{len(with_calls):,} of {plural(len(results), 'test')} made {calls}, in {time}."
        if not any(result["has_library"] or result["why_incomplete"] for result in results):
            yield "No BLAS, LAPACK or FFT library was loaded."
        if import_calls := sum(result["import_calls"] for result in results):
            yield f"That leaves out {plural(import_calls, 'call')} made on import."

        limit = len(with_calls) if self._lists_all else _COSTLIEST_TESTS
        for result in nsmallest(limit, with_calls, key=lambda result: (-result["time_ns"], result["test"])):
            yield ""
            yield f"{result['test']}: {plural(result['calls'], 'call')}, {duration(result['time_ns'])}"
            yield from (f"  {line}" for line in result["costliest"])

    def blind_spots(self) -> Iterator[str]:
        tests_by_reason = defaultdict(list)
        for result in self._results:
            if result["why_incomplete"]:
                tests_by_reason[result["why_incomplete"]].append(result["test"])
        for reason, tests in sorted(tests_by_reason.items()):
            yield ""
            yield f"Calls may be missing: {reason}"
            yield from self._listed("That concerns", tests)

    def comparison(self, file_name: str, vanished: Collection[str]) -> Iterator[str]:
        compared, failed = self._tests_that_are("same", "allowed", "fails"), self._tests_that_are("fails")
        yield ""
        yield f"Compared {plural(len(compared), 'test')} with {file_name}: {len(failed):,} failed."
        yield from self._listed("Changed as far as the gate allows:", self._tests_that_are("allowed"))
        yield from self._listed("New, and unchecked until --mkltrace-update:", self._tests_that_are("new"))
        yield from self._listed("Vanished:", vanished)

    def update(self, file_name: str, changed: Collection[str], vanished: Collection[str]) -> Iterator[str]:
        written = {result["test"] for result in self._results if result["rows"] is not None}
        yield ""
        yield f"Wrote {plural(len(written), 'test')} to {file_name}."
        yield from self._listed("Changed:", changed)
        yield from self._listed("New:", written.intersection(self._tests_that_are("new")))
        yield from self._listed("Vanished, and dropped:", vanished)

    def _tests_that_are(self, *standings: Standing) -> list[str]:
        return [result["test"] for result in self._results if result["standing"] in standings]

    def _listed(self, heading: str, tests: Collection[str]) -> Iterator[str]:
        if not tests:
            return
        shown = sorted(tests)[: None if self._lists_all else _LISTED_TESTS]
        yield f"{heading} {plural(len(tests), 'test')}"
        yield from (f"  {test}" for test in shown)
        if len(shown) < len(tests):
            yield f"  and {len(tests) - len(shown):,} more, which -v lists"
