"""Statistics of calls: a Tally for one shape in one context, a Group for any set of tallies."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

from mkltrace.model import histogram
from mkltrace.model.shape import Context, Shape

Key = TypeVar("Key")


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


# Keys for `group_by` and `partition`.
by_shape: Callable[[Tally], Shape] = attrgetter("shape")
by_name: Callable[[Tally], str] = attrgetter("shape.routine.name")


class Group:
    """Any tallies, taken together. A figure about times is None where no call was timed."""

    def __init__(self, tallies: list[Tally]) -> None:
        self.tallies = tallies
        self.subgroups: list[Group] = []  # of a union
        self.calls = self._sum("calls")
        self.timed = self.calls - self._sum("untimed")
        self.time_ns = self._sum("time_ns")

    @classmethod
    def union(cls, groups: Iterable["Group"]) -> "Group":
        """Join groups without adding up their tallies again."""
        whole = cls([])
        for group in groups:
            whole.subgroups.append(group)
            whole.tallies += group.tallies
            whole.calls += group.calls
            whole.timed += group.timed
            whole.time_ns += group.time_ns
        return whole

    @property
    def untimed(self) -> int:
        return self.calls - self.timed

    @cached_property
    def min_ns(self) -> int | None:
        return min((tally.min_ns for tally in self.tallies if tally.timed), default=None)

    @cached_property
    def max_ns(self) -> int | None:
        return max(tally.max_ns for tally in self.tallies) if self.timed else None

    @property
    def mean_ns(self) -> float | None:
        return self.time_ns / self.timed if self.timed else None

    @property
    def deviation_percent(self) -> float | None:
        """The sample standard deviation, relative to the mean."""
        count = self.timed
        if count < 2 or not self.time_ns:
            return None
        # Subtracted as integers: in floating point the two terms would cancel.
        spread = count * self._sum("squares") - self.time_ns**2
        return 100 * math.sqrt(spread * count / (count - 1)) / self.time_ns

    @cached_property
    def buckets(self) -> list[tuple[int, int]]:
        return histogram.unpack(b"".join(tally.histogram for tally in self.tallies))

    @property
    def median_ns(self) -> int | None:
        lower = self._nth_shortest_ns((self.timed + 1) // 2)
        upper = self._nth_shortest_ns(self.timed // 2 + 1)
        if lower is None or upper is None:
            return None
        return (lower + upper) // 2

    @property
    def p99_ns(self) -> int | None:
        return self._nth_shortest_ns(self.timed - self.timed // 100)

    @cached_property
    def flops(self) -> int | None:
        """Of all the calls that have a count."""
        known = [
            tally.shape.flops * tally.calls
            for tally in self.tallies
            if tally.shape.flops is not None and tally.context.did_its_work
        ]
        return sum(known) if known else None

    def as_tally(self, shape: Shape, context: Context) -> Tally:
        return Tally(
            shape,
            context,
            calls=self.calls,
            untimed=self.untimed,
            time_ns=self.time_ns,
            min_ns=self.min_ns or 0,
            max_ns=self.max_ns or 0,
            squares=self._sum("squares"),
            histogram=histogram.pack(self.buckets),
        )

    def _sum(self, field: str) -> int:
        return sum(map(attrgetter(field), self.tallies))

    def _nth_shortest_ns(self, n: int) -> int | None:
        """Counting from 1. The first and the last are exact, and the others are a bucket's middle."""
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


def partition(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, list[Tally]]:
    parts: defaultdict[Key, list[Tally]] = defaultdict(list)
    for tally in tallies:
        parts[key(tally)].append(tally)
    parts.default_factory = None  # now it is a plain dictionary, without the memory of a copy
    return parts


def group_by(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, Group]:
    return {value: Group(part) for value, part in partition(tallies, key).items()}


def combine(tallies: Iterable[Tally]) -> list[Tally]:
    """Leave one tally for each shape and context, in the order of first appearance."""
    firsts: dict[tuple[Shape, Context], Tally] = {}
    repeats = defaultdict(list)  # apart, as most tallies have none and need no list
    for tally in tallies:
        key = tally.shape, tally.context
        if key in firsts:
            repeats[key].append(tally)
        else:
            firsts[key] = tally
    for key, others in repeats.items():
        firsts[key] = Group([firsts[key], *others]).as_tally(*key)
    return list(firsts.values())
