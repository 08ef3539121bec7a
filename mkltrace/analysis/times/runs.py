"""What is known of one run as a whole. A figure that its evidence cannot support is None."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.sides import Side, recorded_launches, repeats_one_command
from mkltrace.analysis.rates import NEAR_FLOOR
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Run
from mkltrace.model.shape import Context
from mkltrace.model.tally import Group, by_context, time_of
from mkltrace.routines.trivial import is_too_small_to_rate


class Usage(NamedTuple):
    """What `mkltrace run` measured from outside."""

    launches: int = 0  # how many starts of the program are added up here; all ranks together are one
    wall_ns: int | None = None  # of the slowest rank
    cpu_ns: int | None = None  # of all ranks
    peak_memory_bytes: int | None = None  # of the largest process that `run` started


class Callers(NamedTuple):
    """The threads and processes whose times are added up in that of one rank. Launches count as processes."""

    threads: int = 1  # of each process
    processes: int = 1

    @property
    def total(self) -> int:
        return self.threads * self.processes


class WholeRun:
    """One side of a diff. Where its reruns are kept apart, that is the fastest of them."""

    def __init__(self, side: Side, reruns: bool | None) -> None:
        """`reruns` is what the user declared, as in a Gate."""
        self.profile = side.profile
        self.total = side.fastest
        self.best_of = len(side.runs)
        self.usage = _usage_of(side)
        self._side = side
        self._are_launches_reruns = repeats_one_command(side.profile) if reruns is None else reruns
        self._stats = Stats(side.profile)
        self.ranks = self._stats.rank_count
        self.threads = self._stats.thread_limit

    @property
    def known_ranks(self) -> int | None:
        """The number of ranks; None for several processes without rank tags, which may be workers or reruns."""
        is_one_process = self._processes <= max(self.usage.launches, 1)
        return self.ranks if self.profile.rank_time_ns or is_one_process else None

    @property
    def kernel_ns(self) -> int:
        """The time in calls. Ranks run at the same time, so this is the mean of a rank, as are the next two."""
        return self.total.time_ns // self.ranks

    @property
    def left_out_ns(self) -> int | None:
        """The time in the calls that filters left out."""
        if self.best_of > 1:  # it is known only for all reruns together
            return None
        return self.profile.left_out.time_ns // self.ranks or None

    @property
    def outside_ns(self) -> int | None:
        """The time outside calls. It is known only if every call was seen and timed, and none overlapped."""
        lacks_calls = self.is_cut_short or self._stats.lacks_times
        if lacks_calls or self.best_of > 1 or self.has_concurrent_callers or not self.usage.wall_ns:
            return None
        outside_ns = self._stats.outside_ns
        return outside_ns and outside_ns // self.ranks

    @property
    def imbalance(self) -> float:
        """The slowest rank's time in calls, over the mean."""
        imbalance = self._stats.imbalance
        return imbalance.ratio if imbalance else 1

    @property
    def rerun_walls_ns(self) -> list[int]:
        """The wall time of each rerun. It is empty for several ranks, as nothing records which ran together."""
        runs = self.profile.runs
        is_one_rank = len({run.rank for run in runs}) == 1
        return (
            [run.wall_ns for run in runs] if self._are_launches_reruns and is_one_rank and self.usage.launches else []
        )

    @property
    def rerun_kernels_ns(self) -> list[int]:
        """The `kernel_ns` of each run that is kept apart."""
        return [total.time_ns // self.ranks for total in self._side.totals]

    @property
    def tracing_ns(self) -> int | None:
        """An estimate of what tracing added to the wall time. Callers that run at once also pay at once."""
        cost_ns = self._stats.call_cost_ns
        if cost_ns is None or not self.usage.wall_ns:
            return None
        calls = self.total.calls + self.profile.left_out.calls // self.best_of
        of_all_callers_ns = int(calls * cost_ns)
        callers_at_once = self.ranks * max(self.callers.total // self.usage.launches, 1)
        return min(of_all_callers_ns // callers_at_once, self.usage.wall_ns)

    @property
    def is_cut_short(self) -> bool:
        return not self.profile.complete

    @cached_property
    def callers(self) -> Callers:
        return self._count_callers(map(by_context, self.total.tallies))

    @property
    def has_concurrent_callers(self) -> bool:
        """Whether callers shared a wall time. Launches count as callers, but each has a wall time of its own."""
        return self.callers.total > max(self.usage.launches, 1)

    def callers_of(self, calls: Group) -> Callers:
        if self.callers.total == 1:  # spares a look at each of a million tallies
            return self.callers
        return self._count_callers(map(by_context, calls.tallies))

    def can_time(self, calls: Group) -> bool:
        """Return False for calls so small that their time is the timer's own, or the library's start-up."""
        costliest = max(calls.tallies, key=time_of)
        is_near_floor = costliest.time_ns <= NEAR_FLOOR * (self._stats.rates.floor_ns or 0) * costliest.calls
        return not (is_near_floor or is_too_small_to_rate(costliest.shape, costliest.context))

    @cached_property
    def _processes(self) -> int:
        """How many processes one of its runs had. Each source had at least one."""
        in_all_reruns = max(self._stats.count_processes(self._stats.contexts), len(self.profile.sources))
        return math.ceil(in_all_reruns / self.best_of)

    def _count_callers(self, contexts: Iterable[Context]) -> Callers:
        threads = {(context.process, context.thread) for context in contexts if context.thread is not None}
        if processes := {process for process, _ in threads} - {None}:
            return Callers(math.ceil(len(threads) / len(processes)), math.ceil(len(processes) / self.ranks))
        # A log does not say whose a call is, so any of its processes may have made these.
        return Callers(max(len(threads), 1), math.ceil(self._processes / self.ranks))


def _usage_of(side: Side) -> Usage:
    """Return the sum over its launches, or where its reruns are kept apart, that of each rank's fastest."""
    if not recorded_launches(side.profile):  # it would cover only some of the calls
        return Usage()
    by_rank: defaultdict[int | None, list[Run]] = defaultdict(list)
    for run in side.profile.runs:
        by_rank[run.rank].append(run)
    ranks = list(by_rank.values())
    if len(side.runs) > 1:
        ranks = [[min(launches, key=attrgetter("wall_ns"))] for launches in ranks]

    runs = [run for launches in ranks for run in launches]
    has_cpu_time = all(run.cpu_ns for run in runs)
    return Usage(
        launches=len(ranks[0]),
        wall_ns=max(sum(run.wall_ns for run in launches) for launches in ranks) or None,
        cpu_ns=sum(run.cpu_ns or 0 for run in runs) if has_cpu_time else None,
        peak_memory_bytes=max(run.peak_memory_bytes for run in runs) or None,  # it can end before the first look
    )
