"""The calls of one chunk in their order: those that the scanner found, and those that the dialects found."""

from array import array
from bisect import bisect
from typing import NamedTuple

from mkltrace.arrays import filled, int_array, take
from mkltrace.logs.dialects.base import FoundCall
from mkltrace.logs.ranks import RankReader
from mkltrace.logs.scanner import Scan
from mkltrace.model.batch import MISSING, IntArray


class Calls(NamedTuple):
    """Like a `Scan`, but with ranks for its tags."""

    texts: list[bytes]
    ranks: list[int | None]
    text_ids: IntArray
    times_ns: IntArray
    line_offsets: IntArray
    rank_ids: IntArray  # empty unless there are several
    stamps_ns: IntArray  # empty unless a call has one


def scanned_calls(scan: Scan, rank_reader: RankReader) -> Calls:
    ranks: dict[int | None, int] = {}
    rank_id_by_tag = [ranks.setdefault(rank_reader.rank_in(tag), len(ranks)) for tag in scan.tags]
    rank_ids = take(int_array(rank_id_by_tag), scan.tag_ids) if len(ranks) > 1 else int_array([])
    return Calls(scan.texts, list(ranks), scan.text_ids, scan.times_ns, scan.line_offsets, rank_ids, scan.stamps_ns)


def with_found_calls(scanned: Calls, found: list[FoundCall], first_line: int) -> Calls:
    if not found:
        return scanned
    calls = sorted(found, key=lambda call: call.line)
    texts = {text: index for index, text in enumerate(scanned.texts)}
    ranks = {rank: index for index, rank in enumerate(scanned.ranks)}
    new_text_ids = [texts.setdefault(call.text, len(texts)) for call in calls]
    new_rank_ids = [ranks.setdefault(call.rank, len(ranks)) for call in calls]
    new_stamps_ns = [call.stamp_ns for call in calls]
    new_offsets = [call.line - first_line for call in calls]
    positions = [bisect(scanned.line_offsets, offset) for offset in new_offsets]

    # These two arrays are empty until they have something to tell.
    size = len(scanned.text_ids)
    rank_ids = stamps_ns = int_array([])
    if len(ranks) > 1:
        rank_ids = _inserted(scanned.rank_ids or filled(0, size), positions, new_rank_ids)
    if scanned.stamps_ns or any(stamp_ns != MISSING for stamp_ns in new_stamps_ns):
        stamps_ns = _inserted(scanned.stamps_ns or filled(MISSING, size), positions, new_stamps_ns)

    return scanned._replace(
        texts=list(texts),
        ranks=list(ranks),
        text_ids=_inserted(scanned.text_ids, positions, new_text_ids),
        times_ns=_inserted(scanned.times_ns, positions, [call.time_ns for call in calls]),
        line_offsets=_inserted(scanned.line_offsets, positions, new_offsets),
        rank_ids=rank_ids,
        stamps_ns=stamps_ns,
    )


def _inserted(old: IntArray, positions: list[int], values: list[int]) -> IntArray:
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
