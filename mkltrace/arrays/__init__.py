"""Loops over the arrays of a batch, which have millions of elements: in C where it was built, else in Python."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from itertools import compress
from typing import TYPE_CHECKING

from mkltrace.extensions import native_or_twin
from mkltrace.model.batch import Batch, IntArray
from mkltrace.model.events import Event, Marker

if TYPE_CHECKING:  # the twin is the contract, and gives the extension its types
    from mkltrace.arrays import twin as loops
else:
    loops = native_or_twin(__name__)

Accumulator = loops.Accumulator


def int_array(values: Iterable[int]) -> IntArray:
    return memoryview(array("q", values))


def filled(value: int, length: int) -> IntArray:
    return memoryview(array("q", [value]) * length)


def from_bytes(data: bytes) -> IntArray:
    return memoryview(data).cast("q")


def take(values: IntArray, indexes: IntArray) -> IntArray:
    """`values[index]` for each index."""
    return from_bytes(loops.take(values, indexes))


def select_calls(batch: Batch, keep: Iterable[object]) -> Batch:
    """The batch with only those calls whose entry in `keep` is true; the batch itself if that is all."""
    indexes = int_array(compress(range(batch.size), keep))
    if len(indexes) == batch.size:
        return batch
    return batch._replace(
        tally_ids=take(batch.tally_ids, indexes),
        times_ns=take(batch.times_ns, indexes),
        line_offsets=take(batch.line_offsets, indexes),
        rank_ids=take(batch.rank_ids, indexes) if batch.rank_ids else batch.rank_ids,
        stamps_ns=take(batch.stamps_ns, indexes) if batch.stamps_ns else batch.stamps_ns,
        events=[(line, _among_kept_calls(event, batch, line, indexes)) for line, event in batch.events],
    )


def _among_kept_calls(event: Event, batch: Batch, line: int, kept: IntArray) -> Event:
    if not (isinstance(event, Marker) and event.calls_before):
        return event
    first = batch.calls_before(line)
    return event._replace(calls_before=bisect_left(kept, first + event.calls_before) - bisect_left(kept, first))
