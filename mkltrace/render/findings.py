"""Findings as paragraphs for a terminal, or as a table for the other formats."""

from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.document import NS, PERCENT, Column, Document, Table
from mkltrace.render.text import Screen, render_text
from mkltrace.units import duration, printable

NOTHING = "No findings: nothing in this log matches a known problem."

_COLUMNS = [
    Column("rule", "Rule"),
    Column("name", "About"),
    Column("time_ns", "At stake", NS),
    Column("share_percent", "%", PERCENT),
    Column("evidence", "Evidence"),
    Column("advice", "Try"),
    Column("gain", "Measured gain"),
]


def with_findings(document: Document, findings: list[Finding]) -> Document:
    table = Table("findings", "Findings", _COLUMNS, [list(finding) for finding in findings])
    return document._replace(tables=[table], notes=document.notes if findings else [NOTHING, *document.notes])


def render_findings(document: Document, findings: list[Finding], screen: Screen) -> Iterator[str]:
    yield from render_text(document._replace(notes=[] if findings else [NOTHING]), screen)
    for number, finding in enumerate(findings, 1):
        stake = f", {duration(finding.time_ns)} at stake ({finding.share_percent:.1f}%)" if finding.time_ns else ""
        lines = ["", screen.paint(f"{number}. {finding.rule}: {printable(finding.name)}{stake}", "1")]
        for label, text in ("Seen", finding.evidence), ("Try", finding.advice), ("Gain", finding.gain):
            if text:
                lines += screen.wrap(text, f"   {label + ':':6}", " " * 9)
        yield "\n".join(lines) + "\n"
    if document.notes:
        yield "\n"
        yield from render_text(document._replace(headline=[]), screen)
