"""The page of `mkltrace diff`: the verdict, where each run wins or loses, and every shape that changed."""

from collections.abc import Iterator

from mkltrace.analysis.diff.compare import Comparison, Outcome
from mkltrace.analysis.diff.report import DEFAULT_DIFF_ROWS, DiffReport
from mkltrace.analysis.diff.series import SeriesReport
from mkltrace.analysis.listings.runs import gate_listings, time_listings
from mkltrace.analysis.times.timing import Timing
from mkltrace.render.html.charts import runs
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.page import Page, key_figures, paragraphs, with_filter_help
from mkltrace.units import duration, work


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    yield _series_page(report) if isinstance(report, SeriesReport) else _page_of_two(report)


def _page_of_two(report: DiffReport) -> str:
    page = Page(report.limit or DEFAULT_DIFF_ROWS)
    blind_spots = [f"Cannot pass: {blind_spot}." for blind_spot in report.comparison.blind_spots]
    notes = [note for note in report.notes() if note not in blind_spots]
    changes = [page.table(listing) for listing in gate_listings(report)]
    sections = {
        "Answer": [*paragraphs(blind_spots, "alert"), *_lead(report.lead()), key_figures(_figures(report.comparison))],
        "Changes": [*with_filter_help(changes), *paragraphs(report.how_to_accept())],
        "Times": _times(page, report.timing, report.limit, labels=["Base", "New"]),
        "Notes": paragraphs(notes, "muted"),
    }
    return page.markup(report.verdict(), "good" if report.comparison.passed else "bad", [report.title], sections)


def _series_page(series: SeriesReport) -> str:
    page = Page(series.limit or DEFAULT_DIFF_ROWS)
    labels = [f"Run {number}: {label}" for number, label in enumerate(series.labels, 1)]
    changes = [listing for number, each in enumerate(series.reports, 2) for listing in gate_listings(each, number)]
    sections = {
        "Answer": _lead(list(series.lead())),
        "Times": _times(page, series.timing, series.limit, labels),
        "Changes": with_filter_help(list(map(page.table, changes))),
        "Notes": paragraphs(series.notes(), "muted"),
    }
    return page.markup(series.verdict(), "good" if series.outcome is Outcome.PASSED else "bad", [], sections)


def _lead(lines: list[str]) -> list[Html]:
    return [tag("div", paragraphs(lines), class_="card lead")] if lines else []


def _times(page: Page, timing: Timing | None, limit: int | None, labels: list[str]) -> list[Html]:
    if not timing:
        return []
    by_routine = runs.changes_by_routine(timing) if len(timing.runs) == 2 else runs.speed_ups_by_routine(timing)
    return [*page.charts([runs.whole_runs(timing, labels), by_routine]), *map(page.table, time_listings(timing, limit))]


def _figures(comparison: Comparison) -> dict[str, str]:
    before, after = comparison.base.total, comparison.new.total
    figures = {"Calls": f"{before.calls:,} → {after.calls:,}"}
    if before.time_ns and after.time_ns:
        figures["Time in calls"] = f"{duration(before.time_ns)} → {duration(after.time_ns)}"
    if before.flops and after.flops:
        figures["Known work"] = f"{work(before.flops)} → {work(after.flops)}"
    return figures
