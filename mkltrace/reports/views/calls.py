"""The views of the calls: by site, by name, by arguments, one by one, by the fields of --by, and by duration."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.fields import FIELDS, FieldValue, groups_by
from mkltrace.analysis.ranking import costliest_value, label_order, top_keys, top_shapes
from mkltrace.analysis.sites import by_site
from mkltrace.analysis.stats import Stats
from mkltrace.model.histogram import middle_of
from mkltrace.model.profile import Call
from mkltrace.model.shape import Shape
from mkltrace.model.subtotals import SubtotalGroup
from mkltrace.model.tally import Group, by_name, group_by
from mkltrace.reports.columns import (
    ARGUMENTS,
    FIGURE_COLUMNS,
    FUNCTION,
    MAIN_ROUTINE,
    OPERANDS,
    ROUTINE,
    SITE,
    SOURCE_TEXT,
    function_cell,
    operands_cell,
    source_cell,
)
from mkltrace.reports.document import Cell, Column, Row, Table, Unit, cut
from mkltrace.reports.tables import BRIEF_ROWS, TableBuilder, TableOptions, usual_figures
from mkltrace.units import duration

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
_BY_FIGURES = ("calls", "time", "share", "mean", "max", "gflops")
_RATES = {"gflops", "gbs", "covered"}
_NO_RATES = "The job is too large to keep the shapes of each file and rank, so these rows have no rates."
_HISTOGRAM_COLUMNS = [
    Column("from_ns", "From", Unit.NS),
    Column("below_ns", "Below", Unit.NS),
    FIGURE_COLUMNS["calls"],
    Column("bar", "", Unit.BAR),
    Column("note", ""),
]


def sites_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    if not stats.has_sites:
        return
    groups = group_by(stats.profile.tallies, by_site)

    def labels_of(site: str | None) -> list[Cell]:
        group = groups[site]
        main_routine = costliest_value(group, by_name)
        return [site or NO_SITE, function_cell(group), source_cell(site, stats.profile), main_routine]

    labels = [SITE, FUNCTION, SOURCE_TEXT, MAIN_ROUTINE]
    builder = TableBuilder(stats, options, labels, ("calls", "time", "share"))
    builder.add_top(groups, stats.total, labels_of, tie_break=label_order)
    yield builder.table("sites", "Top sites").without_if_empty(FUNCTION, SOURCE_TEXT)


def name_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    """Yield the routines of a section. It is never brief, as a minor one's count may be what the user came for."""
    whole = stats.section_totals[section]
    figures = usual_figures(whole, "mean", "max", "gflops")
    builder = TableBuilder(stats, options._replace(is_brief=False), [ROUTINE], figures)
    builder.add_top(stats.sections[section], whole)
    yield builder.table("name", f"{section} by name")


def arguments_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    whole = stats.section_totals[section]
    groups, count = top_shapes(whole, stats, options.sort, options.limit)
    has_sizes = not (options.is_brief or options.columns)  # the arguments imply them
    on_operands = ["nonzero", "bytes"] if has_sizes else ["nonzero"]

    def labels_of(shape: Shape) -> list[Cell]:
        return [shape.name, shape.describe(), operands_cell(shape) if has_sizes else None]

    figures = [*usual_figures(whole, "median", "gflops", "gbs"), *on_operands]
    builder = TableBuilder(stats, options, [ROUTINE, ARGUMENTS, OPERANDS], figures)
    builder.add_top(groups, whole, labels_of, Shape.sort_key, count)
    spare = [FIGURE_COLUMNS[name] for name in on_operands if name not in (options.sort, *options.columns)]
    table = builder.table("args", f"{section} by arguments").without_if_empty(OPERANDS)
    yield table._replace(spare=[*spare, OPERANDS])


