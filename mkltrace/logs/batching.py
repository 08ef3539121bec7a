"""Turn the scan of each chunk into a batch.

The scanner has read the regular lines. What is left needs the chunks in order, and so is done here:

1. The dialects read the other lines, and find more calls, and events such as banners and damage. If one of their
   records overlaps one of the scanner's, the chunk is scanned again.
2. Tags become ranks, and the dialects' calls and markers join the scanner's.
3. Each distinct text is looked up, which gives its calls their tally id. Those without a sure meaning are settled
   one by one.
4. A call that encloses others gives up their time.
5. If the program is running, its markers get the time at which they arrived.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from mkltrace import arrays
from mkltrace.arrays import filled, int_array, select_calls
from mkltrace.logs import dialects
from mkltrace.logs.chunks import Chunk
from mkltrace.logs.dialects.base import FoundCall, Sink
from mkltrace.logs.found_calls import Columns, Found, with_found, with_ranks
from mkltrace.logs.markers import marker_in
from mkltrace.logs.nesting import Nesting
from mkltrace.logs.other_lines import OtherLineReader
from mkltrace.logs.scanner import Scan
from mkltrace.logs.splices import SpliceDetector
from mkltrace.logs.texts import UNSETTLED, TextIndex
from mkltrace.model.batch import EMPTY, MISSING, NO_MARKERS, Batch, IntArray, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import EventsByLine, Marker
from mkltrace.model.options import IngestOptions

_marker_in = lru_cache(maxsize=1 << 12)(marker_in)


class Scanned(NamedTuple):
    chunk: Chunk  # with its data only if that has records
    scan: Scan


class BatchBuilder:
    """For one pass, which takes its sources one after another."""

    def __init__(self, options: IngestOptions, scan_again: Callable[[Chunk, int], Scanned]) -> None:
        """`scan_again` takes no record from a given line on."""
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
        self._nesting = Nesting(self.catalog)

    def build(self, scanned: Scanned) -> Batch:
        chunk, scan = self._read_other_lines(scanned)
        batch = self._nesting.with_own_times(self._batch_of(chunk, scan))
        if clock_of_line := chunk.source.clock_of_line:
            batch = _with_arrival_times(batch, clock_of_line)

        self._at_start_of_source = False
        self._first_line += scan.newlines
        if chunk.ends_source:
            self._start_source()
        return batch

    def _batch_of(self, chunk: Chunk, scan: Scan) -> Batch:
        found_calls, events = self._sink.take_all()
        self._splices.note_tears(events)
        if scan.texts is not self._texts.texts:
            self._texts.use(scan.texts)

        ranks = _RankIds()
        rank_id_by_tag = int_array(ranks[self._other_lines.ranks.rank_in(tag)] for tag in scan.tags)
        calls = with_found(with_ranks(scan.calls, rank_id_by_tag), self._as_rows(found_calls, ranks))
        markers = self._markers_of(with_ranks(scan.markers, rank_id_by_tag), list(ranks), events, calls)
        tally_ids, more_events, is_a_call = self._identify(calls)
        events = [(line, event) for line, event in events + more_events if not isinstance(event, Marker)]

        batch = Batch(
            source=chunk.source.name,
            catalog=self.catalog,
            tally_ids=tally_ids,
            times_ns=calls.times_ns,
            line_offsets=calls.line_offsets,
            rank_ids=calls.rank_ids or (filled(0, len(tally_ids)) if len(ranks) > 1 else EMPTY),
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

    def _identify(self, calls: Columns) -> tuple[IntArray, EventsByLine, list[bool] | None]:
        """The tally ids. If some rows may turn out to be events, also those, and which rows are calls."""
        new_numbers = self._texts.read(calls.numbers)
        tally_ids = self._texts.tally_ids_of(calls.numbers)
        if not (self._texts.has_unsettled and UNSETTLED in arrays.distinct(tally_ids)):
            self._splices.note_sound_calls(self._texts.tally_ids_of(new_numbers))
            return tally_ids, [], None
        tally_ids, events = self._splices.settle(tally_ids, calls, self._first_line)
        return tally_ids, events, [tally_id != UNSETTLED for tally_id in tally_ids]

    def _read_other_lines(self, scanned: Scanned) -> Scanned:
        """Returns the scan that they agree with."""
        reader, first_line = self._other_lines, self._first_line
        reader.ranks.note_tags(scanned.scan.tags)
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

    def _as_rows(self, calls: list[FoundCall], ranks: "_RankIds") -> list[Found]:
        number_of = self._texts.texts.number_of
        return [
            Found(number_of(call.text), call.time_ns, call.line - self._first_line, ranks[call.rank], call.stamp_ns)
            for call in calls
        ]

    def _markers_of(self, scanned: Columns, ranks: list[int | None], events: EventsByLine, calls: Columns) -> Markers:
        found = [(line - self._first_line, event) for line, event in events if isinstance(event, Marker)]
        if not scanned.numbers:
            return Markers.of(sorted(found, key=lambda each: each[0]), calls.line_offsets) if found else NO_MARKERS

        kind_ids, firsts = arrays.number_rows(scanned.numbers, scanned.rank_ids)
        kinds = []
        for first in firsts:
            rank = ranks[scanned.rank_ids[first] if scanned.rank_ids else 0]
            kinds.append(_marker_in(self._texts.texts[scanned.numbers[first]], rank))
        next_calls = arrays.counts_below(calls.line_offsets, scanned.line_offsets)
        markers = Markers(kinds, kind_ids, scanned.line_offsets, next_calls, scanned.stamps_ns)
        if not found:
            return markers
        everything = [*zip(markers.line_offsets, markers.each()), *found]
        return Markers.of(sorted(everything, key=lambda each: each[0]), calls.line_offsets)


class _RankIds(dict[int | None, int]):
    def __missing__(self, rank: int | None) -> int:
        return self.setdefault(rank, len(self))


def _with_arrival_times(batch: Batch, clock_of_line: Callable[[int], int]) -> Batch:
    markers = batch.markers
    own_stamps_ns = markers.stamps_ns or filled(MISSING, len(markers.kind_ids))
    stamps_ns = [
        clock_of_line(batch.first_line + offset) if stamp_ns == MISSING else stamp_ns
        for offset, stamp_ns in zip(markers.line_offsets, own_stamps_ns)
    ]
    clock_ns = clock_of_line(batch.first_line + batch.line_count)
    return batch._replace(markers=markers._replace(stamps_ns=int_array(stamps_ns)), clock_ns=clock_ns)
