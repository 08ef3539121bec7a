"""The page of `mkltrace report` and `mkltrace run`: the answer, then charts, then every row."""

from collections.abc import Iterator

from mkltrace.analysis.stats import Stats
from mkltrace.render.html import answer
from mkltrace.render.html.charts import calls, flame, processes
from mkltrace.render.html.page import Page, paragraphs, with_filter_help
from mkltrace.reports import remarks
from mkltrace.reports.advice import advise
from mkltrace.reports.columns import with_base_named
from mkltrace.reports.document import Table
from mkltrace.reports.listings.calls import CallListings
from mkltrace.reports.listings.listing import Listing, rows_to_hold
from mkltrace.reports.listings.ranks import RankLoads
from mkltrace.reports.report import Report
from mkltrace.reports.views import DEFAULT_VIEWS, tables_of

# The views of the other formats that can be filtered, each with the name of one row.
_NOUNS = {"by": "row", "raw": "call", "failures": "failure", "creation": "primitive"}


def render_report(report: Report) -> Iterator[str]:
    stats, profile = report.stats, report.profile
    findings = advise(stats)
    listings = CallListings(stats, report.options, findings)
    ranks = RankLoads(stats.by_origin)
    page = Page(report.options.limit)

    all_listings = [
        *_asked_for_by_options(report),
        *listings.all(),
        *ranks.listings(report.options.limit),
        *_slowest_calls(report),
        *_totals_and_failures(report),
    ]
    tables = [page.table(_folded_unless_viewed(_with_one_base(listing, stats), report)) for listing in all_listings]
    charts = [
        flame.flame_graph(stats, listings),
        processes.rank_routines(ranks),
        calls.rates(stats),
        calls.gemm_sizes(stats, by_time=True),
        calls.gemm_sizes(stats, by_time=False),
        calls.durations(stats),
        processes.memory(profile),
    ]
    doubts = _doubts(stats)
    sections = {
        "Answer": [*paragraphs(doubts, "alert"), *answer.first_screen(stats, findings, ranks)],
        "Charts": page.charts(charts),
        "Findings": answer.finding_cards(findings, stats),
        "Tables": with_filter_help(tables),
        "Notes": paragraphs([note for note in remarks.notes_on_times(stats) if note not in doubts], "muted"),
    }
    subtitles = [remarks.setting(stats), *remarks.outcome(profile)]
    yield page.markup(remarks.full_label_of(profile), "" if profile.complete else "bad", subtitles, sections)


def _doubts(stats: Stats) -> list[str]:
    """Return the warnings too, as whoever is sent the page has not seen stderr."""
    warnings = [f"Warning: {warning}." for warning in stats.profile.warnings]
    overlap = [remarks.NOTE_ON_OVERLAP] if stats.wall_ns and stats.total.time_ns > stats.wall_ns else []
    return [*remarks.notes_on_missing_calls(stats), *warnings, *overlap]


def _asked_for_by_options(report: Report) -> list[Listing]:
    """Return the table of --by with all its rows, and other views such as the tree as -n cuts them."""
    by = _tables(report, ["by"] if report.options.by else [], rows_to_hold(report.options.limit))
    others = _tables(
        report, [view for view in report.views if view not in (*DEFAULT_VIEWS, "by")], report.options.limit
    )
    return [Listing(table, _NOUNS.get(table.view)) for table in by + others]


def _slowest_calls(report: Report) -> list[Listing]:
    """Return them without the row for the other calls, which no -n 0 could bring back."""
    notes = ["A profile keeps only so many single calls, or as many as -n says."]
    tables = _tables(report, ["raw"], rows_to_hold(report.options.limit))
    return [Listing(table._replace(footer=(), notes=notes), _NOUNS["raw"]) for table in tables]


def _totals_and_failures(report: Report) -> list[Listing]:
    """Return the summary's tables, except that of regions, as the page has a fuller one."""
    totals, *others = _tables(report, ["summary"], rows_to_hold(report.options.limit))
    listings = [Listing(table, _NOUNS[table.view]) for table in others if table.view != "regions"]
    return [Listing(totals._replace(title="Totals")), *listings]


def _tables(report: Report, views: list[str], limit: int) -> list[Table]:
    return tables_of(report.stats, report.options._replace(limit=limit, explains_blanks=True), views)


def _with_one_base(listing: Listing, stats: Stats) -> Listing:
    """Name the base in the heading of the shares. Hide what has another base, or is void once the rows are sorted."""
    hidden = [*listing.hidden, "covered_percent", "cumulative_percent"]
    return listing._replace(table=with_base_named(listing.table, stats), hidden=hidden)


def _folded_unless_viewed(listing: Listing, report: Report) -> Listing:
    """Fold a table that --view leaves out. It must still be there, as the charts lead to every table."""
    view = listing.table.view
    return listing._replace(is_open=view in report.views or view not in DEFAULT_VIEWS)
