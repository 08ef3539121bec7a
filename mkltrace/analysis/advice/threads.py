"""Rules about threads, processes and ranks."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.advice.environment import banners_of
from mkltrace.analysis.advice.finding import Finding, least_time_ns, undisturbed_ns
from mkltrace.analysis.stats import Stats, long_waiting
from mkltrace.model import histogram
from mkltrace.model.events import UNOPTIMIZED
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.profile import Profile
from mkltrace.model.sections import BLAS3
from mkltrace.model.shape import TRIVIAL_FLOPS, Context
from mkltrace.model.tally import Group, Tally, by_name, by_shape, group_by, partition
from mkltrace.routines.fft import lengths_of
from mkltrace.routines.libraries import PYTHON_FFTS
from mkltrace.routines.thread_pools import LONGEST_SPIN_NS, has_work_for_threads
from mkltrace.routines.trivial import is_trivial, shows_the_floor

_LARGE_FLOPS = 10**9
_LEAST_IDLE_CORES = 0.6  # on average over the run; our own reader takes a part of one

_IMBALANCE_RATIO = 1.2
_START_UP_NS = 14_000_000  # what a process's first call can include

_SLICE_NS = 1_000_000  # a scheduler's time slice is at least this
_MIN_CALLS_OF_A_SHAPE = 3

_STALL_RATIO = 10  # times the shape's fastest call; a cold cache costs less
_STALL_RATIO_WITH_WAITING = 3  # where threads were seen to wait, which leaves no doubt of the cause
_TRIVIAL_NS = 100_000  # more than trivial work takes on any machine
_MIN_STALLS = 4  # besides the longest of each caller
# An idle machine also interrupts a call now and then. So stalls must be costly, or else frequent.
_COSTLY_SHARE = 0.1
_FREQUENT_SHARE = 0.05
_LEAST_SHARE = 0.01  # of the time, that frequent ones must have lost

_MIN_SHAPES = 3
_CANDIDATE_TIMES = 10  # of the costliest shapes
_SAME_TIME_RATIO = 1.15
_DIFFERENT_WORK_RATIO = 8
_STALLED_GFLOPS = 5  # below what one core does on any product that takes a millisecond

_LEAST_SHARE_OF_SPINNERS = 1 / 3  # one spinning thread beside two at work


class Stalls(NamedTuple):
    """Calls that lost a time slice or more, compared with what the same work took at other times."""

    calls: int
    ratio: int  # that each of them passed
    lost_ns: int
    led_by: str  # the routine that lost most


class Plateau(NamedTuple):
    """Very different products of one routine that all take the same time, as they do where every call waits."""

    name: str
    shapes: int
    median_ns: int
    work_ratio: int
    lost_ns: int


def single_threaded(stats: Stats) -> Iterator[Finding]:
    """Find large calls on one thread beside idle cores. Only `run` sees those; the evidence is their number."""
    runs = stats.profile.runs
    if len(runs) != 1 or not runs[0].idle_ns or _has_several_callers(stats):
        return  # one thread each is the usual plan where ranks, processes or the program's own threads fill the cores
    profile = stats.profile
    contexts = {context for context in stats.contexts if _is_confined(context, profile)}
    large = [tally for tally in stats.in_contexts(profile.tallies, contexts) if _is_large(tally)]
    if not large or any(several_thread_pools(stats)) or any(thread_contention(stats)):  # those ask for fewer threads
        return
    spare_cores = [banner.cores - 1 for banner in profile.banners if banner.cores]
    idle_cores = min([runs[0].idle_ns / runs[0].wall_ns, *spare_cores])
    if idle_cores >= _LEAST_IDLE_CORES:
        calls = Group(stats.rates.measurable(large))
        time_ns = sum(undisturbed_ns(Group([tally])) for tally in calls.tallies)
        saved_ns = round(time_ns * idle_cores / (1 + idle_cores))
        yield Finding("large calls", saved_ns, calls, evidence=(idle_cores,))


def threading_layers(context: Context, profile: Profile) -> set[str]:
    """Return those that the call may have run on."""
    return {banner.threading.lower() for banner in banners_of(context, profile) if banner.threading}


def _is_confined(context: Context, profile: Profile) -> bool:
    if context.device != "CPU" or context.isa == UNOPTIMIZED:  # the reference has a rule of its own
        return False
    return context.threads == 1 or threading_layers(context, profile) == {"sequential"}


def _has_several_callers(stats: Stats) -> bool:
    if stats.rank_count > 1 or any(context.thread for context in stats.contexts):
        return True
    if len({context.process for context in stats.contexts}) < 2:
        return False
    at_work = {tally.context.process for tally in stats.profile.tallies if not is_import_check(tally.shape)}
    return len(at_work) > 1


def _is_large(tally: Tally) -> bool:
    shape = tally.shape
    if tally.library in PYTHON_FFTS and shape.arg("batch") == 1 and len(lengths_of(shape.args)) == 1:
        return False  # their workers take whole rows
    is_an_iteration = shape.flops_nominal  # much of which is serial
    return (shape.flops or 0) >= _LARGE_FLOPS and has_work_for_threads(shape) and not is_an_iteration


def rank_imbalance(stats: Stats) -> Iterator[Finding]:
    """Find a rank with more time in calls than the mean. At stake is what all would gain if that were shared."""
    imbalance = stats.imbalance
    if not imbalance:
        return
    least_ns = max((_IMBALANCE_RATIO - 1) * imbalance.mean_ns, _START_UP_NS)
    excess_ns = imbalance.max_ns - imbalance.mean_ns
    if excess_ns < least_ns:
        return
    excess_ns -= _longest_overrun_ns(stats) * (1 - 1 / stats.rank_count)  # it has raised the mean too
    if excess_ns >= least_ns:
        saved_ns = round(excess_ns * stats.rank_count)
        yield Finding(f"rank {imbalance.slowest_rank}", saved_ns, Group([]), evidence=(imbalance,))


def _longest_overrun_ns(stats: Stats) -> float:
    """Return the most by which one call passed the others of its shape, as one does that is descheduled."""
    slow = {tally.shape for tally in stats.profile.tallies if tally.max_ns >= _SLICE_NS}
    groups = group_by((tally for tally in stats.profile.tallies if tally.shape in slow), by_shape).values()
    repeated = [(calls.max_ns or 0, calls) for calls in groups if calls.timed > 1]
    return max((max_ns - (calls.time_ns - max_ns) / (calls.timed - 1) for max_ns, calls in repeated), default=0)


def several_thread_pools(stats: Stats) -> Iterator[Finding]:
    """Find the calls that had to share the cores with the spinning threads of another library."""
    contexts = {context for context in stats.contexts if context.rival}
    calls = Group(stats.in_contexts(stats.profile.tallies, contexts) if contexts else [])
    if calls.timed < _MIN_STALLS + _callers(stats):
        return
    shapes = group_by(calls.tallies, by_shape)
    alike = group_by((tally for tally in stats.profile.tallies if tally.shape in shapes), by_shape)
    lost_ns = 0.0
    for shape, rivalled in shapes.items():
        spinning_ns = min(rivalled.time_ns, rivalled.timed * LONGEST_SPIN_NS // 2)
        excess_ns = rivalled.time_ns - rivalled.timed * (alike[shape].min_ns or 0)
        # If even the fastest call had a rival, it shows no loss. But the spinning threads had their share of the cores.
        lost_ns += min(max(excess_ns, _LEAST_SHARE_OF_SPINNERS * spinning_ns), spinning_ns)
    if (lost_ns := _within_the_waiting(round(lost_ns), stats)) >= least_time_ns(stats):
        yield Finding("threaded calls", lost_ns, calls)


def thread_contention(stats: Stats) -> Iterator[Finding]:
    """Find threads that wait for a core. A threaded call ends only when its last thread has had its turn.

    There is one finding for the whole run, as a machine that stalls some threaded calls slows them all.
    """
    contexts = set(filter(_is_threaded, stats.contexts))
    if not contexts or any(several_thread_pools(stats)):  # that names the cause
        return
    plain = stats.plain
    slow = plain.in_contexts(_repeated_and_slow(plain), set(filter(_is_threaded, plain.contexts)))
    waiting = long_waiting(stats.profile.runs)
    sign = _stalls(slow, _STALL_RATIO_WITH_WAITING if waiting else _STALL_RATIO, plain) or _plateau(slow, plain)
    if sign and (finding := all_threaded_calls(stats)):
        delays_ns = sum(_delay_ns(tally, stats.rank_count) for tally in slow)  # lesser ones have that cause too
        lost_ns = _within_the_waiting(max(sign.lost_ns, delays_ns), stats)
        if lost_ns >= least_time_ns(stats):
            yield finding._replace(time_ns=lost_ns, evidence=(waiting, sign) if waiting else (sign,))


def _delay_ns(tally: Tally, ranks: int) -> int:
    """Return what its calls took beyond the fastest, but for each rank's longest, which may have another cause."""
    return max(tally.time_ns - tally.timed * tally.min_ns - ranks * (tally.max_ns - tally.min_ns), 0)


