"""The end of a run. Under pytest-xdist the controller collects the results, and concludes."""

import json
from collections import Counter
from heapq import nsmallest
from typing import Any, NamedTuple

import pytest
from _pytest.junitxml import xml_key

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.model.profile import Profile
from mkltrace.model.tally import by_shape, group_by
from mkltrace.pytest_plugin.gates import update_command
from mkltrace.pytest_plugin.names import Names
from mkltrace.pytest_plugin.results import OUTSIDE, RESULT, VANISHED, Result, Summary
from mkltrace.pytest_plugin.settings import BaselineFile, Settings
from mkltrace.storage.suite_baseline import Rows
from mkltrace.text import printable
from mkltrace.tracer.diagnostics import NO_LIBRARY
from mkltrace.units import plural

_CANDIDATES_FOR_A_RENAME = 5
_WHOLE_RUN = "[mkltrace]"  # the name of a failure that is no entry's


class Conclusion:
    """The plugin that ends a run: it judges what is new, or writes the baseline, and then the summary."""

    def __init__(self, settings: Settings, names: Names) -> None:
        self._settings = settings
        self._names = names
        self._tests: dict[str, Result] = {}  # the last attempt at each
        self._outside: list[Result] = []  # an entry comes as often as it ran
        self._recorded_outside = list(settings.baseline.content.rows_outside or {}) if settings.baseline else []
        self._vanished: set[str] = set()
        self._rewritten: list[str] = []
        self._is_written = False
        self._trouble: str | None = None

    @property
    def _results(self) -> list[Result]:
        return [*self._tests.values(), *self._outside]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, RESULT, None):
            self._tests[result["name"]] = result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        self._vanished.update(output.get(VANISHED, []))
        self._outside += output.get(OUTSIDE, [])

    def conclude(self, session: pytest.Session, outside: list[Result]) -> None:
        self._outside += outside
        baseline, gate = self._settings.baseline, self._settings.gate_for(None)
        if not (baseline and gate and self._tests):
            return
        self._find_vanished()
        try:
            self._check_gate_could_fail(baseline)
            if baseline.is_updated:
                self._update(baseline)
            else:
                self._judge_the_new(baseline, gate)
                self._check_something_was_compared(baseline)
            self._check_nothing_else_failed(baseline, gate)
        except Error as error:
            self._trouble = str(error)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
            _add_failures(session, self._failures(self._trouble))

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        baseline, results = self._settings.baseline, self._results
        if not (self._tests and (self._settings.traces_all or any(result["accepted"] for result in results))):
            return
        summary = Summary(results, self._recorded_outside, lists_all=config.getoption("verbose") > 0)
        lines = [*summary.costs(has_baseline=baseline is not None), *summary.blind_spots()]
        if baseline and not baseline.is_updated:
            lines += summary.comparison(baseline.name, self._vanished)
        elif baseline and self._is_written:
            lines += summary.update(baseline.name, self._rewritten, self._vanished)

        terminalreporter.section("mkltrace")
        for line in lines:
            terminalreporter.write_line(printable(line))
        if self._trouble:
            terminalreporter.write_line(f"ERROR: {printable(self._trouble)}", red=True, bold=True)

    def _failures(self, trouble: str) -> dict[str, str]:
        """Return why the run fails besides its failed tests, by the name under which each failure is reported."""
        failures = {}
        for result in self._results:
            if result["explanation"]:  # a test has a report of its own name already
                name = f"{result['name']}::[calls]" if result["is_test"] else result["name"]
                failures[name] = f"{result['explanation']}\n\nmkltrace: {trouble}"
        return failures or {_WHOLE_RUN: trouble}

    def _find_vanished(self) -> None:
        self._vanished.update(self._names.vanished())
        settled = self._vanished | {name for name, result in self._tests.items() if result["standing"]}
        unseen = set(self._recorded_outside).difference(result["name"] for result in self._outside)
        self._vanished.update(self._names.vanished_outside(unseen, settled))

    def _check_gate_could_fail(self, baseline: BaselineFile) -> None:
        has_library = any(result["has_library"] for result in self._results)
        if not (has_library or any(baseline.content.rows_by_test.values()) or self._recorded_outside):
            raise Error(f"{NO_LIBRARY.of().message}, and {baseline.name} would check nothing")

    def _check_something_was_compared(self, baseline: BaselineFile) -> None:
        has_renames = any(result["standing"] == "renamed" for result in self._tests.values())
        if self._names.is_of_another_project and not has_renames:
            raise Error(f"none of the files that {baseline.name} names is here, so no test was compared")

    def _judge_the_new(self, baseline: BaselineFile, gate: Gate) -> None:
        """Fail what has calls and no entry, unless it only has the new name of something that has vanished."""
        content = baseline.content
        gone = {
            name: content.profile_of(name, baseline.name) for name in sorted(self._vanished) if content.rows_of(name)
        }
        # An earlier release let new tests pass. With nothing gone, none of them can be an old one in disguise.
        if content.rows_outside is None and not gone:
            return
        sizes = {name: _Size.of(profile) for name, profile in gone.items()}
        old_names: dict[str, str] = {}  # a shared fixture may come once from each worker
        for result in sorted(self._results, key=lambda result: result["name"]):
            if result["standing"] != "new" or not result["rows"]:
                continue
            name, profile = result["name"], content.profile_of_rows(result["rows"], result["name"])
            candidates = [old_names[name]] if name in old_names else _nearest(_Size.of(profile), sizes)
            if old_name := next((each for each in candidates if _are_alike(gone[each], profile, gate)), None):
                result["standing"], old_names[name] = "renamed", old_name
                sizes.pop(old_name, None)
                self._vanished.discard(old_name)
            else:
                heading = f"It makes {plural(profile.total.calls, 'call')}, and has no entry in {baseline.name}."
                result["explanation"] = "\n".join([heading, *result["costliest"]])

    def _check_nothing_else_failed(self, baseline: BaselineFile, gate: Gate) -> None:
        failed = [result for result in self._results if result["explanation"]]
        if any(result["standing"] for result in failed):
            command = update_command(baseline, gate, arguments=[])
            raise Error(f"the calls do not fit {baseline.name}. If this is intended, accept it with: {command}")
        if failed:
            raise Error("not all calls could be checked")

    def _update(self, baseline: BaselineFile) -> None:
        content = baseline.content
        rows_outside = content.rows_outside = content.rows_outside or {}
        for name in self._vanished:
            del (content.rows_by_test if name in content.rows_by_test else rows_outside)[name]
        costliest_last = sorted(self._results, key=lambda result: (result["flops"], result["calls"]))
        for name, result in {each["name"]: each for each in costliest_last if each["rows"] is not None}.items():
            entries, rows = content.rows_by_test if result["is_test"] else rows_outside, result["rows"] or []
            if _counts(entries.get(name, rows)) != _counts(rows):
                self._rewritten.append(name)
            entries[name] = rows
            content.predates_python_ffts.discard(name)
            content.seen_by.update(result["seen_by"])
        with writing(str(baseline.path)) as file:
            file.write("".join(content.text()).encode())
        self._is_written = True


