"""Make batches of the tracer's chunks.

Lines are numbered as a call log has them: a heading, then for each chunk its new kinds, and its calls and events.
"""

from array import array
from collections.abc import Iterable, Iterator

from mkltrace.arrays import counting, take
from mkltrace.errors import InputError
from mkltrace.model.batch import EMPTY, Batch, IntArray, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker, SeenBy
from mkltrace.model.profile import LOG
from mkltrace.model.trace import CallKind, TraceChunk

ONLY_LOGS = SeenBy(LOG)  # as the very first event, it says that no call of the trace knows its process


def batches_of(trace_chunks: Iterable[TraceChunk], source: str, catalog: Catalog) -> Iterator[Batch]:
    batcher = _Batcher(source, catalog)
    problem = None
    try:
        yield from map(batcher.batch_of, trace_chunks)
    except InputError as error:
        problem = str(error)
    last = batcher.batch_of(TraceChunk([], EMPTY, EMPTY, EMPTY, [], batcher.clock_ns))
    yield last._replace(ends_source=True, problem=problem)


class _Batcher:
    def __init__(self, source: str, catalog: Catalog) -> None:
        self.clock_ns: int | None = None
        self._source = source
        self._catalog = catalog
        self._tally_ids = array("q")  # by the number of a kind
        self._rank_ids = array("q")  # likewise
        self._ids_by_rank: dict[int | None, int] = {}
        self._next_line = 1
        self._is_traced = True

    def batch_of(self, chunk: TraceChunk) -> Batch:
        for kind in chunk.new_kinds:
            self._add(kind)
        starts_source = self._next_line == 1
        if starts_source and not chunk.new_kinds:
            self._is_traced = chunk.events[:1] != [(0, ONLY_LOGS)]
        leading_lines = starts_source + len(chunk.new_kinds)
        first_line = self._next_line + leading_lines
        line_count = len(chunk.kind_numbers) + len(chunk.events)
        self._next_line = first_line + line_count
        self.clock_ns = chunk.clock_ns

        tally_ids = take(memoryview(self._tally_ids), chunk.kind_numbers)
        has_several_ranks = len(self._ids_by_rank) > 1
        line_offsets = self._line_offsets(chunk, leading_lines)
        numbered = [(first_line + calls + index, event) for index, (calls, event) in enumerate(chunk.events)]
        markers = [(line - first_line + leading_lines, event) for line, event in numbered if isinstance(event, Marker)]
        return Batch(
            source=self._source,
            catalog=self._catalog,
            tally_ids=tally_ids,
            times_ns=chunk.times_ns,
            line_offsets=line_offsets,
            rank_ids=take(memoryview(self._rank_ids), chunk.kind_numbers) if has_several_ranks else EMPTY,
            stamps_ns=chunk.starts_ns,
            ranks=list(self._ids_by_rank),
            first_line=first_line - leading_lines,
            line_count=leading_lines + line_count,
            markers=Markers.of(markers, line_offsets),
            events=[(line, event) for line, event in numbered if not isinstance(event, Marker)],
            starts_source=starts_source,
            ends_source=False,
            clock_ns=chunk.clock_ns,
            is_traced=self._is_traced,
            predates_python_ffts=chunk.predates_python_ffts,
        )

    def _add(self, kind: CallKind) -> None:
        self._tally_ids.append(self._catalog.id_of(kind.shape, kind.context))
        self._rank_ids.append(self._ids_by_rank.setdefault(kind.rank, len(self._ids_by_rank)))

    def _line_offsets(self, chunk: TraceChunk, first_offset: int) -> IntArray:
        """Return the line of each call. They count up, and skip the lines of the events."""
        end = first_offset + len(chunk.kind_numbers) + len(chunk.events)
        event_offsets = [first_offset + calls_before + index for index, (calls_before, _) in enumerate(chunk.events)]
        run_starts = [first_offset, *(offset + 1 for offset in event_offsets)]
        run_ends = [*event_offsets, end]
        offsets = array("q")
        for run_start, run_end in zip(run_starts, run_ends):
            offsets.frombytes(counting(end)[run_start:run_end].cast("B"))
        return memoryview(offsets)
