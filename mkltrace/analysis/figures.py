"""The figures of a group of calls, by their names in --columns and --sort.

The terminal, the pages and the Python rows all read this table. What needs only the calls themselves is defined in
`Group`, which the JSON of a profile reads too. The rest is in `Stats` and `Rates`.
"""

from collections.abc import Callable
from typing import TypeAlias

from mkltrace.analysis.rates import Rate
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group

Figure: TypeAlias = Callable[[Group, Stats], float | None]


class Nominal(float):
    """A rate whose work is counted by convention. Tables mark it."""


def _share_percent(group: Group, stats: Stats) -> float | None:
    return stats.share_percent(group.time_ns) if group.timed else None


def _rated_percent(group: Group, stats: Stats) -> float | None:
    rate = stats.rates.gflops(group)
    return 100 * rate.covered if rate else None


def _if_representative(rate: Rate | None) -> float | None:
    if not (rate and rate.is_representative):
        return None
    return Nominal(rate.per_ns) if rate.is_nominal else rate.per_ns


FIGURES: dict[str, Figure] = {
    "calls": lambda group, _: group.calls,
    "time": lambda group, _: group.time_ns if group.timed else None,
    "share": _share_percent,
    "cumulative": _share_percent,  # a table sums it over its rows
    "mean": lambda group, _: group.mean_ns,
    "stddev": lambda group, _: group.deviation_percent,
    "min": lambda group, _: group.min_ns,
    "median": lambda group, _: group.median_ns,
    "p99": lambda group, _: group.p99_ns,
    "max": lambda group, _: group.max_ns,
    "flops": lambda group, _: group.flops,
    "gflops": lambda group, stats: _if_representative(stats.rates.gflops(group)),
    "covered": _rated_percent,
    "gbs": lambda group, stats: _if_representative(stats.rates.gigabytes(group)),
    "bytes": lambda group, _: group.operand_bytes,
    "nonzero": lambda group, stats: stats.with_sights(group).nonzero_percent,
}
