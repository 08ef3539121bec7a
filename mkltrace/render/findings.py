"""Findings as paragraphs for a terminal, where a table of sentences would not fit."""

from collections.abc import Iterator

from mkltrace.analysis.sites import Site
from mkltrace.render.screen import BOLD, Screen
from mkltrace.render.terminal import clip, joined, note_lines, wrap
from mkltrace.reports.advice import Advice, AdviceReport
from mkltrace.reports.columns import describe_site, name_of_base
from mkltrace.text import printable
from mkltrace.units import duration

_INDENT = 9
_SOURCE_INDENT = 13


def render_findings(report: AdviceReport, screen: Screen) -> Iterator[str]:
    base = name_of_base(report.stats)
    paragraphs = [paragraph(number, finding, base, screen) for number, finding in enumerate(report.findings, 1)]
    body = paragraphs or [[report.if_empty]]
    yield joined([note_lines(report.headline, screen), *body, note_lines(report.notes, screen)])


def paragraph(number: int, finding: Advice, base: str, screen: Screen) -> list[str]:
    """Return the lines of one finding. `base` names what its share is of."""
    heading = f"{number}. {finding.rule}: {printable(finding.name)}"
    if finding.time_ns:
        heading += f", about {duration(finding.time_ns)} at stake ({finding.share_percent:.1f}% of {base})"
    lines = [screen.paint(heading, BOLD)]
    lines += _labelled("Seen:", finding.evidence, screen)
    for index, site in enumerate(finding.sites):
        lines += _site_lines("" if index else "At:", site, screen)
    lines += _labelled("Try:", finding.remedy, screen)
    if finding.gain:
        lines += _labelled("Gain:", finding.gain, screen)
    return lines


def _site_lines(label: str, site: Site, screen: Screen) -> list[str]:
    lines = _labelled(label, describe_site(site), screen)
    if site.source_text:
        lines.append(clip(" " * _SOURCE_INDENT + printable(site.source_text), screen.width))
    return lines


def _labelled(label: str, text: str, screen: Screen) -> list[str]:
    return wrap(f"   {label}".ljust(_INDENT) + printable(text), screen.width, hanging=" " * _INDENT)
