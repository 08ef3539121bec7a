"""The Python twin of the extension in `c/`. Arrays come in as sequences and go out as bytes of int64."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, compress, repeat
from operator import add, mul
from typing import TypeVar

from mkltrace.model.catalog import Index as Index  # the twin of c/index.c
from mkltrace.model.histogram import bucket_of, pack

Row = TypeVar("Row", bound=tuple[object, ...])

_LARGEST = 2**63 - 1
_bucket_of = lru_cache(maxsize=1 << 16)(bucket_of)  # a log has three or four digits of each time


def take(values: Sequence[int], indexes: Sequence[int], /) -> bytes:
    """Return `values[index]` for each index. None may be negative."""
    if min(indexes, default=0) < 0:
        raise IndexError("an index is negative")
    return array("q", [values[index] for index in indexes]).tobytes()


def put(values: Sequence[int], indexes: Sequence[int], target: "array[int]", /) -> None:
    """Set `target[index]` to the value beside each index. None may be negative."""
    if min(indexes, default=0) < 0 or len(values) != len(indexes):
        raise IndexError("index out of range")
    for index, value in zip(indexes, values):
        target[index] = value


def mark_new(values: Sequence[int], marks: bytearray, /) -> bytes:
    """Set `marks[value]` for each value. Return those for which it was not set before, in order."""
    new = array("q", [value for value in dict.fromkeys(values) if not marks[value]])
    for value in new:
        marks[value] = True
    return new.tobytes()


def number_rows(first: Sequence[int], second: Sequence[int], third: Sequence[int], /) -> tuple[bytes, bytes]:
    rows = list(zip(first, second or repeat(0), third or repeat(0)))
    numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
    first_rows = dict(zip(reversed(rows), reversed(range(len(rows)))))
    return array("q", map(numbers.__getitem__, rows)).tobytes(), array("q", sorted(first_rows.values())).tobytes()


def totals_by(keys: Sequence[int], times_ns: Sequence[int], key_count: int, /) -> list[int | None]:
    """Return each key's sum, or None if it has no row. Without keys, all have 0. A negative time is untimed."""
    totals: list[int | None] = [None] * key_count
    for key, time_ns in zip(keys or repeat(0), times_ns):
        totals[key] = (totals[key] or 0) + max(time_ns, 0)
    return totals


def counts_below(ascending: Sequence[int], limits: Sequence[int], /) -> bytes:
    return array("q", [bisect_left(ascending, limit) for limit in limits]).tobytes()


def sums(first: Sequence[int], second: Sequence[int], /) -> bytes:
    """Return the sum of each pair. No element of the second may be negative."""
    if len(first) != len(second):
        raise IndexError("index out of range")
    return array("q", [min(total, _LARGEST) for total in map(add, first, second)]).tobytes()


def starts_in_turn(times_ns: Sequence[int], first_ns: int, /) -> bytes:
    """Return the start of each call. A negative time is untimed, and takes none."""
    starts_ns = accumulate((max(time_ns, 0) for time_ns in times_ns), initial=first_ns)
    return array("q", [min(start_ns, _LARGEST) for start_ns in starts_ns][:-1]).tobytes()


def values_in_force(
    keys: Sequence[int],
    initial: Sequence[int],
    change_rows: Sequence[int],
    change_keys: Sequence[int],
    change_values: Sequence[int],
    /,
) -> bytes:
    in_force, values = list(initial), array("q")
    for row, key, value in zip(change_rows, change_keys, change_values):
        values.extend(map(in_force.__getitem__, keys[len(values) : row]))
        in_force[key] = value
    values.extend(map(in_force.__getitem__, keys[len(values) :]))
    return values.tobytes()


def tune_malloc() -> None:
    """In C, have glibc reuse the memory of chunks, and give that of anything larger back when it is freed.

    Left alone, it first maps each chunk anew, and later keeps the lists of a million shapes. This changes no result.
    """


def new_tuple(kind: type[Row], items: tuple[object, ...], /) -> Row:
    """Return a named tuple, without the checks of its constructor. In C it also takes 16 bytes less."""
    return tuple.__new__(kind, items)


class _Statistics:
    __slots__ = ("buckets", "calls", "max_ns", "min_ns", "squares", "time_ns", "untimed")

    def __init__(self) -> None:
        self.calls = self.untimed = self.time_ns = self.min_ns = self.max_ns = self.squares = 0
        self.buckets: Counter[int] = Counter()

    def add(self, sorted_times_ns: list[int]) -> None:
        had_times = self.calls > self.untimed
        untimed = bisect_left(sorted_times_ns, 0)
        self.calls += len(sorted_times_ns)
        self.untimed += untimed
        if times_ns := sorted_times_ns[untimed:]:
            self.time_ns += sum(times_ns)
            self.squares += sum(map(mul, times_ns, times_ns))
            self.min_ns = min(self.min_ns, times_ns[0]) if had_times else times_ns[0]
            self.max_ns = max(self.max_ns, times_ns[-1])
            self.buckets.update(map(_bucket_of, times_ns))

    def fields(self) -> tuple[object, ...]:
        histogram = pack(self.buckets.items())
        return self.calls, self.untimed, self.time_ns, self.min_ns, self.max_ns, self.squares, histogram


class Accumulator:
    """Exact statistics of durations, in numbered slots. Not for use by two threads at once."""

    def __init__(self) -> None:
        self._slots: defaultdict[int, _Statistics] = defaultdict(_Statistics)

    def fold(self, slots: Sequence[int], ids: Sequence[int], times_ns: Sequence[int], above_ns: int, /) -> bytes:
        """Add each time to the slot `slots[id]`, unless that is negative. A negative time is untimed.

        Returns the indexes of the added calls that took longer than `above_ns`.
        """
        times_by_id: dict[int, list[int]] = {id_: [] for id_ in set(ids) if slots[id_] >= 0}
        has_slot = [id_ in times_by_id for id_ in ids]
        for id_, time_ns in zip(compress(ids, has_slot), compress(times_ns, has_slot)):
            times_by_id[id_].append(time_ns)
        for id_, times in times_by_id.items():
            times.sort()
            self._slots[slots[id_]].add(times)

        if all(times[-1] <= above_ns for times in times_by_id.values()):
            return b""
        added = compress(range(len(ids)), has_slot)
        return array("q", [index for index in added if times_ns[index] > above_ns]).tobytes()

    def drain(self, heads: Iterable[tuple[object, ...]], row_type: type[Row], /) -> list[Row]:
        """Return, and forget, a row for each slot that has calls.

        It is the slot's head, then its calls, untimed calls, total, min, max, squares and histogram.
        """
        slots, self._slots = self._slots, defaultdict(_Statistics)
        rows = []
        for number, head in enumerate(heads):
            if number in slots:
                rows.append(new_tuple(row_type, head + slots.pop(number).fields()))
        if slots:
            raise IndexError("a slot with calls has no head")
        return rows
