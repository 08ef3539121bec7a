"""The sentences that a report leads with: what cost most, and how its rate compares."""

from mkltrace.analysis.blank_rates import START_UP, why_no_rate
from mkltrace.analysis.costliest import costliest_shapes
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.sites import costliest_sites
from mkltrace.analysis.stats import Stats
from mkltrace.analysis.yardstick import yardstick_for
from mkltrace.model.tally import Group
from mkltrace.reports.tables import DEFAULT_ROWS
from mkltrace.routines.trivial import is_too_small_to_rate
from mkltrace.units import duration, plural, three_digits

_LEAST_SHOWN_RATIO = 0.01
_SKEWED_RATIO = 3  # of the mean to the median


def lead(stats: Stats) -> list[str]:
    """One paragraph, or none where no call was timed."""
    if not stats.total.time_ns:
        return []
    routine = costliest_routine(stats)
    calls = costliest_shape(routine, stats)
    sentences = [
        _about_routine(routine, stats),
        _about_shape(calls, stats),
        speed_of(calls, stats),
        about_outliers(calls, stats),
    ]
    return [" ".join(sentence for sentence in sentences if sentence)]


def costliest_routine(stats: Stats) -> Group:
    routines = [group for groups in stats.sections.values() for group in groups.values()]
    return max(routines, key=lambda group: (group.time_ns, group.tallies[0].shape.name))


def costliest_shape(calls: Group, stats: Stats) -> Group:
    """It is among those that the table of shapes has to find anyway."""
    candidates = Group(stats.costliest(calls, DEFAULT_ROWS).tallies)
    return Group(costliest_shapes(candidates, limit=1).tallies)


def _about_routine(routine: Group, stats: Stats) -> str:
    name, share = routine.tallies[0].shape.name, routine.time_ns / stats.total.time_ns
    return f"{name} costs most: {duration(routine.time_ns)}, {share:.0%} of the time in calls."


def _about_shape(calls: Group, stats: Stats) -> str | None:
    shape = calls.tallies[0].shape
    if shape.is_other_shapes or not shape.args:
        return None
    facts = f"{plural(calls.calls, 'call')}, {duration(calls.time_ns)}"
    if sites := costliest_sites(calls.tallies, stats.profile, limit=1):
        facts += f", {'at' if sites[0].calls == calls.calls else 'led by'} {sites[0].name}"
    return f"Its costliest shape is {shape.describe()} ({facts})."


def speed_of(calls: Group, stats: Stats, subject: str = "That") -> str | None:
    """Of calls to one routine. The costliest of them choose the yardstick."""
    main = max(calls.tallies, key=lambda tally: tally.time_ns)
    is_bandwidth = is_memory_bound(main.shape.routine)
    rate = stats.rates.gigabytes(calls) if is_bandwidth else stats.rates.gflops(calls)
    if not (rate and rate.is_representative):
        if why_no_rate(calls, stats) is START_UP:
            return "Most of that time is likely the library's start-up, so it gets no rate."
        is_short = stats.rates.is_near_floor(main) or is_too_small_to_rate(main.shape, main.context)
        return "Such calls are too small for the timer to give a rate." if is_short else None

    unit = "GB/s" if is_bandwidth else "GFLOP/s"
    speed = f"{subject} runs at {'a nominal ' if rate.is_nominal else ''}{three_digits(rate.per_ns)} {unit}"
    yardstick = yardstick_for(main, stats)
    if yardstick is None:
        return f"{speed}, and this run has nothing to compare it with."
    if all(tally.shape == yardstick.shape for tally in calls.tallies):
        return f"{speed}, the best of its kind in this run."
    ratio = rate.per_ns / yardstick.per_ns
    return f"{speed}, {_relation(ratio)} {three_digits(yardstick.per_ns)} {unit}, {yardstick.origin}."


def _relation(ratio: float) -> str:
    if ratio > 1:
        return f"{ratio:,.2f} times as fast as"
    return f"{ratio:.0%} of" if ratio >= _LEAST_SHOWN_RATIO else f"under {_LEAST_SHOWN_RATIO:.0%} of"


def about_outliers(calls: Group, stats: Stats) -> str | None:
    """A rate goes by the mean, so it would blame the routine for what a busy machine did."""
    shape = calls.tallies[0].shape
    if any(start_up.tally.shape == shape for start_up in stats.start_ups):  # that has a note of its own
        return None
    mean_ns, median_ns = calls.mean_ns, calls.median_ns
    if not (mean_ns and median_ns) or mean_ns < _SKEWED_RATIO * median_ns:
        return None
    return f"A few slow calls take most of its time: the median is {duration(median_ns)}, the mean {duration(mean_ns)}."