def _within_the_waiting(lost_ns: int, stats: Stats) -> int:
    """Return no more than threads have waited for a core, if that is known. The rest has another cause."""
    runs = stats.profile.runs
    is_known = runs and len(runs) == len(stats.profile.sources) and all(run.waiting_ns is not None for run in runs)
    are_its_own = any(context.library for context in stats.contexts)  # else the program may only have passed a log on
    return min(lost_ns, sum(run.waiting_ns or 0 for run in runs)) if is_known and are_its_own else lost_ns


def _callers(stats: Stats) -> int:
    """Return how many calls may have been under way at once."""
    return max(stats.rank_count, len({(context.process, context.thread) for context in stats.contexts}))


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


def _stalls(slow: list[Tally], ratio: int, stats: Stats) -> Stalls | None:
    # On an idle machine few tallies are worth a look.
    suspects = [each for each in slow if each.max_ns >= ratio * each.min_ns or (each.shape.flops or 0) <= TRIVIAL_FLOPS]
    stalls = [stall for tally in filter(_has_steady_work, suspects) for stall in _stalls_of(tally, ratio, stats)]
    calls = 0
    lost_by_name: Counter[str] = Counter()
    for lost_ns, count, name in _without_the_longest(stalls, _callers(stats)):  # the job may have been suspended
        calls += count
        lost_by_name[name] += count * lost_ns

    lost_ns = lost_by_name.total()
    is_costly = lost_ns >= _COSTLY_SHARE * stats.total.time_ns
    is_frequent = calls >= _FREQUENT_SHARE * stats.total.timed and lost_ns >= _LEAST_SHARE * stats.total.time_ns
    if calls < _MIN_STALLS or not (is_costly or is_frequent):
        return None
    worst = max(sorted(lost_by_name), key=lambda name: lost_by_name[name])
    return Stalls(calls, ratio, lost_ns, worst)