def slowest_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    whole = stats.section_totals[section]
    kept, _ = cut([call for call in stats.profile.slowest if call.shape.routine.section == section], options.limit)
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

    others_ns = whole.time_ns - sum(call.time_ns for call in calls)
    time_cells = [others_ns, stats.share_percent(others_ns)] if whole.timed != len(calls) else []
    has_skipped = calls != kept[: len(calls)]
    title = f"Slowest {section} calls{', without repeats of a shape' if has_skipped else ''}"
    wanted = min(options.limit or whole.timed, whole.timed)
    notes = ["No more single calls were kept."] if len(kept) < wanted and not options.skips_repeats else []
    table = Table("raw", title, _SLOWEST_COLUMNS, rows, notes=notes)
    yield table.with_others(whole.calls - len(calls), None, *time_cells).without_empty_columns(always_kept=4)


def _first_of_each_shape(calls: list[Call]) -> list[Call]:
    firsts: dict[Shape, Call] = {}
    for call in calls:
        firsts.setdefault(call.shape, call)
    return list(firsts.values())


def breakdown_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    fields = options.by
    groups = groups_by(stats.profile, fields)
    has_no_rates = any(isinstance(group, SubtotalGroup) for group in groups.values())
    notes = [_NO_RATES] if has_no_rates and _RATES.intersection(options.columns or _BY_FIGURES) else []

    labels = []
    for position, field in enumerate(fields):
        heading = field.capitalize() if field in FIELDS else field
        is_numeric = any(isinstance(values[position], int) for values in groups)
        labels.append(Column(field, heading, Unit.IDENTIFIER if is_numeric else Unit.TEXT))

    details = _details_of_a_site(fields)

    def labels_of(values: tuple[FieldValue, ...]) -> list[Cell]:
        cells: list[Cell] = ["-" if value is None else value for value in values]
        if FUNCTION in details:
            cells.append(function_cell(groups[values]))
        if SOURCE_TEXT in details:
            cells.append(source_cell(values[fields.index("site")], stats.profile))
        return cells

    builder = TableBuilder(stats, options, labels + details, _BY_FIGURES)
    builder.add_top(groups, stats.total, labels_of, tie_break=label_order)

    if "rank" in fields and (imbalance := stats.imbalance):
        notes.append(
            f"Imbalance (max over mean) {imbalance.ratio:.2f}: rank {imbalance.slowest_rank} "
            f"has {duration(imbalance.max_ns)}, and the mean is {duration(imbalance.mean_ns)}."
        )
    yield builder.table("by", f"By {', '.join(fields)}", notes).without_if_empty(*details)


def _details_of_a_site(fields: tuple[str, ...]) -> list[Column]:
    """Return the columns that follow the fields."""
    if "site" not in fields:
        return []
    return [SOURCE_TEXT] if "function" in fields else [FUNCTION, SOURCE_TEXT]


class Octave(NamedTuple):
    from_ns: int
    below_ns: int  # twice that
    calls: int


def histogram_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    floor_ns = stats.rates.floor_ns
    for name, group in top_routines(stats, options).items():
        octaves = octaves_of(group)
        most_calls = max(octave.calls for octave in octaves)
        rows: list[Row] = []
        for octave in octaves:
            note = "timer floor" if floor_ns and octave.from_ns <= floor_ns < octave.below_ns else None
            rows.append([octave.from_ns, octave.below_ns, octave.calls, octave.calls / most_calls, note])
        yield Table("hist", f"Durations of {name}", _HISTOGRAM_COLUMNS, rows)


def top_routines(stats: Stats, options: TableOptions) -> dict[str, Group]:
    """Return the top routines of all sections, among those that have times."""
    timed: dict[str, Group] = {}
    for groups in stats.sections.values():
        timed |= {name: group for name, group in groups.items() if group.timed}
    return {name: timed[name] for name in top_keys(timed, stats, options.sort, options.limit)}


def octaves_of(group: Group) -> list[Octave]:
    """Return every octave from the shortest call's to the longest's. No bucket straddles two octaves."""
    calls_by_bits: Counter[int] = Counter()
    for bucket, count in group.buckets:
        calls_by_bits[middle_of(bucket).bit_length()] += count
    all_bits = range(min(calls_by_bits), max(calls_by_bits) + 1)
    return [Octave(2**bits // 2, 2**bits, calls_by_bits[bits]) for bits in all_bits]
