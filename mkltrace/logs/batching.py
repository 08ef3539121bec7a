"""Turn the scan of each chunk into a batch.

The scanner has read the regular lines. What is left needs the chunks in order, and so is done here:

1. The dialects read the other lines, and find more calls, and events such as banners and damage.
2. Each distinct text is looked up, which gives its calls their tally id.
3. The calls whose text has no sure meaning are settled one by one.
"""

import re

from mkltrace.arrays import int_array, select_calls, take
from mkltrace.logs import dialects, markers
from mkltrace.logs.chunks import Chunk
from mkltrace.logs.dialects.base import Sink
from mkltrace.logs.found_calls import with_found_calls
from mkltrace.logs.scanner import Scan
from mkltrace.logs.splices import SpliceDetector
from mkltrace.logs.texts import UNSETTLED, TextIndex
from mkltrace.logs.unwrap import unwrap
from mkltrace.model.batch import Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker
from mkltrace.model.options import IngestOptions

KEYWORDS = (*dialects.KEYWORDS, markers.KEYWORD)  # the scanner hands over the lines that hold one
_MAX_OWN_LINE = 1 << 14  # of a line without a keyword, only so much is looked at


class BatchBuilder:
    """For one pass, which takes its sources one after another."""

    def __init__(self, options: IngestOptions) -> None:
        self._sink = Sink()
        self._dialects = [dialect(self._sink) for dialect in dialects.DIALECTS.values()]
        self._phase = re.compile(options.phase) if options.phase else None
        self._catalog = Catalog(options.max_shapes, options.selection)
        self._texts = TextIndex(self._dialects, self._catalog)
        self._start_source()

    def _start_source(self) -> None:
        self._at_start_of_source = True
        self._next_line = 1
        self._splices = SpliceDetector(self._texts, self._catalog)

    def build(self, chunk: Chunk, scan: Scan) -> Batch:
        first_line = self._next_line
        self._next_line += scan.newlines

        self._read_other_lines(scan, first_line, chunk.ends_source)
        found_calls, events = self._sink.take_all()
        scan = with_found_calls(scan, found_calls, first_line)
        self._splices.note_tears(events)

        distinct_ids = list(map(self._texts.__getitem__, scan.texts))  # a loop would add 3% to a large log
        tally_ids = take(int_array(distinct_ids), scan.text_ids)
        has_unsettled = UNSETTLED in distinct_ids
        if has_unsettled:
            tally_ids, more_events = self._splices.settle(tally_ids, scan, first_line)
            events += more_events
            distinct_ids = list(set(tally_ids) - {UNSETTLED})
        else:
            self._splices.note_sound_calls(distinct_ids)

        batch = Batch(
            source=chunk.source.name,
            catalog=self._catalog,
            tally_ids=tally_ids,
            times_ns=scan.times_ns,
            line_offsets=scan.line_offsets,
            rank_ids=scan.rank_ids,
            stamps_ns=scan.stamps_ns,
            distinct_ids=distinct_ids,
            ranks=scan.ranks,
            first_line=first_line,
            line_count=scan.newlines + (1 if chunk.lacks_last_newline else 0),
            events=sorted(events, key=lambda numbered: numbered[0]),
            starts_source=self._at_start_of_source,
            ends_source=chunk.ends_source,
            problem=chunk.problem,
            source_rank=chunk.source.rank,
        )
        if has_unsettled:  # what is still so is no call, or has become an event
            batch = select_calls(batch, (tally_id != UNSETTLED for tally_id in tally_ids))

        self._at_start_of_source = False
        if chunk.ends_source:
            self._start_source()
        return batch

    def _read_other_lines(self, scan: Scan, first_line: int, ends_source: bool) -> None:
        for offset, raw_line in scan.other_lines:
            if len(raw_line) > _MAX_OWN_LINE and not any(keyword in raw_line for keyword in KEYWORDS):
                raw_line = raw_line[:_MAX_OWN_LINE]
            number, line = first_line + offset, unwrap(raw_line)
            for dialect in self._dialects:
                dialect.read_line(number, line)
            if marker := self._marker_in(line):
                self._sink.add_event(number, marker)

        for dialect in self._dialects:
            if ends_source:
                dialect.end_source()
            else:
                dialect.end_chunk(self._next_line)

    def _marker_in(self, line: bytes) -> Marker | None:
        marker = markers.read_region_marker(line)
        if not marker and self._phase:
            return markers.read_phase(line, self._phase)
        return marker
