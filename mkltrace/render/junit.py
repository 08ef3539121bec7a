"""A comparison as JUnit XML, with a test case for each routine."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mkltrace.analysis.diff.compare import Change, Comparison
from mkltrace.analysis.diff.report import DiffReport
from mkltrace.text import printable
from mkltrace.units import duration


def render_junit(report: DiffReport) -> Iterator[str]:
    comparison = report.comparison
    names = sorted({tally.shape.name for tally in comparison.base.profile.tallies + comparison.new.profile.tallies})
    failures = _failures_by_name(comparison)
    errors = 0 if comparison.complete else 1

    counts = {"tests": str(len(names) + errors), "failures": str(len(failures)), "errors": str(errors)}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="mkltrace diff")
    for name in names:
        case = SubElement(suite, "testcase", classname="mkltrace", name=printable(name))
        if lines := failures.get(name):
            SubElement(case, "failure", message=lines[0]).text = "\n".join(lines)
    if errors:
        case = SubElement(suite, "testcase", classname="mkltrace", name="input")
        SubElement(case, "error", message=report.verdict())
    summary = [report.verdict(), report.totals(), *report.notes()]
    SubElement(suite, "system-out").text = "\n".join(map(printable, summary))

    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _failures_by_name(comparison: Comparison) -> dict[str, list[str]]:
    failures = defaultdict(list)
    for change in comparison.changes:
        if change.fails:
            failures[change.name].append(printable(_describe(change)))
    for slowdown in comparison.slowdowns:
        failures[slowdown.name].append(f"slower: {duration(slowdown.base_ns)} -> {duration(slowdown.new_ns)}")
    return failures


def _describe(change: Change) -> str:
    words = [change.shape.describe()] if change.shape else []
    words += [str(value) for value in change.field_values if value is not None]
    row = " ".join(words).lstrip()
    counts = f"{change.base.calls} -> {change.new.calls} calls"
    return f"{row}: {counts}" if row else counts
