"""Gather what all the traced threads record into one series of chunks.

A call is in the region of the markers that were printed before it started, by whatever thread or process. So the
threads are read in rounds. Each round ends at a time before which all of them have been read. A call is
written when it returns, so a marker also waits for the calls that other threads had open at its time.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from mkltrace.arrays import from_bytes, int_array, take
from mkltrace.model.batch import IntArray
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.events import Event
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.tracer.blind_spots import UNSEEN_CALLS
from mkltrace.tracer.facts import Facts
from mkltrace.tracer.fft_shapes import UNKNOWN_PLAN
from mkltrace.tracer.folder import Folder, LostCalls
from mkltrace.tracer.libraries import Library
from mkltrace.tracer.printed import LoggedCall, PrintedLines
from mkltrace.tracer.segments import SegmentReader
from mkltrace.tracer.sites import Sites
from mkltrace.tracer.threads import NO_CALLS, Calls, Printed, TracedThread

_END_OF_TIME = 2**63 - 1


class Recording:
    def __init__(
        self, folder: Folder, facts: Facts, sites: Sites, phase: str | None = None, needs_order: bool = True
    ) -> None:
        """Without `needs_order`, the calls of different threads are put in the order of time only around markers."""
        self.facts = facts
        self._folder = folder
        self._lost_before = LostCalls() if folder.is_read_live else folder.lost_calls  # by earlier captures
        self._needs_order = needs_order
        self._sites = sites
        self._printed_lines = PrintedLines(phase, self._number_for)
        self._threads: dict[str, TracedThread] = {}  # by the stem of their files
        self._cost_ns = self._cost_samples = 0
        self._last_marker_ns = -1  # that has been handed on

        self._kind_count = 0
        self._new_kinds: list[CallKind] = []
        self._new_events: list[Event] = []
        self._announced: set[tuple[Library, int | None]] = set()
        self._blind_spots: dict[int, str] = {}  # to be told if a call of that kind is made

    @property
    def call_cost_ns(self) -> int | None:
        """The mean of a sample, taken in the program itself. Known once all is read."""
        return self._cost_ns // self._cost_samples if self._cost_samples else None

    @property
    def has_running_processes(self) -> bool:
        """Among those that have recorded something."""
        return any(thread.is_running for thread in self._threads.values())

    def read(self, epoch_folders: list[str], is_last_chance: bool) -> Iterator[TraceChunk]:
        """All that has been recorded since the last time."""
        clock_ns = self._folder.clock_ns()
        for folder in epoch_folders:
            self.facts.read(folder)
            self._find_threads(folder)
        end_ns = _END_OF_TIME if is_last_chance else clock_ns
        reached_ns = -1
        while reached_ns < end_ns:
            threads = self._threads.values()
            reached_ns = min((thread.read_up_to(end_ns, is_last_chance) for thread in threads), default=end_ns)
            if not is_last_chance:
                end_ns = min(end_ns, self._waiting_marker_ns())
                reached_ns = min(reached_ns, end_ns)
            yield self._trace_chunk_before(reached_ns)._replace(clock_ns=min(reached_ns, clock_ns))
            self._forget_ended_threads()

    def conclusion(self, further_reasons: list[str]) -> TraceChunk:
        """The last chunk, which says what the tracer could not see."""
        reasons = [*self.facts.reasons_for_unseen_calls(), *further_reasons]
        lost = self._folder.lost_calls
        if lost.unwritten > self._lost_before.unwritten:
            place = os.path.dirname(self._folder.path)
            reasons.append(f"the tracer could not record all calls: it needs room in {place}, and a file descriptor")
        if lost.missed > self._lost_before.missed:
            reasons.append(
                "the tracer missed calls, such as those of a signal handler or of a BLAS that was bound late"
            )
        return TraceChunk(
            [],
            *NO_CALLS,
            [(0, UNSEEN_CALLS.of(reason=reason)) for reason in reasons],
            self._folder.clock_ns(),
            is_last=True,
        )

    def close(self) -> None:
        self._sites.close()

    def add_library(self, library: Library, pid: int | None) -> None:
        if (library, pid) not in self._announced:
            self._announced.add((library, pid))
            self._new_events.append(library.banner)

    def add_kind(self, kind: CallKind, symbol: str, is_in_table: bool) -> int:
        number = self._number_for(kind)
        if not is_in_table:
            self._blind_spots[number] = f"{symbol} is not in the tracer's table, so its calls have no shape and no time"
        elif kind.shape == UNKNOWN_PLAN:
            self._blind_spots[number] = (
                f"{symbol} ran a plan that the tracer did not see being made, so it has no shape"
            )
        return number

    def _number_for(self, kind: CallKind) -> int:
        self._new_kinds.append(kind)
        self._kind_count += 1
        return self._kind_count - 1

    def _find_threads(self, epoch_folder: str) -> None:
        for name in sorted(os.listdir(epoch_folder)):
            stem = os.path.join(epoch_folder, name.removesuffix(".0"))
            if name.endswith(".0") and stem not in self._threads:
                segments = SegmentReader(stem, removes_files=self._folder.is_read_live)
                self._threads[stem] = TracedThread(segments, self._sites, self)

    def _forget_ended_threads(self) -> None:
        for stem, thread in list(self._threads.items()):
            if thread.has_ended and not thread.has_more:
                with suppress(FileNotFoundError):
                    thread.segments.leave_segment()
                cost_ns, samples = thread.segments.cost
                self._cost_ns += cost_ns
                self._cost_samples += samples
                del self._threads[stem]

    def _waiting_marker_ns(self) -> int:
        """The stamp of the first marker that must wait for an open call. None waits if the program would have to."""
        stamps_ns = []
        for caller in self._threads.values():
            start_ns = caller.segments.open_since_ns
            if start_ns is not None and start_ns > self._last_marker_ns and not caller.has_ended:
                others = (thread for thread in self._threads.values() if thread is not caller)
                stamps_ns += [thread.first_marker_after(start_ns) for thread in others]
        first_ns = min(filter(None, stamps_ns), default=None)
        if first_ns is None or any(thread.segments.has_backlog for thread in self._threads.values()):
            return _END_OF_TIME
        return first_ns

    def _trace_chunk_before(self, stamp_ns: int) -> TraceChunk:
        taken = [thread.take_before(stamp_ns) for thread in self._threads.values()]
        runs = [calls for calls, _ in taken if calls.kind_numbers]
        printed: list[Printed] = sorted((line for _, lines in taken for line in lines), key=lambda line: line.stamp_ns)
        logged_calls, stamped_events = self._printed_lines.read(printed) if printed else ([], [])
        self._last_marker_ns = max(
            (line.stamp_ns for line in printed if not line.is_of_mkl), default=self._last_marker_ns
        )

        calls, order_ns = _joined(runs, logged_calls)
        is_mixed = len(runs) + bool(logged_calls) > 1
        if is_mixed and (stamped_events or self._needs_order):
            order = int_array(sorted(range(len(order_ns)), key=order_ns.__getitem__))
            calls, order_ns = Calls._make(take(column, order) for column in calls), take(order_ns, order)

        opening = [*self._new_events, *self._sites.take_source_lines(), *self._blind_spots_among(calls)]
        events = [(0, event) for event in opening]
        events += [(bisect_left(order_ns, stamp_ns), event) for stamp_ns, event in stamped_events]
        new_kinds, self._new_kinds, self._new_events = self._new_kinds, [], []
        return TraceChunk(new_kinds, *calls, events)

    def _blind_spots_among(self, calls: Calls) -> list[Diagnostic]:
        called = self._blind_spots.keys() & calls.kind_numbers.tolist() if self._blind_spots else set()
        return [
            UNSEEN_CALLS.of(reason=reason) for reason in sorted({self._blind_spots.pop(number) for number in called})
        ]


def _joined(runs: list[Calls], logged: list[LoggedCall]) -> tuple[Calls, IntArray]:
    """All the calls, and for each the time that decides its place."""
    order_ns = [run.starts_ns for run in runs]
    if logged:
        columns = [(call.kind_number, call.start_ns, call.time_ns) for call in logged]
        runs = [*runs, Calls._make(map(int_array, zip(*columns)))]
        order_ns.append(int_array(call.stamp_ns for call in logged))
    if len(runs) <= 1:
        return (runs[0], order_ns[0]) if runs else (NO_CALLS, NO_CALLS.starts_ns)
    return Calls._make(from_bytes(b"".join(column)) for column in zip(*runs)), from_bytes(b"".join(order_ns))
