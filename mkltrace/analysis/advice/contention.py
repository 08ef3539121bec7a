"""The rule about threads that wait for a core. A threaded call ends only when its last thread has had its turn."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.advice.evidence import main_library
from mkltrace.analysis.advice.finding import Advice, least_time_ns
from mkltrace.analysis.stats import Stats
from mkltrace.analysis.waiting import long_waiting
from mkltrace.model import histogram
from mkltrace.model.shape import TRIVIAL_FLOPS, Context
from mkltrace.model.tally import Tally, by_name, by_shape, group_by, partition, time_of
from mkltrace.routines.families import BLAS3
from mkltrace.routines.trivial import is_trivial, shows_the_floor
from mkltrace.units import duration, plural

_SLICE_NS = 1_000_000  # a scheduler's time slice is at least this
_MIN_CALLS_OF_A_SHAPE = 3

_STALL_RATIO = 10  # times the shape's fastest call; a cold cache costs less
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


def thread_contention(stats: Stats) -> Iterator[Advice]:
    """One finding for the whole run: a machine that stalls some threaded calls slows them all."""
    contexts = set(filter(_is_threaded, stats.contexts))
    if not contexts:
        return
    suspects = stats.in_contexts(_repeated_and_slow(stats), contexts)
    waiting = long_waiting(stats.profile.runs)
    in_the_calls = _stalls(suspects, stats) or _plateau(suspects, stats)
    evidence = " ".join(filter(None, [waiting and waiting.describe(), in_the_calls]))
    if evidence and (advice := all_threaded_calls(stats, evidence)):
        yield advice


def all_threaded_calls(stats: Stats, evidence: str) -> Advice | None:
    contexts = set(filter(_is_threaded, stats.contexts))
    threaded = stats.in_contexts(stats.profile.tallies, contexts)
    if not threaded:
        return None
    one_thread = main_library(threaded, stats).one_thread
    remedy = f"Is the machine busy or oversubscribed? Try fewer threads ({one_thread}), or pin them."
    return Advice("threaded calls", sum(map(time_of, threaded)), threaded, evidence, remedy)


def _is_threaded(context: Context) -> bool:
    return (context.threads or 0) > 1 and context.did_its_work and context.is_on_a_cpu


def _repeated_and_slow(stats: Stats) -> list[Tally]:
    found = []
    for group in stats.routines.values():
        if (group.max_ns or 0) >= _SLICE_NS and group.calls > len(group.tallies):
            found += [tally for tally in group.tallies if tally.calls > 1 and tally.max_ns >= _SLICE_NS]
    return found


class _Stalls(NamedTuple):
    calls: int
    lost_ns: int


def _stalls(suspects: list[Tally], stats: Stats) -> str | None:
    """Calls that lost a time slice or more, compared with what the same work took at other times."""
    calls = 0
    lost_by_name: Counter[str] = Counter()
    for tally in filter(_has_steady_work, filter(_may_have_stalled, suspects)):
        if stalls := _stalls_of(tally, stats):
            calls += stalls.calls
            lost_by_name[tally.shape.name] += stalls.lost_ns

    lost_ns = lost_by_name.total()
    is_costly = lost_ns >= _COSTLY_SHARE * stats.total.time_ns
    is_frequent = calls >= _FREQUENT_SHARE * stats.total.timed and lost_ns >= least_time_ns(stats)
    if calls < _MIN_STALLS or not (is_costly or is_frequent):
        return None
    worst = max(sorted(lost_by_name), key=lambda name: lost_by_name[name])
    return (
        f"{plural(calls, 'call')} took over {_STALL_RATIO} times what their work needs, as if waiting for a core. "
        f"Those alone lost {duration(lost_ns)}, led by {worst}."
    )


def _may_have_stalled(tally: Tally) -> bool:
    """A first look, which on an idle machine leaves few."""
    return tally.max_ns >= _STALL_RATIO * tally.min_ns or (tally.shape.flops or 0) <= TRIVIAL_FLOPS


def _has_steady_work(tally: Tally) -> bool:
    """An iteration can take ten times longer on other data."""
    shape = tally.shape
    return is_trivial(shape, tally.context) if shape.flops is None else not shape.flops_nominal


def _stalls_of(tally: Tally, stats: Stats) -> _Stalls | None:
    needed_ns = tally.min_ns
    if needed_ns > _TRIVIAL_NS and shows_the_floor(tally.shape, tally.context):
        needed_ns = _TRIVIAL_NS
    bar_ns = max(_STALL_RATIO * needed_ns, needed_ns + _SLICE_NS)
    if tally.max_ns < bar_ns:
        return None

    calls, time_ns = histogram.tail(tally.histogram, bar_ns)
    first = stats.profile.first_calls.get((tally.shape, tally.context))
    if first and first.time_ns >= first.calls * bar_ns:  # that is start-up
        calls -= first.calls
        time_ns -= first.time_ns
    return _Stalls(calls, max(time_ns - calls * needed_ns, 0)) if calls > 0 else None


class _SlowShape(NamedTuple):
    time_ns: int
    median_ns: int
    flops: int


def _plateau(suspects: list[Tally], stats: Stats) -> str | None:
    """Where every call waits, none stands out. But then very different products take the same time."""
    products = [tally for tally in suspects if tally.shape.routine.family == BLAS3]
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
                return (
                    f"{len(alike)} shapes of {name} all take about {duration(centre.median_ns)}, "
                    f"though their work differs {most_flops // least_flops:,}-fold."
                )
    return None


def _is_slow_for_its_work(tally: Tally) -> bool:
    """By its longest call. A plateau has at least one such tally."""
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
