"""The costliest calls: by site, by name, by arguments, and one by one."""

from collections.abc import Iterator

from mkltrace.analysis.ranking import costliest_value, top_shapes
from mkltrace.analysis.sites import by_site
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Call
from mkltrace.model.shape import Shape, value_order
from mkltrace.model.tally import Group, by_name, group_by
from mkltrace.reports.columns import (
    ARGUMENTS,
    FIGURE_COLUMNS,
    FUNCTION,
    ROUTINE,
    SITE,
    SOURCE_TEXT,
    function_cell,
    source_cell,
)
from mkltrace.reports.document import Cell, Column, Row, Table, Unit
from mkltrace.reports.tables import BRIEF_ROWS, TableBuilder, TableOptions
from mkltrace.units import plural

NO_SITE = "(no site)"

_SLOWEST_COLUMNS = [
    ROUTINE,
    ARGUMENTS,
    FIGURE_COLUMNS["time"],
    FIGURE_COLUMNS["share"],
    Column("file", "File"),
    Column("line", "Line", Unit.IDENTIFIER),
    SITE,
]


def sites_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    if not stats.has_sites:
        return
    groups = group_by(stats.profile.tallies, by_site)

    def labels_of(site: str | None) -> list[Cell]:
        group = groups[site]
        main_routine = costliest_value(group, by_name)
        return [site or NO_SITE, function_cell(group), source_cell(site, stats.profile), main_routine]

    labels = [SITE, FUNCTION, SOURCE_TEXT, Column("name", "Mainly")]
    builder = TableBuilder(stats, options, labels, ("calls", "time", "share"))
    builder.add_top(groups, stats.total, labels_of, tie_break=value_order)
    yield builder.table("sites", "Top sites").without_if_empty(FUNCTION, SOURCE_TEXT)


def name_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    """Even a brief report names the minor routines, as their counts may be what the user came for."""
    whole = stats.section_totals[section]
    figures = _default_figures(whole, "mean", "max", "gflops")
    builder = TableBuilder(stats, options._replace(is_brief=False), [ROUTINE], figures)
    builder.add_top(stats.sections[section], whole)
    yield builder.table("name", f"{section} by name")


def arguments_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    whole = stats.section_totals[section]
    groups, count = top_shapes(whole, stats, options.sort, options.limit)
    builder = TableBuilder(stats, options, [ROUTINE, ARGUMENTS], _default_figures(whole, "median", "gflops", "gbs"))
    builder.add_top(groups, whole, lambda shape: [shape.name, shape.describe()], Shape.sort_key, count)
    yield builder.table("args", f"{section} by arguments")


def slowest_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    whole = stats.section_totals[section]
    kept = options.cut([call for call in stats.profile.slowest if call.shape.routine.section == section])
    if not kept:
        return
    calls = _first_of_each_shape(kept) if options.skips_repeats else kept
    if options.is_brief:
        calls = calls[:BRIEF_ROWS]

    has_several_files = len(set(stats.profile.sources)) > 1
    rows: list[Row] = []
    for call in calls:
        file = call.source if has_several_files else None
        line = None if call.site else call.line
        share = stats.share_percent(call.time_ns)
        rows.append([call.shape.name, call.shape.describe(), call.time_ns, share, file, line, call.site])

    footer: list[Row] = []
    if other_calls := whole.calls - len(calls):
        others_ns = whole.time_ns - sum(call.time_ns for call in calls)
        time_cells = [others_ns, stats.share_percent(others_ns)] if whole.timed != len(calls) else [None, None]
        footer.append([plural(other_calls, "other"), None, *time_cells, None, None, None])

    has_skipped = calls != kept[: len(calls)]
    title = f"Slowest {section} calls{', one of each shape' if has_skipped else ''}"
    wanted = min(options.limit or whole.timed, whole.timed)
    notes = ["No more single calls were kept."] if len(kept) < wanted and not options.skips_repeats else []
    yield Table("raw", title, _SLOWEST_COLUMNS, rows, footer, notes).without_empty_columns(always_kept=4)


def _first_of_each_shape(calls: list[Call]) -> list[Call]:
    firsts: dict[Shape, Call] = {}
    for call in calls:
        firsts.setdefault(call.shape, call)
    return list(firsts.values())


def _default_figures(whole: Group, *of_this_view: str) -> list[str]:
    figures = ["calls", "time", "share", *of_this_view]
    if whole.untimed:  # their work is all that can be told of them
        figures.append("flops")
    return figures
