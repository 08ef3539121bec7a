"""Charts of the calls' sizes, rates and durations."""

import math
from collections import defaultdict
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
from mkltrace.reports.views.calls import Octave, octaves_of, top_routines
from mkltrace.units import duration, plural

_MAX_ROUTINES = 10  # in the chart of durations
_FEW_COLUMNS = 7  # on a phone, so many are each as wide as a finger


def rates(stats: Stats) -> Chart | None:
    """Return the chart of rate against size. The script takes its circles from the table of shapes."""
    routines = top_routines(stats, TableOptions(limit=0))
    panels = [panel for name, group in routines.items() if (panel := _rate_panel(name, group, stats))]
    if not panels:
        return None
    caption = (
        "A circle is a shape, and leads to its row. Shapes that fall on one spot lead to their rows together. "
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
    if len(groups) < 2 or (by_time and not any(group.time_ns for group in groups.values())):
        return None

    measure = "time" if by_time else "calls"
    grids = [_gemm_grid(groups, columns, measure) for columns in _columns_of(_span([size.result for size in groups]))]
    return Chart(f"gemm-{measure}", "heat", f"GEMM sizes by {measure}", "A cell leads to its shapes.", {"grids": grids})


def _gemm_grid(groups: dict[_SizeClass, Group], columns: range, measure: str) -> dict[str, Any]:
    rows = _span([size.inner for size in groups])
    parts = defaultdict(list)
    for size, group in sorted(groups.items()):
        parts[_column_of(size.result, columns), size.inner].append(group)
    by_cell = {cell: Group.union(own) for cell, own in parts.items()}

    weight_of, spell = (attrgetter("time_ns"), short_duration) if measure == "time" else (attrgetter("calls"), _count)
    steps = rising_steps(list(map(weight_of, by_cell.values())), spell)
    cells = []
    for (x, inner), group in by_cell.items():
        first, end = columns[x], columns[x] + columns.step
        cost = plural(group.calls, "call") + (f", {duration(group.time_ns)}" if group.timed else "")
        tip = f"√(m·n) {_range_of(first, end)}, k {_range_of(inner, inner + 1)}: {cost}"
        terms = "m>0", f"m*n={4**first}..{4**end - 1}", f"k={2**inner}..{2 ** (inner + 1) - 1}"
        link = link_to("args", "operation=gemm", *terms)
        cells.append(HeatCell(x, rows[::-1].index(inner), step_for(weight_of(group), steps), tip, link))

    across = Axis.of_edges("Size of the result, √(m·n)", [_count(2**power) for power in _edges(columns)])
    up = Axis.of_edges("Inner size, k", [_count(2**power) for power in reversed(_edges(rows))])
    return heat_map(across, up, cells, measure.capitalize(), steps)


def _size_class(tally: Tally) -> _SizeClass | None:
    m, n, k = tally.shape.arg("m"), tally.shape.arg("n"), tally.shape.arg("k")
    if not (isinstance(m, int) and isinstance(n, int) and isinstance(k, int)) or min(m, n, k) <= 0:
        return None
    return _SizeClass(result=((m * n).bit_length() - 1) // 2, inner=k.bit_length() - 1)


def _span(powers: list[int]) -> range:
    return range(min(powers), max(powers) + 1)


def _columns_of(powers: range) -> list[range]:
    """Return ever coarser ways to cut these powers of two into columns. Each has the first power of every column."""
    widest = math.ceil(len(powers) / _FEW_COLUMNS)
    return [powers[::width] for width in range(1, widest + 1)]


def _column_of(power: int, columns: range) -> int:
    return (power - columns.start) // columns.step


def _edges(columns: range) -> list[int]:
    return [*columns, columns[-1] + columns.step]


def _range_of(first: int, end: int) -> str:
    return f"{2**first:,} to {2**end - 1:,}"


def _count(number: float) -> str:
    return f"{number:,}"


def durations(stats: Stats) -> Chart | None:
    groups = top_routines(stats, TableOptions(limit=_MAX_ROUTINES))
    octaves = {name: [octave for octave in octaves_of(group) if octave.calls] for name, group in groups.items()}
    if not octaves:
        return None
    floor_ns = stats.rates.floor_ns
    lengths = [octave.from_ns.bit_length() for own in octaves.values() for octave in own]
    across = _span([*lengths, floor_ns.bit_length()] if floor_ns else lengths)
    grids = [_duration_grid(octaves, columns, floor_ns) for columns in _columns_of(across)]
    caption = "A cell leads to the shapes that have such calls. Their rows count their other calls too."
    return Chart("durations", "heat", "Durations of the costliest routines", caption, {"grids": grids}, is_wide=True)


def _duration_grid(octaves: dict[str, list[Octave]], columns: range, floor_ns: int | None) -> dict[str, Any]:
    """Return a row for each routine. The columns are given as bit lengths of a duration."""
    names = list(octaves)
    by_cell = defaultdict(list)
    for y, name in enumerate(names):
        for octave in octaves[name]:
            by_cell[_column_of(octave.from_ns.bit_length(), columns), y].append(octave)
    calls = {cell: sum(octave.calls for octave in own) for cell, own in by_cell.items()}

    steps = rising_steps(list(calls.values()), _count)
    cells = []
    for (x, y), own in by_cell.items():
        span = f"from {duration(own[0].from_ns)} to {duration(own[-1].below_ns)}"
        tip = f"{names[y]}: {plural(calls[x, y], 'call')} {span}"
        term = "octave=" + "|".join(octave_name(octave.from_ns) for octave in own)
        link = link_to("args", exactly("routine", names[y]), term)
        cells.append(HeatCell(x, y, step_for(calls[x, y], steps), tip, link))

    floor = ReferenceLine(_place_of(floor_ns, columns), f"timer floor, {duration(floor_ns)}") if floor_ns else None
    return heat_map(_duration_axis(columns), Axis.of_names("Routine", names), cells, "Calls", steps, floor)


def _duration_axis(columns: range) -> Axis:
    """Return an axis with ticks at the powers of ten if it spans two of them, and else at the cells' edges."""
    axis = Axis.of_edges("Duration of one call", [short_duration(2**length // 2) for length in _edges(columns)])
    decades = [(_place_of(10**power, columns), short_duration(10**power)) for power in range(20)]
    ticks = [(place, label) for place, label in decades if 0 <= place <= len(columns)]
    return axis._replace(ticks=ticks) if len(ticks) > 1 else axis


def _place_of(time_ns: int, columns: range) -> float:
    return (math.log2(time_ns) + 1 - columns.start) / columns.step
