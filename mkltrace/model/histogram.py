"""Durations in logarithmic buckets: mergeable, bounded, and within 1.6% at a bucket's middle.

A histogram is bytes: native 64-bit words of `count << 11 | bucket`, in any order. A bucket may
occur more than once, so joining two histograms merges them. fold.c writes the same layout.
"""

from array import array
from collections.abc import Iterable

_SUB_BITS = 5  # 32 buckets to each power of two
_BUCKET_BITS = 11
BUCKETS = 1 << _BUCKET_BITS


def bucket_of(time_ns: int) -> int:
    shift = (time_ns >> _SUB_BITS + 1).bit_length()
    return (shift << _SUB_BITS) + (time_ns >> shift)


def middle_of(bucket: int) -> int:
    shift = max((bucket >> _SUB_BITS) - 1, 0)
    return (bucket - (shift << _SUB_BITS) << shift) + (1 << shift >> 1)


def pack(counts: Iterable[tuple[int, int]]) -> bytes:
    return array("Q", [count << _BUCKET_BITS | bucket for bucket, count in counts]).tobytes()


def unpack(histogram: bytes) -> list[tuple[int, int]]:
    """Return (bucket, count), each bucket once, shortest durations first."""
    counts: dict[int, int] = {}
    for word in memoryview(histogram).cast("Q"):
        bucket = word & BUCKETS - 1
        counts[bucket] = counts.get(bucket, 0) + (word >> _BUCKET_BITS)
    return sorted(counts.items())
