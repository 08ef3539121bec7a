"""A section's slowest single calls."""

from collections.abc import Iterator

from mkltrace.analysis.figures import STATISTICS
from mkltrace.analysis.sites import SITE
from mkltrace.analysis.stats import Stats
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.reports.tables import TableOptions
from mkltrace.reports.views.merged import ARGUMENTS, ROUTINE
from mkltrace.units import plural

_COLUMNS = [
    ROUTINE,
    ARGUMENTS,
    STATISTICS["time"].column,
    STATISTICS["share"].column,
    Column("file", "File"),
    Column("line", "Line", Unit.IDENTIFIER),
    SITE,
]


def slowest_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    calls = options.cut([call for call in stats.profile.slowest if call.shape.routine.section == section])
    if not calls:
        return
    has_several_files = len(set(stats.profile.sources)) > 1
    rows: list[Row] = []
    for call in calls:
        file = call.source if has_several_files else None
        line = None if call.site else call.line
        share = stats.share_percent(call.time_ns)
        rows.append([call.shape.name, call.shape.describe(), call.time_ns, share, file, line, call.site])

    whole = stats.section_totals[section]
    footer: list[Row] = []
    if other_calls := whole.calls - len(calls):
        others_ns = whole.time_ns - sum(call.time_ns for call in calls)
        time_cells = [others_ns, stats.share_percent(others_ns)] if whole.timed != len(calls) else [None, None]
        footer.append([plural(other_calls, "other"), None, *time_cells, None, None, None])

    wanted = min(options.limit or whole.timed, whole.timed)
    notes = ["No more single calls were kept."] if len(calls) < wanted else []
    yield Table("raw", f"Slowest {section} calls", _COLUMNS, rows, footer, notes).without_empty_columns(always_kept=4)
