"""Read the lines that the tracer has copied from the program's output and from MKL's log, as any log is read."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

from mkltrace.logs.reader import PieceReader
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.events import Event, Marker, SeenBy
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import LOG
from mkltrace.model.shape import Context
from mkltrace.model.trace import CallKind
from mkltrace.tracer.threads import Printed

_MAX_REMEMBERED = 1 << 16


class LoggedCall(NamedTuple):
    stamp_ns: int  # of its line, which MKL prints when the call ends
    kind_number: int
    time_ns: int

    @property
    def start_ns(self) -> int:
        return self.stamp_ns if self.time_ns == MISSING else max(self.stamp_ns - self.time_ns, 0)


class StampedEvent(NamedTuple):
    stamp_ns: int
    event: Event


class PrintedLines:
    def __init__(self, phase: str | None, add_kind: Callable[[CallKind], int]) -> None:
        self._reader = PieceReader(IngestOptions(phase=phase))
        self._add_kind = add_kind
        self._kind_numbers: dict[tuple[int, Context], int] = {}
        self._first_printers: dict[object, Printed] = {}  # of each marker or error

    def read(self, records: list[Printed]) -> tuple[list[LoggedCall], list[StampedEvent]]:
        """The records are in the order of time, and so are the results."""
        texts = [record.text.removesuffix(b"\n") + b"\n" for record in records]
        record_by_line = [record for record, text in zip(records, texts) for _ in range(text.count(b"\n"))]
        batch = self._reader.read(b"".join(texts))

        is_first_of_mkl = batch.size and not self._kind_numbers
        events = [StampedEvent(0, SeenBy(LOG))] if is_first_of_mkl else []
        marker_lines = (batch.first_line + offset for offset in batch.markers.line_offsets)
        for line, event in sorted([*batch.events, *zip(marker_lines, batch.markers.each())], key=itemgetter(0)):
            record = record_by_line[max(line - batch.first_line, 0)]
            if not self._is_passed_on(event, record):
                events.append(StampedEvent(record.stamp_ns, _as_of(record, event)))
        return list(self._calls_of(batch, record_by_line)), events

    def _calls_of(self, batch: Batch, record_by_line: list[Printed]) -> Iterator[LoggedCall]:
        for tally_id, time_ns, offset in zip(batch.tally_ids, batch.times_ns, batch.line_offsets):
            record = record_by_line[max(offset, 0)]
            if not record.is_of_mkl:  # the program has printed another library's line, or a part of a log
                continue
            key = tally_id, record.context
            if key not in self._kind_numbers:
                shape, logged = batch.catalog[tally_id]
                context = record.context._replace(
                    threads=logged.threads, device=logged.device, cnr=logged.cnr, info=logged.info
                )
                self._kind_numbers[key] = self._add_kind(CallKind(shape, context, record.rank))
            yield LoggedCall(record.stamp_ns, self._kind_numbers[key], time_ns)

    def _is_passed_on(self, event: Event, record: Printed) -> bool:
        """`tee` and `mpirun` are traced too, and print again what others have printed. They load no BLAS."""
        if len(self._first_printers) > _MAX_REMEMBERED:
            self._first_printers.clear()
        subject = (event.action, event.name, event.process) if isinstance(event, Marker) else event
        first = self._first_printers.setdefault(subject, record)
        is_another_process = first.context.process != record.context.process
        return is_another_process and not record.has_library and record.rank in (None, first.rank)


def _as_of(record: Printed, event: Event) -> Event:
    return event._replace(rank=record.rank, stamp_ns=record.stamp_ns) if isinstance(event, Marker) else event
