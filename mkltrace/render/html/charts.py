"""The charts of a report, as inline SVG. Each function returns None where it has no data."""

from collections.abc import Callable, Iterator
from functools import partial
from heapq import nlargest

from mkltrace.analysis.columns import Settings
from mkltrace.analysis.study import Study
from mkltrace.analysis.views.breakdown import Node, hierarchy
from mkltrace.analysis.views.durations import octaves, top_routines
from mkltrace.model.tally import Group, Tally, by_shape, group_by
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.plot import BOTTOM, TOP, Plot, bands, figure, linear, logarithmic, powers_of_two, svg
from mkltrace.units import duration, plural, shorten, size, three_digits, work

_ICICLE_WIDTH, _ICICLE_ROW, _LETTER_WIDTH = 1080, 34, 7
_MAX_PARTS, _MAX_POINTS, _MAX_RANKS, _ROUTINES = 60, 600, 256, 8
_COLOURS = {"BLAS 3": 1, "LAPACK": 2, "FFT": 3, "BLAS 2": 4, "BLAS 1": 5, "oneDNN": 6}


def _colour(family: str) -> str:
    return f"c{_COLOURS.get(family, 7)}"


def _amount(group: Group) -> str:
    return f"{plural(group.calls, 'call')}, {duration(group.time_ns)}"


def icicle(study: Study) -> Html | None:
    total_ns = study.total.time_ns
    if not total_ns:
        return None
    depths = [0]

    def draw(parent: Node, x: float, depth: int, colour: str) -> Iterator[Html]:
        for node in parent.children:
            width = _ICICLE_WIDTH * node.group.time_ns / total_ns
            if width < 1:
                break
            depths.append(depth)
            its_colour = colour or ("" if node.label.startswith("[") else _colour(node.label))
            tip = tag("title", f"{node.label}: {_amount(node.group)}, {node.group.time_ns / total_ns:.1%}")
            y, letters = depth * _ICICLE_ROW, int((width - 10) / _LETTER_WIDTH)
            yield tag(
                "rect",
                tip,
                x=x,
                y=y,
                width=max(width - 1.5, 0.6),
                height=_ICICLE_ROW - 2,
                rx=3,
                class_=its_colour or "c0",
            )
            if letters >= min(len(node.label), 5):
                yield tag("text", shorten(node.label, letters), x=x + 6, y=y + 21, class_="inside")
            yield from draw(node, x, depth + 1, its_colour)
            x += width

    marks = list(draw(hierarchy(study, Settings(limit=_MAX_PARTS), _MAX_PARTS), 0.0, 0, ""))
    bottom = (max(depths) + 1) * _ICICLE_ROW
    for quarter, anchor in enumerate(("start", "middle", "middle", "middle", "end")):
        label = f"{25 * quarter}% ({duration(total_ns * quarter / 4)})" if quarter else "0"
        marks.append(tag("text", label, x=_ICICLE_WIDTH * quarter / 4, y=bottom + 16, text_anchor=anchor))
    marks.append(tag("text", "Share of the time in calls", x=_ICICLE_WIDTH / 2, y=bottom + 34, class_="title"))
    title = f"Time by {'region, ' * any(context.region for context in study.contexts)}family, routine and shape"
    caption = f"Gaps are parts too small to draw, or past the top {_MAX_PARTS}."
    return figure(title, svg(title, marks, _ICICLE_WIDTH, bottom + 40), caption, wide=True)


def gemm_sizes(study: Study, by_time: bool) -> Html | None:
    def cell(tally: Tally) -> tuple[int, int] | None:
        m, n, k = map(tally.shape.args.get, "mnk")
        if isinstance(m, int) and isinstance(n, int) and isinstance(k, int) and min(m, n, k) > 0:
            return ((m * n).bit_length() - 1) // 2, k.bit_length() - 1
        return None

    gemms = [tally for form, tallies in study.by_form.items() if form.operation == "gemm" for tally in tallies]
    cells = {place: group for place, group in group_by(gemms, cell).items() if place}
    weights = {place: group.time_ns if by_time else group.calls for place, group in cells.items()}
    if not any(weights.values()):
        return None
    across, up = (range(max(min(powers) - 1, 0), max(powers) + 2) for powers in zip(*cells))
    plot = Plot(powers_of_two("Size of the result, √(m·n)", across), powers_of_two("Inner size, k", up))
    for (column, row), group in cells.items():
        sizes = (f"{2**power:,} to {2 ** (power + 1) - 1:,}" for power in (column, row))
        tip = "√(m·n) {}, k {}: {}".format(*sizes, _amount(group))
        shade = 0.1 + 0.9 * (weights[column, row] / max(weights.values())) ** 0.5
        plot.box((column, column + 1), (row + 0.03, row + 0.97), tip, class_="c1", opacity=f"{shade:.2f}")
    title = f"GEMM sizes by {'time' if by_time else 'calls'}"
    most = duration(max(weights.values())) if by_time else plural(max(weights.values()), "call")
    return figure(title, plot.svg(title), f"The strongest cell has {most}.")


