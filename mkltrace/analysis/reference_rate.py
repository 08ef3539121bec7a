"""The rate that a call's own is compared with: the best that a replay measured, or that the same run reached."""

from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.ranking import top_shapes
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Attainable
from mkltrace.model.sections import BLAS3
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.tally import Group, Tally

_MIN_TIME_NS = 100_000  # a rate from less is too much a matter of luck
_MIN_PRODUCT_FLOPS = 100_000  # a smaller product shows the cost of a call, and not what the cores can do
_COMPARED_SHAPES = 200  # of each routine, the costliest


class ReferenceRate(NamedTuple):
    per_ns: float
    is_bandwidth: bool  # GB/s for a memory-bound routine, and GFLOP/s for any other
    source: Attainable | Shape  # the replay that measured it, or the shape that reached it in this run
    rivals: int = 0  # the other shapes of this run that it beat


def reference_rate(tally: Tally, stats: Stats) -> ReferenceRate | None:
    """Return the best rate that is known for calls of this kind, on their device and with no more threads."""
    if not tally.shape.routine.is_blas_lapack_or_fft:  # oneDNN's kernels have data types and instructions of their own
        return None
    found = filter(None, [_from_replay(tally, stats), _from_this_run(tally, stats)])
    return max(found, key=attrgetter("per_ns"), default=None)  # a replay may have run on a slower or a busy machine


def _from_replay(tally: Tally, stats: Stats) -> ReferenceRate | None:
    if not tally.context.is_on_a_cpu:
        return None
    rates = {found: rate for found in stats.profile.attainable if (rate := _measured_rate(found, tally.shape))}
    if not rates:
        return None

    thread_limit = tally.context.threads
    fitting = [found for found in rates if thread_limit and found.threads <= thread_limit]
    best = max(fitting or rates, key=lambda found: (rates[found], found.library, -found.threads))
    return ReferenceRate(rates[best], is_memory_bound(tally.shape.routine), best)


def _measured_rate(attainable: Attainable, shape: Shape) -> float | None:
    if is_memory_bound(shape.routine):
        return attainable.gbs
    by_precision = {"double": attainable.double_gflops, "single": attainable.single_gflops}
    return by_precision.get(shape.real_precision)


def _from_this_run(tally: Tally, stats: Stats) -> ReferenceRate | None:
    is_bandwidth = is_memory_bound(tally.shape.routine)
    rate_of = stats.rates.gigabytes if is_bandwidth else stats.rates.gflops
    rates = {shape: rate.per_ns for shape, calls in _peers(tally, stats).items() if (rate := rate_of(calls))}
    if not rates:
        return None
    best = max(rates, key=lambda shape: (rates[shape], shape.name))
    return ReferenceRate(rates[best], is_bandwidth, best, rivals=len(rates) - 1)


def _peers(tally: Tally, stats: Stats) -> dict[Shape, Group]:
    """Return the shapes that show what this call's device can do, with no more threads than it had."""
    is_bandwidth = is_memory_bound(tally.shape.routine)
    device, threads = tally.context.device, tally.context.threads or 1
    contexts = {context for context in stats.contexts if context.device == device and (context.threads or 1) <= threads}

    peers: dict[Shape, Group] = {}
    for routine, group in stats.routines.items():
        if group.time_ns >= _MIN_TIME_NS and _shows_the_peak(routine, is_bandwidth):
            comparable = stats.in_contexts(group.tallies, contexts)
            calls = group if comparable is group.tallies else Group(comparable)
            peers |= top_shapes(calls, stats, limit=_COMPARED_SHAPES).groups
    return {
        shape: calls
        for shape, calls in peers.items()
        if calls.time_ns >= _MIN_TIME_NS and (is_bandwidth or _is_a_comparable_product(shape, tally.shape))
    }


def _shows_the_peak(routine: Routine, of_bandwidth: bool) -> bool:
    if of_bandwidth:
        return is_memory_bound(routine)
    return routine.family == BLAS3 and "3M" not in routine.name  # which does less work than it is counted for


def _is_a_comparable_product(product: Shape, shape: Shape) -> bool:
    return (product.flops or 0) >= _MIN_PRODUCT_FLOPS and product.real_precision == shape.real_precision
