"""A report with its top findings, as text and as Markdown."""

from collections.abc import Iterator

from mkltrace.render.findings import paragraph
from mkltrace.render.markdown import escape, render_markdown, with_code
from mkltrace.render.screen import BOLD, Screen
from mkltrace.render.terminal import joined, note_lines, render_terminal
from mkltrace.reports.advice import Advice
from mkltrace.reports.columns import describe_site, name_of_base, short_source
from mkltrace.reports.report import Report
from mkltrace.reports.top_findings import TITLE, describe_stake


def as_text(report: Report, screen: Screen) -> Iterator[str]:
    """Yield the tables and then the findings, which so stay on the screen."""
    yield from render_terminal(report.document(), screen)
    if top := report.top_findings:
        base = name_of_base(report.stats)
        paragraphs = [paragraph(number, finding, base, screen) for number, finding in enumerate(top.shown, 1)]
        if paragraphs:
            paragraphs[0].insert(0, screen.paint(TITLE, BOLD))
        yield "\n" + joined([*paragraphs, note_lines(report.after_findings(), screen)])


def as_markdown(report: Report) -> Iterator[str]:
    """Return the report with its findings before the tables."""
    shown = report.top_findings.shown if report.top_findings else []
    blocks = [f"### {TITLE}"] if shown else []
    blocks += [_list_item(number, finding, report) for number, finding in enumerate(shown, 1)]
    return render_markdown(report.document(), [*blocks, *map(with_code, report.after_findings())])


def _list_item(number: int, finding: Advice, report: Report) -> str:
    title = escape(f"{finding.rule}: {finding.name}")
    points = [f"Seen: {with_code(finding.evidence)}"]
    for site in finding.sites:
        points.append(escape(": ".join(filter(None, ["At", describe_site(site), short_source(site.source_text)]))))
    points.append(f"Try: {with_code(finding.remedy)}")
    heading = f"{number}. **{title}** {describe_stake(finding, report.stats)}".rstrip()
    return "\n".join([heading, *(f"    - {point}" for point in points)])
