"""Turn the scan of each chunk into a batch.

The scanner has read the regular lines. What is left needs the chunks in order, and so is done here:

1. The dialects read the other lines, and find more calls, and events such as banners and damage. If one of their
   records overlaps one of the scanner's, the chunk is scanned again.
2. Tags become ranks, and the dialects' calls and markers join the scanner's.
3. Each distinct text is looked up, which gives its calls their tally id. A text that a splice may have made is
   judged line by line.
4. Numbers that may be process ids become ranks or not, and the time of nested calls is taken off the call that encloses
   them. Both can depend on later lines, for which a batch then waits.

No result may depend on where a chunk ends.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import count, pairwise, repeat
from typing import NamedTuple

from mkltrace import arrays
from mkltrace.arrays import filled, from_bytes, int_array, select_calls, take
from mkltrace.logs import dialects
from mkltrace.logs.chunks import Chunk
from mkltrace.logs.dialects.base import FoundCall, Sink
from mkltrace.logs.markers import marker_in
from mkltrace.logs.nesting import Nesting
from mkltrace.logs.other_lines import OtherLineReader
from mkltrace.logs.process_ids import ProcessIds
from mkltrace.logs.scanner import Scan, ScanColumns
from mkltrace.logs.splices import SpliceDetector
from mkltrace.logs.texts import UNDECIDED, TextIndex
from mkltrace.model.batch import EMPTY, MISSING, NO_MARKERS, Batch, IntArray, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import EventsByLine, Marker
from mkltrace.model.options import IngestOptions

_marker_in = lru_cache(maxsize=1 << 12)(marker_in)


class Scanned(NamedTuple):
    chunk: Chunk  # it keeps its data only if that may have to be scanned again
    scan: Scan


class _RankedColumns(NamedTuple):
    """The scanner's columns, with the id of a rank in place of that of a tag."""

    text_numbers: IntArray
    times_ns: IntArray
    line_offsets: IntArray
    rank_ids: IntArray  # empty if all are 0
    stamps_ns: IntArray  # empty unless a row has one


class _FoundRow(NamedTuple):
    """A call that a dialect found, as a row of `_RankedColumns`."""

    text_number: int
    time_ns: int
    line_offset: int
    rank_id: int
    stamp_ns: int


