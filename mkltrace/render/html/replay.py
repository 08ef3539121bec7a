"""The page of `mkltrace replay`: the answer, the candidates with their intervals, and where each wins or loses."""

from collections.abc import Iterator

from mkltrace.render.html.charts.comparisons import candidate_totals, candidate_wins
from mkltrace.render.html.markup import tag
from mkltrace.render.html.page import Page, paragraphs, with_filter_help
from mkltrace.reports import remarks
from mkltrace.reports.document import Bad
from mkltrace.reports.replay import ReplayReport


def render_replay(report: ReplayReport) -> Iterator[str]:
    charts = [chart(main) for main in report.replay.comparisons[:1] for chart in (candidate_totals, candidate_wins)]
    page = Page("replay", report.limit)
    title, *more = report.headline(remarks.full_label_of)

    sections = {
        "Answer": [tag("div", paragraphs(more), class_="card lead"), *paragraphs(report.warnings(), "alert")],
        "Charts": page.charts(charts),
        "Tables": with_filter_help(list(map(page.table, report.listings()))),
        "Notes": paragraphs(report.notes(), "muted"),
    }
    yield page.markup(title if report.complete else Bad(title), [], sections)
