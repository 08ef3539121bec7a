"""The tables of times: two runs as before and after, and more of them side by side."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.times.reasons import reason_for
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.timing import Gain, RoutineTimes, Timing
from mkltrace.reports.columns import BEFORE_AND_AFTER, ROUTINE, TIME_CHANGE
from mkltrace.reports.diff.time_notes import caveats, describe_reason, run_name
from mkltrace.reports.document import Cell, Column, Row, Table, Unit, cut
from mkltrace.units import duration, size, three_digits

DEFAULT_TIME_ROWS = 5
_MIN_SHOWN_SHARE = 0.02  # of all differences or times together; a row below it shows only on request


class _Figure(NamedTuple):
    label: str
    value_of: Callable[[WholeRun], int | None]
    spell: Callable[[float], str] = duration
    gain_of: Callable[[Timing, int], Gain] = lambda timing, index: Gain()


_FIGURES = [
    _Figure("Wall time", lambda run: run.usage.wall_ns, gain_of=Timing.wall_gain),
    _Figure("CPU time", lambda run: run.usage.cpu_ns),
    _Figure("Time in kernels", lambda run: run.kernel_ns, gain_of=Timing.kernel_gain),
    _Figure("Time in calls left out", lambda run: run.left_out_ns),
    _Figure("Time outside kernels", lambda run: run.outside_ns),
    _Figure("Peak memory", lambda run: run.usage.peak_memory_bytes, spell=size),
]
_GAIN_COLUMNS = [Column("speed_up", "Speed-up", Unit.RATE), Column("efficiency_percent", "Eff. %", Unit.PERCENT)]


def time_tables(timing: Timing, limit: int | None) -> list[Table]:
    """Return the whole runs and their routines. `limit` is 0 for all rows, and None for the few that matter."""
    if len(timing.runs) == 2:
        whole, routines = _whole_of_two(timing), _routines_of_two(timing, limit)
    else:
        whole, routines = _whole_of_many(timing), _routines_of_many(timing, limit)
    return [whole._replace(notes=list(caveats(timing))), routines]


def _whole_of_two(timing: Timing) -> Table:
    rows: list[Row] = []
    for figure in _FIGURES:
        before, after = map(figure.value_of, timing.runs)
        change = None
        if before is not None and after is not None:
            change = ("+" if after > before else "") + figure.spell(after - before)
        if before is not None or after is not None:
            rows.append([figure.label, *_spelled(figure, timing), change, *figure.gain_of(timing, 1)])
    columns = [Column("figure", "Whole run"), *BEFORE_AND_AFTER, TIME_CHANGE, *_GAIN_COLUMNS]
    return Table("runs", "", columns, rows).without_if_empty(*_GAIN_COLUMNS)


def _routines_of_two(timing: Timing, limit: int | None) -> Table:
    shown, others = _split(timing.routines, limit, DEFAULT_TIME_ROWS)
    rows: list[Row] = []
    for routine in shown:
        gain, why = timing.gain_of(routine, 1), describe_reason(reason_for(timing, routine, 1))
        rows.append([label_of(routine, timing), *time_cells(routine), routine.change_ns, *gain, why])
    columns = [ROUTINE, *BEFORE_AND_AFTER, TIME_CHANGE, *_GAIN_COLUMNS, Column("why", "Why")]
    sums = [*_summed_ns(others), sum(routine.change_ns for routine in others)]
    return Table("times", "", columns, rows).with_others(len(others), *sums).without_if_empty(*_GAIN_COLUMNS)


def _whole_of_many(timing: Timing) -> Table:
    rows: list[Row] = [["Threads", *(str(run.threads) if run.threads else None for run in timing.runs)]]
    if any(run.ranks > 1 for run in timing.runs):
        rows.append(["Ranks", *(str(run.known_ranks) if run.known_ranks else None for run in timing.runs)])
    for figure in _FIGURES:
        rows.append([figure.label, *_spelled(figure, timing)])
        rows += _gain_rows([figure.gain_of(timing, index) for index in timing.later])
    known_rows = [row for row in rows if any(row[1:])]
    return Table("runs", "", [Column("label", "Whole run"), *_run_columns(timing)], known_rows)


def _routines_of_many(timing: Timing, limit: int | None) -> Table:
    shown, others = _split(timing.routines, limit, 2 * DEFAULT_TIME_ROWS)
    rows: list[Row] = []
    for routine in shown:
        rows.append([label_of(routine, timing), *time_cells(routine)])
        rows += _gain_rows([timing.gain_of(routine, index) for index in timing.later])
    table = Table("scaling", "", [Column("label", "Routine"), *_run_columns(timing)], rows)
    return table.with_others(len(others), *_summed_ns(others))


def _gain_rows(gains: list[Gain]) -> Iterator[Row]:
    """Yield the rows that stand beneath a row of times. The first run has nothing to gain on."""
    speed_ups = [three_digits(gain.speed_up) if gain.speed_up else None for gain in gains]
    efficiencies = [f"{gain.efficiency_percent:,.0f}%" if gain.efficiency_percent else None for gain in gains]
    if any(speed_ups):
        yield ["  speed-up", None, *speed_ups]
    if any(efficiencies):
        yield ["  efficiency", None, *efficiencies]


def _run_columns(timing: Timing) -> list[Column]:
    return [Column(f"run_{index + 1}", run_name(timing, index), Unit.NS) for index in range(len(timing.runs))]


def _split(
    routines: list[RoutineTimes], limit: int | None, default: int
) -> tuple[list[RoutineTimes], list[RoutineTimes]]:
    """Return those that get a row, and the others."""
    if limit is None:
        least = _MIN_SHOWN_SHARE * sum(routine.weight_ns for routine in routines)
        weighty = [routine for routine in routines[:default] if routine.weight_ns >= least]
        limit = max(len(weighty), 1)
    return cut(routines, limit)


def label_of(routine: RoutineTimes, timing: Timing) -> str:
    """Return a label such as "SGEMM -> DGEMM, in region solve"."""
    names = f"{routine.name} -> {', '.join(routine.replaced_by)}" if routine.replaced_by else routine.name
    return ", ".join([names, *describe_fields(timing.fields, routine.field_values)])


def _spelled(figure: _Figure, timing: Timing) -> list[Cell]:
    """Return the figure of each run as text, since a column has times and memory."""
    values = map(figure.value_of, timing.runs)
    return [None if value is None else figure.spell(value) for value in values]


def time_cells(routine: RoutineTimes) -> list[Cell]:
    return [time_ns if group.timed else None for group, time_ns in zip(routine.groups, routine.times_ns)]


def _summed_ns(routines: list[RoutineTimes]) -> list[int]:
    return list(map(sum, zip(*(routine.times_ns for routine in routines))))
