"""Charts of the calls' sizes, rates and durations."""

import math
from operator import attrgetter
from typing import Any, NamedTuple

from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.reference_rate import reference_rate
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Attainable
from mkltrace.model.tally import Group, Tally, group_by, time_of
from mkltrace.render.html.charts.chart import (
    FAMILY_COLOURS,
    OTHER_FAMILIES,
    Axis,
    Chart,
    HeatCell,
    ReferenceLine,
    heat_map,
    rising_steps,
    short_duration,
    step_for,
)
from mkltrace.render.html.markup import exactly, link_to
from mkltrace.reports.lead import describe_reference
from mkltrace.reports.listings.calls import octave_name
from mkltrace.reports.tables import TableOptions
from mkltrace.reports.views.calls import octaves_of, top_routines
from mkltrace.units import duration, plural

_MAX_ROUTINES = 10  # in the chart of durations


def rates(stats: Stats) -> Chart | None:
    """Return the chart of rate against size. The script takes its circles from the table of shapes."""
    routines = top_routines(stats, TableOptions(limit=0))
    panels = [panel for name, group in routines.items() if (panel := _rate_panel(name, group, stats))]
    if not panels:
        return None
    caption = (
        "A circle is a shape, and leads to its row. Of shapes that fall on one spot, the costliest is drawn. "
        "Only shapes that have a rate in the table are drawn."
    )
    if not stats.profile.attainable:
        caption += " For the attainable rate, name the JSON of mkltrace replay beside the log."
    return Chart("rates", "rates", "Rate against size", caption, {"panels": panels}, is_wide=True)


def _rate_panel(name: str, group: Group, stats: Stats) -> dict[str, Any] | None:
    main = max(costliest_shape(group, stats).tallies, key=time_of)
    is_bandwidth = is_memory_bound(main.shape.routine)
    if not (stats.rates.gigabytes(group) if is_bandwidth else stats.rates.gflops(group)):
        return None
    reference = reference_rate(main, stats)
    line = reference and {
        "rate": reference.per_ns,
        "origin": describe_reference(reference),
        "isReplayed": isinstance(reference.source, Attainable),
    }
    colour = FAMILY_COLOURS.get(main.shape.routine.family, OTHER_FAMILIES)
    return {"name": name, "isBandwidth": is_bandwidth, "colour": colour, "timeNs": group.time_ns, "reference": line}


class _SizeClass(NamedTuple):
    """The size of a GEMM, as two base-2 logarithms that are rounded down."""

    result: int  # of √(m·n)
    inner: int  # of k


def gemm_sizes(stats: Stats, by_time: bool) -> Chart | None:
    gemms = [tally for routine, tallies in stats.by_routine.items() if routine.operation == "gemm" for tally in tallies]
    groups = {size: group for size, group in group_by(gemms, _size_class).items() if size}
    weight_of = attrgetter("time_ns" if by_time else "calls")
    if len(groups) < 2 or not any(map(weight_of, groups.values())):
        return None

    across, up = _span([size.result for size in groups]), _span([size.inner for size in groups])
    steps = rising_steps(list(map(weight_of, groups.values())), short_duration if by_time else "{:,}".format)
    cells = []
    for (result, inner), group in sorted(groups.items()):
        cost = (
            f"{plural(group.calls, 'call')}, {duration(group.time_ns)}" if group.timed else plural(group.calls, "call")
        )
        tip = f"√(m·n) {_range_of(result)}, k {_range_of(inner)}: {cost}"
        terms = f"m*n={4**result}..{4 ** (result + 1) - 1}", f"k={2**inner}..{2 ** (inner + 1) - 1}"
        link = link_to("args", "operation=gemm", *terms)
        cells.append(
            HeatCell(across.index(result), up[::-1].index(inner), step_for(weight_of(group), steps), tip, link)
        )

    x = Axis.of_edges("Size of the result, √(m·n)", _edges(across))
    y = Axis.of_edges("Inner size, k", _edges(up)[::-1])
    measure = "time" if by_time else "calls"
    data = heat_map(x, y, cells, measure.capitalize(), steps)
    return Chart(f"gemm-{measure}", "heat", f"GEMM sizes by {measure}", "A cell leads to its shapes.", data)


def _size_class(tally: Tally) -> _SizeClass | None:
    m, n, k = tally.shape.arg("m"), tally.shape.arg("n"), tally.shape.arg("k")
    if not (isinstance(m, int) and isinstance(n, int) and isinstance(k, int)) or min(m, n, k) <= 0:
        return None
    return _SizeClass(result=((m * n).bit_length() - 1) // 2, inner=k.bit_length() - 1)


def _span(powers: list[int]) -> range:
    return range(min(powers), max(powers) + 1)


def _edges(powers: range) -> list[str]:
    return [f"{2**power:,}" for power in range(powers.start, powers.stop + 1)]


def _range_of(power: int) -> str:
    return f"{2**power:,} to {2 ** (power + 1) - 1:,}"


def durations(stats: Stats) -> Chart | None:
    groups = top_routines(stats, TableOptions(limit=_MAX_ROUTINES))
    octaves = {name: [octave for octave in octaves_of(group) if octave.calls] for name, group in groups.items()}
    if not octaves:
        return None
    floor_ns = stats.rates.floor_ns
    lengths = [octave.from_ns.bit_length() for own in octaves.values() for octave in own]
    across = _span([*lengths, floor_ns.bit_length()] if floor_ns else lengths)

    steps = rising_steps([octave.calls for own in octaves.values() for octave in own], "{:,}".format)
    cells = []
    for y, (name, own) in enumerate(octaves.items()):
        for from_ns, below_ns, calls in own:
            tip = f"{name}: {plural(calls, 'call')} from {duration(from_ns)} to {duration(below_ns)}"
            link = link_to("args", exactly("routine", name), f"octave={octave_name(from_ns)}")
            cells.append(HeatCell(across.index(from_ns.bit_length()), y, step_for(calls, steps), tip, link))

    floor = ReferenceLine(_place_of(floor_ns, across), f"timer floor, {duration(floor_ns)}") if floor_ns else None
    data = heat_map(_duration_axis(across), Axis.of_names("Routine", list(octaves)), cells, "Calls", steps, floor)
    caption = "A cell spans a factor of two. It leads to the shapes that have such calls, with their other calls too."
    return Chart("durations", "heat", "Durations of the costliest routines", caption, data, is_wide=True)


def _duration_axis(bit_lengths: range) -> Axis:
    """Return an axis with ticks at the powers of ten if it spans two of them, and else at the cells' edges."""
    title = "Duration of one call"
    decades = [(_place_of(10**power, bit_lengths), short_duration(10**power)) for power in range(20)]
    ticks = [(place, label) for place, label in decades if 0 <= place <= len(bit_lengths)]
    if len(ticks) > 1:
        return Axis(title, len(bit_lengths), ticks)
    edges = range(bit_lengths.start, bit_lengths.stop + 1)
    return Axis.of_edges(title, [short_duration(2**length // 2) for length in edges])


def _place_of(time_ns: int, bit_lengths: range) -> float:
    return math.log2(time_ns) + 1 - bit_lengths.start
