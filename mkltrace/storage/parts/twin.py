"""The Python twin of the extension in `c/`. A row is one line:

{"name": "DDOT", "library": "mkl", "args": {"n": 4}, "family": ..., "parts": [{"rank": 3, "calls": 1, ...}]},
'------------------- its identity -----------------'                           '-context-'
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from mkltrace.model.histogram import BUCKETS, pack
from mkltrace.patterns import regex

Row = TypeVar("Row", bound=tuple[object, ...])

_PIECES = {
    b"count": rb"(?: [1-9]\d{0,18} | 0 )",  # it fits 64 bits
    b"wide": rb"(?: [1-9]\d{0,37} | 0 )",  # and this 128
    b"word": rb""" " [\x20\x21\x23-\x5b\x5d-\x7e]* " """,  # with no escapes
}
# Of a shape's own figures only the calls are read, as all follow from its parts.
_SHAPE = regex(
    rb"""
    [ ]{4} (?P<identity> \{ [^}]* \} )
    ,[ ]"family":[ ](?: %(word)b | null ) ,[ ]"precision":[ ](?: %(word)b | null )
    ,[ ]"calls":[ ](?P<calls> %(count)b ) ,[ ]"untimed":[ ](?: %(wide)b | null ) ,[ ]"time_ns":[ ](?: %(wide)b | null )
    ,[ ]"min_ns":[ ](?: %(wide)b | null ) ,[ ]"median_ns":[ ](?: %(wide)b | null )
    ,[ ]"p99_ns":[ ](?: %(wide)b | null ) ,[ ]"max_ns":[ ](?: %(wide)b | null )
    ,[ ]"flops":[ ](?: %(wide)b | null ) ,[ ]"flops_nominal":[ ](?: true | false ) ,[ ]"bytes":[ ](?: %(wide)b | null )
    ,[ ]"parts":[ ]\[ \{
    """
    % _PIECES
)
_END_OF_CONTEXT = regex(rb""" "calls":[ ] """)
_STATISTICS = regex(
    rb"""
    (?P<calls> %(count)b ) ,[ ]"untimed":[ ](?P<untimed> %(count)b ) ,[ ]"time_ns":[ ](?P<time_ns> %(count)b )
    ,[ ]"min_ns":[ ](?P<min_ns> %(count)b ) ,[ ]"max_ns":[ ](?P<max_ns> %(count)b )
    ,[ ]"squares":[ ](?P<squares> %(wide)b )
    ,[ ]"histogram":[ ]\[ (?: \[ (?P<buckets> [^}]* ) \] )? \] \}  # 416, 1], [418, 1
    (?: (?P<another_part> ,[ ]\{ ) | \] \} (?: ,\n (?! \Z ) | \Z ) )
    """
    % _PIECES
)
_BUCKET = regex(rb"(?P<bucket> %(count)b ) ,[ ] (?P<calls> %(count)b )" % _PIECES)
_MAX_BUCKET_CALLS = 2**64 // BUCKETS


def read_parts(
    rows: memoryview, shape_of: Callable[[bytes], object], context_of: Callable[[bytes], object], row_type: type[Row], /
) -> list[Row]:
    """Return for each part its shape, context, calls, untimed calls, total, min, max, squares and histogram.

    Raises ValueError for another layout, and for figures that contradict each other.
    """
    tallies = []
    position = 0
    while position < len(rows):
        head = _found(_SHAPE.match(rows, position))
        shape, calls_left = shape_of(head["identity"]), int(head["calls"])
        position, has_another_part = head.end(), True
        while has_another_part:
            end_of_context = _found(_END_OF_CONTEXT.search(rows, position))
            context = context_of(bytes(rows[position : end_of_context.start()]))
            part = _found(_STATISTICS.match(rows, end_of_context.end()))
            tallies.append(tuple.__new__(row_type, (shape, context, *_statistics(part))))  # any tuple type, as in C
            calls_left -= int(part["calls"])
            position, has_another_part = part.end(), bool(part["another_part"])
        if calls_left:
            raise ValueError("the parts do not add up")
    return tallies


def _found(match: re.Match[bytes] | None) -> re.Match[bytes]:
    if not match:
        raise ValueError("another layout")
    return match


def _statistics(part: re.Match[bytes]) -> tuple[object, ...]:
    figures = part.group("calls", "untimed", "time_ns", "min_ns", "max_ns", "squares")
    calls, untimed, time_ns, min_ns, max_ns, squares = map(int, figures)
    buckets = [] if part["buckets"] is None else list(map(_bucket, part["buckets"].split(b"], [")))
    timed = sum(count for _, count in buckets)
    if not calls or len(buckets) > BUCKETS or timed != calls - untimed or timed * squares < time_ns**2:
        raise ValueError("the statistics contradict each other")
    return calls, untimed, time_ns, min_ns, max_ns, squares, pack(buckets)


@lru_cache(maxsize=1 << 14)
def _bucket(text: bytes) -> tuple[int, int]:
    bucket, calls = map(int, _found(_BUCKET.fullmatch(text)).groups())
    if bucket >= BUCKETS or calls >= _MAX_BUCKET_CALLS:
        raise ValueError("no such bucket")
    return bucket, calls
