"""The calls of one chunk in their order: those that the scanner found, and those that the dialects found."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from mkltrace.arrays import filled, from_bytes, int_array, take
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
    """Ranks are numbered as their tags first appear."""
    rank_count = max(rank_id_by_tag, default=0) + 1
    if rank_count == 1:
        rank_ids = EMPTY
    elif rank_count == len(rank_id_by_tag):  # each has one tag, and so the same number
        rank_ids = rows.tag_ids
    else:
        rank_ids = take(rank_id_by_tag, rows.tag_ids)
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
    new = int_array(values)
    if not old:  # the loop makes 400 bytes of slices for each value, and a notebook may have all its calls on one line
        return new
    parts: list[IntArray] = []
    for index, (start, position) in enumerate(pairwise([0, *positions])):
        parts += old[start:position], new[index : index + 1]
    return from_bytes(b"".join([*parts, old[positions[-1] :]]))
