"""The way into this package: sources in, batches out.

sources --chunks.py--> chunks --scanner, in threads--> scans --batches.py, in order--> batches
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from threading import Semaphore

from mkltrace.errors import InputError
from mkltrace.files.blocks import BLOCK_SIZE, Pieces, Span
from mkltrace.files.sources import Hooks, Onlooker, Source
from mkltrace.logs import scanner
from mkltrace.logs.batches import BatchBuilder, Scanned
from mkltrace.logs.chunks import CallLog, Chunk, SavedProfile, chunks_of
from mkltrace.logs.limits import Limits
from mkltrace.logs.other_lines import KEYWORDS
from mkltrace.logs.threads import ordered_map
from mkltrace.logs.unwrap import ends_lines_with_returns, with_newlines
from mkltrace.model.batch import Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.options import IngestOptions

# Rough sizes in memory, to bound how far the threads run ahead.
_BYTES_PER_SCAN = 2000
_BYTES_PER_LINE = 150
_SPARE_TEXTS = 1 << 16  # beyond --max-shapes, as a shape has a text for each thread
_PATIENCE_S = 0.2  # with a silent input, before an onlooker has its turn


def read_batches(
    sources: Sequence[Source],
    options: IngestOptions,
    hooks: Hooks,
    on_saved: Callable[[SavedProfile], object],
    read_call_log: Callable[[CallLog, Catalog], Iterable[Batch]],
) -> Generator[Batch, None, None]:
    """Yield the batches of all sources in order.

    One that fails ends with a batch that names the problem, and the others are still read. Raises Error if together
    they pass a limit.
    """
    onlooker = hooks.onlooker
    jobs = max(options.jobs, 2) if onlooker else options.jobs  # it takes a second thread to wait for the input
    scanning = _Scanning(options, jobs)
    builder = BatchBuilder(options, scanning.scan)
    limits = Limits(options.max_shapes)
    results = ordered_map(
        lambda item: scanning.scan_in_turn(item) if isinstance(item, Chunk) else item,
        chunks_of(sources, hooks, limits.max_saved_size),
        jobs=jobs if scanner.IS_NATIVE else 1,  # the twin holds the GIL
        size_of=_size_in_memory,
        patience_s=_PATIENCE_S if onlooker else None,
        meanwhile=hooks.meanwhile,
    )

    def batches_of(result: Scanned | CallLog) -> Iterable[Batch]:
        return read_call_log(result, builder.catalog) if isinstance(result, CallLog) else builder.build(result)

    is_amid_a_log = False
    with closing(results):
        for result in results:
            if isinstance(result, SavedProfile):
                on_saved(result)
            elif result is not None:
                is_amid_a_log = isinstance(result, Scanned) and not result.chunk.ends_source
                for batch in batches_of(result):
                    limits.check(batch, builder.size_of_shapes)
                    yield batch
            if onlooker and onlooker.is_due() and is_amid_a_log and scanning.fork_at_rest(onlooker):
                yield from builder.build(scanning.scan(Chunk(sources[0], ends_source=True)))
                return


class PieceReader:
    """Turns whole lines into a batch at once, for a caller that is handed some now and then."""

    def __init__(self, options: IngestOptions) -> None:
        self._scanning = _Scanning(options)
        self._builder = BatchBuilder(options, self._scanning.scan, can_wait=False)
        self.catalog = self._builder.catalog

    def read(self, lines: Pieces, is_last: bool) -> Batch:
        chunk = Chunk(Source(name="", blocks=()), lines, ends_source=is_last)
        (batch,) = self._builder.build(self._scanning.scan(chunk))
        return batch


class _Scanning:
    def __init__(self, options: IngestOptions, jobs: int = 1) -> None:
        self._jobs = jobs
        self._turns = Semaphore(jobs)
        every_line = options.phase is not None
        self._scanners = scanner.Scanners(KEYWORDS, every_line, max_texts=options.max_shapes + _SPARE_TEXTS)

    def scan_in_turn(self, chunk: Chunk) -> Scanned:
        with self._turns:
            return self._scan_with_any_line_ends(chunk)

    def fork_at_rest(self, onlooker: Onlooker) -> bool:
        """Fork while no thread is scanning, as the copy would find the scanner's tables half written."""
        for _ in range(self._jobs):
            self._turns.acquire()
        if onlooker.fork():
            return True
        self._turns.release(self._jobs)
        return False

    def _scan_with_any_line_ends(self, chunk: Chunk) -> Scanned:
        """Scan a chunk, and again with newlines if it turns out to have lines that end in a carriage return."""
        scanned = self.scan(chunk)
        if not any(ends_lines_with_returns(line) for _, line in scanned.scan.other_lines):
            return scanned
        try:
            data = chunk.data.read() if isinstance(chunk.data, Span) else b"".join(chunk.data)
        except InputError as error:
            return self.scan(Chunk(chunk.source, problem=str(error)))
        return self.scan(chunk._replace(data=(with_newlines(data),)))

    def scan(self, chunk: Chunk, no_records_from: int = scanner.ALL_RECORDS) -> Scanned:
        try:
            scan = self._scanners.scan(chunk.data, no_records_from)
        except InputError as error:
            return self.scan(Chunk(chunk.source, problem=str(error)))
        may_be_scanned_again = len(scan.record_offsets) > 0
        return Scanned(chunk if may_be_scanned_again else chunk._replace(data=()), scan)


def _size_in_memory(result: Scanned | SavedProfile | CallLog) -> int:
    if isinstance(result, CallLog):
        return BLOCK_SIZE
    if isinstance(result, SavedProfile):
        return len(result.data)
    chunk, scan = result
    data = 0 if isinstance(chunk.data, Span) else sum(map(len, chunk.data))
    arrays = sum(values.nbytes for values in (*scan.calls, *scan.markers))
    other_lines = sum(len(line) + _BYTES_PER_LINE for _, line in scan.other_lines)
    return _BYTES_PER_SCAN + data + arrays + other_lines