def speed(study: Study) -> Html | None:
    shapes = group_by((t for t in study.rates.measurable(study.profile.tallies) if t.shape.flops), by_shape)
    top = nlargest(_MAX_POINTS, shapes.items(), key=lambda item: item[1].time_ns)
    points = [
        (shape, group, shape.flops or 1, rate.per_ns) for shape, group in top if (rate := study.rates.gflops(group))
    ]
    if not points:
        return None
    _, _, sizes, rates = zip(*points)
    plot = Plot(
        logarithmic("Problem size, FLOP a call", min(sizes), max(sizes), _power_of_work),
        logarithmic("GFLOP/s", min(rates), max(rates), "{:g}".format),
    )
    for shape, group, flops, gflops in points:
        tip = tag("title", f"{shape.name} {shape.describe()}: {three_digits(gflops)} GFLOP/s, {_amount(group)}")
        radius = 3 + 9 * (group.time_ns / top[0][1].time_ns) ** 0.5
        plot.marks.append(
            tag("circle", tip, cx=plot.x(flops), cy=plot.y(gflops), r=radius, class_=_colour(shape.form.family))
        )
    families = sorted({shape.form.family for shape, *_ in points})
    cut = f" The top {len(top):,} of {len(shapes):,} shapes are drawn." if len(top) < len(shapes) else ""
    caption = f"A circle is a shape; larger ones took more time.{cut}"
    title = "Speed against problem size"
    return figure(title, plot.svg(title), caption, [(family, _colour(family)) for family in families])


def _power_of_work(flops: float) -> str:
    number, unit = work(flops).split()
    return f"{float(number.replace(',', '')):g}{unit.removesuffix('FLOP')}"


def _round_duration(ns: float) -> str:
    number, unit = duration(ns).split()
    return f"{float(number.replace(',', '')):g} {unit}"


def durations(study: Study) -> Html | None:
    routines = dict(reversed(top_routines(study, Settings(limit=_ROUTINES)).items()))
    spreads = {name: octaves(group) for name, group in routines.items()}
    if not spreads:
        return None
    floor_ns = study.rates.floor_ns
    bounds = [2**octave for spread in spreads.values() for octave in spread] + [floor_ns] * bool(floor_ns)
    across = logarithmic(
        "Duration of a call", min(filter(None, bounds)) / 2, max(filter(None, bounds)), _round_duration
    )
    plot = Plot(across, bands("Calls by routine", [shorten(name, 13) for name in spreads]), left=116)
    for row, (name, spread) in enumerate(spreads.items()):
        colour = _colour(routines[name].tallies[0].shape.form.family)
        for octave, count in spread.items():
            if count:
                tip = f"{name}: {plural(count, 'call')} from {duration(2**octave // 2)} to {duration(2**octave)}"
                height = 0.06 + 0.74 * count / max(spread.values())
                plot.box(
                    (2**octave / 2, 2**octave), (row + 0.5 - height / 2, row + 0.5 + height / 2), tip, class_=colour
                )
    if floor_ns:
        x = plot.x(floor_ns)
        plot.marks.append(tag("line", x1=x, x2=x, y1=TOP, y2=BOTTOM, class_="floor"))
        plot.marks.append(tag("text", f"timer floor, {duration(floor_ns)}", x=x, y=TOP - 4, text_anchor="middle"))
    title = "Durations of the top routines"
    return figure(title, plot.svg(title), "Each row is scaled to its own tallest bar.")


def ranks(study: Study) -> Html | None:
    times = study.profile.rank_time_ns
    if len(times) < 2 or not times.total():
        return None
    ordered, step = sorted(times), -(-len(times) // _MAX_RANKS)
    runs = [ordered[start : start + step] for start in range(0, len(ordered), step)]
    plot = Plot(
        bands("Rank", [str(run[0]) for run in runs]), linear("Time in calls", max(times.values()), _round_duration)
    )
    for place, run in enumerate(runs):
        rank = max(run, key=times.__getitem__)
        plot.box((place + 0.1, place + 0.9), (0, times[rank]), f"rank {rank}: {duration(times[rank])}", class_="c1")
    mean_ns = times.total() / len(times)
    plot.marks.append(
        tag("line", x1=plot.x(0), x2=plot.x(len(runs)), y1=plot.y(mean_ns), y2=plot.y(mean_ns), class_="floor")
    )
    caption = f"The line is the mean; the slowest rank has {max(times.values()) / mean_ns:.2f} times that."
    return figure(
        "Time per rank", plot.svg("Time per rank"), caption + f" A bar is the slowest of {step} ranks." * (step > 1)
    )


def memory(study: Study) -> Html | None:
    runs = [run for run in study.profile.runs if len(run.history) > 1]
    largest = nlargest(_ROUTINES, runs, key=lambda run: run.peak_memory_bytes)
    if not largest:
        return None
    plot = Plot(
        linear("Wall time", max(run.wall_ns for run in largest), _round_duration),
        linear("Resident memory", max(run.peak_memory_bytes for run in largest), size),
    )
    for run in largest:
        points = [(plot.x(sample.elapsed_ns), plot.y(sample.memory_bytes)) for sample in run.history]
        plot.marks.append(tag("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points)))
        who = "" if run.rank is None else f"rank {run.rank}, "
        for (x, y), (elapsed_ns, memory_bytes, calls) in zip(points, run.history):
            tip = f"{who}{duration(elapsed_ns)}: {size(memory_bytes)}, {plural(calls, 'call')} so far"
            plot.marks.append(tag("circle", tag("title", tip), cx=x, cy=y, r=4, class_="sample"))
    cut = f" The largest {len(largest)} of {len(runs):,} processes are drawn." if len(largest) < len(runs) else ""
    return figure("Memory over time", plot.svg("Memory over time"), f"Child processes are included.{cut}")


CHARTS: list[Callable[[Study], Html | None]] = [
    icicle,
    partial(gemm_sizes, by_time=False),
    partial(gemm_sizes, by_time=True),
    speed,
    durations,
    ranks,
    memory,
]
