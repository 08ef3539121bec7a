"""The statistics that a table can show or be sorted by: the values of --columns and --sort."""

from collections.abc import Callable
from typing import NamedTuple

from mkltrace.analysis.document import Cell, Column, Unit
from mkltrace.analysis.rates import Rate
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Group

_MIN_COVERED = 0.5  # a rate from less of a row's time would not describe the row


class Statistic(NamedTuple):
    column: Column
    of: Callable[[Group, Study], Cell]


def _time(group: Group, study: Study) -> int | None:
    return group.time_ns if group.timed else None


def _share(group: Group, study: Study) -> float | None:
    return study.share_percent(group.time_ns) if group.timed else None


def _gflops(group: Group, study: Study) -> float | None:
    return _if_representative(study.rates.gflops(group))


def _gigabytes(group: Group, study: Study) -> float | None:
    return _if_representative(study.rates.gigabytes(group))


def _covered(group: Group, study: Study) -> float | None:
    rate = study.rates.gflops(group)
    return 100 * rate.covered if rate else None


def _if_representative(rate: Rate | None) -> float | None:
    return rate.per_ns if rate and rate.covered >= _MIN_COVERED else None


STATISTICS = {
    "calls": Statistic(Column("calls", "Calls", Unit.COUNT), lambda group, _: group.calls),
    "time": Statistic(Column("time_ns", "Time", Unit.NS), _time),
    "share": Statistic(Column("share_percent", "%", Unit.PERCENT), _share),
    "cumulative": Statistic(Column("cumulative_percent", "Cum. %", Unit.PERCENT), _share),  # TableBuilder sums it
    "mean": Statistic(Column("mean_ns", "Mean", Unit.NS), lambda group, _: group.mean_ns),
    "stddev": Statistic(Column("stddev_percent", "SD %", Unit.PERCENT), lambda group, _: group.deviation_percent),
    "min": Statistic(Column("min_ns", "Min", Unit.NS), lambda group, _: group.min_ns),
    "median": Statistic(Column("median_ns", "Median", Unit.NS), lambda group, _: group.median_ns),
    "p99": Statistic(Column("p99_ns", "p99", Unit.NS), lambda group, _: group.p99_ns),
    "max": Statistic(Column("max_ns", "Max", Unit.NS), lambda group, _: group.max_ns),
    "flops": Statistic(Column("flops", "Work", Unit.FLOPS), lambda group, _: group.flops),
    "gflops": Statistic(Column("gflops", "GFLOP/s", Unit.RATE), _gflops),
    "covered": Statistic(Column("covered_percent", "% of time rated", Unit.PERCENT), _covered),
    "gbs": Statistic(Column("gbs", "GB/s", Unit.RATE), _gigabytes),
}
