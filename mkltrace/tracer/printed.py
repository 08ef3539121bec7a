"""Read the lines that a program prints, as any log is read. They come in two ways.

The tracer copies markers and MKL's lines inside each process that it has entered. `run` also reads the program's
stdout, which has the logs of all other processes. No call comes both ways, but a marker may, and then the tracer's
copy counts, as it has the exact time.
"""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, repeat
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from mkltrace.arrays import counts_below, int_array, number_rows, starts_in_turn, sums, take, total_ns
from mkltrace.logs.reader import PieceReader
from mkltrace.logs.scanner import count_newlines
from mkltrace.model.batch import Batch, IntArray
from mkltrace.model.events import Banner, Event, Failure, Marker
from mkltrace.model.options import IngestOptions
from mkltrace.model.sections import SPARSE
from mkltrace.model.shape import Context
from mkltrace.model.trace import CallKind
from mkltrace.tracer.diagnostics import LATE_MARKERS, MARKERS_FROM_STDOUT, WORKERS_FROM_STDOUT
from mkltrace.tracer.facts import LogsOnStdout
from mkltrace.tracer.threads import Calls, LineFlag, Printed

_MAX_AWAITED = 1 << 18

_Process: TypeAlias = tuple[int | None, int | None]  # a rank and a process id


class OrderedCalls(NamedTuple):
    calls: Calls
    order_ns: IntArray  # decides the place of each. A log has a call's line when that ends.


class OrderedEvent(NamedTuple):
    order_ns: int
    event: Event


class _Printer(NamedTuple):
    process: int | None
    rank: int | None
    prints_to_run: bool


class _Lines(NamedTuple):
    """A batch, with the records that its lines came from."""

    batch: Batch
    records: list[Printed]
    last_offsets: IntArray  # of each record's lines
    bases_ns: IntArray  # of each record. A line's offset added to that gives it a place of its own.

    def events(self) -> Iterator[tuple[int, Event, Printed]]:
        batch = self.batch
        events = [(line - batch.first_line, event) for line, event in batch.events]
        in_order = sorted([*events, *zip(batch.markers.line_offsets, batch.markers.each())], key=itemgetter(0))
        indexes = self.record_indexes(int_array(offset for offset, _ in in_order))
        for (offset, event), index in zip(in_order, indexes):
            yield self.bases_ns[index] + offset, event, self.records[index]

    def record_indexes(self, offsets: IntArray) -> IntArray:
        return counts_below(self.last_offsets[:-1], offsets)


class _LineReader:
    def __init__(self, options: IngestOptions, add_kind: Callable[[CallKind], int]) -> None:
        self._pieces = PieceReader(options)
        self.threads: defaultdict[_Process, set[int]] = defaultdict(set)  # that have logged a call
        self.with_sparse_calls: set[_Process] = set()
        self._add_kind = add_kind
        self.kind_number = cache(self._add_kind_of)

    def lines_of(self, records: list[Printed], is_last: bool = False) -> _Lines:
        texts = tuple(_with_last_newline(record.text) for record in records)
        last_offsets = list(accumulate(map(count_newlines, texts), initial=-1))[1:]
        bases_ns = [record.stamp_ns - offset for record, offset in zip(records, last_offsets)]
        ascending_bases_ns = reversed(list(accumulate(reversed(bases_ns), min)))
        batch = self._pieces.read(texts, is_last)
        return _Lines(batch, records, int_array(last_offsets), int_array(ascending_bases_ns))

    def kind_numbers(self, batch: Batch, own_rank: int | None) -> IntArray:
        """Return the kind of each call on stdout. Of these millions, Python sees only the first of each kind."""
        numbers, first_calls = number_rows(batch.tally_ids, batch.rank_ids)
        ranks = [own_rank if tag is None else tag for tag in batch.ranks]
        rank_ids = take(batch.rank_ids, first_calls) if batch.rank_ids else repeat(0)
        kind_numbers = map(self.kind_number, take(batch.tally_ids, first_calls), map(ranks.__getitem__, rank_ids))
        return take(int_array(kind_numbers), numbers)

    def _add_kind_of(self, tally_id: int, rank: int | None, caller: Context | None = None) -> int:
        shape, context = self._pieces.catalog[tally_id]
        if caller and caller.process is not None:
            context = context._replace(process=caller.process, thread=caller.thread)
            context = context._replace(site=caller.site, function=caller.function, stack=caller.stack)
        self.threads[rank, context.process].add(context.thread or 0)
        if shape.routine.section == SPARSE:
            self.with_sparse_calls.add((rank, context.process))
        return self._add_kind(CallKind(shape, context, rank))


