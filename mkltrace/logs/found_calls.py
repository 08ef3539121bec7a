"""Put the calls that the dialects found in their places among those that the scanner found."""

from array import array
from bisect import bisect

from mkltrace.arrays import filled, int_array
from mkltrace.logs.dialects.base import FoundCall
from mkltrace.logs.scanner import Scan
from mkltrace.model.batch import MISSING, IntArray


def with_found_calls(scan: Scan, calls: list[FoundCall], first_line: int) -> Scan:
    """The scan as if the scanner had found these too."""
    if not calls:
        return scan
    calls = sorted(calls, key=lambda call: call.line)
    texts = {text: index for index, text in enumerate(scan.texts)}
    ranks = {rank: index for index, rank in enumerate(scan.ranks)}
    new_text_ids = [texts.setdefault(call.text, len(texts)) for call in calls]
    new_rank_ids = [ranks.setdefault(call.rank, len(ranks)) for call in calls]
    new_stamps_ns = [call.stamp_ns for call in calls]
    new_offsets = [call.line - first_line for call in calls]
    positions = [bisect(scan.line_offsets, offset) for offset in new_offsets]

    # These two arrays are empty until they have something to tell.
    scanned = len(scan.text_ids)
    rank_ids = stamps_ns = int_array([])
    if len(ranks) > 1:
        rank_ids = _inserted(scan.rank_ids or filled(0, scanned), positions, new_rank_ids)
    if scan.stamps_ns or any(stamp_ns != MISSING for stamp_ns in new_stamps_ns):
        stamps_ns = _inserted(scan.stamps_ns or filled(MISSING, scanned), positions, new_stamps_ns)

    return scan._replace(
        texts=list(texts),
        ranks=list(ranks),
        text_ids=_inserted(scan.text_ids, positions, new_text_ids),
        times_ns=_inserted(scan.times_ns, positions, [call.time_ns for call in calls]),
        line_offsets=_inserted(scan.line_offsets, positions, new_offsets),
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
