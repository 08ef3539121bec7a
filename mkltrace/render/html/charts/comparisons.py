"""The charts that set things side by side: the runs of a diff, and the candidates of a replay."""

from statistics import median

from mkltrace.analysis.noise import USUAL_NOISE
from mkltrace.analysis.replayed import CandidateTimes, times_by_routine
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.timing import RoutineTimes, Timing, reason_for
from mkltrace.model.replay import Comparison
from mkltrace.render.html.charts.chart import (
    BETTER,
    MAIN,
    NEUTRAL,
    WORSE,
    Axis,
    Bar,
    Chart,
    HeatCell,
    ReferenceLine,
    Step,
    bars,
    heat_map,
    step_for,
)
from mkltrace.render.html.markup import exactly, link_to
from mkltrace.reports.diff.times import describe_reason, label_of, run_name
from mkltrace.reports.replay_answer import spanned
from mkltrace.units import duration, plural, three_digits

_MAX_BARS, _MAX_ROWS = 8, 15
_UNCLEAR = Step(f"within {duration(USUAL_NOISE.floor_ns)} or {USUAL_NOISE.percent}%, or not comparable", NEUTRAL, 0.12)
_SPEED_UPS = [
    Step("under half as fast", WORSE, 0.55),
    Step("slower", WORSE, 0.25, least=0.5),
    Step("faster", BETTER, 0.25, least=1),
    Step("from twice as fast", BETTER, 0.55, least=2),
]
_MAX_LOGGED_RATIO = 3  # of the slowest candidate; a line beyond that would leave no room for the bars
_FASTEST = "fastest, or not clearly slower"
_BEST, _TIED = Step("the best", BETTER, 0.55), Step("not clearly slower: the intervals overlap", NEUTRAL, 0.12)
_SLOWER = [
    Step("slower", WORSE, 0.15),
    Step("from 1.25 times", WORSE, 0.35, least=1.25),
    Step("from twice", WORSE, 0.55, least=2),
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
    return Bar(label, median(times_ns), text, colour, interval, "#runs")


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
    data = {"grids": [heat_map(x, y, cells, "Speed", [_UNCLEAR, *_SPEED_UPS])]}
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


def candidate_totals(comparison: Comparison) -> Chart:
    best = comparison.candidates[0].total
    all_bars = []
    for number, candidate in enumerate(comparison.candidates, 1):
        time_ns, low_ns, high_ns = total = candidate.total
        colour = MAIN if best.is_clearly_below(total) else BETTER
        link = link_to("shapes", largest_first=f"time_{number}_ns")
        all_bars.append(Bar(f"#{number} {candidate.label}", time_ns, spanned(total), colour, (low_ns, high_ns), link))

    caption = "The thin line is an interval that holds the median 19 times in 20. A bar leads to its time by shape."
    logged = ReferenceLine(comparison.logged_ns, f"logged, {duration(comparison.logged_ns)}")
    fits = comparison.logged_ns <= _MAX_LOGGED_RATIO * comparison.candidates[-1].total.high_ns
    steps = [Step(_FASTEST, BETTER), Step("clearly slower", MAIN)]
    data = bars("Time for all the compared calls", all_bars, steps, logged if fits else None)
    return Chart("totals", "bars", "Candidates", caption, data, is_wide=True)


def candidate_wins(comparison: Comparison) -> Chart | None:
    by_routine = times_by_routine(comparison)
    if len(comparison.candidates) < 2:
        return None
    names = list(by_routine)[:_MAX_ROWS]
    cells = [
        _candidate_cell(comparison, name, by_routine[name], x, y)
        for y, name in enumerate(names)
        for x in range(len(comparison.candidates))
    ]
    numbers = [f"#{number}" for number in range(1, len(comparison.candidates) + 1)]
    x, y = Axis.of_names("Candidate", numbers), Axis.of_names("Routine", names)
    caption = "Lower is faster. The candidates are numbered as above, and a cell leads to the routine's shapes."
    if len(names) < len(by_routine):
        caption += f" These are the costliest {len(names)} of {len(by_routine):,} routines."
    data = {"grids": [heat_map(x, y, cells, "Time", [_BEST, _TIED, *_SLOWER])]}
    return Chart("wins", "heat", "Where each wins or loses: time over the best", caption, data, is_wide=True)


def _candidate_cell(comparison: Comparison, name: str, times: CandidateTimes, x: int, y: int) -> HeatCell:
    timing, best_ns = times.timings[x], times.best.time_ns
    ratio = timing.time_ns / best_ns if best_ns else 1
    tip = f"{name} on {comparison.candidates[x].label}: {spanned(timing)}"
    winner_step = _BEST if timing == times.best else _TIED
    step = winner_step if x + 1 in times.winners else step_for(ratio, _SLOWER)
    return HeatCell(x, y, step, tip, link_to("shapes", exactly("routine", name)), three_digits(ratio))
