"""Durations in logarithmic buckets: mergeable, bounded, and within 1.6% at a bucket's middle.

Below 64 ns each nanosecond has its own bucket. From there on, each power of two is cut into 32.

A histogram is bytes: native 64-bit words of `count << 11 | bucket`, in any order. A bucket may
occur more than once, so joining two histograms merges them. statistics.h writes the same layout.
"""

from array import array
from collections import Counter
from collections.abc import Iterable

_SUB_BITS = 5  # 32 buckets to each power of two
_BUCKET_BITS = 11
BUCKETS = 1 << _BUCKET_BITS
_BUCKET_MASK = BUCKETS - 1
_MANY_WORDS = 500
_SHORT_BYTES = 1024


def bucket_of(time_ns: int) -> int:
    dropped_bits = (time_ns >> (_SUB_BITS + 1)).bit_length()
    leading_bits = time_ns >> dropped_bits
    return (dropped_bits << _SUB_BITS) + leading_bits


def middle_of(bucket: int) -> int:
    dropped_bits = max((bucket >> _SUB_BITS) - 1, 0)
    leading_bits = bucket - (dropped_bits << _SUB_BITS)
    width_ns = 1 << dropped_bits
    return leading_bits * width_ns + width_ns // 2


def pack(counts: Iterable[tuple[int, int]]) -> bytes:
    """Return the histogram of these pairs of bucket and count."""
    words = [(count << _BUCKET_BITS) | bucket for bucket, count in counts]
    return array("Q", words).tobytes()


def unpack(histogram: bytes) -> list[tuple[int, int]]:
    """Return pairs of bucket and count: each bucket once, the shortest durations first."""
    words = memoryview(histogram).cast("Q")
    counts: dict[int, int] = {}
    if len(words) > _MANY_WORDS:  # joined histograms repeat their words, and Counter's loop is C
        for word, repeats in Counter(words).items():
            bucket = word & _BUCKET_MASK
            counts[bucket] = counts.get(bucket, 0) + (word >> _BUCKET_BITS) * repeats
    else:
        for word in words:
            bucket = word & _BUCKET_MASK
            counts[bucket] = counts.get(bucket, 0) + (word >> _BUCKET_BITS)
    return sorted(counts.items())


def merge(histograms: list[bytes]) -> bytes:
    """Return one histogram of all. A short one may repeat its buckets, as adding them up would slow every merge."""
    joined = b"".join(histograms)
    return joined if len(joined) <= _SHORT_BYTES or len(histograms) == 1 else pack(unpack(joined))


def tail(histogram: bytes, least_ns: int) -> list[tuple[int, int]]:
    """Return the middle and the count of the buckets whose middle is at least `least_ns`, in any order."""
    first = bucket_of(least_ns)
    first += middle_of(first) < least_ns
    words = [word for word in memoryview(histogram).cast("Q") if word & _BUCKET_MASK >= first]
    return [(middle_of(word & _BUCKET_MASK), word >> _BUCKET_BITS) for word in words]
