"""Rules about threads, processes and ranks."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.advice.finding import Finding, findings_about, least_time_ns
from mkltrace.analysis.stats import Stats, long_waiting
from mkltrace.model import histogram
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.profile import Profile
from mkltrace.model.sections import BLAS3
from mkltrace.model.shape import TRIVIAL_FLOPS, Context
from mkltrace.model.tally import Group, Tally, by_name, by_shape, group_by, partition
from mkltrace.routines.trivial import is_trivial, shows_the_floor

_LARGE_FLOPS = 10**9
# Band and tridiagonal routines go row by row, so a large count does not mean work for more threads.
_NARROW_MATRICES = ("gb", "pb", "tb", "gt", "pt")

_IMBALANCE_RATIO = 1.2
_START_UP_NS = 14_000_000  # what a process's first call can include

_SLICE_NS = 1_000_000  # a scheduler's time slice is at least this
_MIN_CALLS_OF_A_SHAPE = 3

STALL_RATIO = 10  # times the shape's fastest call; a cold cache costs less
_TRIVIAL_NS = 100_000  # more than trivial work takes on any machine
_MIN_STALLS = 5
# An idle machine also interrupts a call now and then. So stalls must be costly, or else frequent.
_COSTLY_SHARE = 0.1
_FREQUENT_SHARE = 0.05

_MIN_SHAPES = 3
_CANDIDATE_TIMES = 10  # of the costliest shapes
_SAME_TIME_RATIO = 1.15
_DIFFERENT_WORK_RATIO = 8
_STALLED_GFLOPS = 5  # below what one core does on any product that takes a millisecond


class Stalls(NamedTuple):
    """Calls that lost a time slice or more, compared with what the same work took at other times."""

    calls: int
    lost_ns: int
    led_by: str  # the routine that lost most


class Plateau(NamedTuple):
    """Very different products of one routine that all take the same time, as they do where every call waits."""

    name: str
    shapes: int
    median_ns: int
    work_ratio: int


def single_threaded(stats: Stats) -> Iterator[Finding]:
    if _has_several_callers(stats):
        return  # one thread each is the usual plan where ranks, processes or the program's own threads fill the cores
    profile = stats.profile
    sequential = {context for context in stats.contexts if threading_layers(context, profile) == {"sequential"}}
    with_one_thread = sequential | {context for context in stats.contexts if context.threads == 1}
    if not with_one_thread:
        return
    large = [tally for tally in profile.tallies if (tally.shape.flops or 0) >= _LARGE_FLOPS]
    confined = [tally for tally in stats.in_contexts(large, with_one_thread) if _could_use_threads(tally)]
    yield from findings_about(group_by(stats.rates.measurable(confined), by_name))


def threading_layers(context: Context, profile: Profile) -> set[str]:
    """Return those that the call may have run on. A traced program can load several libraries, each with its own."""
    banners = list(profile.banners)
    if context.traced_library:
        banners = [banner for banner in banners if banner.version == context.traced_library]
    return {banner.threading.lower() for banner in banners if banner.threading}


def _has_several_callers(stats: Stats) -> bool:
    if stats.rank_count > 1 or any(context.thread for context in stats.contexts):
        return True
    if len({context.process for context in stats.contexts}) < 2:
        return False
    at_work = {tally.context.process for tally in stats.profile.tallies if not is_import_check(tally.shape)}
    return len(at_work) > 1


def _could_use_threads(tally: Tally) -> bool:
    shape = tally.shape
    if shape.routine.operation.startswith(_NARROW_MATRICES):
        return False
    if shape.flops_nominal:  # much of an iteration is serial
        return False
    return tally.context.device == "CPU" and shape.routine.is_blas_lapack_or_fft


def rank_imbalance(stats: Stats) -> Iterator[Finding]:
    imbalance = stats.imbalance
    if not imbalance:
        return
    excess_ns = imbalance.max_ns - imbalance.mean_ns
    if imbalance.max_ns >= _IMBALANCE_RATIO * imbalance.mean_ns and excess_ns >= _START_UP_NS:
        waiting_ns = round(excess_ns) * stats.rank_count  # what all ranks together could wait
        yield Finding(f"rank {imbalance.slowest_rank}", waiting_ns, Group([]), evidence=(imbalance,))


def thread_contention(stats: Stats) -> Iterator[Finding]:
    """Find threads that wait for a core. A threaded call ends only when its last thread has had its turn.

    There is one finding for the whole run, as a machine that stalls some threaded calls slows them all.
    """
    contexts = set(filter(_is_threaded, stats.contexts))
    if not contexts:
        return
    slow = stats.in_contexts(_repeated_and_slow(stats), contexts)
    signs = long_waiting(stats.profile.runs), _stalls(slow, stats) or _plateau(slow, stats)
    if any(signs) and (finding := all_threaded_calls(stats)):
        yield finding._replace(evidence=tuple(filter(None, signs)))


def all_threaded_calls(stats: Stats) -> Finding | None:
    contexts = set(filter(_is_threaded, stats.contexts))
    calls = Group(stats.in_contexts(stats.profile.tallies, contexts))
    return Finding("threaded calls", calls.time_ns, calls) if calls.calls else None


def _is_threaded(context: Context) -> bool:
    return (context.threads or 0) > 1 and context.is_ordinary and context.is_on_a_cpu


def _repeated_and_slow(stats: Stats) -> list[Tally]:
    found = []
    for group in stats.routines.values():
        if (group.max_ns or 0) >= _SLICE_NS and group.calls > len(group.tallies):
            found += [tally for tally in group.tallies if tally.calls > 1 and tally.max_ns >= _SLICE_NS]
    return found


def _stalls(slow: list[Tally], stats: Stats) -> Stalls | None:
    calls = 0
    lost_by_name: Counter[str] = Counter()
    for tally in filter(_has_steady_work, filter(_may_have_stalled, slow)):
        if stalls := _stalls_of(tally, stats):
            calls += stalls.calls
            lost_by_name[tally.shape.name] += stalls.lost_ns

    lost_ns = lost_by_name.total()
    is_costly = lost_ns >= _COSTLY_SHARE * stats.total.time_ns
    is_frequent = calls >= _FREQUENT_SHARE * stats.total.timed and lost_ns >= least_time_ns(stats)
    if calls < _MIN_STALLS or not (is_costly or is_frequent):
        return None
    worst = max(sorted(lost_by_name), key=lambda name: lost_by_name[name])
    return Stalls(calls, lost_ns, worst)


def _may_have_stalled(tally: Tally) -> bool:
    """Tell at a glance whether it is worth a look. On an idle machine few are."""
    return tally.max_ns >= STALL_RATIO * tally.min_ns or (tally.shape.flops or 0) <= TRIVIAL_FLOPS


def _has_steady_work(tally: Tally) -> bool:
    """Tell whether all its calls do the same work. An iteration can take ten times longer on other data."""
    shape = tally.shape
    return is_trivial(shape, tally.context) if shape.flops is None else not shape.flops_nominal


def _stalls_of(tally: Tally, stats: Stats) -> Stalls | None:
    needed_ns = tally.min_ns
    if needed_ns > _TRIVIAL_NS and shows_the_floor(tally.shape, tally.context):
        needed_ns = _TRIVIAL_NS
    bar_ns = max(STALL_RATIO * needed_ns, needed_ns + _SLICE_NS)
    if tally.max_ns < bar_ns:
        return None

    calls, time_ns = histogram.tail(tally.histogram, bar_ns)
    first = stats.profile.first_calls.get((tally.shape, tally.context))
    if first and first.time_ns >= first.calls * bar_ns:  # that is start-up
        calls -= first.calls
        time_ns -= first.time_ns
    return Stalls(calls, max(time_ns - calls * needed_ns, 0), tally.shape.name) if calls > 0 else None


class _SlowShape(NamedTuple):
    time_ns: int
    median_ns: int
    flops: int


def _plateau(slow: list[Tally], stats: Stats) -> Plateau | None:
    products = [tally for tally in slow if tally.shape.routine.family == BLAS3]
    for name, tallies in sorted(partition(products, by_name).items()):
        if not any(map(_is_slow_for_its_work, tallies)):  # as on an idle machine; that spares each shape its median
            continue
        shapes = _slow_shapes(tallies)
        for centre in sorted(shapes, reverse=True)[:_CANDIDATE_TIMES]:
            alike = _of_the_same_time(shapes, centre)
            least_flops, most_flops = min(shape.flops for shape in alike), max(shape.flops for shape in alike)
            work_differs = len(alike) >= _MIN_SHAPES and most_flops >= _DIFFERENT_WORK_RATIO * least_flops
            is_stalled = least_flops / centre.median_ns < _STALLED_GFLOPS
            if work_differs and is_stalled and sum(shape.time_ns for shape in alike) >= least_time_ns(stats):
                return Plateau(name, len(alike), centre.median_ns, most_flops // least_flops)
    return None


def _is_slow_for_its_work(tally: Tally) -> bool:
    """Tell whether its longest call has a stalled rate. A plateau has at least one such tally."""
    return (tally.shape.flops or 0) <= _STALLED_GFLOPS * _SAME_TIME_RATIO * tally.max_ns


def _slow_shapes(tallies: list[Tally]) -> list[_SlowShape]:
    slow_shapes = []
    for shape, calls in group_by(tallies, by_shape).items():
        if shape.flops and calls.timed >= _MIN_CALLS_OF_A_SHAPE and (median_ns := calls.median_ns or 0) >= _SLICE_NS:
            slow_shapes.append(_SlowShape(calls.time_ns, median_ns, shape.flops))
    return slow_shapes


def _of_the_same_time(shapes: list[_SlowShape], centre: _SlowShape) -> list[_SlowShape]:
    shortest_ns, longest_ns = centre.median_ns / _SAME_TIME_RATIO, centre.median_ns * _SAME_TIME_RATIO
    return [shape for shape in shapes if shortest_ns <= shape.median_ns <= longest_ns]
