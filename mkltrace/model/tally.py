"""Statistics of calls: a Tally for one shape in one context, a Group for any set of tallies."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from heapq import nlargest
from itertools import compress
from operator import attrgetter
from typing import NamedTuple, TypeVar

from mkltrace.model import histogram
from mkltrace.model.shape import Context, Shape, first_shapes

Key = TypeVar("Key")


class Tally(NamedTuple):
    """All in integers, so that merging is exact in any order. Times cover the timed calls only."""

    shape: Shape
    context: Context
    calls: int
    untimed: int
    time_ns: int
    min_ns: int
    max_ns: int
    squares: int
    histogram: bytes


class Group:
    """Figures are None where no call was timed."""

    def __init__(self, tallies: list[Tally]) -> None:
        self.tallies = tallies
        self.parts: list[Group] = []  # of a union
        self.calls = self._sum("calls")
        self.timed = self.calls - self._sum("untimed")
        self.time_ns = self._sum("time_ns")

    @classmethod
    def union(cls, groups: Iterable["Group"]) -> "Group":
        whole = cls([])
        for group in groups:
            whole.parts.append(group)
            whole.tallies += group.tallies
            whole.calls += group.calls
            whole.timed += group.timed
            whole.time_ns += group.time_ns
        return whole

    def _sum(self, field: str) -> int:
        return sum(map(attrgetter(field), self.tallies))

    @property
    def min_ns(self) -> int | None:
        return min((tally.min_ns for tally in self.tallies if tally.calls > tally.untimed), default=None)

    @property
    def max_ns(self) -> int | None:
        return max(map(attrgetter("max_ns"), self.tallies)) if self.timed else None

    @property
    def mean_ns(self) -> float | None:
        return self.time_ns / self.timed if self.timed else None

    @property
    def deviation_percent(self) -> float | None:
        """The sample standard deviation, relative to the mean."""
        count, total = self.timed, self.time_ns
        if count < 2 or not total:
            return None
        return 100 * math.sqrt((count * self._sum("squares") - total**2) * count / (count - 1)) / total

    @cached_property
    def buckets(self) -> list[tuple[int, int]]:
        return histogram.unpack(b"".join(tally.histogram for tally in self.tallies))

    @property
    def median_ns(self) -> int | None:
        lower, upper = self._at((self.timed + 1) // 2), self._at(self.timed // 2 + 1)
        return None if lower is None or upper is None else (lower + upper) // 2

    @property
    def p99_ns(self) -> int | None:
        return self._at(-(-99 * self.timed // 100))

    def _at(self, place: int) -> int | None:
        """The duration of the call at that place in sorted order, counting from 1."""
        low, high = self.min_ns, self.max_ns
        if low is None or high is None:
            return None
        if place in (1, self.timed):
            return low if place == 1 else high
        for bucket, count in self.buckets:
            if (place := place - count) <= 0:
                return min(max(histogram.middle_of(bucket), low), high)
        return high

    @cached_property
    def flops(self) -> int | None:
        """Of all the calls that have a figure. A call that failed did not do its work."""
        known = [t.shape.flops * t.calls for t in self.tallies if t.shape.flops is not None and not t.context.info]
        return sum(known) if known else None

    def as_tally(self, shape: Shape, context: Context) -> Tally:
        times = self.time_ns, self.min_ns or 0, self.max_ns or 0, self._sum("squares")
        return Tally(shape, context, self.calls, self.calls - self.timed, *times, histogram.pack(self.buckets))


def partition(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, list[Tally]]:
    parts = defaultdict(list)
    for tally in tallies:
        parts[key(tally)].append(tally)
    return dict(parts)


def group_by(tallies: Iterable[Tally], key: Callable[[Tally], Key]) -> dict[Key, Group]:
    return {value: Group(part) for value, part in partition(tallies, key).items()}


def costliest_shapes(tallies: list[Tally], limit: int, all_distinct: bool = False) -> tuple[list[Tally], int]:
    """The tallies of the shapes with most time, found without a Group for each of a million.

    Also returns how many shapes there are. `all_distinct` promises one tally for each.
    """
    times = list(map(attrgetter("time_ns"), tallies))
    totals = times
    if not all_distinct:
        numbers: dict[Shape, int] = {}
        shape_numbers = [numbers.setdefault(tally.shape, len(numbers)) for tally in tallies]
        totals = [0] * len(numbers)
        for number, time_ns in zip(shape_numbers, times):
            totals[number] += time_ns
        times = list(map(totals.__getitem__, shape_numbers))
    least, count = min(nlargest(limit, totals), default=0), len(totals)
    tied = list(compress(tallies, map(least.__eq__, times)))
    first = set(first_shapes(map(by_shape, tied), limit))
    return [*compress(tallies, map(least.__lt__, times)), *(tally for tally in tied if tally.shape in first)], count


def combine(tallies: Iterable[Tally]) -> list[Tally]:
    """Leave one tally for each shape and context, in the order of first appearance."""
    return [
        part[0] if len(part) == 1 else Group(part).as_tally(*key)
        for key, part in partition(tallies, attrgetter("shape", "context")).items()
    ]


by_shape: Callable[[Tally], Shape] = attrgetter("shape")
by_name: Callable[[Tally], str] = attrgetter("shape.form.name")