class BatchBuilder:
    """Makes the batches of any number of sources. It must be given their chunks in order."""

    def __init__(
        self, options: IngestOptions, scan_again: Callable[[Chunk, int], Scanned], can_wait: bool = True
    ) -> None:
        """Start an empty catalog.

        `scan_again(chunk, line)` must rescan a chunk without its records from that line on. Unless it `can_wait`, each
        chunk gives its batch at once.
        """
        self._can_wait = can_wait
        self._scan_again = scan_again
        self._sink = Sink()
        self._dialects = [dialect(self._sink) for dialect in dialects.DIALECTS.values()]
        self._phase = re.compile(options.phase) if options.phase else None
        self.catalog = Catalog(options.max_shapes, options.selection, arrays.Index)
        self._texts = TextIndex(self._dialects, self.catalog)
        self._start_source()

    def _start_source(self) -> None:
        self._at_start_of_source = True
        self._first_line = 1  # of the chunk in hand
        self._other_lines = OtherLineReader(self._dialects, self._sink, self._phase)
        self._texts.start_source()
        self._splices = SpliceDetector(self._texts, self.catalog)
        self._process_ids = ProcessIds(self._can_wait)
        self._nesting = Nesting(self.catalog, self._can_wait)

    @property
    def size_of_shapes(self) -> int:
        return self._texts.size_of_shapes

    def build(self, scanned: Scanned) -> list[Batch]:
        """Take the next chunk, and return the batches that are ready. None is left waiting at the end of a source."""
        chunk, scan = self._read_other_lines(scanned)
        batch = self._batch_of(chunk, scan)
        with_ranks = self._process_ids.settled(batch, self._other_lines.ranks.first_banner_of_a_small_rank)
        batches = [ready for each in with_ranks for ready in self._nesting.with_own_times(each)]

        self._at_start_of_source = False
        self._first_line += scan.newlines
        if chunk.ends_source:
            self._start_source()
        return batches

    def _batch_of(self, chunk: Chunk, scan: Scan) -> Batch:
        found_calls, events = self._sink.take_all()
        self._splices.note_tears(events)
        if scan.texts is not self._texts.texts:
            self._texts.use(scan.texts)

        ranks = _RankIds()
        scanned_calls, scanned_markers = self._with_ranks(scan, ranks)
        calls = _with_found(scanned_calls, self._as_rows(found_calls, ranks))
        markers = self._markers_of(scanned_markers, list(ranks), events, calls)
        tally_ids, more_events, is_a_call = self._identify(calls)
        events = [(line, event) for line, event in events + more_events if not isinstance(event, Marker)]

        batch = Batch(
            source=chunk.source.name,
            catalog=self.catalog,
            tally_ids=tally_ids,
            times_ns=calls.times_ns,
            line_offsets=calls.line_offsets,
            rank_ids=(calls.rank_ids or filled(0, len(tally_ids))) if len(ranks) > 1 else EMPTY,
            stamps_ns=calls.stamps_ns,
            ranks=list(ranks),
            first_line=self._first_line,
            line_count=scan.newlines + (1 if chunk.lacks_last_newline else 0),
            markers=markers,
            events=sorted(events, key=lambda each: each[0]),
            starts_source=self._at_start_of_source,
            ends_source=chunk.ends_source,
            problem=chunk.problem,
            source_rank=chunk.source.rank,
        )
        return select_calls(batch, is_a_call) if is_a_call else batch

    def _with_ranks(self, scan: Scan, ranks: "_RankIds") -> Iterator[_RankedColumns]:
        """Yield the scan's calls and then its markers, with ids of `ranks`, which starts empty, in place of tags."""
        reader, first_line = self._other_lines.ranks, self._first_line
        tags_keep_their_meaning = reader.last_change <= first_line
        if tags_keep_their_meaning:
            rank_by_tag = list(map(reader.rank_in, scan.tags, repeat(first_line)))
            ranks.update(zip(dict.fromkeys(rank_by_tag), count()))  # at once, as 10,000 ranks may take turns
            rank_id_by_tag = int_array(map(ranks.__getitem__, rank_by_tag))
        for columns in scan.calls, scan.markers:
            if tags_keep_their_meaning:
                rank_ids = _rank_ids_of(columns, rank_id_by_tag)
            else:
                rows = zip(columns.tag_ids or repeat(0), columns.line_offsets)
                rank_ids = int_array(ranks[reader.rank_in(scan.tags[tag], first_line + offset)] for tag, offset in rows)
            yield _RankedColumns(
                columns.text_numbers, columns.times_ns, columns.line_offsets, rank_ids, columns.stamps_ns
            )

    def _identify(self, calls: _RankedColumns) -> tuple[IntArray, EventsByLine, list[bool] | None]:
        """Return each row's tally id, the events that rows turned out to be, and which are calls (None if all)."""
        new_numbers = self._texts.read(calls.text_numbers)
        tally_ids = self._texts.tally_ids_of(calls.text_numbers)
        if not (self._texts.has_undecided and UNDECIDED in arrays.distinct(tally_ids)):
            self._splices.note_valid_calls(self._texts.tally_ids_of(new_numbers))
            return tally_ids, [], None
        tally_ids, events = self._splices.decide(
            tally_ids, calls.text_numbers, calls.times_ns, calls.line_offsets, self._first_line
        )
        return tally_ids, events, [tally_id != UNDECIDED for tally_id in tally_ids]

    def _read_other_lines(self, scanned: Scanned) -> Scanned:
        """Show the dialects the lines that the scanner left. Return the scan, which is a new one after an overlap."""
        reader, first_line = self._other_lines, self._first_line
        overlap = reader.read_up_to_an_overlap(scanned.scan, first_line)
        if overlap is not None:
            scanned = self._scan_again(scanned.chunk, overlap)
            for offset, raw_line in scanned.scan.other_lines:
                if offset >= overlap:
                    reader.read(first_line + offset, raw_line)
        if scanned.chunk.ends_source:
            reader.end_source()
        else:
            reader.end_chunk(first_line + scanned.scan.newlines)
        return scanned

    def _as_rows(self, calls: list[FoundCall], ranks: "_RankIds") -> list[_FoundRow]:
        number_of = self._texts.texts.number_of
        return [
            _FoundRow(number_of(call.text), call.time_ns, call.line - self._first_line, ranks[call.rank], call.stamp_ns)
            for call in calls
        ]

    def _markers_of(
        self, scanned: _RankedColumns, ranks: list[int | None], events: EventsByLine, calls: _RankedColumns
    ) -> Markers:
        found = [(line - self._first_line, event) for line, event in events if isinstance(event, Marker)]
        if not scanned.text_numbers:
            return Markers.of(sorted(found, key=lambda each: each[0]), calls.line_offsets) if found else NO_MARKERS

        kind_ids, firsts = arrays.number_rows(scanned.text_numbers, scanned.rank_ids)
        kinds = []
        for first in firsts:
            rank = ranks[scanned.rank_ids[first] if scanned.rank_ids else 0]
            kinds.append(_marker_in(self._texts.texts[scanned.text_numbers[first]], rank))
        next_calls = arrays.counts_below(calls.line_offsets, scanned.line_offsets)
        markers = Markers(kinds, kind_ids, scanned.line_offsets, next_calls, scanned.stamps_ns)
        if not found:
            return markers
        everything = [*zip(markers.line_offsets, markers.each()), *found]
        return Markers.of(sorted(everything, key=lambda each: each[0]), calls.line_offsets)


