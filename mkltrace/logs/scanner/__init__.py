"""The hot loop: find the regular lines of a chunk, and reduce each to a text and a time.

A regular line holds one whole call, in the form that nearly all lines have. Its text is the call
without what changes from one call to the next, so a chunk has only a few distinct texts:

    MKL_VERBOSE DDOT(500,0x7ffd12ab34c0,1,0x55d0c8e1f2a0,1) 5.06us CNR:OFF Dyn:1 FastMM:1
    MKL_VERBOSE DDOT(500,0x,1,0x,1) CNR:OFF Dyn:1 FastMM:1

The scanner does not know what a text or a tag means, and keeps nothing from one chunk to the next.
"""

from typing import TYPE_CHECKING, NamedTuple

from mkltrace.arrays import from_bytes
from mkltrace.extensions import native_or_twin
from mkltrace.model.batch import IntArray

if TYPE_CHECKING:  # the twin is the contract, and gives the extension its types
    from mkltrace.logs.scanner import twin as loops
else:
    loops = native_or_twin(__name__)

IS_NATIVE = loops.__name__.endswith("_native")
split_integers = loops.split_integers


class Scan(NamedTuple):
    """One chunk. The arrays have an element for each call, and lines count from 0."""

    texts: list[bytes]  # each distinct one once
    tags: list[bytes]  # likewise: what stands before a call, if a rank may be in it
    other_lines: list[tuple[int, bytes]]  # for the dialects to read, each with its offset
    newlines: int
    text_ids: IntArray  # indexes into `texts`
    times_ns: IntArray
    line_offsets: IntArray
    tag_ids: IntArray  # indexes into `tags`; empty unless there are several
    stamps_ns: IntArray  # empty unless a call has one

    @property
    def arrays(self) -> tuple[IntArray, ...]:
        return self.text_ids, self.times_ns, self.line_offsets, self.tag_ids, self.stamps_ns


def scan(chunk: bytes, keywords: tuple[bytes, ...], every_line: bool = False) -> Scan:
    texts, tags, other_lines, newlines, arrays = loops.scan(chunk, keywords, every_line)
    return Scan(texts, tags, other_lines, newlines, *map(from_bytes, arrays))
