"""Statistics of calls: a Tally for one shape in one context, a Group for any set of tallies."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

from mkltrace.model import histogram
from mkltrace.model.shape import Context, Routine, Shape, did_its_work, library_of

Key = TypeVar("Key")

PPM_PER_PERCENT = 10_000


class Tally(NamedTuple):
    """All in integers, so that merging is exact in any order. Times cover the timed calls only.

    `Accumulator.drain` fills in the fields from `calls` on, in this order.
    """

    shape: Shape
    context: Context
    calls: int
    untimed: int
    time_ns: int
    min_ns: int
    max_ns: int
    squares: int  # the sum of the squared times, for the standard deviation
    histogram: bytes

    @property
    def timed(self) -> int:
        return self.calls - self.untimed

    @property
    def library(self) -> str:
        return library_of(self.shape, self.context)


# Keys for `group_by` and `partition`.
by_shape: Callable[[Tally], Shape] = attrgetter("shape")
by_routine: Callable[[Tally], Routine] = attrgetter("shape.routine")
by_name: Callable[[Tally], str] = attrgetter("shape.routine.name")
by_context: Callable[[Tally], Context] = attrgetter("context")
time_of: Callable[[Tally], int] = attrgetter("time_ns")


class Group:
    """Any tallies, taken together. This is the only definition of each of these figures.

    A figure about times is None where no call was timed. Those that describe a typical call leave workspace queries
    out, as half of a LAPACK routine's calls may be such.
    """

    subgroups: Sequence["Group"] = ()  # of a union

    def __init__(self, tallies: list[Tally]) -> None:
        calls = untimed = time_ns = max_ns = 0
        for tally in tallies:  # one loop for all four, as to fetch a tally from memory costs more than to add it
            calls += tally.calls
            untimed += tally.untimed
            time_ns += tally.time_ns
            if tally.max_ns > max_ns:  # calling `max` would double the loop's time
                max_ns = tally.max_ns
        self.tallies = tallies
        self.calls = calls
        self.timed = calls - untimed
        self.time_ns = time_ns
        self.max_ns = max_ns if self.timed else None

    @staticmethod
    def union(groups: Iterable["Group"]) -> "Group":
        """Join groups without adding up their tallies again."""
        subgroups = list(groups)
        return subgroups[0] if len(subgroups) == 1 else _Union(subgroups)

    @property
    def untimed(self) -> int:
        return self.calls - self.timed

    @cached_property
    def min_ns(self) -> int | None:
        return min((tally.min_ns for tally in self._typical.tallies if tally.timed), default=None)

    @property
    def mean_ns(self) -> float | None:
        calls = self._typical
        return calls.time_ns / calls.timed if calls.timed else None

    @property
    def deviation_percent(self) -> float | None:
        """The sample standard deviation, relative to the mean."""
        calls = self._typical
        count = calls.timed
        if count < 2 or not calls.time_ns:
            return None
        # Subtracted as integers: in floating point the two terms would cancel.
        spread = count * sum(tally.squares for tally in calls.tallies) - calls.time_ns**2
        return 100 * math.sqrt(spread * count / (count - 1)) / calls.time_ns

    @cached_property
    def buckets(self) -> list[tuple[int, int]]:
        return histogram.unpack(b"".join(tally.histogram for tally in self.tallies))

    @property
    def median_ns(self) -> int | None:
        calls = self._typical
        lower = calls._nth_shortest_ns((calls.timed + 1) // 2)
        upper = calls._nth_shortest_ns(calls.timed // 2 + 1)
        if lower is None or upper is None:
            return None
        return (lower + upper) // 2

    @property
    def p99_ns(self) -> int | None:
        calls = self._typical
        return calls._nth_shortest_ns(calls.timed - calls.timed // 100)

    @cached_property
    def flops(self) -> int | None:
        return flops_of(self.tallies)

    @property
    def operand_bytes(self) -> int | None:
        """The size of one call's operands; of the largest, if there are several shapes."""
        return max(filter(None, (tally.shape.operand_bytes for tally in self.tallies)), default=None)

    @property
    def nonzero_percent(self) -> float | None:
        """The share of non-zeros in a call's sparsest matrix, as a mean over the calls in which that was seen."""
        calls = sum_ppm = 0
        for tally in self.tallies:
            sight = tally.context.sight
            if sight and sight.nonzero_ppm is not None:
                calls += tally.calls
                sum_ppm += tally.calls * sight.nonzero_ppm
        return sum_ppm / (calls * PPM_PER_PERCENT) if calls else None

    def as_tally(self, shape: Shape, context: Context) -> Tally:
        return sum_of(self.tallies, shape, context)

    @property
    def _typical(self) -> "Group":
        return self._without_queries or self

    @cached_property
    def _without_queries(self) -> "Group | None":
        """None if it has no queries, or nothing else. To hold itself would be a cycle, which nothing frees here."""
        real = [tally for tally in self.tallies if not tally.shape.routine.is_query]
        return Group(real) if 0 < len(real) < len(self.tallies) else None

    def _nth_shortest_ns(self, n: int) -> int | None:
        """Return the time of the nth shortest call, from 1. The first and the last are exact."""
        shortest, longest = self.min_ns, self.max_ns
        if shortest is None or longest is None:
            return None
        if n == 1:
            return shortest
        if n == self.timed:
            return longest
        passed = 0
        for bucket, count in self.buckets:
            passed += count
            if passed >= n:
                return min(max(histogram.middle_of(bucket), shortest), longest)
        return longest


