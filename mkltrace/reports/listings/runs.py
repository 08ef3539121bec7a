"""What differs between runs, down to the shape. Each heading says what its numbers are."""

from collections.abc import Iterator

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.times.timing import RoutineTimes, Timing
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, by_shape, group_by
from mkltrace.reports.columns import ARGUMENTS, BEFORE_AND_AFTER, ROUTINE, TIME_CHANGE
from mkltrace.reports.diff.changes_table import cost_cells
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.times import label_of, run_name, time_cells, time_tables
from mkltrace.reports.document import Column, Detail, Listing, Row, Table, Unit, rows_to_hold

_HEADINGS = {
    "base_calls": "Calls before",
    "new_calls": "Calls after",
    "base_flops": "Work before",
    "new_flops": "Work after",
    "base_bytes": "Bytes before",
    "new_bytes": "Bytes after",
    "base_ns": "Time before",
    "new_ns": "Time after",
    "time_change_ns": "Time added",
    "flops_change": "Work added",
    "percent": "Growth, %",
}
_SUMS = [*(key for key in _HEADINGS if key != "percent"), "change_ns"]
_NUMBER = Column("number", "No.", Unit.IDENTIFIER)
_ROW = Column("row", "Row")  # the label of the routine in the other tables: "SGEMM -> DGEMM, in region solve"
_WHERE = Column("where", "Where")
_CALLS = [Column(key, _HEADINGS[key], Unit.COUNT) for key in ("base_calls", "new_calls")]
_ADDED = [
    Column("time_change_ns", "Time added", Unit.NS, is_change=True),
    Column("flops_change", "Work added", Unit.FLOPS, is_change=True),
]


def gate_listings(report: DiffReport, run: int | None = None) -> Iterator[Listing]:
    """Yield the changes and their shapes. `run` is the number of the new side, where there are several."""
    limit = rows_to_hold(report.limit)
    suffix, where = (f"-{run}", f" in run {run}") if run else ("", "")
    for table in report.gate_tables(limit):
        columns = list(map(_with_full_heading, table.columns))
        named = table._replace(view=table.view + suffix, title=(table.title or "Changes") + where, columns=columns)
        if table.view != "changes":
            yield Listing(named, "routine", sums=_SUMS)
            continue
        shapes = _changed_shapes(report, limit)._replace(view=f"changed{suffix}", title=f"Changed shapes{where}")
        yield Listing(_numbered(named), "change", detail=Detail(shapes.view, (_NUMBER.key,)), sums=_SUMS)
        yield Listing(shapes, "shape", sums=_SUMS)


def time_listings(timing: Timing, limit: int | None) -> Iterator[Listing]:
    whole, routines = time_tables(timing, limit=0)
    columns = [whole.columns[0]._replace(heading=""), *whole.columns[1:]]
    yield Listing(whole._replace(title="Whole run", columns=columns))
    if len(timing.runs) == 2:
        columns = [_ROW._replace(heading=ROUTINE.heading), *map(_with_full_heading, routines.columns[1:])]
        keyed = routines._replace(title="Time by routine", columns=columns)
        yield Listing(keyed, "routine", detail=Detail("shapes", (_ROW.key,)), sums=_SUMS)
    else:
        _, top_routines = time_tables(timing, limit)
        yield Listing(top_routines._replace(title="Time and speed-up of the top routines"))
    yield _shape_times(timing, rows_to_hold(limit))


def _with_full_heading(column: Column) -> Column:
    return column._replace(heading=_HEADINGS.get(column.key, column.heading))


def _numbered(table: Table) -> Table:
    rows: list[Row] = [[number, *row] for number, row in enumerate(table.rows, 1)]
    footer: list[Row] = [[label, None, *cells] for label, *cells in table.footer]
    return table._replace(columns=[_NUMBER, *table.columns], rows=rows, footer=footer)


def _changed_shapes(report: DiffReport, limit: int) -> Table:
    comparison = report.comparison
    changes = [(number, change) for number, edit in enumerate(report.edits, 1) for change in edit.changes]
    rows: list[Row] = []
    for number, change in changes[: limit or None]:
        where = ", ".join(describe_fields(comparison.gate.fields, change.field_values)) or None
        added = cost_cells([change], comparison)
        rows.append([number, change.name, _arguments_of(change), where, change.base.calls, change.new.calls, *added])
    columns = [_NUMBER, ROUTINE, ARGUMENTS, _WHERE, *_CALLS, *_ADDED]
    return Table("changed", "", columns, rows).with_others(len(changes) - len(rows))


def _arguments_of(change: Change) -> str:
    if change.shape:
        return change.shape.describe()
    likeliest = change.most_grown_shape()
    return f"all shapes; most is added in {likeliest.describe()}" if likeliest else "all shapes"


def _shape_times(timing: Timing, limit: int) -> Listing:
    """Return the time of each shape. Only two runs leave room for their calls and the change."""
    if len(timing.runs) == 2:
        figures = [*_CALLS, *map(_with_full_heading, BEFORE_AND_AFTER), TIME_CHANGE]
    else:
        figures = [Column(f"run_{index + 1}_ns", run_name(timing, index), Unit.NS) for index in range(len(timing.runs))]

    weighed = [each for routine in timing.routines for each in _shape_rows(routine, timing)]
    weighed.sort(key=lambda each: -each[0])
    rows = [row for _, row in weighed[: limit or None]]
    columns = [ROUTINE, ARGUMENTS, _WHERE, _ROW, *figures]
    table = Table("shapes", "Time by shape", columns, rows).with_others(len(weighed) - len(rows))
    return Listing(table, "shape", hidden=[_ROW.key], sums=[column.key for column in figures])


def _shape_rows(routine: RoutineTimes, timing: Timing) -> Iterator[tuple[int, Row]]:
    """Yield each shape's row with its weight, as `RoutineTimes.weight_ns` defines it."""
    by_run = [group_by(group.tallies, by_shape) for group in routine.groups]
    where = ", ".join(describe_fields(timing.fields, routine.field_values)) or None
    for shape in sorted(set().union(*by_run), key=Shape.sort_key):
        groups = [shapes.get(shape) or Group([]) for shapes in by_run]
        of_shape = routine._replace(groups=groups, times_ns=timing.times_ns(groups))
        labels: Row = [shape.name, shape.describe(), where, label_of(routine, timing)]
        if len(groups) > 2:
            yield of_shape.weight_ns, [*labels, *time_cells(of_shape)]
            continue
        is_known = all(group.timed or not group.calls for group in groups)
        figures = [*(group.calls for group in groups), *time_cells(of_shape), of_shape.change_ns if is_known else None]
        yield of_shape.weight_ns if is_known else 0, [*labels, *figures]
