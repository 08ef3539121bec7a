"""Gather what all the traced threads record, and what comes on the program's stdout, into one series of chunks.

A call is in the region of the markers that were printed before it started, by whatever thread or process. So the
threads are read in rounds. Each round ends at a time before which all of them have been read. A call is
written when it returns, so a marker also waits for the calls that other threads had open at its time.
"""

import os
import time
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from heapq import nsmallest
from typing import NamedTuple, Protocol

from mkltrace.arrays import from_bytes, int_array, take
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.events import Event, SeenBy
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import LOG, RunningCall
from mkltrace.model.shape import Context, library_of
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.tracer import diagnostics
from mkltrace.tracer.batches import ONLY_LOGS
from mkltrace.tracer.facts import Facts, why_shut_out
from mkltrace.tracer.folder import Folder, LostCalls, Wants
from mkltrace.tracer.libraries import Library
from mkltrace.tracer.printed import OrderedCalls, OrderedEvent, PrintedLines
from mkltrace.tracer.rivals import Rivals
from mkltrace.tracer.segments import SegmentReader
from mkltrace.tracer.shapes import UNKNOWN_PLAN
from mkltrace.tracer.sites import Sites
from mkltrace.tracer.switching import Reach
from mkltrace.tracer.threads import NO_CALLS, Calls, Printed, TracedThread, is_running

_END_OF_TIME = 2**62
_FEW_LOGGED_CALLS = 0.01  # of all. Each costs tens of times what a traced call does.


class Stdout(Protocol):
    """The program's stdout, as `run` reads it."""

    @property
    def is_full(self) -> bool:
        """Whether the program has to wait until some is taken."""

    def take_before(self, clock_ns: int, waits: bool) -> list[tuple[int, bytes | memoryview]]:
        """Return the whole lines that came before then, in blocks, each with the monotonic clock of its arrival."""


class Request(NamedTuple):
    """What is to be made of the records."""

    wants: Wants
    options: IngestOptions = IngestOptions()
    needs_order: bool = False  # else the calls of different threads are put in order only around markers