class PrintedLines:
    def __init__(
        self, options: IngestOptions, add_kind: Callable[[CallKind], int], logs: LogsOnStdout | None, has_workers: bool
    ) -> None:
        """Without `logs`, stdout gives only markers. With `has_workers`, a call's region goes by its process."""
        self.call_count = 0
        self._logs = logs
        self._has_workers = has_workers
        self._copied = _LineReader(options, add_kind)
        self._stdout = _LineReader(options, add_kind)
        self._awaited: defaultdict[object, Counter[_Printer]] = defaultdict(Counter)  # copied, and yet to reach stdout
        self._last_end_ns = 0  # of the calls from stdout

    def has_sparse_calls_beside_threads(self, has_static_mkl: bool) -> bool:
        """Return whether MKL may have dropped lines, as it switches the log off for all threads in a sparse call.

        In a shared MKL that it has entered, the tracer prevents that.
        """
        readers = [self._stdout, self._copied] if has_static_mkl else [self._stdout]
        return any(len(reader.threads[process]) > 1 for reader in readers for process in reader.with_sparse_calls)

    def read(
        self, copies: list[Printed], blocks: list[Printed], is_last: bool
    ) -> tuple[list[OrderedCalls], list[OrderedEvent]]:
        """Return the calls and the events in the tracer's copies and in the blocks of stdout from the same time."""
        runs, found = [], []
        if copies:
            lines = self._copied.lines_of(copies)
            runs.append(self._copied_calls(lines))
            found += [(*each, self._from_copy) for each in lines.events()]
        if blocks:
            lines = self._stdout.lines_of(blocks, is_last)
            runs += [self._calls_on_stdout(lines, self._logs)] if self._logs and lines.batch.size else []
            found += [(*each, self._from_stdout) for each in lines.events()]
        self.call_count += sum(len(run.order_ns) for run in runs)

        events = []
        for event_ns, event, record, sift in sorted(found, key=lambda each: each[2].stamp_ns):  # a copy before its line
            events += [OrderedEvent(event_ns, each) for each in sift(event, record)]
        return runs, sorted(events, key=lambda event: event.order_ns)

    def _copied_calls(self, lines: _Lines) -> OrderedCalls:
        batch = lines.batch
        kind_numbers, starts_ns, times_ns, order_ns = (array("q") for _ in range(4))
        for tally_id, time_ns, index in zip(batch.tally_ids, batch.times_ns, lines.record_indexes(batch.line_offsets)):
            record = lines.records[index]
            if record.is_log_output:
                kind_numbers.append(self._copied.kind_number(tally_id, record.rank, record.context))
                starts_ns.append(max(record.stamp_ns - max(time_ns, 0), 0))
                times_ns.append(time_ns)
                order_ns.append(record.stamp_ns)
        calls = Calls(memoryview(kind_numbers), memoryview(starts_ns), memoryview(times_ns))
        return OrderedCalls(calls, memoryview(order_ns))

    def _calls_on_stdout(self, lines: _Lines, logs: LogsOnStdout) -> OrderedCalls:
        batch = lines.batch
        logs.calls += batch.size
        logs.ranks.update(rank for rank in batch.ranks if rank is not None)
        kind_numbers = self._stdout.kind_numbers(batch, own_rank=lines.records[0].rank)
        order_ns = sums(take(lines.bases_ns, lines.record_indexes(batch.line_offsets)), batch.line_offsets)

        # A log has no start times. So the calls lie end to end, up to the arrival of the last if there is room.
        time_ns = total_ns(batch.times_ns)
        first_ns = max(order_ns[-1] - time_ns, self._last_end_ns)
        starts_ns = starts_in_turn(batch.times_ns, first_ns)
        self._last_end_ns = min(first_ns + time_ns, sys.maxsize)
        return OrderedCalls(Calls(kind_numbers, starts_ns, batch.times_ns), order_ns)

    def _from_copy(self, event: Event, record: Printed) -> Iterator[Event]:
        """Yield what counts of an event that the tracer has copied."""
        if not isinstance(event, Marker | Failure):
            yield from [event] if record.is_log_output else []
            return
        if record.flags & LineFlag.IS_PRINTED:
            if self._is_passed_on(event, record):
                return
            if len(self._awaited) > _MAX_AWAITED:  # they are not coming
                self._awaited.clear()
            printer = _Printer(record.context.process, record.rank, bool(record.flags & LineFlag.IS_PRINTED_TO_RUN))
            self._awaited[_subject_of(event)][printer] += 1
        if isinstance(event, Failure):
            yield event
            return
        yield event._replace(rank=record.rank, stamp_ns=record.stamp_ns)
        if record.flags & LineFlag.MAY_BE_LATE:
            yield LATE_MARKERS.of()

    def _is_passed_on(self, event: Marker | Failure, record: Printed) -> bool:
        """Return whether it is another process's line. `tee` and `mpirun` are traced too, but load no BLAS."""
        if record.flags & LineFlag.HAS_LIBRARY:
            return False
        if isinstance(event, Marker) and event.rank not in (None, record.rank):
            return True
        printers = self._awaited.get(_subject_of(event), ())
        others = (each for each in printers if not each.prints_to_run and each.process != record.context.process)
        is_a_rank_of_its_own = record.rank is not None and not record.flags & LineFlag.IS_PRINTED_TO_RUN
        return any(not is_a_rank_of_its_own or other.rank == record.rank for other in others)

    def _was_awaited(self, event: Marker | Failure) -> bool:
        """Return whether the tracer has copied this line of stdout, and strike that copy off."""
        subject = _subject_of(event)
        tag = event.rank if isinstance(event, Marker) else None
        printers = self._awaited.get(subject, Counter())
        fitting = [printer for printer in printers if tag is None or printer.rank in (tag, None)]
        if not fitting:
            return False
        printers -= Counter([max(fitting, key=lambda printer: (printer.rank == tag, printer.prints_to_run))])
        if not printers:
            del self._awaited[subject]
        return True

    def _from_stdout(self, event: Event, record: Printed) -> Iterator[Event]:
        """Yield what counts of an event that has come on stdout."""
        if isinstance(event, Marker | Failure) and self._was_awaited(event):
            return
        if isinstance(event, Marker):
            yield event._replace(rank=record.rank if event.rank is None else event.rank, stamp_ns=record.stamp_ns)
            yield MARKERS_FROM_STDOUT.of()
            if event.process is not None and self._has_workers:
                yield WORKERS_FROM_STDOUT.of()
        elif self._logs:
            self._logs.banners += isinstance(event, Banner)
            yield event


def _with_last_newline(text: bytes | memoryview) -> bytes | memoryview:
    return text if text[-1:] == b"\n" else bytes(text) + b"\n"


def _subject_of(event: Marker | Failure) -> object:
    return (event.action, event.name, event.process) if isinstance(event, Marker) else event
