"""The Python twin of the extension: the same names with the same results."""

import re
from array import array
from collections.abc import Sequence

from mkltrace.scanner.plain import MAX_PLAIN
from mkltrace.scanner.pure_fold import Accumulator
from mkltrace.scanner.pure_scan import scan

__all__ = ["Accumulator", "scan", "split_integers", "take"]

_INTEGER = re.compile(rb"(?<=[(,])(-?(?:0|[1-9]\d{0,17}))(?=[,)])")


def split_integers(text: bytes, /) -> tuple[bytes, tuple[int, ...]]:
    """Return the text with a 0 for each integer in a list of arguments, and those integers."""
    parts = _INTEGER.split(text) if len(text) <= MAX_PLAIN else [text]
    return b"0".join(parts[::2]), tuple(map(int, parts[1::2]))


def take(values: Sequence[int], indexes: Sequence[int], /) -> bytes:
    """Return `values[index]` for each index, as a column."""
    return array("q", map(values.__getitem__, indexes)).tobytes()
