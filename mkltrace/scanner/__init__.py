"""The two hot loops, scan and fold: in C where it was built, else in Python."""

import os
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

# The twins are the contract, and give the extension its types.
if TYPE_CHECKING or os.environ.get("MKLTRACE_PURE", "0") not in ("", "0"):
    from mkltrace.scanner import pure as loops
else:
    try:
        from mkltrace.scanner import _native as loops
    except ImportError:
        from mkltrace.scanner import pure as loops

NATIVE = loops.__name__.endswith("_native")
Accumulator = loops.Accumulator
split_integers = loops.split_integers

Column: TypeAlias = "memoryview[int]"  # of int64, one per call
NONE = -1  # in a column: no time, no time stamp, no slot


class Scan(NamedTuple):
    """One chunk. Line numbers count from 0 at its start."""

    texts: list[bytes]  # the distinct calls, without pointers and times
    ranks: list[int | None]  # the distinct ranks
    other_lines: list[tuple[int, bytes]]  # what the Python grammar must see
    newlines: int
    ids: Column  # into `texts`
    times: Column
    lines: Column
    rank_ids: Column  # into `ranks`; empty unless there are several
    stamps: Column  # empty unless a call has one


def scan(chunk: bytes, keywords: tuple[bytes, ...], every_line: bool = False) -> Scan:
    texts, ranks, other_lines, newlines, columns = loops.scan(chunk, keywords, every_line)
    return Scan(texts, ranks, other_lines, newlines, *map(as_column, columns))


def as_column(data: bytes) -> Column:
    return memoryview(data).cast("q")


def column(values: Iterable[int]) -> Column:
    return memoryview(array("q", values))


def take(values: Column, indexes: Column) -> Column:
    return as_column(loops.take(values, indexes))
