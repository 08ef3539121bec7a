"""A comparison as JUnit XML, with a test case for each routine."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.explain import diff_notes, verdict
from mkltrace.analysis.diff.pairing import edits_of
from mkltrace.units import duration, printable


def render_junit(comparison: Comparison) -> Iterator[str]:
    failures = defaultdict(list)
    for change in comparison.changes:
        if change.fails:
            where = [change.shape.describe() if change.shape else "", *(str(v) for v in change.place if v is not None)]
            failures[change.name].append(
                f"{' '.join(where)}: {change.base.calls} -> {change.new.calls} calls".lstrip(": ")
            )
    for name, base_ns, new_ns in comparison.slowdowns:
        failures[name].append(f"slower: {duration(base_ns)} -> {duration(new_ns)}")

    errors = int(not comparison.complete)
    counts = {"tests": str(len(comparison.names) + errors), "failures": str(len(failures)), "errors": str(errors)}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="mkltrace diff")
    for name in comparison.names:
        case = SubElement(suite, "testcase", classname="mkltrace", name=printable(name))
        if lines := list(map(printable, failures.get(name, ()))):
            SubElement(case, "failure", message=lines[0]).text = "\n".join(lines)
    summary = [verdict(comparison, edits_of(comparison.changes)), *diff_notes(comparison)]
    if errors:
        SubElement(SubElement(suite, "testcase", classname="mkltrace", name="input"), "error", message=summary[0])
    SubElement(suite, "system-out").text = "\n".join(map(printable, summary))
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
