"""Exact statistics of durations per slot. Twin: fold.c."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from operator import mul
from typing import TypeVar

from mkltrace.model.histogram import bucket_of, pack

Row = TypeVar("Row", bound=tuple[object, ...])

_bucket_of = lru_cache(maxsize=1 << 16)(bucket_of)


class _Slot:
    __slots__ = ("buckets", "calls", "max", "min", "squares", "total", "untimed")

    def __init__(self) -> None:
        self.calls = self.untimed = self.total = self.min = self.max = self.squares = 0
        self.buckets: Counter[int] = Counter()

    def add(self, times: list[int]) -> None:
        times.sort()
        first = self.calls == self.untimed
        untimed = bisect_left(times, 0)
        self.calls += len(times)
        self.untimed += untimed
        if times := times[untimed:]:
            self.total += sum(times)
            self.squares += sum(map(mul, times, times))
            self.min = times[0] if first else min(self.min, times[0])
            self.max = max(self.max, times[-1])
            self.buckets.update(map(_bucket_of, times))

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
        times_of: dict[int, list[int]] = {text_id: [] for text_id in set(ids) if slots[text_id] >= 0}
        chosen = list(map(times_of.__contains__, ids))
        for text_id, time_ns in zip(compress(ids, chosen), compress(times, chosen)):
            times_of[text_id].append(time_ns)
        for text_id, its_times in times_of.items():
            self._slots[slots[text_id]].add(its_times)
        if all(its_times[-1] <= above_ns for its_times in times_of.values()):  # `add` has sorted them
            return b""
        return array("q", [i for i in compress(range(len(ids)), chosen) if times[i] > above_ns]).tobytes()

    def drain(self, heads: Iterable[tuple[object, ...]], row_type: type[Row], /) -> list[Row]:
        """Return, and forget, a row for each slot that has calls.

        It is the slot's head, then its calls, untimed calls, total, min, max, squares and histogram.
        """
        slots, self._slots = self._slots, defaultdict(_Slot)
        return [tuple.__new__(row_type, head + slots[i].row()) for i, head in enumerate(heads) if i in slots]