def _add_failures(session: pytest.Session, failures: dict[str, str]) -> None:
    """Put the failures into pytest's summary, its last line and its JUnit file, by which a CI may judge.

    They bypass the hook for reports, as its other listeners would take them for tests that can be run again.
    """
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    junit = session.config.stash.get(xml_key, None)
    for name, text in sorted(failures.items()):
        node_id, lines = printable(name), "\n".join(map(printable, text.splitlines()))
        report = pytest.TestReport(node_id, (node_id.partition("::")[0], None, node_id), {}, "failed", lines, "call")
        if terminal:
            terminal.stats.setdefault("failed", []).append(report)
        if junit:
            junit.pytest_runtest_logreport(report)
    session.testsfailed += len(failures)
    if junit:  # it has written its file already, as the calls of the other hooks are gated to the last
        junit.pytest_sessionfinish()


class _Size(NamedTuple):
    digest: int  # of the count of each shape
    flops: int
    calls: int

    @classmethod
    def of(cls, profile: Profile) -> "_Size":
        counts = frozenset((shape, group.calls) for shape, group in group_by(profile.tallies, by_shape).items())
        return cls(hash(counts), profile.total.flops or 0, profile.total.calls)


def _nearest(size: _Size, sizes: dict[str, _Size]) -> list[str]:
    """Return the few entries that are most like it. To compare it with all would be slow after a folder has moved."""

    def distance(name: str) -> tuple[bool, int, int]:
        other = sizes[name]
        return other.digest != size.digest, abs(other.flops - size.flops), abs(other.calls - size.calls)

    return nsmallest(_CANDIDATES_FOR_A_RENAME, sizes, key=distance)


def _are_alike(old: Profile, new: Profile, gate: Gate) -> bool:
    """It must hold both ways, or a large test that was deleted would cover a small one that has grown."""
    return not (compare(old, new, gate).failed or compare(new, old, gate).failed)


def _counts(rows: Rows) -> Counter[str]:
    """Return the calls of each row. The same calls on another library are no change to tell of."""
    counts: Counter[str] = Counter()
    for row in rows:
        identity = {key: value for key, value in row.items() if key not in ("library", "calls")}
        counts[json.dumps(identity, sort_keys=True)] += row["calls"]
    return counts
