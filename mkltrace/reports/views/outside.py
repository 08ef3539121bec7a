"""The lines that took the time outside calls."""

from collections.abc import Iterator

from mkltrace.analysis.stats import Stats
from mkltrace.reports.columns import FIGURE_COLUMNS, FUNCTION, SITE, SOURCE_TEXT, short_function, source_cell
from mkltrace.reports.document import Column, Row, Table, Unit, cut
from mkltrace.reports.tables import BRIEF_ROWS, TableOptions

_WAITING = Column("waiting_ns", "Waiting", Unit.NS)
_COLUMNS = [SITE, FUNCTION, SOURCE_TEXT, FIGURE_COLUMNS["time"], FIGURE_COLUMNS["share"], _WAITING]
_ROUGH_NS = 100_000_000  # of wall time
_MINOR_SHARE = 0.01  # of the run, which a brief table's rows after the first few must have


def outside_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    lines = stats.outside_lines
    if not lines:
        return

    def figures(time_ns: int, waiting_ns: int) -> Row:
        return [time_ns, stats.share_percent(time_ns) if stats.is_sampled else None, waiting_ns or None]

    limit = 0 if options.has_all_outside else options.limit
    if options.is_brief:
        limit = min(limit, max(BRIEF_ROWS, sum(line.time_ns >= _MINOR_SHARE * stats.whole_ns for line in lines)))
        limit += len(lines) == limit + 1  # a row for "1 other" would save no line
    shown, others = cut(lines, limit)
    rows: list[Row] = [
        [site, short_function(function), source_cell(site, stats.profile), *figures(time_ns, waiting_ns)]
        for site, function, time_ns, waiting_ns, _ in shown
    ]
    rest = figures(sum(line.time_ns for line in others), sum(line.waiting_ns for line in others))
    is_rough = stats.whole_ns < _ROUGH_NS
    title = "Outside calls (a few samples)" if is_rough else "Outside calls (sampled)"
    table = Table("outside", title, _COLUMNS, rows).with_others(len(others), None, None, *rest)
    yield table.without_empty_columns(always_kept=1)
