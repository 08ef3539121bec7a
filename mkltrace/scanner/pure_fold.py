"""Exact statistics of durations per slot. Twin: fold.c."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from mkltrace.model.histogram import bucket_of, pack

Row = TypeVar("Row", bound=tuple[object, ...])


class _Slot:
    __slots__ = ("buckets", "calls", "max", "min", "squares", "total", "untimed")

    def __init__(self) -> None:
        self.calls = self.untimed = self.total = self.min = self.max = self.squares = 0
        self.buckets: dict[int, int] = {}

    def add(self, time_ns: int, count: int) -> None:
        first = self.calls == self.untimed
        self.calls += count
        if time_ns < 0:
            self.untimed += count
            return
        self.total += count * time_ns
        self.squares += count * time_ns * time_ns
        if first or time_ns < self.min:
            self.min = time_ns
        if time_ns > self.max:
            self.max = time_ns
        bucket = bucket_of(time_ns)
        self.buckets[bucket] = self.buckets.get(bucket, 0) + count

    def row(self) -> tuple[object, ...]:
        return self.calls, self.untimed, self.total, self.min, self.max, self.squares, pack(self.buckets.items())


class Accumulator:
    """Not for use by two threads at once."""

    def __init__(self) -> None:
        self._slots: defaultdict[int, _Slot] = defaultdict(_Slot)

    def fold(self, slots: Sequence[int], ids: Sequence[int], times: Sequence[int], above_ns: int, /) -> bytes:
        """Add each time to the slot `slots[id]`, unless that is negative. A negative time is untimed.

        Returns the positions of the added calls that took longer than `above_ns`, as a column.
        """
        calls = [call for call in zip(map(slots.__getitem__, ids), times) if call[0] >= 0]
        for (slot, time_ns), count in Counter(calls).items():
            self._slots[slot].add(time_ns, count)
        slow = (i for i, time_ns in enumerate(times) if time_ns > above_ns and slots[ids[i]] >= 0)
        return array("q", slow if max(times, default=-1) > above_ns else ()).tobytes()

    def drain(self, heads: Iterable[tuple[object, ...]], row_type: type[Row], /) -> list[Row]:
        """Return, and forget, a row for each slot that has calls.

        It is the slot's head, then its calls, untimed calls, total, min, max, squares and histogram.
        """
        slots, self._slots = self._slots, defaultdict(_Slot)
        return [tuple.__new__(row_type, head + slots[i].row()) for i, head in enumerate(heads) if i in slots]
