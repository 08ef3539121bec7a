"""What is known of one run as a whole. A figure that its evidence cannot support is None."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.blind_spots import unseen_calls, was_read_in_part
from mkltrace.analysis.diff.replacements import Calls
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.rates import NEAR_FLOOR, timer_floor_ns
from mkltrace.model.profile import Run
from mkltrace.model.shape import Context, Routine
from mkltrace.model.tally import Group, Tally
from mkltrace.reports import remarks
from mkltrace.routines.trivial import is_too_small_to_rate


class Usage(NamedTuple):
    """What `mkltrace run` measured from outside."""

    launches: int = 0  # how many starts of the program are added up here; all ranks together are one
    wall_ns: int | None = None  # of the slowest rank
    cpu_ns: int | None = None  # of all ranks
    peak_memory_bytes: int | None = None  # of the largest process that `run` started


class Callers(NamedTuple):
    """Whose times are added up in that of one rank. Reruns count as processes."""

    threads: int = 1  # of each process
    processes: int = 1

    @property
    def total(self) -> int:
        return self.threads * self.processes


class WholeRun:
    """One side of a diff. Where the time gate keeps its reruns apart, that is the fastest of them."""

    def __init__(self, side: Side, calls: Calls) -> None:
        self.profile = side.profile
        self.calls = calls
        self.best_of = len(side.runs)
        self._reruns = side.runs
        self.total = Group(side.fastest_run)
        self.contexts = side.profile.contexts
        self.ranks = len(side.profile.rank_time_ns) or 1
        self.threads = remarks.thread_limit(side.profile, self.contexts)
        self.usage = self._usage()

    @property
    def environment(self) -> dict[str, str]:
        return remarks.environment(self.profile, self.contexts)

    @property
    def kernel_ns(self) -> int:
        """Ranks run at the same time, so this is the mean of a rank."""
        return self.total.time_ns // self.ranks

    @property
    def left_out_ns(self) -> int | None:
        """In the calls that filters left out, and like `kernel_ns` for a rank."""
        if self.best_of > 1:  # it is known only for all reruns together
            return None
        return self.profile.left_out.time_ns // self.ranks or None

    @property
    def outside_ns(self) -> int | None:
        """Known only if every call was seen and timed, and none overlapped with another."""
        wall_ns = self.usage.wall_ns
        lacks_calls = self.is_cut_short or was_read_in_part(self.profile) or self.profile.damaged
        if wall_ns is None or lacks_calls or self.total.untimed:
            return None
        if self.best_of > 1 or self.has_concurrent_callers:
            return None
        outside_ns = wall_ns - self.kernel_ns - (self.left_out_ns or 0)
        return outside_ns if outside_ns >= 0 else None

    @property
    def is_cut_short(self) -> bool:
        return not self.profile.complete or any(unseen_calls(self.profile))

    @cached_property
    def callers(self) -> Callers:
        return self._count_callers(self.contexts)

    @property
    def has_concurrent_callers(self) -> bool:
        """Reruns count as callers, but come one after another."""
        return self.callers.total > max(self.usage.launches, 1)

    def callers_of(self, tallies: list[Tally]) -> Callers:
        if self.callers.total == 1:  # spares a look at each of a million tallies
            return self.callers
        return self._count_callers(map(attrgetter("context"), tallies))

    def can_time(self, tallies: list[Tally]) -> bool:
        """The time of the smallest calls is the timer's own, or the library's start-up."""
        costliest = max(tallies, key=attrgetter("time_ns"))
        is_near_floor = costliest.time_ns <= NEAR_FLOOR * self._floor_ns * costliest.calls
        return not (is_near_floor or is_too_small_to_rate(costliest.shape, costliest.context))

    @property
    def known_ranks(self) -> int | None:
        """Several processes without rank tags may be ranks, workers or reruns."""
        is_one_process = self._processes <= max(self.usage.launches, 1)
        return self.ranks if self.profile.rank_time_ns or is_one_process else None

    @property
    def imbalance(self) -> float:
        """The slowest rank's time in kernels, over the mean."""
        times_ns = self.profile.rank_time_ns
        return max(times_ns.values()) * self.ranks / times_ns.total() if times_ns.total() else 1

    @property
    def rerun_walls_ns(self) -> list[int]:
        """Empty unless each of its runs is the same command."""
        runs = self.profile.runs
        is_one_command = len({(run.command, run.rank) for run in runs}) == 1
        return [run.wall_ns for run in runs] if is_one_command and self.usage.launches else []

    @property
    def rerun_kernels_ns(self) -> list[int]:
        """Like `kernel_ns`, of each run that the time gate keeps apart."""
        return [Group(tallies).time_ns // self.ranks for tallies in self._reruns]

    @property
    def tracing_ns(self) -> int | None:
        """An estimate of what tracing added to the wall time. Callers that run at once also pay at once."""
        costs_ns = [run.call_cost_ns for run in self.profile.runs if run.call_cost_ns is not None]
        if not (costs_ns and self.usage.wall_ns):
            return None
        calls = self.total.calls + self.profile.left_out.calls // self.best_of
        of_all_callers_ns = calls * sum(costs_ns) // len(costs_ns)
        callers_at_once = self.ranks * max(self.callers.total // self.usage.launches, 1)
        return min(of_all_callers_ns // callers_at_once, self.usage.wall_ns)

    @cached_property
    def _floor_ns(self) -> int:
        """The timer floor; 0 where it is unknown."""
        by_routine: defaultdict[Routine, list[Tally]] = defaultdict(list)
        for (routine, _), tallies in self.calls.items():
            by_routine[routine] += tallies
        return timer_floor_ns(self.profile, by_routine) or 0

    @cached_property
    def _processes(self) -> int:
        traced = {context.process for context in self.contexts} - {None}
        in_all_reruns = len(traced) or max(self.profile.processes, len(self.profile.sources))
        return math.ceil(in_all_reruns / self.best_of)

    def _count_callers(self, contexts: Iterable[Context]) -> Callers:
        threads = {(context.process, context.thread) for context in contexts if context.thread is not None}
        processes = {process for process, _ in threads} - {None}
        if processes:
            threads_each = math.ceil(len(threads) / len(processes))
            return Callers(threads_each, math.ceil(min(len(processes), self._processes) / self.ranks))
        # A log does not say whose a call is, so any of its processes may have made these.
        return Callers(max(len(threads), 1), math.ceil(self._processes / self.ranks))

    def _usage(self) -> Usage:
        runs = self.profile.runs
        if not runs or len(runs) != len(self.profile.sources):  # else it would cover only some of the calls
            return Usage()
        by_rank: defaultdict[int | None, list[Run]] = defaultdict(list)
        for run in runs:
            by_rank[run.rank].append(run)
        ran_equally_often = len({len(launches) for launches in by_rank.values()}) == 1
        only_some_have_ranks = None in by_rank and len(by_rank) > 1
        if only_some_have_ranks or not ran_equally_often:
            return Usage()
        if self.best_of > 1:
            return _added_up([[min(reruns, key=attrgetter("wall_ns"))] for reruns in by_rank.values()])
        return _added_up(list(by_rank.values()))


def _added_up(ranks: list[list[Run]]) -> Usage:
    """Each rank has a list of its launches."""
    runs = [run for launches in ranks for run in launches]
    has_cpu_time = all(run.cpu_ns for run in runs)
    return Usage(
        launches=len(ranks[0]),
        wall_ns=max(sum(run.wall_ns for run in launches) for launches in ranks) or None,
        cpu_ns=sum(run.cpu_ns or 0 for run in runs) if has_cpu_time else None,
        peak_memory_bytes=max(run.peak_memory_bytes for run in runs) or None,  # it can end before the first look
    )
