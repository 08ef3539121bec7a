"""Exact statistics of durations per slot. Twin: fold.c."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

from mkltrace.model.histogram import bucket_of, pack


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

    def drain(self) -> list[tuple[int, int, int, int, int, int, bytes]]:
        """Return, and forget, each slot's calls, untimed calls, total, min, max, squares and histogram."""
        slots = [self._slots[index] for index in range(max(self._slots, default=-1) + 1)]
        self._slots.clear()
        return [(s.calls, s.untimed, s.total, s.min, s.max, s.squares, pack(s.buckets.items())) for s in slots]


def take(values: Sequence[int], indexes: Sequence[int], /) -> bytes:
    """Return `values[index]` for each index, as a column."""
    return array("q", map(values.__getitem__, indexes)).tobytes()
