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

    def _sum(self, field: str) -> int:
        return sum(map(attrgetter(field), self.tallies))

    @cached_property
    def calls(self) -> int:
        return self._sum("calls")

    @cached_property
    def timed(self) -> int:
        return self.calls - self._sum("untimed")

    @cached_property
    def time_ns(self) -> int:
        return self._sum("time_ns")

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

    def quantile_ns(self, fraction: float) -> int | None:
        """The duration of the call at that place in sorted order (nearest rank)."""
        low, high = self.min_ns, self.max_ns
        if low is None or high is None:
            return None
        place = math.ceil(fraction * self.timed)
        if place <= 1 or place == self.timed:
            return low if place <= 1 else high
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


def combine(tallies: Iterable[Tally]) -> list[Tally]:
    """Leave one tally for each shape and context, in the order of first appearance."""
    return [
        part[0] if len(part) == 1 else Group(part).as_tally(*key)
        for key, part in partition(tallies, attrgetter("shape", "context")).items()
    ]


by_shape: Callable[[Tally], Shape] = attrgetter("shape")
by_name: Callable[[Tally], str] = attrgetter("shape.form.name")
