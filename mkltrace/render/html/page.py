"""Put a page together. Its frame, style and script are in page.html, page.css and page.js."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from mkltrace import __version__
from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.diff.compare import Comparison, Outcome
from mkltrace.analysis.diff.report import DiffReport
from mkltrace.analysis.diff.series import SeriesReport
from mkltrace.analysis.document import ShellCommand
from mkltrace.analysis.replay_report import ReplayReport
from mkltrace.analysis.report import Report
from mkltrace.analysis.sites import Site
from mkltrace.analysis.study import Study
from mkltrace.render.html.charts import charts_of
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.tables import table_card
from mkltrace.units import duration, three_digits, work

_SUMMARY_VIEWS = ("summary", "failures", "creation", "regions", "sites")


def render_report(report: Report) -> Iterator[str]:
    study, profile = report.study, report.profile
    tables = report.tables()
    summary_cards = [table_card(table) for table in tables if table.view in _SUMMARY_VIEWS]
    notes = [*remarks.notes(study), *remarks.notes_on_rates(study, tables)]
    sections = {
        "Summary": [_key_figures(_figures_of_report(study)), *summary_cards, _notes(notes)],
        "Advice": [_finding(finding) for finding in advise(study)],
        "Charts": [tag("div", charts_of(study), class_="charts")] if study.total.timed else [],
        "Tables": [table_card(table) for table in tables if table.view not in _SUMMARY_VIEWS],
    }
    subtitles = [remarks.setting(study), *remarks.outcome(profile), *report.lead()]
    yield _page(remarks.label_of(profile), subtitles, sections, status="" if profile.complete else "bad")


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    yield _series_page(report) if isinstance(report, SeriesReport) else _diff_page(report)


def _series_page(series: SeriesReport) -> str:
    body = [*map(table_card, series.tables()), _notes(series.notes())]
    status = "good" if series.outcome is Outcome.PASSED else "bad"
    return _page(series.verdict(), list(series.lead()), {"Runs": body}, status)


def _diff_page(report: DiffReport) -> str:
    body = [
        _key_figures(_figures_of_diff(report.comparison)),
        *map(table_card, report.tables()),
        _notes([*report.notes(), *report.how_to_accept()]),
    ]
    status = "good" if report.comparison.passed else "bad"
    return _page(
        report.verdict(), [report.title, *report.lead()], {"Runs" if report.timing else "Changes": body}, status
    )


def render_replay(report: ReplayReport) -> Iterator[str]:
    answer, *more = report.headline()
    body = [_notes(more), *map(table_card, report.tables()), _notes(report.notes())]
    yield _page(answer, [], {"Replay": body}, status="" if report.complete else "bad")


def _figures_of_report(study: Study) -> dict[str, str]:
    total = study.total
    figures = {"Calls": f"{total.calls:,}"}
    if total.timed:
        figures["Time in calls"] = duration(total.time_ns)
    figures["Routines"] = f"{sum(len(groups) for groups in study.sections.values()):,}"
    if total.flops:
        figures["Known work"] = work(total.flops)
    rate = study.rates.gflops(total)
    if rate and rate.is_representative:
        unit = "Nominal GFLOP/s" if rate.is_nominal else "GFLOP/s"
        figures[f"{unit} ({rate.covered:.0%} of time)"] = three_digits(rate.per_ns)
    return figures


def _figures_of_diff(comparison: Comparison) -> dict[str, str]:
    before, after = comparison.base.total, comparison.new.total
    figures = {"Calls": f"{before.calls:,} → {after.calls:,}"}
    if before.time_ns and after.time_ns:
        figures["Time, for information"] = f"{duration(before.time_ns)} → {duration(after.time_ns)}"
    if before.flops and after.flops:
        figures["Known work"] = f"{work(before.flops)} → {work(after.flops)}"
    return figures


def _page(title: str, subtitles: list[str], all_sections: dict[str, list[Html]], status: str) -> str:
    sections = {name: content for name, content in all_sections.items() if content}
    links = [tag("a", name, href=f"#{name.lower()}") for name in sections] if len(sections) > 1 else []
    header = [tag("h1", title, class_=status), *(tag("p", line) for line in subtitles if line)]
    body = [tag("section", [tag("h2", name), *content], id=name.lower()) for name, content in sections.items()]
    return Template(_asset("page.html")).substitute(
        title=tag("title", f"{title} - mkltrace"),
        style=_asset("page.css"),
        script=_asset("page.js"),
        links="".join(links),
        header=tag("header", header),
        body="\n".join(body),
        version=__version__,
    )


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _key_figures(figures: dict[str, str]) -> Html:
    entries = [tag("div", [tag("dt", name), tag("dd", value)]) for name, value in figures.items()]
    return tag("dl", entries, class_="figures")


def _notes(notes: Iterable[str]) -> Html:
    paragraphs = [tag("pre" if isinstance(note, ShellCommand) else "p", note) for note in notes]
    return tag("div", paragraphs, class_="notes")


def _finding(finding: Finding) -> Html:
    stake = f"{duration(finding.time_ns)} at stake, {finding.share_percent:.1f}%" if finding.time_ns else ""
    content = [
        tag("h3", [tag("code", finding.rule), f" {finding.name} ", tag("span", stake)]),
        tag("p", finding.evidence, class_="muted"),
        *map(_site, finding.sites),
        tag("p", finding.remedy),
    ]
    if finding.gain:
        content.append(tag("p", f"Measured gain: {finding.gain}", class_="muted"))
    return tag("article", content, class_="card finding")


def _site(site: Site) -> Html:
    content = [f"At {site.describe()} "]
    if text := site.short_text():
        content.append(tag("code", text))
    return tag("p", content, class_="muted")
