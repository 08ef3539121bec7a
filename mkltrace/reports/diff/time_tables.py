"""The tables of times: two runs as before and after, and more of them side by side."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.times.reasons import reason_for
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.timing import Gain, RoutineTimes, Timing
from mkltrace.reports.diff.time_notes import caveats, describe_reason, run_name
from mkltrace.reports.document import Cell, Column, Row, Table, Unit
from mkltrace.units import duration, plural, size, three_digits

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
_BEFORE_AND_AFTER = [
    Column("base_ns", "Before", Unit.NS),
    Column("new_ns", "After", Unit.NS),
    Column("change_ns", "Change", Unit.NS, is_change=True),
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
    columns = [Column("figure", "Whole run"), *_BEFORE_AND_AFTER, *_GAIN_COLUMNS]
    return Table("runs", "", columns, rows).without_if_empty(*_GAIN_COLUMNS)


def _routines_of_two(timing: Timing, limit: int | None) -> Table:
    shown, others = _split(timing.routines, limit, DEFAULT_TIME_ROWS)
    rows: list[Row] = []
    for routine in shown:
        gain, reason = timing.gain_of(routine, 1), reason_for(timing, routine, 1)
        rows.append(
            [label_of(routine, timing), *time_cells(routine), routine.change_ns, *gain, describe_reason(reason)]
        )
    footer: list[Row] = []
    if others:
        before_ns, after_ns = _summed_ns(others)
        footer.append([plural(len(others), "other"), before_ns, after_ns, after_ns - before_ns, *Gain(), None])

    columns = [Column("name", "Routine"), *_BEFORE_AND_AFTER, *_GAIN_COLUMNS, Column("why", "Why")]
    return Table("times", "", columns, rows, footer).without_if_empty(*_GAIN_COLUMNS)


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
    footer: list[Row] = [[plural(len(others), "other"), *_summed_ns(others)]] if others else []
    return Table("scaling", "", [Column("label", "Routine"), *_run_columns(timing)], rows, footer)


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
        count = max(len(weighty), 1)
    else:
        count = limit or len(routines)
    return routines[:count], routines[count:]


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