class _Union(Group):
    def __init__(self, subgroups: list[Group]) -> None:
        self.subgroups = subgroups
        self.calls = sum(group.calls for group in subgroups)
        self.timed = sum(group.timed for group in subgroups)
        self.time_ns = sum(group.time_ns for group in subgroups)
        self.max_ns = max((group.max_ns for group in subgroups if group.max_ns is not None), default=None)

    @cached_property
    def tallies(self) -> list[Tally]:  # type: ignore[override]
        """They are listed only on request, as most figures come from the subgroups."""
        return list(chain.from_iterable(group.tallies for group in self.subgroups))


def contexts_of(tallies: Iterable[Tally]) -> set[Context]:
    """Return their contexts. Neighbours mostly share one, and to see that is quicker than to hash it."""
    return {context for context, _ in groupby(tallies, by_context)}


def share_a_context(tallies: Iterable[Tally]) -> bool:
    """Tell whether all have the same context. If those of one profile do, no two have the same shape."""
    further_runs = islice(groupby(tallies, by_context), 1, None)
    return next(further_runs, None) is None


def partition(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, list[Tally]]:
    parts: defaultdict[Key, list[Tally]] = defaultdict(list)
    for tally in tallies:
        parts[key(tally)].append(tally)
    parts.default_factory = None  # now it is a plain dictionary, without the memory of a copy
    return parts


def group_by(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, Group]:
    return {value: Group(part) for value, part in partition(tallies, key).items()}


def flops_of(tallies: Iterable[Tally]) -> int | None:
    """Return the work of all the calls that have a count, and did their work."""
    known = [
        tally.shape.flops * tally.calls
        for tally in tallies
        if tally.shape.flops is not None and did_its_work(tally.shape, tally.context)
    ]
    return sum(known) if known else None


def sum_of(tallies: list[Tally], shape: Shape, context: Context, with_histogram: bool = True) -> Tally:
    """Return them as one tally. It makes no Group, as merging 10,000 profiles comes here a million times."""
    if len(tallies) == 1 and with_histogram:
        return tuple.__new__(Tally, (shape, context, *tallies[0][2:]))
    calls = untimed = time_ns = max_ns = squares = 0
    min_ns = None
    for _, _, own_calls, own_untimed, own_ns, own_min_ns, own_max_ns, own_squares, _ in tallies:
        calls += own_calls
        untimed += own_untimed
        time_ns += own_ns
        squares += own_squares
        if own_calls > own_untimed and (min_ns is None or own_min_ns < min_ns):
            min_ns = own_min_ns
        if own_max_ns > max_ns:
            max_ns = own_max_ns
    packed = histogram.merge([tally.histogram for tally in tallies]) if with_histogram else b""
    return tuple.__new__(Tally, (shape, context, calls, untimed, time_ns, min_ns or 0, max_ns, squares, packed))


def combine(tallies: Iterable[Tally], new_context_of: Callable[[Context], Context] | None = None) -> list[Tally]:
    """Leave one tally for each shape and context, in the order of first appearance. Contexts may be changed first."""
    firsts: list[Tally] = []
    repeats = defaultdict(list)  # by the index of their first; apart, as most tallies have none and need no list
    indexes_by_context: defaultdict[Context, dict[Shape, int]] = defaultdict(dict)
    for old_context, neighbours in groupby(tallies, by_context):
        context = new_context_of(old_context) if new_context_of else old_context
        indexes = indexes_by_context[context]
        for tally in neighbours:
            next_index = len(firsts)
            index = indexes.setdefault(tally.shape, next_index)
            if index == next_index:
                firsts.append(tally if context is old_context else sum_of([tally], tally.shape, context))
            else:
                repeats[index].append(tally)
    for index, others in repeats.items():
        first = firsts[index]
        firsts[index] = sum_of([first, *others], first.shape, first.context)
    return firsts