def _has_steady_work(tally: Tally) -> bool:
    """Tell whether all its calls do the same work. An iteration can take ten times longer on other data."""
    shape = tally.shape
    return is_trivial(shape, tally.context) if shape.flops is None else not shape.flops_nominal


class _Stall(NamedTuple):
    lost_ns: int  # by each call
    calls: int
    name: str


def _stalls_of(tally: Tally, ratio: int, stats: Stats) -> list[_Stall]:
    needed_ns = tally.min_ns
    if needed_ns > _TRIVIAL_NS and shows_the_floor(tally.shape, tally.context):
        needed_ns = _TRIVIAL_NS
    bar_ns = max(ratio * needed_ns, needed_ns + _SLICE_NS)
    if tally.max_ns < bar_ns:
        return []

    name = tally.shape.name
    stalls = [_Stall(time_ns - needed_ns, calls, name) for time_ns, calls in histogram.tail(tally.histogram, bar_ns)]
    first = stats.profile.first_calls.get((tally.shape, tally.context))
    has_start_up = first and first.time_ns >= first.calls * bar_ns
    return _without_the_longest(stalls, first.calls) if first and has_start_up else stalls


def _without_the_longest(stalls: list[_Stall], calls: int) -> list[_Stall]:
    rest = sorted(stalls)
    while rest and calls > 0:
        longest = rest.pop()
        if longest.calls > calls:
            rest.append(longest._replace(calls=longest.calls - calls))
        calls -= longest.calls
    return rest


class _SlowShape(NamedTuple):
    time_ns: int
    median_ns: int
    flops: int
    calls: int

    @property
    def lost_ns(self) -> int:
        return self.calls * max(self.median_ns - self.flops // _STALLED_GFLOPS, 0)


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
            lost_ns = sum(shape.lost_ns for shape in alike)
            if work_differs and lost_ns >= least_time_ns(stats):
                return Plateau(name, len(alike), centre.median_ns, most_flops // least_flops, lost_ns)
    return None


def _is_slow_for_its_work(tally: Tally) -> bool:
    """Tell whether its longest call has a stalled rate. A plateau has at least one such tally."""
    return (tally.shape.flops or 0) <= _STALLED_GFLOPS * _SAME_TIME_RATIO * tally.max_ns


def _slow_shapes(tallies: list[Tally]) -> list[_SlowShape]:
    slow_shapes = []
    for shape, calls in group_by(tallies, by_shape).items():
        if shape.flops and calls.timed >= _MIN_CALLS_OF_A_SHAPE and (median_ns := calls.median_ns or 0) >= _SLICE_NS:
            slow_shapes.append(_SlowShape(calls.time_ns, median_ns, shape.flops, calls.timed))
    return slow_shapes


def _of_the_same_time(shapes: list[_SlowShape], centre: _SlowShape) -> list[_SlowShape]:
    shortest_ns, longest_ns = centre.median_ns / _SAME_TIME_RATIO, centre.median_ns * _SAME_TIME_RATIO
    return [shape for shape in shapes if shortest_ns <= shape.median_ns <= longest_ns]
