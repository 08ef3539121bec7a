"""What a rate is held against: the best that a replay measured or that the same log reached."""

from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Attainable
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.tally import Group, Tally
from mkltrace.routines.families import BLAS3
from mkltrace.units import plural

_MIN_TIME_NS = 100_000  # a rate from less is too much a matter of luck
_MIN_PRODUCT_FLOPS = 100_000  # a smaller product shows the cost of a call, and not what the cores can do


class Yardstick(NamedTuple):
    per_ns: float  # GB/s for a memory-bound routine, and GFLOP/s for any other
    origin: str  # "the best matrix product in this run (DGEMM)"
    shape: Shape | None = None  # that set it, if that is in the log


def yardstick_for(tally: Tally, stats: Stats) -> Yardstick | None:
    if tally.shape.routine.logged_by != "mkl":  # oneDNN's kernels have data types and instructions of their own
        return None
    found = filter(None, [_from_replay(tally, stats), _from_log(tally, stats)])
    return max(found, key=attrgetter("per_ns"), default=None)  # a replay may have run on a slower or a busy machine


def _from_replay(tally: Tally, stats: Stats) -> Yardstick | None:
    if not tally.context.is_on_a_cpu:
        return None
    rates = {found: rate for found in stats.profile.attainable if (rate := _measured_rate(found, tally.shape))}
    if not rates:
        return None
    thread_limit = tally.context.threads
    fitting = [found for found in rates if thread_limit and found.threads <= thread_limit]
    best = max(fitting or rates, key=lambda found: (rates[found], found.library, -found.threads))
    what = "bandwidth" if is_memory_bound(tally.shape.routine) else "GEMM rate"
    return Yardstick(rates[best], f"the {what} that replay measured ({best.library}, {plural(best.threads, 'thread')})")


def _measured_rate(attainable: Attainable, shape: Shape) -> float | None:
    if is_memory_bound(shape.routine):
        return attainable.gbs
    by_precision = {"double": attainable.double_gflops, "single": attainable.single_gflops}
    return by_precision.get(shape.real_precision)


def _from_log(tally: Tally, stats: Stats) -> Yardstick | None:
    is_bandwidth = is_memory_bound(tally.shape.routine)
    rate_of = stats.rates.gigabytes if is_bandwidth else stats.rates.gflops
    rates = {}
    for peer in _peers(tally, stats):
        if rate := rate_of(Group([peer])):
            rates[peer] = rate.per_ns
    if not rates:
        return None
    best = max(rates, key=lambda peer: (rates[peer], peer.shape.name))
    what = "bandwidth" if is_bandwidth else "matrix product"
    return Yardstick(rates[best], f"the best {what} in this run ({best.shape.name})", best.shape)


def _peers(tally: Tally, stats: Stats) -> list[Tally]:
    """The calls that show what this one's device can do, with no more threads than it had."""
    candidates = []
    for routine, group in stats.routines.items():
        if _can_be_a_yardstick(routine, for_bandwidth=is_memory_bound(tally.shape.routine)):
            candidates += group.leaders
    return [peer for peer in candidates if peer.time_ns >= _MIN_TIME_NS and _is_comparable(peer, tally)]


def _can_be_a_yardstick(routine: Routine, for_bandwidth: bool) -> bool:
    if for_bandwidth:
        return is_memory_bound(routine)
    return routine.family == BLAS3 and "3M" not in routine.name  # which does less work than it is counted for


def _is_comparable(peer: Tally, tally: Tally) -> bool:
    if peer.context.device != tally.context.device or (peer.context.threads or 1) > (tally.context.threads or 1):
        return False
    if is_memory_bound(tally.shape.routine):
        return True
    is_large = (peer.shape.flops or 0) >= _MIN_PRODUCT_FLOPS
    return is_large and peer.shape.real_precision == tally.shape.real_precision
