"""What flows from the reader to the consumers."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from typing import NamedTuple

from mkltrace.dialects.base import Event
from mkltrace.model.shape import SECTIONS, Context, Shape
from mkltrace.scanner import NONE, Column, column, take


class Kinds:
    """The kinds of call seen so far, by id. Calls of one kind differ only in time and position.

    It only grows, and all batches of a pass share it.
    """

    def __init__(self) -> None:
        self.shapes: list[Shape] = []
        self.contexts: list[Context] = []
        self.ids_by_section = {section: array("q") for section in SECTIONS}

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, kind_id: int) -> tuple[Shape, Context]:
        return self.shapes[kind_id], self.contexts[kind_id]


class Batch(NamedTuple):
    """Calls from one source in their order, as columns, with what else their lines held."""

    source: str
    kinds: Kinds
    distinct: list[int]  # every id that occurs, and perhaps more
    ranks: list[int | None]
    ids: Column
    times: Column
    lines: Column  # counted from `first_line`
    rank_ids: Column  # into `ranks`; empty unless there are several
    stamps: Column  # empty unless a call has one
    first_line: int
    line_count: int
    events: list[tuple[int, Event]]  # by line number
    ends_source: bool
    source_rank: int | None = None  # known from outside; it stands in where a line has no tag

    def select(self, keep: Iterable[object]) -> "Batch":
        """The calls whose entry in `keep` is true."""
        kept = column(compress(range(len(self.ids)), keep))
        if len(kept) == len(self.ids):
            return self
        ids, times, lines, rank_ids, stamps = (
            take(values, kept) if values else values
            for values in (self.ids, self.times, self.lines, self.rank_ids, self.stamps)
        )
        return self._replace(ids=ids, times=times, lines=lines, rank_ids=rank_ids, stamps=stamps)

    def call_ranks(self) -> Iterator[int | None]:
        if self.rank_ids:
            return map(self.ranks.__getitem__, self.rank_ids)
        return repeat(self.ranks[0] if self.ranks else None, len(self.ids))

    def rank_or_default(self, rank: int | None) -> int | None:
        return self.source_rank if rank is None else rank

    def line_numbers(self) -> Iterator[int]:
        return map(self.first_line.__add__, self.lines)

    def time_ns(self) -> int:
        times = self.times.tolist()
        return sum(times) - NONE * times.count(NONE)
