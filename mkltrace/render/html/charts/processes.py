"""Charts of the ranks' time and memory."""

import math
from heapq import nlargest

from mkltrace.analysis.study import Study
from mkltrace.model.profile import Run
from mkltrace.render.html.charts.labels import MAIN_COLOUR, time_tick
from mkltrace.render.html.charts.plot import Plot, bands, figure, linear
from mkltrace.render.html.markup import Html, tag
from mkltrace.units import duration, plural, size

_MAX_BARS = 256
_MAX_RUNS = 8


def rank_times(study: Study) -> Html | None:
    imbalance = study.imbalance
    if not imbalance:
        return None
    times_ns = study.profile.rank_time_ns
    ranks = sorted(times_ns)
    ranks_per_bar = math.ceil(len(ranks) / _MAX_BARS)
    bars = [ranks[start : start + ranks_per_bar] for start in range(0, len(ranks), ranks_per_bar)]

    plot = Plot(bands("Rank", [str(bar[0]) for bar in bars]), linear("Time in calls", imbalance.max_ns, time_tick))
    for position, bar in enumerate(bars):
        rank = max(bar, key=lambda rank: times_ns[rank])
        tip = f"rank {rank}: {duration(times_ns[rank])}"
        plot.add_box((position + 0.1, position + 0.9), (0, times_ns[rank]), tip, class_=MAIN_COLOUR)
    mean_y = plot.y(imbalance.mean_ns)
    plot.marks.append(tag("line", x1=plot.x(0), x2=plot.x(len(bars)), y1=mean_y, y2=mean_y, class_="floor"))

    title = "Time per rank"
    caption = f"The line is the mean; the slowest rank has {imbalance.ratio:.2f} times that."
    if ranks_per_bar > 1:
        caption += f" A bar is the slowest of {ranks_per_bar} ranks."
    return figure(title, plot.svg(title), caption)


def memory(study: Study) -> Html | None:
    runs = [run for run in study.profile.runs if len(run.history) > 1]
    largest = nlargest(_MAX_RUNS, runs, key=lambda run: run.peak_memory_bytes)
    if not largest:
        return None
    across = linear("Wall time", max(run.wall_ns for run in largest), time_tick)
    up = linear("Resident memory", largest[0].peak_memory_bytes, size)
    plot = Plot(across, up)
    for run in largest:
        _draw_history(plot, run)

    title = "Memory over time"
    caption = "Child processes are included."
    if len(largest) < len(runs):
        caption += f" The largest {len(largest)} of {len(runs):,} processes are drawn."
    return figure(title, plot.svg(title), caption)


def _draw_history(plot: Plot, run: Run) -> None:
    points = [(plot.x(sample.elapsed_ns), plot.y(sample.memory_bytes)) for sample in run.history]
    plot.marks.append(tag("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points)))
    who = "" if run.rank is None else f"rank {run.rank}, "
    for (x, y), sample in zip(points, run.history):
        tip = f"{who}{duration(sample.elapsed_ns)}: {size(sample.memory_bytes)}, {plural(sample.calls, 'call')} so far"
        plot.marks.append(tag("circle", tag("title", tip), cx=x, cy=y, r=4, class_="sample"))
