"""The page of `mkltrace report` and `mkltrace run`: the answer, then charts, then every row."""

from collections.abc import Iterator

from mkltrace.analysis.stats import Stats
from mkltrace.render.html.charts import calls, flame, processes
from mkltrace.render.html.findings import finding_list, finding_paragraphs, with_code
from mkltrace.render.html.markup import Html, exactly, link_to, tag
from mkltrace.render.html.page import Page, key_figures, paragraphs, with_filter_help
from mkltrace.reports import lead, remarks
from mkltrace.reports.advice import Advice
from mkltrace.reports.columns import with_base_named
from mkltrace.reports.document import Bad, Listing, Table, rows_to_hold
from mkltrace.reports.listings.calls import CallListings
from mkltrace.reports.listings.ranks import RankLoads
from mkltrace.reports.report import Report
from mkltrace.reports.running import about_running
from mkltrace.reports.top_findings import TITLE, TopFindings, describe_stake, top_findings
from mkltrace.reports.views import DEFAULT_VIEWS, tables_of
from mkltrace.units import duration, plural, three_digits, work

# The views of the other formats that can be filtered, each with the name of one row.
_NOUNS = {"by": "row", "outside": "line", "raw": "call", "failures": "failure", "creation": "primitive"}


def render_report(report: Report) -> Iterator[str]:
    stats, profile = report.stats, report.profile
    findings = report.findings
    top = top_findings(findings, report.stats_with_sights)
    listings = CallListings(stats, report.options, findings)
    ranks = RankLoads(stats.by_origin)
    page = Page("report", report.options.limit)

    all_listings = [
        *_asked_for_by_options(report),
        *listings.all(),
        *_lines_outside_calls(report),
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
    alerts = _alerts(stats)
    sections = {
        "Answer": [*paragraphs([*about_running(profile), *alerts], "alert"), *_first_screen(stats, top, ranks)],
        "Charts": page.charts(charts),
        "Findings": [_finding_card(number, finding, stats) for number, finding in enumerate(findings, 1)],
        "Tables": with_filter_help(tables),
        "Notes": paragraphs([note for note in remarks.notes_on_times(stats) if note not in alerts], "muted"),
    }
    subtitles = [remarks.setting(stats), *remarks.outcome(profile)]
    title = remarks.full_label_of(profile)
    yield page.markup(title if profile.complete else Bad(title), subtitles, sections)


def _alerts(stats: Stats) -> list[str]:
    """Return what a reader must know first.

    That includes the warnings, as whoever gets the page has not seen stderr.
    """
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


def _lines_outside_calls(report: Report) -> list[Listing]:
    tables = _tables(report, ["outside"], rows_to_hold(report.options.limit))
    return [Listing(table, _NOUNS["outside"], sums=("time_ns", "share_percent", "waiting_ns")) for table in tables]


def _slowest_calls(report: Report) -> list[Listing]:
    """Return the table of the slowest calls, without the row for the others, which no -n 0 could bring back."""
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


_UNTIMED = "No call has a time, so what cost most is unknown. The answer goes by work, and the charts by calls."
_EMPTY = "The filters left no calls."
_TOO_EARLY = "No call has returned yet."


def _first_screen(stats: Stats, top: TopFindings, ranks: RankLoads) -> list[Html]:
    cards = [_answer_card(answer) for answer in lead.cards(stats)]
    why_empty = _EMPTY if stats.profile.left_out.calls or not stats.profile.is_snapshot else _TOO_EARLY
    content = paragraphs([lead.no_blas_will_help(stats) or ""], "card")
    if cards or not stats.is_sampled or stats.profile.left_out.calls:
        content.append(tag("div", cards, class_="answers") if cards else tag("p", why_empty, class_="card"))
    if cards and not stats.total.time_ns:
        content.append(tag("p", _UNTIMED, class_="card"))
    content += paragraphs([lead.about_time_outside(stats) or ""], "card")
    if ranks.can_be_compared:
        content.append(tag("p", [ranks.describe_slowest(), " ", _link_to_ranks()], class_="card"))
    content.insert(0 if top.shown else len(content), _top_findings(top, stats))  # a phone has room for one card
    return [*content, key_figures(_figures(stats))]


def _link_to_ranks() -> Html:
    return tag("a", "See the ranks.", href="#ranks-chart", class_="needs-script")


def _link_to_rows(answer: lead.Card) -> str:
    if answer.subject is lead.Subject.SITE:
        return link_to("paths", exactly("site", answer.name))
    if answer.subject is lead.Subject.REGION:
        return link_to("paths", exactly("within", answer.name))
    if answer.subject is lead.Subject.SHAPE:
        return link_to("args", exactly("routine", answer.name), exactly("args", answer.detail))
    return link_to("args", exactly("routine", answer.name))


def _answer_card(answer: lead.Card) -> Html:
    link = tag("a", answer.name, href=_link_to_rows(answer))
    subject = tag("p", [link, " ", tag("code", answer.detail)], class_="subject")
    content = [tag("h3", answer.title), subject, *paragraphs(answer.sentences)]
    return tag("article", content, class_="card")


def _top_findings(top: TopFindings, stats: Stats) -> Html:
    content = [tag("h3", TITLE), finding_list(top.shown, stats, has_cards=True)]
    if top.others:
        content.append(tag("a", plural(len(top.others), "more finding"), href=f"#finding-{len(top.shown) + 1}"))
    content += [tag("p", with_code(note)) for note in top.notes]
    return tag("article", content, class_="card top-findings")


def _figures(stats: Stats) -> dict[str, str]:
    total = stats.total
    figures = {"Calls": f"{total.calls:,}", "Routines": f"{sum(map(len, stats.sections.values())):,}"}
    if total.timed:
        figures["Time in calls"] = duration(total.time_ns)
    if stats.wall_ns:
        figures["Wall time of all ranks" if stats.imbalance else "Wall time"] = duration(stats.wall_ns)
    if total.flops:
        figures["Known work"] = work(total.flops)
    rate = stats.rates.gflops(total)
    if rate and rate.is_representative:
        figures["GFLOP/s, where known"] = f"{'~' if rate.is_nominal else ''}{three_digits(rate.per_ns)}"
    return figures


def _finding_card(number: int, finding: Advice, stats: Stats) -> Html:
    stake = describe_stake(finding, stats)
    content = [
        tag("h3", [f"{number}. {finding.name} ", tag("code", finding.rule), tag("span", stake)]),
        *finding_paragraphs(finding),
    ]
    if finding.rule == "rank-imbalance":
        content.append(_link_to_ranks())
    elif finding.tallies:
        content.append(tag("a", "Show its shapes", href=link_to("args", f"finding={number}"), class_="needs-script"))
    return tag("article", content, id=f"finding-{number}", class_="card finding")
