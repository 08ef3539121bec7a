"""What differs between runs, down to the shape. Each heading says what its numbers are."""

from collections import defaultdict
from collections.abc import Iterator

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.times.shares import Share, keeps_ranks_apart
from mkltrace.analysis.times.timing import Timing
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally
from mkltrace.reports.columns import ARGUMENTS, ROUTINE
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.time_sentences import run_name
from mkltrace.reports.diff.time_tables import label_of, time_tables
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.reports.listings.listing import Detail, Listing, rows_to_hold
from mkltrace.units import plural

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
_SHARE = Column("row", "Row")  # the label of the routine in the other tables: "SGEMM -> DGEMM, in region solve"
_WHERE = Column("where", "Where")
_CALLS = [Column(key, _HEADINGS[key], Unit.COUNT) for key in ("base_calls", "new_calls")]
_ADDED = [
    Column("time_change_ns", "Time added", Unit.NS, is_change=True),
    Column("flops_change", "Work added", Unit.FLOPS, is_change=True),
]


def gate_listings(report: DiffReport, run: int | None = None) -> Iterator[Listing]:
    """`run` is the number of the new side, where there are several."""
    limit = rows_to_hold(report.limit)
    suffix, where = (f"-{run}", f" in run {run}") if run else ("", "")
    for table in report.tables_of(report.edits, limit):
        named = _with_full_headings(table)._replace(view=table.view + suffix, title=(table.title or "Changes") + where)
        if table.view != "changes":
            yield Listing(named, "routine", sums=_SUMS)
            continue
        shapes = _changed_shapes(report, limit)._replace(view=f"changed{suffix}", title=f"Changed shapes{where}")
        yield Listing(_numbered(named), "change", detail=Detail(shapes.view, (_NUMBER.key,)), sums=_SUMS)
        yield Listing(shapes, "shape", sums=_SUMS)


def time_listings(timing: Timing, limit: int | None) -> Iterator[Listing]:
    whole, routines = time_tables(timing, limit=0)
    yield Listing(
        whole._replace(title="Whole run", columns=[whole.columns[0]._replace(heading=""), *whole.columns[1:]])
    )
    if len(timing.runs) == 2:
        titled = _with_full_headings(routines)._replace(title="Time by routine")
        keyed = titled._replace(columns=[_SHARE._replace(heading=ROUTINE.heading), *titled.columns[1:]])
        yield Listing(keyed, "routine", detail=Detail("shapes", (_SHARE.key,)), sums=_SUMS)
    else:
        _, top_routines = time_tables(timing, limit)
        yield Listing(top_routines._replace(title="Time and speed-up of the top routines"))
    yield _shape_times(timing, rows_to_hold(limit))


def _with_full_headings(table: Table) -> Table:
    columns = [column._replace(heading=_HEADINGS.get(column.key, column.heading)) for column in table.columns]
    return table._replace(columns=columns)


def _numbered(table: Table) -> Table:
    rows: list[Row] = [[number, *row] for number, row in enumerate(table.rows, 1)]
    footer: list[Row] = [[label, None, *cells] for label, *cells in table.footer]
    return table._replace(columns=[_NUMBER, *table.columns], rows=rows, footer=footer)


def _changed_shapes(report: DiffReport, limit: int) -> Table:
    comparison = report.comparison
    has_times = bool(comparison.base.total.time_ns and comparison.new.total.time_ns)
    changes = [(number, change) for number, edit in enumerate(report.edits, 1) for change in edit.changes]
    rows: list[Row] = []
    for number, change in changes[: limit or None]:
        where = ", ".join(describe_fields(comparison.gate.fields, change.field_values)) or None
        added_ns = (change.new.time_ns or 0) - (change.base.time_ns or 0)
        added: Row = [added_ns if has_times else None, (change.new.flops or 0) - (change.base.flops or 0) or None]
        rows.append([number, change.name, _arguments_of(change), where, change.base.calls, change.new.calls, *added])
    columns = [_NUMBER, ROUTINE, ARGUMENTS, _WHERE, *_CALLS, *_ADDED]
    return Table("changed", "", columns, rows, _others(len(changes) - len(rows), columns))


def _arguments_of(change: Change) -> str:
    if change.shape:
        return change.shape.describe()
    likeliest = change.suspects.shape
    return f"all shapes; most is added in {likeliest.describe()}" if likeliest else "all shapes"


def _shape_times(timing: Timing, limit: int) -> Listing:
    """Of two runs also the calls and the change. Of more there is no room for those."""
    indexes = range(len(timing.runs))
    times = [Column(f"run_{index + 1}_ns", run_name(timing, index), Unit.NS) for index in indexes]
    if len(timing.runs) == 2:
        times = [Column(key, _HEADINGS[key], Unit.NS) for key in ("base_ns", "new_ns")]
        figures = [*_CALLS, *times, Column("change_ns", "Change", Unit.NS, is_change=True)]
    else:
        figures = times

    weighed = [each for share in timing.shares for each in _rows_of_share(share, timing)]
    weighed.sort(key=lambda each: -each[0])
    rows = [row for _, row in weighed[: limit or None]]
    columns = [ROUTINE, ARGUMENTS, _WHERE, _SHARE, *figures]
    table = Table("shapes", "Time by shape", columns, rows, _others(len(weighed) - len(rows), columns))
    return Listing(table, "shape", hidden=[_SHARE.key], sums=[column.key for column in figures])


def _rows_of_share(share: Share, timing: Timing) -> Iterator[tuple[int, Row]]:
    """Each with its weight: the change between two runs, or the longest time among more."""
    by_shape: defaultdict[Shape, list[list[Tally]]] = defaultdict(lambda: [[] for _ in timing.runs])
    for index, part in enumerate(share.parts):
        for tally in part.tallies:
            by_shape[tally.shape][index].append(tally)
    divisors = [1 if keeps_ranks_apart(timing.fields) else run.ranks for run in timing.runs]

    where = ", ".join(describe_fields(timing.fields, share.field_values)) or None
    for shape in sorted(by_shape, key=Shape.sort_key):
        calls = [sum(tally.calls for tally in tallies) for tallies in by_shape[shape]]
        times_ns = list(map(_time_ns, by_shape[shape], divisors))
        labels: Row = [shape.name, shape.describe(), where, label_of(share, timing)]
        if len(timing.runs) == 2:
            before_ns, after_ns = times_ns
            is_known = all(time_ns is not None or not count for time_ns, count in zip(times_ns, calls))
            change_ns = (after_ns or 0) - (before_ns or 0) if is_known else None
            yield abs(change_ns or 0), [*labels, *calls, *times_ns, change_ns]
        else:
            yield max(time_ns or 0 for time_ns in times_ns), [*labels, *times_ns]


def _time_ns(tallies: list[Tally], divisor: int) -> int | None:
    is_timed = any(tally.timed for tally in tallies)
    return sum(tally.time_ns for tally in tallies) // divisor if is_timed else None


def _others(count: int, columns: list[Column]) -> list[Row]:
    return [[plural(count, "other"), *(None for _ in columns[1:])]] if count else []
