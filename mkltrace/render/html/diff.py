"""The page of `mkltrace diff`: the verdict, where each run wins or loses, and every shape that changed."""

from collections.abc import Iterator

from mkltrace.analysis.times.timing import Timing
from mkltrace.model.diagnostics import Severity
from mkltrace.render.html.charts import comparisons
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.page import Page, key_figures, paragraphs, with_filter_help
from mkltrace.reports.diff.notes import lines_of
from mkltrace.reports.diff.report import DEFAULT_DIFF_ROWS, DiffReport, SeriesReport
from mkltrace.reports.listings.runs import gate_listings, time_listings
from mkltrace.units import duration, plural, work


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    yield _series_page(report) if isinstance(report, SeriesReport) else _page_of_two(report)


def _page_of_two(report: DiffReport) -> str:
    page = _page_with(report.limit)
    notes = lines_of(each for each in report.diagnostics if each.severity is Severity.NOTE)
    changes = [page.table(listing) for listing in gate_listings(report)]
    sections = {
        "Answer": [
            *paragraphs(lines_of(report.comparison.blind_spots), "alert"),
            *_lead([*_first_change(report), *report.lead()]),
            key_figures(_figures(report)),
        ],
        "Changes": [*with_filter_help(changes), *paragraphs(report.how_to_accept())],
        "Times": _times(page, report.timing, report.limit, labels=["Base", "New"]),
        "Notes": paragraphs(notes, "muted"),
    }
    return page.markup(report.verdict(), [report.title], sections)


def _series_page(series: SeriesReport) -> str:
    page = _page_with(series.limit)
    labels = [f"Run {number}: {label}" for number, label in enumerate(series.labels, 1)]
    changes = [listing for number, each in enumerate(series.reports, 2) for listing in gate_listings(each, number)]
    sections = {
        "Answer": _lead(list(series.lead())),
        "Times": _times(page, series.timing, series.limit, labels),
        "Changes": with_filter_help(list(map(page.table, changes))),
        "Notes": paragraphs(series.notes(), "muted"),
    }
    return page.markup(series.verdict(), [], sections)


def _page_with(limit: int | None) -> Page:
    return Page("diff", DEFAULT_DIFF_ROWS if limit is None else limit)


def _lead(lines: list[str]) -> list[Html]:
    return [tag("div", paragraphs(lines), class_="card lead")] if lines else []


def _times(page: Page, timing: Timing | None, limit: int | None, labels: list[str]) -> list[Html]:
    if not timing:
        return []
    by_routine = comparisons.changes_by_routine if len(timing.runs) == 2 else comparisons.speed_ups_by_routine
    charts = page.charts([comparisons.whole_runs(timing, labels), by_routine(timing)])
    return [*charts, *map(page.table, time_listings(timing, limit))]


def _first_change(report: DiffReport) -> list[str]:
    if not report.edits:
        return []
    edit, *others = report.edits
    before, after = sum(each.base.calls for each in edit.changes), sum(each.new.calls for each in edit.changes)
    counts = "" if before == after else f", from {before:,} to {plural(after, 'call')}"
    return [f"{'The first change' if others else 'The change'}: {report.describe(edit)}{counts}."]


def _figures(report: DiffReport) -> dict[str, str]:
    before, after = report.comparison.base.fastest, report.comparison.new.fastest
    figures = {"Calls": f"{before.calls:,} → {after.calls:,}"}
    if report.timing:
        has_ranks = any(run.ranks > 1 for run in report.timing.runs)
        label = "Time in kernels, mean of a rank" if has_ranks else "Time in kernels"
        figures[label] = " → ".join(duration(run.kernel_ns) for run in report.timing.runs)
    if before.flops and after.flops:
        figures["Known work"] = f"{work(before.flops)} → {work(after.flops)}"
    return figures
