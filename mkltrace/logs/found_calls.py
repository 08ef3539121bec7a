"""The calls of one chunk in their order: those that the scanner found, and those that the dialects found."""

from array import array
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from mkltrace.arrays import filled, take
from mkltrace.logs.scanner import Rows
from mkltrace.model.batch import EMPTY, MISSING, IntArray


class Columns(NamedTuple):
    """Like the scanner's rows, but with ranks for its tags."""

    numbers: IntArray  # of their texts
    times_ns: IntArray
    line_offsets: IntArray
    rank_ids: IntArray  # empty if all are 0
    stamps_ns: IntArray  # empty unless a row has one


class Found(NamedTuple):
    """One row of those."""

    number: int
    time_ns: int
    line_offset: int
    rank_id: int
    stamp_ns: int


def with_ranks(rows: Rows, rank_id_by_tag: IntArray) -> Columns:
    has_several_ranks = any(rank_id_by_tag)
    rank_ids = take(rank_id_by_tag, rows.tag_ids) if has_several_ranks else EMPTY
    return Columns(rows.text_numbers, rows.times_ns, rows.line_offsets, rank_ids, rows.stamps_ns)


def with_found(scanned: Columns, found: Sequence[Found]) -> Columns:
    if not found:
        return scanned
    in_order = sorted(found, key=lambda row: row.line_offset)
    numbers, times_ns, line_offsets, rank_ids, stamps_ns = zip(*in_order)
    positions = [bisect(scanned.line_offsets, offset) for offset in line_offsets]

    def optional(old: IntArray, new: Sequence[int], default: int) -> IntArray:
        if not old and new.count(default) == len(new):
            return EMPTY
        return _inserted(old or filled(default, len(scanned.numbers)), positions, new)

    return Columns(
        numbers=_inserted(scanned.numbers, positions, numbers),
        times_ns=_inserted(scanned.times_ns, positions, times_ns),
        line_offsets=_inserted(scanned.line_offsets, positions, line_offsets),
        rank_ids=optional(scanned.rank_ids, rank_ids, default=0),
        stamps_ns=optional(scanned.stamps_ns, stamps_ns, default=MISSING),
    )


def _inserted(old: IntArray, positions: list[int], values: Sequence[int]) -> IntArray:
    """Each value goes before the old element at its position. The positions ascend."""
    merged = array("q")
    copied = 0
    for position, value in zip(positions, values):
        if position > copied:
            merged.frombytes(old[copied:position].tobytes())
            copied = position
        merged.append(value)
    merged.frombytes(old[copied:].tobytes())
    return memoryview(merged)
