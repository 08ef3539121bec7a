"""All calls, grouped by the fields of --by."""

from collections import defaultdict
from collections.abc import Iterator

from mkltrace.analysis.fields import FIELDS, FieldValue, by_fields, subtotals_can_tell
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.model.shape import value_order
from mkltrace.model.subtotals import ORIGIN_FIELDS, SubtotalGroup
from mkltrace.model.tally import Group, group_by
from mkltrace.reports.columns import FUNCTION, SOURCE_TEXT, function_cell, source_cell
from mkltrace.reports.document import Cell, Column, Table, Unit
from mkltrace.reports.tables import TableBuilder, TableOptions
from mkltrace.units import duration

_STATISTICS = ("calls", "time", "share", "mean", "max", "gflops")
_RATES = {"gflops", "gbs", "covered"}
_NO_RATES = "The job is too large to keep the shapes of each file and rank, so these rows have no rates."


def breakdown_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    fields = options.by
    groups = groups_by(stats.profile, fields)
    has_no_rates = any(isinstance(group, SubtotalGroup) for group in groups.values())
    notes = [_NO_RATES] if has_no_rates and _RATES.intersection(options.columns or _STATISTICS) else []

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

    builder = TableBuilder(stats, options, labels + details, _STATISTICS)
    builder.add_top(groups, stats.total, labels_of, tie_break=value_order)

    if "rank" in fields and (imbalance := stats.imbalance):
        notes.append(
            f"Imbalance (max over mean) {imbalance.ratio:.2f}: rank {imbalance.slowest_rank} "
            f"has {duration(imbalance.max_ns)}, and the mean is {duration(imbalance.mean_ns)}."
        )
    yield builder.table("by", f"By {', '.join(fields)}", notes).without_if_empty(*details)


def groups_by(profile: Profile, fields: tuple[str, ...]) -> dict[tuple[FieldValue, ...], Group]:
    """Return the calls by their values of these fields. In a large job, only the subtotals tell their origins."""
    subtotals, values_of = profile.subtotals, by_fields(fields)
    if not (subtotals and ORIGIN_FIELDS.intersection(fields) and subtotals_can_tell(fields, subtotals)):
        return group_by(profile.tallies, values_of)
    rows = defaultdict(list)
    for subtotal in subtotals.rows:
        rows[values_of(subtotal.tally)].append(subtotal)
    return {values: SubtotalGroup(own) for values, own in rows.items()}


def _details_of_a_site(fields: tuple[str, ...]) -> list[Column]:
    """Return the columns that follow the fields."""
    if "site" not in fields:
        return []
    return [SOURCE_TEXT] if "function" in fields else [FUNCTION, SOURCE_TEXT]
