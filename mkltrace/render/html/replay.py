"""The page of `mkltrace replay`: the answer, the candidates with their intervals, and where each wins or loses."""

from collections.abc import Iterator

from mkltrace.render.html.charts import candidates
from mkltrace.render.html.markup import tag
from mkltrace.render.html.page import Page, paragraphs, with_filter_help
from mkltrace.reports import remarks
from mkltrace.reports.listings.candidates import replay_listings
from mkltrace.reports.listings.listing import Listing
from mkltrace.reports.replay import ReplayReport


def render_replay(report: ReplayReport) -> Iterator[str]:
    replay = report.replay
    page = Page(report.limit)
    title, *more = report.headline(remarks.full_label_of)

    listings: list[Listing] = []
    if replay.shapes:
        listings += [Listing(report.candidates_table()), *replay_listings(replay)]
    if replay.left_out:
        left_out = report.left_out_table(limit=0)
        listings.append(Listing(left_out, "row", sums=["logged_ns", "share_percent"], sorted_by="logged_ns"))
    sections = {
        "Answer": [tag("div", paragraphs(more), class_="card lead"), *paragraphs(report.warnings(), "alert")],
        "Charts": page.charts([candidates.totals(replay), candidates.wins(replay)]),
        "Tables": with_filter_help(list(map(page.table, listings))),
        "Notes": paragraphs(report.notes(), "muted"),
    }
    yield page.markup(title, "" if report.complete else "bad", [], sections)
