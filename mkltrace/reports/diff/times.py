"""The times of runs as tables, and in words: whether it helped, why, and how far the figures can be trusted."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkltrace.analysis import noise
from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.stats import long_waiting
from mkltrace.analysis.times.runs import Callers, WholeRun
from mkltrace.analysis.times.timing import Cause, Gain, Reason, RoutineTimes, Timing, reason_for
from mkltrace.reports.columns import BEFORE_AND_AFTER, ROUTINE, TIME_CHANGE
from mkltrace.reports.document import Bad, Cell, Column, Good, Row, Table, Unit, cut
from mkltrace.reports.remarks import describe_waiting
from mkltrace.units import duration, plural, size, three_digits, work

DEFAULT_TIME_ROWS = 5
_MIN_SHOWN_SHARE = 0.02  # of all differences or times together; a row below it shows only on request
_MIN_TRACING_SHARE = 0.1  # of the wall time
_MOSTLY = 0.5

_CAUSES = {
    Cause.ABSENT: "in neither run",
    Cause.ADDED: "added",
    Cause.REMOVED: "removed",
    Cause.UNTIMED: "some calls have no time",
    Cause.SHAPES: "other shapes, of unknown work",
    Cause.CALLERS: "same work, from another number of callers",
    Cause.FLOOR: "same work, in calls too small to time",
    Cause.NOISE: "same work, within noise",
}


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


def run_name(timing: Timing, index: int) -> str:
    if len(timing.runs) == 2:
        return "New" if index else "Base"
    return f"Run {index + 1}"


def answer(timing: Timing, index: int, name: str) -> str:
    """Return a sentence such as "New is 1.31 times as fast by wall time". A clear change is Good or Bad."""
    first, other = timing.runs[0], timing.runs[index]
    if timing.wall_gain(index).speed_up and first.usage.wall_ns and other.usage.wall_ns:
        times_ns, measure = (first.usage.wall_ns, other.usage.wall_ns), "by wall time"
        reruns_ns = first.rerun_walls_ns, other.rerun_walls_ns
    elif timing.kernel_gain(index).speed_up:
        times_ns, measure = (first.kernel_ns, other.kernel_ns), "in kernels"
        reruns_ns = first.rerun_kernels_ns, other.rerun_kernels_ns
    else:
        return f"{name} gets no speed-up, as {_why_no_speed_up(timing, index)}."

    has_reruns = min(map(len, reruns_ns)) >= noise.ENOUGH_RERUNS
    if has_reruns and noise.ranges_overlap(*reruns_ns):
        return f"{name} shows no clear difference {measure}: its reruns overlap with those of the base."
    if not has_reruns and noise.USUAL_NOISE.explains(*times_ns):
        return f"{name} shows no clear difference {measure}: {_change(*times_ns)} is within the usual noise."

    sentence = f"{name} {_ratio(*times_ns)} {measure}{_where(first, other)}."
    tone = Good if times_ns[1] < times_ns[0] else Bad
    if has_reruns:
        return tone(f"{sentence} No rerun overlaps with those of the base.")
    if noise.BUSY_MACHINE_NOISE.explains(*times_ns):
        return f"{sentence} Noise on a busy machine can be as large."
    return tone(sentence)


def describe_reason(reason: Reason) -> str:
    rate = "" if reason.is_slower is None else f" at a {'lower' if reason.is_slower else 'higher'} rate"
    before, after = reason.amounts or (0, 0)
    other_calls = f"{'more' if after > before else 'fewer'} calls ({before:,} -> {after:,})"
    match reason.cause:
        case Cause.REPLACED:
            some = "{:,} of {:,} calls ".format(*reason.replaced_calls) if reason.replaced_calls else ""
            return f"{some}replaced, {other_calls}" if reason.amounts else f"{some}replaced"
        case Cause.CALLS:
            return other_calls + rate
        case Cause.WORK:
            return f"{'more' if after > before else 'less'} work ({work(before)} -> {work(after)}){rate}"
        case Cause.RATE:
            return f"about the same work{rate}" if reason.amounts else f"same work{rate}"
        case Cause.OUTLIER:
            return f"same work, one slow call {'after' if reason.is_slower else 'before'}"
    return _CAUSES[reason.cause]


def caveats(timing: Timing) -> Iterator[str]:
    if any(run.ranks > 1 for run in timing.runs):
        yield _about_ranks(timing)
    for index, run in enumerate(timing.runs):
        for caveat in _about_one_run(run, timing):
            yield f"{run_name(timing, index)}: {caveat}"


def _why_no_speed_up(timing: Timing, index: int) -> str:
    first, other = timing.runs[0], timing.runs[index]
    if not timing.is_whole(index):
        return "a run was not seen to its end"
    if not timing.has_equal_launches(index):
        return f"it adds up {plural(other.usage.launches, 'run')} and the base {first.usage.launches:,}"
    if first.callers != other.callers:
        return f"it adds up the times of {_spell(other.callers)} and the base of {_spell(first.callers)}"
    return "calls without a time may hide the difference"


def _spell(callers: Callers) -> str:
    """Return a phrase such as "2 threads in each of 3 processes or logs"."""
    threads = plural(callers.threads, "thread")
    if callers.processes == 1:
        return threads
    processes = f"{callers.processes:,} processes or logs"
    return processes if callers.threads == 1 else f"{threads} in each of {processes}"


def _change(before_ns: int, after_ns: int) -> str:
    if noise.is_about_equal(before_ns, after_ns):
        return f"{after_ns / before_ns - 1:+.1%}"
    return f"{'+' if after_ns > before_ns else ''}{duration(after_ns - before_ns)}"


def _ratio(before_ns: int, after_ns: int) -> str:
    if after_ns < before_ns:
        return f"is {three_digits(before_ns / after_ns)} times as fast"
    return f"takes {three_digits(after_ns / before_ns)} times as long"


def _where(first: WholeRun, other: WholeRun) -> str:
    if first.outside_ns is None or other.outside_ns is None:
        return ""
    wall_change_ns = (other.usage.wall_ns or 0) - (first.usage.wall_ns or 0)
    outside_change_ns = other.outside_ns - first.outside_ns
    is_outside = wall_change_ns and outside_change_ns / wall_change_ns > _MOSTLY
    return ", mostly outside the kernels" if is_outside else ""


def _about_ranks(timing: Timing) -> str:
    if timing.keeps_ranks_apart:
        return "Time in kernels is the mean of a rank. The routines' rows add up to that of all ranks."
    return "Times in kernels and routines are the mean of a rank. CPU time, changes and totals are sums over ranks."


def _about_one_run(run: WholeRun, timing: Timing) -> Iterator[str]:
    usage = run.usage
    if run.profile.runs and not usage.launches:
        yield "`run` did not measure all its logs and ranks alike, so it has no wall time."
    elif not usage.launches and any(other.usage.launches for other in timing.runs):
        yield "it has no wall time, CPU time or memory, which only `mkltrace run` records."
    if usage.launches > 1:
        walls_ns = run.rerun_walls_ns
        spread = f" of {duration(min(walls_ns))} to {duration(max(walls_ns))}" if walls_ns else ""
        yield f"the times of {usage.launches:,} runs{spread} are added up."
    if run.has_concurrent_callers:
        yield f"times of kernels are summed over {_spell(run.callers)}, which may overlap."
    has_several_ranks = usage.launches and len(run.profile.runs) > usage.launches * run.best_of
    if has_several_ranks:
        yield "wall time and peak memory are the largest of any rank."
    if not noise.is_about_equal(run.imbalance, 1):
        yield f"its slowest rank spent {run.imbalance:.2f} times the mean in kernels, so the mean flatters it."
    if waiting := long_waiting(run.profile.runs):
        yield f"{describe_waiting(waiting)} Its times include such waits."
    if run.tracing_ns and usage.wall_ns and run.tracing_ns >= _MIN_TRACING_SHARE * usage.wall_ns:
        yield f"tracing may have added {duration(run.tracing_ns)} to its wall time."
