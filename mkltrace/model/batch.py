"""What every source of calls produces, and every consumer takes."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple, TypeAlias

from mkltrace.model.catalog import Catalog
from mkltrace.model.events import EventsByLine, Marker

IntArray: TypeAlias = "memoryview[int]"  # of int64
MISSING = -1  # in such an array: no time, no time stamp, no slot
EMPTY: IntArray = memoryview(b"").cast("q")


class Markers(NamedTuple):
    """The markers of a batch, in order. A loop may mark each turn, so they are arrays like the calls."""

    kinds: Sequence[Marker] = ()  # without stamp and depth
    kind_ids: IntArray = EMPTY
    line_offsets: IntArray = EMPTY
    next_calls: IntArray = EMPTY  # the index of the call after each, or the batch's size
    stamps_ns: IntArray = EMPTY  # empty unless one has a stamp
    depths: IntArray = EMPTY  # empty until the calls have their regions

    @classmethod
    def of(cls, markers: Sequence[tuple[int, Marker]], call_offsets: IntArray) -> "Markers":
        """Return the arrays for these markers, each of which comes with the offset of its line."""
        kinds: dict[Marker, int] = {}
        kind_ids, line_offsets, next_calls, stamps_ns = array("q"), array("q"), array("q"), array("q")
        for offset, marker in markers:
            kind = Marker(marker.action, marker.name, marker.rank, marker.process)
            kind_ids.append(kinds.setdefault(kind, len(kinds)))
            line_offsets.append(offset)
            next_calls.append(bisect_left(call_offsets, offset) + marker.calls_before)
            stamps_ns.append(MISSING if marker.stamp_ns is None else min(marker.stamp_ns, _MAX_STAMP_NS))
        return cls(list(kinds), *(memoryview(column) for column in (kind_ids, line_offsets, next_calls, stamps_ns)))

    def each(self) -> Iterator[Marker]:
        stamps_ns, depths = self.stamps_ns or repeat(MISSING), self.depths or repeat(0)
        for kind_id, stamp_ns, depth in zip(self.kind_ids, stamps_ns, depths):
            action, name, rank, process, *_ = self.kinds[kind_id]
            yield Marker(action, name, rank, process, depth=depth, stamp_ns=None if stamp_ns == MISSING else stamp_ns)

    def by_next_call(self) -> dict[int, list[Marker]]:
        markers: dict[int, list[Marker]] = {}
        for next_call, marker in zip(self.next_calls, self.each()):
            markers.setdefault(next_call, []).append(marker)
        return markers

    def first(self, count: int) -> "Markers":
        kinds, *columns = self
        return Markers._make([kinds, *(column[:count] for column in columns)])


NO_MARKERS = Markers()
_MAX_STAMP_NS = 2**63 - 1


class Batch(NamedTuple):
    """Consecutive calls of one source, with what else their lines held.

    The calls are arrays of equal length, so that C can loop over them. Call i has the shape and
    context `catalog[tally_ids[i]]` and took `times_ns[i]`.
    """

    source: str
    catalog: Catalog

    tally_ids: IntArray
    times_ns: IntArray
    line_offsets: IntArray  # from `first_line`
    rank_ids: IntArray  # indexes into `ranks`; empty unless there are several
    stamps_ns: IntArray  # start times; empty unless a call has one

    ranks: list[int | None]  # None for a line without a rank tag

    first_line: int
    line_count: int
    markers: Markers
    events: EventsByLine  # all others, in order

    starts_source: bool
    ends_source: bool
    problem: str | None = None  # why the source cannot be read to its end
    source_rank: int | None = None  # known from outside; it stands in where a line has no tag
    clock_ns: int | None = None  # when it was read, by the monotonic clock; known only while a program is traced
    is_traced: bool = False  # by the tracer, so the context of each call has its process
    predates_python_ffts: bool = False  # see Profile

    @property
    def size(self) -> int:
        return len(self.tally_ids)

    def line_of(self, index: int) -> int:
        return self.first_line + self.line_offsets[index]

    def call_lines(self) -> Iterator[int]:
        return (self.first_line + offset for offset in self.line_offsets)

    def call_ranks(self) -> Iterator[int | None]:
        if self.rank_ids:
            return (self.ranks[rank_id] for rank_id in self.rank_ids)
        return repeat(self.ranks[0] if self.ranks else None, self.size)

    def rank_or_default(self, rank: int | None) -> int | None:
        return self.source_rank if rank is None else rank
