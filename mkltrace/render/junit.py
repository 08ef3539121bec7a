"""A comparison as JUnit XML, with a test case for each routine."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mkltrace.analysis.diff.changes import Change, Slowdown
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.tally import by_name, group_by
from mkltrace.reports.diff.changes_table import describe_work
from mkltrace.reports.diff.notes import blind_spot_lines
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.text import printable, shorten
from mkltrace.units import duration, plural

# CI servers cut or refuse large reports. The JSON has every change.
_MAX_LINES = 50  # of one routine
_MAX_ALL_LINES = 250
_MAX_WIDTH = 160


def render_junit(report: DiffReport | SeriesReport) -> Iterator[str]:
    if isinstance(report, SeriesReport):
        suites = [_suite(each, suffix=f" run {number}") for number, each in enumerate(report.reports, 2)]
    else:
        suites = [_suite(report, suffix="")]

    root = Element("testsuites")
    for count in "tests", "failures", "errors":
        root.set(count, str(sum(int(suite.attrib[count]) for suite in suites)))
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in suites):.6f}")
    root.extend(suites)
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(report: DiffReport, suffix: str) -> Element:
    """Return the suite of one comparison. CI servers tell cases by class and name, so the class gets the suffix."""
    comparison = report.comparison
    names = sorted({tally.shape.name for tally in comparison.base.profile.tallies + comparison.new.profile.tallies})
    times_ns = {name: group.time_ns for name, group in group_by(comparison.new.fastest.tallies, by_name).items()}
    failures = _failures_by_name(comparison)
    lines_each = min(_MAX_LINES, _MAX_ALL_LINES // max(len(failures), 1))
    errors = 0 if comparison.complete else 1

    totals = {
        "tests": str(len(names) + errors),
        "failures": str(len(failures)),
        "errors": str(errors),
        "time": _seconds(sum(times_ns.values())),
    }
    suite = Element("testsuite", totals, name=f"mkltrace diff{suffix}")
    for name in names:
        case = _add_case(suite, suffix, name, times_ns.get(name, 0))
        if name in failures:
            lines = _first_lines(failures[name], lines_each, comparison.gate)
            SubElement(case, "failure", message=lines[0]).text = "\n".join(lines)
    if errors:
        error = SubElement(_add_case(suite, suffix, "input", 0), "error", message=report.verdict())
        error.text = "\n".join(map(printable, blind_spot_lines(comparison.blind_spots)))
    summary = [report.verdict(), report.totals(), *report.lead(), *report.notes()]
    SubElement(suite, "system-out").text = "\n".join(map(printable, summary))
    return suite


def _add_case(suite: Element, suffix: str, name: str, time_ns: int) -> Element:
    return SubElement(suite, "testcase", classname=f"mkltrace{suffix}", name=printable(name), time=_seconds(time_ns))


def _seconds(time_ns: int) -> str:
    return f"{time_ns / 1e9:.6f}"


def _failures_by_name(comparison: Comparison) -> dict[str, list[Change | Slowdown]]:
    """Return what fails in each routine. A slowdown comes first, so that no number of changes can crowd it out."""
    failures: defaultdict[str, list[Change | Slowdown]] = defaultdict(list)
    for slowdown in comparison.slowdowns:
        failures[slowdown.name].append(slowdown)
    for change in comparison.changes:
        if change.fails:
            failures[change.name].append(change)
    return failures


def _first_lines(failures: list[Change | Slowdown], count: int, gate: Gate) -> list[str]:
    lines = [printable(_describe(failure, gate)) for failure in failures[:count]]
    if len(failures) > count:
        lines.append(f"{plural(len(failures), 'difference')} in all")
    return lines


def _describe(failure: Change | Slowdown, gate: Gate) -> str:
    if isinstance(failure, Slowdown):
        return f"slower: {duration(failure.base.time_ns)} -> {duration(failure.new.time_ns)}"
    words = [failure.shape.describe()] if failure.shape else []
    words += [str(value) for value in failure.field_values if value is not None]
    row = shorten(" ".join(words).lstrip(), _MAX_WIDTH)
    counts = (
        describe_work(failure.difference) if gate.checks_work else f"{failure.base.calls} -> {failure.new.calls} calls"
    )
    return f"{row}: {counts}" if row else counts
