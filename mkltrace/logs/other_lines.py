"""Read the lines that the scanner hands over: unwrap each, and show it to the dialects and the markers."""

import re
from bisect import bisect
from collections.abc import Sequence

from mkltrace.files.content import CALL_LOG_START
from mkltrace.logs import dialects, markers, ranks, unread
from mkltrace.logs.dialects import mkl
from mkltrace.logs.dialects.base import Dialect, Line, Sink
from mkltrace.logs.ranks import RankReader
from mkltrace.logs.scanner import Scan
from mkltrace.logs.unwrap import LineJoiner, clean_line, split_line
from mkltrace.model.diagnostics import UNREAD_LINES
from mkltrace.model.events import Banner
from mkltrace.patterns import regex

_REPEATED = b"repeated "  # a logger prints this where it has collapsed several lines into one
# The scanner hands over the lines that hold one of these.
KEYWORDS = (*dialects.KEYWORDS, markers.KEYWORD, *unread.KEYWORDS, ranks.CTEST_KEYWORD, _REPEATED)
_IN_A_BANNER = (mkl.KEYWORD, b"MKL ")
_MAX_BANNERS = 1000
_MAX_BANNER_SIZE = 1000

_COLLAPSED = regex(rb"\[repeated [ ] \d+x | message [ ] repeated [ ] \d+ [ ] times  # by Ray and by syslog")


class OtherLineReader:
    """Reads the lines of one source that the scanner could not."""

    def __init__(self, dialects: Sequence[Dialect], sink: Sink, phase: re.Pattern[str] | None) -> None:
        self.ranks = RankReader()
        self._dialects = dialects
        self._sink = sink
        self._phase = phase
        self._joiner = LineJoiner(dialects, self._read_unwrapped)
        self._banners: dict[bytes, Banner] = {}  # by their lines
        self._unread_libraries: set[str] = set()
        self._number = 0  # of the line in hand
        self._calls_before_line = 0

    def read(self, number: int, raw_line: bytes) -> None:
        if self._joiner.is_holding:
            self._read_anew(number, raw_line)
        elif banner := self._banners.get(raw_line):
            self._sink.events.append((number, banner))
        else:
            counts_before = len(self._sink.calls), len(self._sink.events)
            self._read_anew(number, raw_line)
            if mkl.KEYWORD in raw_line and len(raw_line) <= _MAX_BANNER_SIZE:
                self._remember_if_a_banner(raw_line, *counts_before)

    def _remember_if_a_banner(self, raw_line: bytes, calls_before: int, events_before: int) -> None:
        """Cache a line that gave only a banner, as a job of many short processes prints it again and again."""
        events = [event for _, event in self._sink.events[events_before:]]
        gave_one_event = len(events) == 1 and len(self._sink.calls) == calls_before and not self._joiner.is_holding
        has_only_its_keywords = all(keyword in _IN_A_BANNER for keyword in KEYWORDS if keyword in raw_line)
        is_alone = gave_one_event and has_only_its_keywords and raw_line.count(mkl.KEYWORD) == 1
        if is_alone and isinstance(events[0], Banner) and len(self._banners) < _MAX_BANNERS:
            self._banners[raw_line] = events[0]

    def _read_anew(self, number: int, raw_line: bytes) -> None:
        whole = clean_line(raw_line)
        self.ranks.note_line(whole, number)
        for line in split_line(number, whole, self.ranks):
            self._joiner.add(line)

    def read_up_to_an_overlap(self, scan: Scan, first_line: int) -> int | None:
        """Read the scan's other lines, but stop at a record that the scanner took while another was unfinished.

        Returns that record's offset. Only the dialect can tell whose lines are whose from there on:

            BEGIN a     handed over, and its dialect waits for the end
            BEGIN b
            END b       taken as a record; the chunk must be scanned again, without records from BEGIN b on
            END a
        """
        previous = -1
        for offset, raw_line in scan.other_lines:
            if scan.record_offsets and (overlap := self._overlap_between(previous, offset, scan)) is not None:
                return overlap
            self.read(first_line + offset, raw_line)
            previous = offset
        return self._overlap_between(previous, scan.newlines, scan) if scan.record_offsets else None

    def _overlap_between(self, previous: int, offset: int, scan: Scan) -> int | None:
        following = bisect(scan.record_offsets, previous)
        if following == len(scan.record_offsets) or scan.record_offsets[following] > offset:
            return None
        is_waiting = self._joiner.is_holding or any(dialect.has_open_record for dialect in self._dialects)
        return scan.record_offsets[following] if is_waiting else None

    def end_chunk(self, next_number: int) -> None:
        self._joiner.end_chunk(next_number)
        self._calls_before_line = 0  # the sink is about to be emptied

    def end_source(self) -> None:
        self._joiner.release()
        for dialect in self._dialects:
            dialect.end_source()

    def _read_unwrapped(self, line: Line) -> None:
        sink = self._sink
        if line.number != self._number:
            self._number, self._calls_before_line = line.number, len(sink.calls)

        events_before = len(sink.events)
        for dialect in self._dialects:
            dialect.read_line(line)
        if line.prefix and any(isinstance(event, Banner) for _, event in sink.events[events_before:]):
            self.ranks.note_banner(line.prefix, line.number)
        if line.has_record and _REPEATED in line.text and _COLLAPSED.search(line.text):
            sink.add_damage(line, is_tear=False)  # it stands for calls that were only alike, and whose times are lost
        if line.text.startswith(CALL_LOG_START, len(line.prefix)):
            sink.add_damage(line, is_tear=False)  # the tracer's log is read only from the start of a file
        if not line.has_record and (library := unread.library_of(line.text)) and library not in self._unread_libraries:
            self._unread_libraries.add(library)
            sink.add_event(line, UNREAD_LINES.of(library=library))

        marker = markers.read_region_marker(line)
        if not marker and self._phase:
            marker = markers.read_phase(line, self._phase)
        if marker:
            sink.add_event(line, marker._replace(calls_before=len(sink.calls) - self._calls_before_line))
