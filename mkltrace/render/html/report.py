"""The page of `mkltrace report` and `mkltrace run`: the answer, then charts, then every row."""

from collections.abc import Iterator

from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.document import Table
from mkltrace.analysis.listings.calls import CallListings
from mkltrace.analysis.listings.listing import Listing, rows_to_hold
from mkltrace.analysis.listings.ranks import RankLoads
from mkltrace.analysis.report import Report
from mkltrace.analysis.study import Study
from mkltrace.analysis.views import DEFAULT_VIEWS, tables_of
from mkltrace.render.html import answer
from mkltrace.render.html.charts import calls, flame, processes
from mkltrace.render.html.page import Page, paragraphs, with_filter_help

_SHARE_KEYS = ("share_percent", "cumulative_percent")
# The tables that a page takes over from the other formats, each with the name of one row if it can be filtered.
_NOUNS = {
    "summary": None,
    "failures": "failure",
    "creation": "primitive",
    "by": "row",
    "tree": None,
    "hist": None,
    "raw": "call",
}


def render_report(report: Report) -> Iterator[str]:
    study, profile = report.study, report.profile
    findings = advise(study)
    listings = CallListings(study, report.options, findings)
    ranks = RankLoads(study)
    page = Page(report.options.limit)

    requested, usual = _taken_over(report)
    own = [*listings.all(), *(ranks.listings(report.options.limit) if ranks.can_be_compared else ())]
    tables = [page.table(_as_shown(listing, report)) for listing in (*requested, *own, *usual)]
    charts = [
        flame.flame_graph(study, listings),
        processes.rank_routines(ranks),
        calls.rates(study),
        calls.gemm_sizes(study, by_time=True),
        calls.gemm_sizes(study, by_time=False),
        calls.durations(study),
        processes.memory(profile),
    ]
    sections = {
        "Answer": [*paragraphs(_doubts(study), "alert"), *answer.first_screen(study, findings, ranks)],
        "Charts": page.charts(charts),
        "Findings": answer.finding_cards(findings, study),
        "Tables": with_filter_help(tables),
        "Notes": paragraphs(remarks.notes_on_times(study), "muted"),
    }
    subtitles = [remarks.setting(study), *remarks.outcome(profile)]
    yield page.markup(remarks.full_label_of(profile), "" if profile.complete else "bad", subtitles, sections)


def _doubts(study: Study) -> list[str]:
    """Whoever is sent the page has not seen the warnings on stderr."""
    warnings = [f"Warning: {warning}." for warning in sorted(study.profile.warnings)]
    return [*remarks.notes_on_missing_calls(study), *warnings]


def _taken_over(report: Report) -> tuple[list[Listing], list[Listing]]:
    """The tables that only --by or --view bring about, and those that any page has."""
    options = report.options._replace(explains_blanks=True)
    unlimited = options._replace(limit=rows_to_hold(options.limit))
    in_fixed_order = [view for view in report.views if view in ("tree", "hist")]
    requested = [
        *tables_of(report.study, unlimited, ["by"] if options.by else []),
        *tables_of(report.study, options, in_fixed_order),
    ]
    usual = tables_of(report.study, unlimited, ["raw", "summary"])
    slowest_first = sorted((table for table in usual if table.view in _NOUNS), key=lambda table: table.view != "raw")
    return list(map(_listing_of, requested)), list(map(_listing_of, slowest_first))


def _listing_of(table: Table) -> Listing:
    """The share of a rate's time would be a second kind of percentage."""
    if table.view == "summary":
        return Listing(table._replace(title="Totals"), hidden=["covered_percent"])
    if table.view == "raw":  # the others are no rows that could be asked for
        table = table._replace(footer=(), notes=["A profile keeps only so many single calls, or as many as -n says."])
    return Listing(table, _NOUNS[table.view])


def _as_shown(listing: Listing, report: Report) -> Listing:
    """Marks lead to every table, so one that --view leaves out is only folded."""
    table = listing.table
    whole = "wall time" if report.study.wall_ns else "call time"
    columns = [
        column._replace(heading=f"{column.heading} of {whole}") if column.key in _SHARE_KEYS else column
        for column in table.columns
    ]
    is_open = table.view in report.views or table.view not in DEFAULT_VIEWS
    return listing._replace(table=table._replace(columns=columns), is_open=is_open)
