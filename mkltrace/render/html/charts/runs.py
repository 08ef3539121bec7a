"""Charts of runs compared."""

from statistics import median

from mkltrace.analysis.noise import USUAL_NOISE
from mkltrace.analysis.times.reasons import reason_for
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.timing import RoutineTimes, Timing
from mkltrace.render.html.charts.chart import (
    BETTER,
    MAIN,
    NEUTRAL,
    WORSE,
    Axis,
    Bar,
    Chart,
    HeatCell,
    Step,
    bars,
    heat_map,
    step_for,
)
from mkltrace.render.html.markup import exactly, link_to
from mkltrace.reports.diff.time_notes import describe_reason, run_name
from mkltrace.reports.diff.time_tables import label_of
from mkltrace.units import duration, plural, three_digits

_MAX_BARS, _MAX_ROWS = 8, 15
_UNCLEAR = Step(f"within {duration(USUAL_NOISE.floor_ns)} or {USUAL_NOISE.percent}%, or not comparable", NEUTRAL, 0.12)
_SPEED_UPS = [
    Step("under half as fast", WORSE, 0.6),
    Step("slower", WORSE, 0.3, least=0.5),
    Step("faster", BETTER, 0.3, least=1),
    Step("from twice as fast", BETTER, 0.6, least=2),
]


def whole_runs(timing: Timing, labels: list[str]) -> Chart:
    """Return a bar for each run, by wall time where every run has one."""
    by_wall_time = all(run.usage.wall_ns for run in timing.runs)
    all_bars = [
        _bar_of_run(label, _times_ns(run, by_wall_time), timing, index)
        for index, (label, run) in enumerate(zip(labels, timing.runs))
    ]
    if any(bar.interval_ns for bar in all_bars):
        caption = "A bar is the median of its reruns, and the thin line spans them all."
    else:
        caption = "For intervals, compare folders of reruns: profiles of mkltrace run, or logs with --reruns."
    steps = [Step("a whole run", MAIN), Step("cut short, or read in part", NEUTRAL)]
    data = bars("Wall time" if by_wall_time else "Time in kernels", all_bars, steps)
    return Chart("whole-runs", "bars", "Each run", caption, data, is_wide=True)


def _times_ns(run: WholeRun, by_wall_time: bool) -> list[int]:
    """Return the time of each rerun, or else that of the whole."""
    if by_wall_time:
        return run.rerun_walls_ns or [run.usage.wall_ns or 0]
    return run.rerun_kernels_ns


def _bar_of_run(label: str, times_ns: list[int], timing: Timing, index: int) -> Bar:
    text, interval = duration(median(times_ns)), None
    if len(times_ns) > 1:
        interval = min(times_ns), max(times_ns)
        text += f" ({plural(len(times_ns), 'run')}, {duration(interval[0])} to {duration(interval[1])})"
    colour = MAIN if timing.is_whole(index) else NEUTRAL
    return Bar(label, median(times_ns), text, colour, interval, link_to("shapes"))


def changes_by_routine(timing: Timing) -> Chart | None:
    """Return the largest changes between two runs."""
    all_bars = []
    for routine in timing.routines[:_MAX_BARS]:
        colour = (WORSE if routine.change_ns > 0 else BETTER) if timing.differs_clearly(routine, 1) else NEUTRAL
        text = f"{'+' if routine.change_ns > 0 else ''}{duration(routine.change_ns)}, {_why(timing, routine, 1)}"
        all_bars.append(Bar(label_of(routine, timing), routine.change_ns, text, colour, link=_link(routine, timing)))
    if not all_bars:
        return None
    steps = [Step("takes less time", BETTER), Step("takes more", WORSE), _UNCLEAR._replace(strength=1)]
    caption = "The largest changes. A bar leads to the routine's shapes."
    data = bars("Time in the new run, less that in the base", all_bars, steps)
    return Chart("wins", "bars", "Where the new run wins or loses", caption, data, is_wide=True)


def speed_ups_by_routine(timing: Timing) -> Chart | None:
    """Return a heat map for three or more runs."""
    routines = timing.routines[:_MAX_ROWS]
    if not routines:
        return None
    cells = [_cell(timing, routine, index, y) for y, routine in enumerate(routines) for index in timing.later]
    x = Axis.of_names("Against run 1", [run_name(timing, index) for index in timing.later])
    y = Axis.of_names("Routine", [label_of(routine, timing) for routine in routines])
    caption = "Higher is faster. A cell leads to the routine's shapes."
    data = heat_map(x, y, cells, "Speed", [_UNCLEAR, *_SPEED_UPS])
    return Chart("wins", "heat", "Where each wins or loses: speed-up over run 1", caption, data, is_wide=True)


def _cell(timing: Timing, routine: RoutineTimes, index: int, y: int) -> HeatCell:
    first_ns, own_ns = routine.times_ns[0], routine.times_ns[index]
    speed_up = timing.gain_of(routine, index).speed_up
    step = step_for(speed_up, _SPEED_UPS) if speed_up and timing.differs_clearly(routine, index) else _UNCLEAR
    tip = f"{label_of(routine, timing)}: {duration(first_ns)} → {duration(own_ns)}, {_why(timing, routine, index)}"
    return HeatCell(index - 1, y, step, tip, _link(routine, timing), three_digits(speed_up) if speed_up else "-")


def _why(timing: Timing, routine: RoutineTimes, index: int) -> str:
    return describe_reason(reason_for(timing, routine, index))


def _link(routine: RoutineTimes, timing: Timing) -> str:
    return link_to("shapes", exactly("row", label_of(routine, timing)))
