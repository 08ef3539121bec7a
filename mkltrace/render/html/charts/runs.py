"""Charts of runs compared."""

from statistics import median

from mkltrace.analysis.times.noise import USUAL_NOISE, is_usual_noise
from mkltrace.analysis.times.reasons import reason_for
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.shares import Share
from mkltrace.analysis.times.timing import Timing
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
from mkltrace.render.html.links import exactly, link_to
from mkltrace.reports.diff.time_sentences import run_name
from mkltrace.reports.diff.time_tables import label_of
from mkltrace.units import duration, plural, three_digits

_MAX_BARS, _MAX_ROWS = 8, 15
_UNCLEAR = Step(f"{USUAL_NOISE}, or not comparable", NEUTRAL, 0.12)
_SPEED_UPS = [
    Step("under half as fast", WORSE, 0.6),
    Step("slower", WORSE, 0.3, least=0.5),
    Step("faster", BETTER, 0.3, least=1),
    Step("from twice as fast", BETTER, 0.6, least=2),
]


def whole_runs(timing: Timing, labels: list[str]) -> Chart:
    """By wall time where every run has one."""
    by_wall_time = all(run.usage.wall_ns for run in timing.runs)
    all_bars = [
        _bar_of_run(label, _times_ns(run, by_wall_time), timing, index)
        for index, (label, run) in enumerate(zip(labels, timing.runs))
    ]
    if any(bar.interval_ns for bar in all_bars):
        caption = "A bar is the median of its reruns, and the thin line spans them all."
    else:
        caption = "For intervals, compare folders of reruns: profiles of mkltrace run, or logs under --max-slowdown."
    steps = [Step("a whole run", MAIN), Step("cut short, or read in part", NEUTRAL)]
    data = bars("Wall time" if by_wall_time else "Time in kernels", all_bars, steps)
    return Chart("whole-runs", "bars", "Each run", caption, data, is_wide=True)


def _times_ns(run: WholeRun, by_wall_time: bool) -> list[int]:
    """Of each rerun, or else the one of the whole."""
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
    """Of two runs."""
    all_bars = []
    for share in timing.shares[:_MAX_BARS]:
        colour = (WORSE if share.change_ns > 0 else BETTER) if _differs_clearly(timing, share, 1) else NEUTRAL
        text = f"{'+' if share.change_ns > 0 else ''}{duration(share.change_ns)}, {reason_for(timing, share, 1).text}"
        all_bars.append(Bar(label_of(share, timing), share.change_ns, text, colour, link=_link(share, timing)))
    if not all_bars:
        return None
    steps = [Step("takes less time", BETTER), Step("takes more", WORSE), _UNCLEAR._replace(strength=1)]
    caption = "The largest changes. A bar leads to the routine's shapes."
    data = bars("Time in the new run, less that in the base", all_bars, steps)
    return Chart("wins", "bars", "Where the new run wins or loses", caption, data, is_wide=True)


def speed_ups_by_routine(timing: Timing) -> Chart | None:
    """Of three or more runs."""
    shares = timing.shares[:_MAX_ROWS]
    if not shares:
        return None
    cells = [_cell(timing, share, index, y) for y, share in enumerate(shares) for index in timing.later]
    x = Axis.of_names("Against run 1", [run_name(timing, index) for index in timing.later])
    y = Axis.of_names("Routine", [label_of(share, timing) for share in shares])
    caption = "Higher is faster. A cell leads to the routine's shapes."
    data = heat_map(x, y, cells, "Speed", [_UNCLEAR, *_SPEED_UPS])
    return Chart("wins", "heat", "Where each wins or loses: speed-up over run 1", caption, data, is_wide=True)


def _cell(timing: Timing, share: Share, index: int, y: int) -> HeatCell:
    first_ns, own_ns = share.parts[0].time_ns, share.parts[index].time_ns
    speed_up = timing.gain_of(share, index).speed_up
    step = step_for(speed_up, _SPEED_UPS) if speed_up and _differs_clearly(timing, share, index) else _UNCLEAR
    tip = (
        f"{label_of(share, timing)}: {duration(first_ns)} → {duration(own_ns)}, {reason_for(timing, share, index).text}"
    )
    return HeatCell(index - 1, y, step, tip, _link(share, timing), three_digits(speed_up) if speed_up else "-")


def _differs_clearly(timing: Timing, share: Share, index: int) -> bool:
    """Calls that were added or removed have no speed-up, but their time is a real difference."""
    first, other = share.parts[0], share.parts[index]
    is_in_one_run_only = not (first.calls and other.calls) and timing.is_whole(index)
    is_comparable = is_in_one_run_only or timing.gain_of(share, index).speed_up is not None
    return is_comparable and not is_usual_noise(first.time_ns, other.time_ns)


def _link(share: Share, timing: Timing) -> str:
    return link_to("shapes", exactly("row", label_of(share, timing)))
