"""From scanned chunks, in order, to batches."""

import re
from array import array
from bisect import bisect
from operator import itemgetter

from mkltrace.dialects import DIALECTS
from mkltrace.dialects.base import Creation, Damage, Found, NotACall, Sink, undecorated
from mkltrace.pipeline import markers
from mkltrace.pipeline.batch import Batch
from mkltrace.pipeline.catalog import IRREGULAR, Catalog
from mkltrace.pipeline.options import Options
from mkltrace.scanner import NONE, Scan, as_column, column, take

KEYWORDS = (*(word for dialect in DIALECTS.values() for word in dialect.keywords), markers.KEYWORD)
_LONG_LINE = 1 << 14


class Reader:
    def __init__(self, options: Options) -> None:
        self._sink = Sink()
        self._dialects = [dialect(self._sink) for dialect in DIALECTS.values()]
        self._phase = re.compile(options.phase) if options.phase else None
        self.catalog = Catalog(self._dialects, options.max_shapes)
        self._next_line = 1
        self._torn_from: int | None = None  # the source's first damaged line

    def read(self, source: str, scan: Scan, unfinished_line: bool, ends_source: bool) -> Batch:
        first_line, sink = self._next_line, self._sink
        self._next_line += scan.newlines
        for offset, raw in scan.other_lines:
            if len(raw) > _LONG_LINE and not any(keyword in raw for keyword in KEYWORDS):
                raw = raw[:_LONG_LINE]
            number, line = first_line + offset, undecorated(raw)
            for dialect in self._dialects:
                dialect.read(number, line)
            if marker := markers.read_marker(line, self._phase):
                sink.events.append((number, marker))
        for dialect in self._dialects:
            dialect.reached(None if ends_source else self._next_line)
        if sink.calls:
            scan = _with_calls(scan, sink.calls, first_line)
        text_ids = list(map(self.catalog.__getitem__, scan.texts))
        line_count = scan.newlines + (ends_source and unfinished_line)
        batch = Batch(
            source,
            self.catalog.kinds,
            text_ids,
            scan.ranks,
            *scan[4:],
            first_line,
            line_count,
            sink.events,
            ends_source,
        )
        sink.calls, sink.events = [], []
        if self._torn_from is None:
            self._torn_from = min((line for line, event in batch.events if isinstance(event, Damage)), default=None)
        if IRREGULAR in text_ids:
            batch = self._sift(batch, scan.texts)
        else:
            batch = batch._replace(ids=take(column(text_ids), scan.ids))
        batch.events.sort(key=itemgetter(0))
        if ends_source:
            self._next_line, self._torn_from = 1, None
        return batch

    def _sift(self, batch: Batch, texts: list[bytes]) -> Batch:
        """Settle the calls with irregular texts: each is damage, or no call, or a call after all."""
        ids = array("q", take(column(batch.distinct), batch.ids).tobytes())
        meanings = {i: self.catalog.interpret(texts[i]) for i, known in enumerate(batch.distinct) if known < 0}
        distinct = set(batch.distinct) - {IRREGULAR}
        for index in [index for index, kind_id in enumerate(ids) if kind_id < 0]:
            meaning, line = meanings[batch.ids[index]], batch.first_line + batch.lines[index]
            if isinstance(meaning, NotACall):
                if meaning.creates:
                    batch.events.append((line, Creation(meaning.creates, batch.times[index])))
            elif meaning and (self._torn_from is None or line < self._torn_from):
                ids[index] = self.catalog.id_of(meaning[0], meaning[1])
                distinct.add(ids[index])
            else:
                batch.events.append((line, Damage(texts[batch.ids[index]])))
                self._torn_from = min(self._torn_from or line, line)
        return batch._replace(ids=memoryview(ids), distinct=list(distinct)).select(map(IRREGULAR.__ne__, ids))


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
