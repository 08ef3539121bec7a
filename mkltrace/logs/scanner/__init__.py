"""The hot loop: find the regular lines of a chunk, and reduce each to the number of a text and a time.

A regular line holds one whole call, in the form that nearly all lines have. Its text is the call
without what changes from one call to the next, so a whole log has few distinct texts:

    MKL_VERBOSE DDOT(500,0x7ffd12ab34c0,1,0x55d0c8e1f2a0,1) 5.06us CNR:OFF Dyn:1 FastMM:1
    MKL_VERBOSE DDOT(500,0x,1,0x,1) CNR:OFF Dyn:1 FastMM:1

A marker has a regular form too, and so has a record of several lines, if nothing came between them.
The prefix is what stands before a call in its line. Its tag is the prefix with only the digits that may be a rank.
The scanner does not know what a text or a tag means. What it finds in a chunk does not depend on the chunks before.
"""

from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from mkltrace.arrays import counting, from_bytes
from mkltrace.extensions import native_or_twin
from mkltrace.files.blocks import Pieces, Span
from mkltrace.model.batch import IntArray

if TYPE_CHECKING:  # the twin is the contract, and gives the extension its types
    from mkltrace.logs.scanner import twin as loops
else:
    loops = native_or_twin(__name__)

IS_NATIVE = loops.__name__.endswith("_native")
ALL_RECORDS = 2**62
_USUAL_TEXT_SIZE = 200  # bytes, at most
FOLLOWING = loops.FOLLOWING
split_integers = loops.split_integers
without_plain_calls = loops.without_plain_calls
count_newlines = loops.count_newlines


class ScanColumns(NamedTuple):
    """The calls or the markers of a chunk, with an element for each in every array. Lines count from 0."""

    text_numbers: IntArray
    times_ns: IntArray
    line_offsets: IntArray
    tag_ids: IntArray  # empty unless there are several tags
    stamps_ns: IntArray  # empty unless a row has one


class Scan(NamedTuple):
    """What the scanner found in one chunk."""

    texts: "loops.Texts"  # by number; many chunks share it
    calls: ScanColumns
    markers: ScanColumns
    tags: list[bytes]  # each distinct one once: what stands before a call, if a rank may be in it
    record_offsets: IntArray  # the first line of each record among the calls
    other_lines: list[tuple[int, bytes]]  # for the dialects to read, each with its offset
    newlines: int


class Scanners:
    """A pool of scanners that share their texts. Any thread may scan, with one that has learned from earlier chunks."""

    def __init__(self, keywords: tuple[bytes, ...], every_line: bool, max_texts: int) -> None:
        self._settings = keywords, every_line
        self._max_texts = max_texts
        self._lock = Lock()
        self._texts = loops.Texts()
        self._idle: list[loops.Scanner] = []

    def scan(self, chunk: Span | Pieces, no_records_from: int = ALL_RECORDS) -> Scan:
        """Scan a chunk. Raises InputError if a span cannot be read.

        Records of several lines are left to the dialects from the line `no_records_from` on.
        """
        with self._lock:
            if self._has_too_many_texts():
                self._texts, self._idle = loops.Texts(), []
            texts, idle = self._texts, self._idle
            scanner = idle.pop() if idle else loops.Scanner(texts, *self._settings)

        if isinstance(chunk, Span):
            with chunk.reading() as descriptor:
                fields = scanner.scan_span(descriptor, chunk.start, chunk.end, no_records_from)
        else:
            fields = scanner.scan_pieces(chunk, no_records_from)
        idle.append(scanner)

        calls, markers, tags, record_offsets, other_lines, newlines = fields
        return Scan(
            texts, _as_columns(calls), _as_columns(markers), tags, from_bytes(record_offsets), other_lines, newlines
        )

    def _has_too_many_texts(self) -> bool:
        """Tell whether to drop the texts. Their size counts too, so that long junk cannot fill the memory."""
        return len(self._texts) > self._max_texts or self._texts.size_in_memory() > self._max_texts * _USUAL_TEXT_SIZE


def _as_columns(buffers: tuple[bytes, ...]) -> ScanColumns:
    """Wrap the scanner's buffers, and fill in the line offsets, which it omits if they only count up from 0."""
    columns = ScanColumns._make(map(from_bytes, buffers))
    return columns if columns.line_offsets else columns._replace(line_offsets=counting(len(columns.text_numbers)))