class Recording:
    def __init__(
        self, folder: Folder | None, facts: Facts, sites: Sites, request: Request, stdout: Stdout | None = None
    ) -> None:
        """Without a folder there is no tracer, and only stdout is read."""
        self.facts = facts
        self._folder = folder
        self._origin_ns = folder.origin_ns if folder else time.monotonic_ns()
        self._lost_before = folder.lost_calls if folder else LostCalls()  # by earlier captures
        self._request = request
        self._sites = sites
        self._stdout = stdout
        self._threads: dict[str, TracedThread] = {}  # by the stem of their files
        self._next_stamps_ns: dict[TracedThread, int] = {}  # of those that have records at hand
        self._printers: set[TracedThread] = set()  # that have a marker at hand
        self._cost_ns = self._cost_samples = self._call_count = 0
        self.open_starts_ns: set[int] = set()  # the monotonic clock at the start of each call that never returned
        self._last_marker_ns = -1  # that has been handed on
        self._lets_markers_wait = True

        self._has_only_logs = not folder or Wants.LOGS_IN_ORDER in request.wants
        line_options = IngestOptions(phase=request.options.phase, max_shapes=request.options.max_shapes)
        self._printed_lines = PrintedLines(line_options, self._number_for, facts.stdout, not self._has_only_logs)

        self._reaches = array("q")  # by the number of a kind
        self._kinds: list[CallKind] = []  # likewise
        self._new_kinds: list[CallKind] = []
        self._new_events: list[Event] = []
        self._announced: set[tuple[Library, int | None]] = set()
        self._if_called: dict[int, Diagnostic] = {}  # by the number of a kind
        self._rivals = Rivals(self._number_for)
        self._said: set[Diagnostic] = set()

    @property
    def call_cost_ns(self) -> int | None:
        """The mean cost of a sample of the traced calls, or None if it is not typical. Known once all is read."""
        if not self._cost_samples or self._printed_lines.call_count > _FEW_LOGGED_CALLS * self._call_count:
            return None
        return self._cost_ns // self._cost_samples

    @property
    def has_running_processes(self) -> bool:
        """Whether a process that has recorded something is still running."""
        return any(map(is_running, self._processes()))

    @property
    def thread_count(self) -> int:
        return len(self._threads)

    def opening(self) -> TraceChunk:
        return TraceChunk([], *NO_CALLS, [(0, ONLY_LOGS)] if self._has_only_logs else [], clock_ns=0)

    def read(self, epoch_folders: list[str], is_last_chance: bool) -> Iterator[TraceChunk]:
        """Yield all that has been recorded since the last time."""
        clock_ns = self._clock_ns()
        for folder in epoch_folders:
            self._look_into(folder)
        if is_last_chance and self._folder:
            self.facts.add_lines(self._folder.spare_facts(self._lost_before.spare_size))
        end_ns = _END_OF_TIME if is_last_chance else clock_ns
        exited = {process for process in self._processes() if not is_running(process)}

        # Threads may be thousands, and rounds as many. So a round reads only those that held the last one back.
        known_until_ns = dict.fromkeys(self._threads.values(), -1)
        reached_ns = -1
        while reached_ns < end_ns:
            for thread in [thread for thread, until_ns in known_until_ns.items() if until_ns <= reached_ns]:
                known_until_ns[thread] = thread.read_up_to(end_ns, is_last_chance or thread.process in exited)
                self._note_records_of(thread)
            if self._lets_markers_wait and not is_last_chance:
                end_ns = min(end_ns, self._waiting_marker_ns())
            reached_ns = min(end_ns, min(known_until_ns.values(), default=end_ns))
            yield self._trace_chunk_before(reached_ns)._replace(clock_ns=min(reached_ns, clock_ns))
        self._forget_ended_threads()

    def read_in_a_fork(self, epoch_folders: list[str]) -> list[TraceChunk]:
        """Return what is left to read, even behind a marker that waits. The real reader loses none of it."""
        self._stdout, self._lets_markers_wait = None, False
        self._sites.after_fork()
        for thread in self._threads.values():
            thread.segments.removes_files = False
        return list(self.read(epoch_folders, is_last_chance=False))

    def running_calls(self) -> list[RunningCall]:
        """Return the calls that are under way, the longest first."""
        calls = []
        for number, start_ns in filter(None, (thread.open_call() for thread in self._threads.values())):
            shape, context, rank = self._kinds[number]
            place = context.site, rank, context.process, context.thread
            calls.append(RunningCall(shape, library_of(shape, context), max(self._clock_ns() - start_ns, 0), *place))
        return sorted(calls, key=RunningCall.longest_first)

    def interim_conclusion(self, further: list[Diagnostic]) -> TraceChunk:
        """Return the last chunk of a snapshot, which says only what is certain already."""
        events: list[Event] = [*self.facts.diagnostics_so_far(), *further]
        if self._printed_lines.call_count:
            events.append(SeenBy(LOG))
        return TraceChunk([], *NO_CALLS, [(0, event) for event in events], self._clock_ns(), is_last=True)

    def conclusion(self, further: list[Diagnostic], end_clock_ns: int | None = None) -> TraceChunk:
        """Return the last chunk, which says what could not be seen. The trace ends now, or by that monotonic clock."""
        events: list[Event] = [*self.facts.diagnostics(), *self.facts.switch_diagnostics(), *further]
        if self._folder:
            lost = self._folder.lost_calls
            if lost.unwritten > self._lost_before.unwritten and not diagnostics.FOLDER_REMOVED.is_among(self._said):
                error, place = self._folder.write_error, os.path.dirname(self._folder.path)
                no_room = diagnostics.NO_ROOM.of(folder=place, reason=os.strerror(error))
                events.append(why_shut_out("a process", error) or no_room)
            if lost.missed > self._lost_before.missed:
                events.append(diagnostics.MISSED_CALLS.of())
        if self._printed_lines.has_sparse_calls_beside_threads(self.facts.has_static_mkl):
            events.append(diagnostics.SPARSE_THREADS.of())
        has_mkl = self.facts.has_shared_mkl or self.facts.has_static_mkl
        if self._printed_lines.call_count or (has_mkl and Wants.MKL_LOG in self._request.wants):
            events.append(SeenBy(LOG))
        clock_ns = self._clock_ns() if end_clock_ns is None else end_clock_ns - self._origin_ns
        return TraceChunk([], *NO_CALLS, [(0, event) for event in events], clock_ns, is_last=True)

    def close(self) -> None:
        self._sites.close()

    def add_library(self, library: Library, pid: int | None) -> None:
        if (library, pid) not in self._announced:
            self._announced.add((library, pid))
            self._new_events.append(library.banner)

    def add_kind(self, kind: CallKind, library: Library, symbol: str, is_in_table: bool) -> int:
        number = self._number_for(kind)
        self._reaches[number] = library.reach
        self._rivals.add_kind(number, kind, library)
        if not is_in_table:
            has_log = kind.context.library == "mkl" and Wants.MKL_LOG in self._request.wants
            cause = diagnostics.UNLOGGED_ROUTINE if has_log else diagnostics.UNKNOWN_ROUTINE
            self._if_called[number] = cause.of(symbol=symbol)
        elif kind.shape == UNKNOWN_PLAN:
            self._if_called[number] = diagnostics.UNSEEN_PLAN.of(symbol=symbol)
        return number

    def _processes(self) -> set[int]:
        """Return each once, as the kernel goes through all the threads of a process to tell its state."""
        return {thread.process for thread in self._threads.values() if thread.process is not None}

    def _clock_ns(self) -> int:
        return time.monotonic_ns() - self._origin_ns

    def _number_for(self, kind: CallKind) -> int:
        self._kinds.append(kind)
        self._new_kinds.append(kind)
        self._reaches.append(Reach.NONE)
        return len(self._reaches) - 1

    def _look_into(self, epoch_folder: str) -> None:
        """Read its facts, and find its new threads."""
        try:
            self.facts.read(epoch_folder)
            names = sorted(os.listdir(epoch_folder))
        except FileNotFoundError:
            self._new_events.append(diagnostics.FOLDER_REMOVED.of(folder=os.path.dirname(epoch_folder)))
            return
        for name in names:
            stem = os.path.join(epoch_folder, name.removesuffix(".0"))
            if name.endswith(".0") and stem not in self._threads:
                segments = SegmentReader(stem, removes_files=self._stdout is not None)
                self._threads[stem] = TracedThread(segments, self._sites, self)

    def _note_records_of(self, thread: TracedThread) -> None:
        self._next_stamps_ns.pop(thread, None)
        self._printers.discard(thread)
        if thread.has_more:
            self._next_stamps_ns[thread] = thread.next_stamp_ns
        if thread.first_marker_after(-1) is not None:
            self._printers.add(thread)

    def _forget_ended_threads(self) -> None:
        for stem, thread in list(self._threads.items()):
            if thread.has_ended and not thread.has_more:
                if (since_ns := thread.segments.open_since_ns) is not None:
                    self.open_starts_ns.add(self._origin_ns + since_ns)
                thread.segments.leave_segment()
                cost_ns, samples = thread.segments.cost
                self._cost_ns += cost_ns
                self._cost_samples += samples
                del self._threads[stem]

    def _waiting_marker_ns(self) -> int:
        """Return the stamp of the first marker that must wait for an open call, unless the program would wait too."""
        if not self._printers:
            return _END_OF_TIME
        starts_ns = {thread: thread.segments.open_since_ns or -1 for thread in self._threads.values()}
        callers = (
            each for each, start_ns in starts_ns.items() if start_ns > self._last_marker_ns and not each.has_ended
        )
        earliest = nsmallest(2, callers, key=starts_ns.__getitem__)  # one of them is not the printer itself
        pairs = ((printer, caller) for printer in self._printers for caller in earliest if caller is not printer)
        stamps_ns = (printer.first_marker_after(starts_ns[caller]) for printer, caller in pairs)
        first_ns = min(filter(None, stamps_ns), default=None)
        if first_ns is None or (self._stdout and self._stdout.is_full):
            return _END_OF_TIME
        if any(thread.segments.has_backlog for thread in self._threads.values()):
            return _END_OF_TIME
        return first_ns

    def _trace_chunk_before(self, stamp_ns: int) -> TraceChunk:
        threads = [thread for thread, next_ns in self._next_stamps_ns.items() if next_ns < stamp_ns]
        taken = [thread.take_before(stamp_ns) for thread in threads]
        for thread in threads:
            self._note_records_of(thread)
        if self.facts.outcomes.switches.target_paths:
            for calls, _ in taken:
                self._add_times_by_reach(calls)
        copies = sorted((line for _, lines in taken for line in lines), key=lambda line: line.stamp_ns)
        logged_runs, ordered_events = self._read_printed(copies, stamp_ns)
        runs = [*(OrderedCalls(self._rivals.marked(calls), calls.starts_ns) for calls, _ in taken), *logged_runs]
        calls, order_ns = _joined(runs, in_order=bool(ordered_events) or self._request.needs_order)
        self._call_count += len(order_ns)

        opening = [*self._new_events, *self._sites.take_source_lines(), *self._diagnostics_of(calls)]
        events = [(0, event) for event in opening]
        events += [(bisect_left(order_ns, event_ns), event) for event_ns, event in ordered_events]
        new_kinds, self._new_kinds, self._new_events = self._new_kinds, [], []
        return TraceChunk(new_kinds, *calls, [(place, event) for place, event in events if self._is_news(event)])

    def _add_times_by_reach(self, calls: Calls) -> None:
        totals_ns = self.facts.outcomes.times_ns
        for reach, time_ns in zip(take(memoryview(self._reaches), calls.kind_numbers), calls.times_ns):
            if time_ns > 0:
                totals_ns[reach] += time_ns

    def _read_printed(self, copies: list[Printed], stamp_ns: int) -> tuple[list[OrderedCalls], list[OrderedEvent]]:
        """Return the calls and the events in these copies, and in what came on stdout before that time."""
        marker_stamps_ns = [line.stamp_ns for line in copies if not line.is_log_output]
        self._last_marker_ns = max(marker_stamps_ns, default=self._last_marker_ns)
        arrivals = self._stdout.take_before(self._origin_ns + stamp_ns, bool(marker_stamps_ns)) if self._stdout else []
        blocks = [
            Printed(clock_ns - self._origin_ns, text, Context(), self.facts.own_rank, flags=0, is_log_output=True)
            for clock_ns, text in arrivals
        ]
        return self._printed_lines.read(copies, blocks, is_last=stamp_ns == _END_OF_TIME)

    def _diagnostics_of(self, calls: Calls) -> list[Diagnostic]:
        called = self._if_called.keys() & calls.kind_numbers.tolist() if self._if_called else set()
        return sorted(self._if_called.pop(number) for number in called)

    def _is_news(self, event: Event) -> bool:
        if not isinstance(event, Diagnostic):
            return True
        is_new = event not in self._said
        self._said.add(event)
        return is_new


def _joined(runs: list[OrderedCalls], in_order: bool) -> OrderedCalls:
    """Return all their calls, in the order of time if that is asked for. Each run is so already."""
    runs = [run for run in runs if run.order_ns]
    if len(runs) <= 1:
        return runs[0] if runs else OrderedCalls(NO_CALLS, NO_CALLS.starts_ns)
    columns = [from_bytes(b"".join(parts)) for parts in zip(*((*run.calls, run.order_ns) for run in runs))]
    if in_order:
        order = int_array(sorted(range(len(columns[-1])), key=columns[-1].__getitem__))
        columns = [take(column, order) for column in columns]
    return OrderedCalls(Calls._make(columns[:-1]), columns[-1])