class _RankIds(dict[int | None, int]):
    def __missing__(self, rank: int | None) -> int:
        return self.setdefault(rank, len(self))


def _rank_ids_of(columns: ScanColumns, rank_id_by_tag: IntArray) -> IntArray:
    """Return the rank id of each row. Ranks are numbered in the order in which their tags first appear."""
    rank_count = max(rank_id_by_tag, default=0) + 1
    if rank_count == 1:
        return EMPTY
    if rank_count == len(rank_id_by_tag):  # each has one tag, and so the same number
        return columns.tag_ids
    return take(rank_id_by_tag, columns.tag_ids)


def _with_found(scanned: _RankedColumns, found: Sequence[_FoundRow]) -> _RankedColumns:
    """Insert the calls that the dialects found among the scanner's, in the order of their lines."""
    if not found:
        return scanned
    in_order = sorted(found, key=lambda row: row.line_offset)
    text_numbers, times_ns, line_offsets, rank_ids, stamps_ns = zip(*in_order)
    positions = [bisect(scanned.line_offsets, offset) for offset in line_offsets]

    def optional(old: IntArray, new: Sequence[int], default: int) -> IntArray:
        if not old and new.count(default) == len(new):
            return EMPTY
        return _inserted(old or filled(default, len(scanned.text_numbers)), positions, new)

    return _RankedColumns(
        text_numbers=_inserted(scanned.text_numbers, positions, text_numbers),
        times_ns=_inserted(scanned.times_ns, positions, times_ns),
        line_offsets=_inserted(scanned.line_offsets, positions, line_offsets),
        rank_ids=optional(scanned.rank_ids, rank_ids, default=0),
        stamps_ns=optional(scanned.stamps_ns, stamps_ns, default=MISSING),
    )


def _inserted(old: IntArray, positions: list[int], values: Sequence[int]) -> IntArray:
    """Return the array with each value before the old element at its position. The positions must ascend."""
    new = int_array(values)
    if not old:  # the loop makes 400 bytes of slices for each value, and a notebook may have all its calls on one line
        return new
    parts: list[IntArray] = []
    for index, (start, position) in enumerate(pairwise([0, *positions])):
        parts += old[start:position], new[index : index + 1]
    return from_bytes(b"".join([*parts, old[positions[-1] :]]))
