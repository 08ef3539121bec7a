"""Loops over the arrays of a batch, which have millions of elements: in C where it was built, else in Python."""

from array import array
from collections.abc import Iterable
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING

from mkltrace.extensions import native_or_twin
from mkltrace.model.batch import EMPTY, Batch, IntArray

if TYPE_CHECKING:  # the twin is the contract, and gives the extension its types
    from mkltrace.arrays import twin as loops
else:
    loops = native_or_twin(__name__)

Accumulator = loops.Accumulator
Index = loops.Index
new_tuple = loops.new_tuple
tune_malloc = loops.tune_malloc


def int_array(values: Iterable[int]) -> IntArray:
    return memoryview(array("q", values))


def filled(value: int, length: int) -> IntArray:
    return memoryview(array("q", [value]) * length)


def counting(length: int) -> IntArray:
    """Return 0, 1, 2 and so on, in memory that all callers share."""
    return _counting_to_a_power_of_two(length.bit_length())[:length]


@cache
def _counting_to_a_power_of_two(exponent: int) -> IntArray:
    return starts_in_turn(filled(1, 1 << exponent), 0)  # in C, where `range` would take milliseconds


def from_bytes(data: bytes) -> IntArray:
    return memoryview(data).cast("q")


def take(values: IntArray, indexes: IntArray) -> IntArray:
    """Return `values[index]` for each index."""
    return from_bytes(loops.take(values, indexes))


def put(values: IntArray, indexes: IntArray, target: "array[int]") -> None:
    """Set `target[index] = value` for each pair."""
    loops.put(values, indexes, target)


def number_rows(first: IntArray, second: IntArray = EMPTY, third: IntArray = EMPTY) -> tuple[IntArray, IntArray]:
    """Number the distinct rows of these columns from 0, as they appear. An empty column is left out.

    Returns the number of each row, and for each number the index of its first row.
    """
    numbers, first_rows = loops.number_rows(first, second, third)
    return from_bytes(numbers), from_bytes(first_rows)


def distinct(values: IntArray) -> IntArray:
    """Return each value once, in the order of first appearance."""
    _, first_rows = number_rows(values)
    return take(values, first_rows)


def totals_by(keys: IntArray, times_ns: IntArray, key_count: int) -> list[int | None]:
    """Return the time of each key, or None if it has no row. Without keys, all rows have the key 0."""
    return loops.totals_by(keys, times_ns, key_count)


def total_ns(times_ns: IntArray) -> int:
    """Return the time of all the calls that have one."""
    [total] = totals_by(EMPTY, times_ns, key_count=1)
    return total or 0


def counts_below(ascending: IntArray, limits: IntArray) -> IntArray:
    """Return for each limit how many of the values are less."""
    return from_bytes(loops.counts_below(ascending, limits))


def sums(first: IntArray, second: IntArray) -> IntArray:
    """Return the sum of each pair. It stops at the largest int64."""
    return from_bytes(loops.sums(first, second))


def starts_in_turn(times_ns: IntArray, first_ns: int) -> IntArray:
    """Return the start of each call if they follow each other with no gap. They stop at the largest int64."""
    return from_bytes(loops.starts_in_turn(times_ns, first_ns))


def values_in_force(keys: IntArray, initial: IntArray, changes: tuple[IntArray, IntArray, IntArray]) -> IntArray:
    """Return for each row the value that its key has there. `initial` has those before the first, by key.

    The changes are columns: the row from which on each holds, in ascending order, its key, and the new value.
    """
    return from_bytes(loops.values_in_force(keys, initial, *changes))


class FirstSeen:
    """Remembers small numbers."""

    def __init__(self) -> None:
        self._was_seen = bytearray()

    def among(self, values: IntArray, limit: int) -> IntArray:
        """Return the values that it has not met before, in order. All must be below the limit."""
        self._was_seen.extend(bytes(max(limit - len(self._was_seen), 0)))
        return from_bytes(loops.mark_new(values, self._was_seen))


def select_calls(batch: Batch, keep: Iterable[object]) -> Batch:
    """Return the batch with only the calls whose entry in `keep` is true, or the batch itself if all are."""
    indexes = int_array(compress(range(batch.size), keep))
    if len(indexes) == batch.size:
        return batch
    return batch._replace(
        tally_ids=take(batch.tally_ids, indexes),
        times_ns=take(batch.times_ns, indexes),
        line_offsets=take(batch.line_offsets, indexes),
        rank_ids=take(batch.rank_ids, indexes) if batch.rank_ids else batch.rank_ids,
        stamps_ns=take(batch.stamps_ns, indexes) if batch.stamps_ns else batch.stamps_ns,
        markers=batch.markers._replace(next_calls=counts_below(indexes, batch.markers.next_calls)),
    )
