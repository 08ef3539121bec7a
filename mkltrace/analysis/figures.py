"""The statistics that a table can show or be sorted by: the values of --columns and --sort."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.rates import Rate
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group
from mkltrace.reports.document import Cell, Column, Nominal, Unit
from mkltrace.units import plural


class Statistic(NamedTuple):
    column: Column
    of: Callable[[Group, Stats], Cell]


def _time(group: Group, stats: Stats) -> int | None:
    return group.time_ns if group.timed else None


def _share(group: Group, stats: Stats) -> float | None:
    return stats.share_percent(group.time_ns) if group.timed else None


def _of_real_calls(figure: str) -> Callable[[Group, Stats], Cell]:
    """For a figure that describes the typical call. Half of a LAPACK routine's calls may be workspace queries."""
    figure_of = attrgetter(figure)
    return lambda group, stats: figure_of(_without_queries(group, stats))


def _without_queries(group: Group, stats: Stats) -> Group:
    """A row of nothing but queries keeps them."""
    if len(group.tallies) < 2 or not any(routine.is_query for routine in stats.by_routine):
        return group
    real = [tally for tally in group.tallies if not tally.shape.routine.is_query]
    return Group(real) if 0 < len(real) < len(group.tallies) else group


def notes_on_queries(stats: Stats) -> Iterator[str]:
    """For the reader who finds that Mean times Calls is not Time."""
    queries = Group([tally for routine, tallies in stats.by_routine.items() if routine.is_query for tally in tallies])
    if 0 < queries.timed < stats.total.timed:
        calls = plural(queries.calls, "call")
        yield f"Workspace queries ({calls}) count in Calls and Time, but not in a routine's Mean or Median."


def _gflops(group: Group, stats: Stats) -> float | None:
    return _if_representative(stats.rates.gflops(group))


def _gigabytes(group: Group, stats: Stats) -> float | None:
    return _if_representative(stats.rates.gigabytes(group))


def _covered(group: Group, stats: Stats) -> float | None:
    rate = stats.rates.gflops(group)
    return 100 * rate.covered if rate else None


def _if_representative(rate: Rate | None) -> float | None:
    if not (rate and rate.is_representative):
        return None
    return Nominal(rate.per_ns) if rate.is_nominal else rate.per_ns


STATISTICS = {
    "calls": Statistic(Column("calls", "Calls", Unit.COUNT), lambda group, _: group.calls),
    "time": Statistic(Column("time_ns", "Time", Unit.NS), _time),
    "share": Statistic(Column("share_percent", "%", Unit.PERCENT), _share),
    "cumulative": Statistic(Column("cumulative_percent", "Cum. %", Unit.PERCENT), _share),  # TableBuilder sums it
    "mean": Statistic(Column("mean_ns", "Mean", Unit.NS), _of_real_calls("mean_ns")),
    "stddev": Statistic(Column("stddev_percent", "SD %", Unit.PERCENT), _of_real_calls("deviation_percent")),
    "min": Statistic(Column("min_ns", "Min", Unit.NS), _of_real_calls("min_ns")),
    "median": Statistic(Column("median_ns", "Median", Unit.NS), _of_real_calls("median_ns")),
    "p99": Statistic(Column("p99_ns", "p99", Unit.NS), _of_real_calls("p99_ns")),
    "max": Statistic(Column("max_ns", "Max", Unit.NS), lambda group, _: group.max_ns),
    "flops": Statistic(Column("flops", "Work", Unit.FLOPS), lambda group, _: group.flops),
    "gflops": Statistic(Column("gflops", "GFLOP/s", Unit.RATE), _gflops),
    "covered": Statistic(Column("covered_percent", "% of time rated", Unit.PERCENT), _covered),
    "gbs": Statistic(Column("gbs", "GB/s", Unit.RATE), _gigabytes),
}
FROM_HISTOGRAMS = frozenset({"median", "p99"})
