"""All calls, grouped by the fields of --by."""

from collections.abc import Iterator

from mkltrace.analysis.document import Cell, Column, Table, Unit
from mkltrace.analysis.fields import FIELDS, FieldValue, by_fields, needs_origin, subtotals_can_tell
from mkltrace.analysis.sites import FUNCTION, SOURCE_TEXT, function_cell, source_cell
from mkltrace.analysis.study import Study
from mkltrace.analysis.subtotal_rows import NOTE_ON_RATES, Breakdown, break_down_subtotals
from mkltrace.analysis.tables import TableBuilder, TableOptions
from mkltrace.model.shape import value_order
from mkltrace.model.subtotals import SubtotalGroup
from mkltrace.model.tally import group_by
from mkltrace.units import duration

_STATISTICS = ("calls", "time", "share", "mean", "max", "gflops")
_RATES = {"gflops", "gbs", "covered"}


def breakdown_view(study: Study, options: TableOptions) -> Iterator[Table]:
    fields = options.by
    rows = _rows_of(study, options)
    groups = rows.groups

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
            cells.append(source_cell(values[fields.index("site")], study.profile))
        return cells

    builder = TableBuilder(study, options, labels + details, _STATISTICS)
    builder.add_top(groups, rows.whole, labels_of, tie_break=value_order, count=rows.row_count)

    notes = []
    if "rank" in fields and (imbalance := study.imbalance):
        notes.append(
            f"Imbalance (max over mean) {imbalance.ratio:.2f}: rank {imbalance.slowest_rank} "
            f"has {duration(imbalance.max_ns)}, and the mean is {duration(imbalance.mean_ns)}."
        )
    if isinstance(rows.whole, SubtotalGroup) and not _RATES.isdisjoint(options.columns or _STATISTICS):
        notes.append(NOTE_ON_RATES)
    yield builder.table("by", f"By {', '.join(fields)}", notes).without_if_empty(*details)


def _rows_of(study: Study, options: TableOptions) -> Breakdown:
    subtotals = study.profile.subtotals
    if subtotals and needs_origin(options.by) and subtotals_can_tell(options.by, subtotals):
        return break_down_subtotals(subtotals.rows, study, options)
    groups = group_by(study.profile.tallies, by_fields(options.by))
    return Breakdown(groups, len(groups), study.total)


def _details_of_a_site(fields: tuple[str, ...]) -> list[Column]:
    """The columns that follow the fields."""
    if "site" not in fields:
        return []
    return [SOURCE_TEXT] if "function" in fields else [FUNCTION, SOURCE_TEXT]
