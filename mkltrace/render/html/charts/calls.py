"""Charts of the calls' sizes, speeds and durations."""

from heapq import nlargest
from typing import NamedTuple

from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableOptions
from mkltrace.analysis.views.histogram import octaves_of, top_routines
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, Tally, by_shape, group_by
from mkltrace.render.html.charts.labels import MAIN_COLOUR, calls_and_time, colour_of, time_tick, work_tick
from mkltrace.render.html.charts.plot import BOTTOM, TOP, Plot, bands, figure, logarithmic, powers_of_two
from mkltrace.render.html.markup import Html, tag
from mkltrace.text import shorten
from mkltrace.units import duration, plural, three_digits

_MAX_POINTS = 600
_MAX_ROUTINES = 8


class _SizeClass(NamedTuple):
    """Powers of two."""

    result: int  # of √(m·n)
    inner: int  # of k


def gemm_sizes(study: Study, by_time: bool) -> Html | None:
    gemms = []
    for routine, tallies in study.by_routine.items():
        if routine.operation == "gemm":
            gemms += tallies
    cells = {size: group for size, group in group_by(gemms, _size_class).items() if size}
    weights = {size: group.time_ns if by_time else group.calls for size, group in cells.items()}
    heaviest = max(weights.values(), default=0)
    if not heaviest:
        return None

    across = powers_of_two("Size of the result, √(m·n)", _with_margin([size.result for size in cells]))
    up = powers_of_two("Inner size, k", _with_margin([size.inner for size in cells]))
    plot = Plot(across, up)
    for size, group in sorted(cells.items()):  # whatever the order of the tallies
        tip = f"√(m·n) {_range_of(size.result)}, k {_range_of(size.inner)}: {calls_and_time(group)}"
        opacity = 0.1 + 0.9 * (weights[size] / heaviest) ** 0.5
        x_span, y_span = (size.result, size.result + 1), (size.inner + 0.03, size.inner + 0.97)
        plot.add_box(x_span, y_span, tip, class_=MAIN_COLOUR, opacity=f"{opacity:.2f}")

    title = "GEMM sizes by time" if by_time else "GEMM sizes by calls"
    amount = duration(heaviest) if by_time else plural(heaviest, "call")
    return figure(title, plot.svg(title), f"The strongest cell has {amount}.")


def _size_class(tally: Tally) -> _SizeClass | None:
    args = tally.shape.args
    m, n, k = args.get("m"), args.get("n"), args.get("k")
    if not (isinstance(m, int) and isinstance(n, int) and isinstance(k, int)) or min(m, n, k) <= 0:
        return None
    return _SizeClass(result=((m * n).bit_length() - 1) // 2, inner=k.bit_length() - 1)


def _with_margin(powers: list[int]) -> range:
    return range(max(min(powers) - 1, 0), max(powers) + 2)


def _range_of(power: int) -> str:
    return f"{2**power:,} to {2 ** (power + 1) - 1:,}"


class _Point(NamedTuple):
    shape: Shape
    group: Group
    flops: int
    gflops: float


def speed(study: Study) -> Html | None:
    measurable = study.rates.measurable(study.profile.tallies)
    groups = group_by((tally for tally in measurable if tally.shape.flops), by_shape)
    top_shapes = nlargest(_MAX_POINTS, groups, key=lambda shape: groups[shape].time_ns)
    points = []
    for shape in top_shapes:
        if shape.flops and (rate := study.rates.gflops(groups[shape])):
            points.append(_Point(shape, groups[shape], shape.flops, rate.per_ns))
    if not points:
        return None

    across = logarithmic("Problem size, FLOP a call", [point.flops for point in points], work_tick)
    up = logarithmic("GFLOP/s", [point.gflops for point in points], "{:g}".format)
    plot = Plot(across, up)
    longest_ns = groups[top_shapes[0]].time_ns
    for shape, group, flops, gflops in points:
        tip = tag("title", f"{shape.name} {shape.describe()}: {three_digits(gflops)} GFLOP/s, {calls_and_time(group)}")
        radius = 3 + 9 * (group.time_ns / longest_ns) ** 0.5
        colour = colour_of(shape.routine.family)
        plot.marks.append(tag("circle", tip, cx=plot.x(flops), cy=plot.y(gflops), r=radius, class_=colour))

    title = "Speed against problem size"
    caption = "A circle is a shape; larger ones took more time."
    if len(top_shapes) < len(groups):
        caption += f" The top {len(top_shapes):,} of {len(groups):,} shapes are drawn."
    families = sorted({point.shape.routine.family for point in points})
    return figure(title, plot.svg(title), caption, legend={family: colour_of(family) for family in families})


def durations(study: Study) -> Html | None:
    groups = top_routines(study, TableOptions(limit=_MAX_ROUTINES))
    octaves_by_name = {name: octaves_of(groups[name]) for name in reversed(groups)}  # the rows go upwards
    if not groups:
        return None
    floor_ns = study.rates.floor_ns
    upper_ends_ns = [octave.below_ns for octaves in octaves_by_name.values() for octave in octaves]
    if floor_ns:
        upper_ends_ns.append(floor_ns)

    across = logarithmic("Duration of a call", [min(upper_ends_ns) / 2, max(upper_ends_ns)], time_tick)
    up = bands("Calls by routine", [shorten(name, 13) for name in octaves_by_name])
    plot = Plot(across, up, left=116)
    for row, (name, octaves) in enumerate(octaves_by_name.items()):
        colour = colour_of(groups[name].tallies[0].shape.routine.family)
        most_calls = max(octave.calls for octave in octaves)
        for from_ns, below_ns, calls in octaves:
            if calls:
                tip = f"{name}: {plural(calls, 'call')} from {duration(from_ns)} to {duration(below_ns)}"
                half_height = (0.06 + 0.74 * calls / most_calls) / 2
                y_span = row + 0.5 - half_height, row + 0.5 + half_height
                plot.add_box((below_ns / 2, below_ns), y_span, tip, class_=colour)
    if floor_ns:
        x = plot.x(floor_ns)
        plot.marks.append(tag("line", x1=x, x2=x, y1=TOP, y2=BOTTOM, class_="floor"))
        plot.marks.append(tag("text", f"timer floor, {duration(floor_ns)}", x=x, y=TOP - 4, text_anchor="middle"))

    title = "Durations of the top routines"
    return figure(title, plot.svg(title), "Each row is scaled to its own tallest bar.")
