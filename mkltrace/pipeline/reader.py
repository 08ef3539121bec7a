"""From scanned chunks, in order, to batches."""

import re
from array import array
from bisect import bisect
from operator import itemgetter

from mkltrace.batch import Batch
from mkltrace.dialects import DIALECTS
from mkltrace.dialects.base import Found, Sink, undecorated
from mkltrace.pipeline import markers
from mkltrace.pipeline.catalog import IRREGULAR, Catalog
from mkltrace.pipeline.irregular import Judge
from mkltrace.pipeline.options import Options
from mkltrace.scanner import NONE, Scan, as_column, column, take

KEYWORDS = (*(word for dialect in DIALECTS.values() for word in dialect.keywords), markers.KEYWORD)
_LONG_LINE = 1 << 14


class Reader:
    def __init__(self, options: Options) -> None:
        self._sink = Sink()
        self._dialects = [dialect(self._sink) for dialect in DIALECTS.values()]
        self._phase = re.compile(options.phase) if options.phase else None
        self.catalog = Catalog(self._dialects, options.max_shapes, options.selection)
        self._next_line = 1
        self._judge = Judge(self.catalog)

    def read(self, source: str, scan: Scan, unfinished_line: bool, ends_source: bool) -> Batch:
        first_line, sink = self._next_line, self._sink
        self._next_line += scan.newlines
        self._read_other_lines(scan, first_line, ends_source)
        if sink.calls:
            scan = _with_calls(scan, sink.calls, first_line)
        self._judge.observe(sink.events)
        distinct = list(map(self.catalog.__getitem__, scan.texts))
        ids = take(column(distinct), scan.ids)
        if is_irregular := IRREGULAR in distinct:
            ids = self._judge.settle(ids, scan, first_line, sink.events)
            distinct = list(set(ids) - {IRREGULAR})
        else:
            self._judge.accept(distinct)
        batch = Batch(
            source=source,
            kinds=self.catalog.kinds,
            distinct=distinct,
            ranks=scan.ranks,
            ids=ids,
            times=scan.times,
            lines=scan.lines,
            rank_ids=scan.rank_ids,
            stamps=scan.stamps,
            first_line=first_line,
            line_count=scan.newlines + (ends_source and unfinished_line),
            events=sorted(sink.events, key=itemgetter(0)),
            ends_source=ends_source,
        )
        sink.calls, sink.events = [], []
        if ends_source:
            self._next_line, self._judge = 1, Judge(self.catalog)
        return batch.select(map(IRREGULAR.__ne__, ids)) if is_irregular else batch

    def _read_other_lines(self, scan: Scan, first_line: int, ends_source: bool) -> None:
        for offset, raw in scan.other_lines:
            if len(raw) > _LONG_LINE and not any(keyword in raw for keyword in KEYWORDS):
                raw = raw[:_LONG_LINE]
            number, line = first_line + offset, undecorated(raw)
            for dialect in self._dialects:
                dialect.read(number, line)
            if marker := markers.read_marker(line, self._phase):
                self._sink.events.append((number, marker))
        for dialect in self._dialects:
            dialect.reached(None if ends_source else self._next_line)


def _with_calls(scan: Scan, calls: list[Found], first_line: int) -> Scan:
    """Put the calls that the Python grammar found in their places among the scanner's."""
    texts = {text: index for index, text in enumerate(scan.texts)}
    ranks = {rank: index for index, rank in enumerate(scan.ranks)}
    calls.sort(key=itemgetter(0))
    rows = [
        (texts.setdefault(text, len(texts)), time_ns, line - first_line, ranks.setdefault(rank, len(ranks)), stamp_ns)
        for line, text, time_ns, rank, stamp_ns in calls
    ]
    places = [bisect(scan.lines, row[2]) for row in rows]
    rank_ids = scan.rank_ids or column([0] * len(scan.ids)) if len(ranks) > 1 else None
    has_stamps = scan.stamps or any(call.stamp_ns != NONE for call in calls)
    stamps = scan.stamps or column([NONE] * len(scan.ids)) if has_stamps else None
    columns = []
    for old, new in zip((scan.ids, scan.times, scan.lines, rank_ids, stamps), zip(*rows)):
        merged, start = array("q"), 0
        if old is not None:
            for place, value in zip(places, new):
                if place > start:
                    merged.frombytes(old[start:place].tobytes())
                merged.append(value)
                start = place
            merged.frombytes(old[start:].tobytes())
        columns.append(as_column(merged.tobytes()))
    return Scan(list(texts), list(ranks), [], scan.newlines, *columns)
