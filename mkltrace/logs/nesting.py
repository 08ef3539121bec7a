"""Count the time of a nested call once.

A library prints a call when it returns, so the line of an outer call follows those of the calls inside it:

    MKL_VERBOSE SGEMM(T,N,300,500,700,...) 4.10ms CNR:OFF
    mkldnn_verbose,exec,inner_product,gemm:blas,forward_inference,...,4.18

Both are calls, but the outer one keeps only the 0.08 ms that were its own. No line says what is inside what, so a call
is taken to enclose those just before it that are of the kind it makes and fit in its time, with no marker between.

A partition may give each thread primitives of its own. Their lines name no thread, and their times add up to several
times the partition's. So each keeps its time divided by the threads, like a primitive that had them all.
"""

import math
from array import array
from collections import Counter, defaultdict, deque
from enum import Enum
from itertools import repeat, takewhile
from typing import NamedTuple

from mkltrace.arrays import distinct
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.diagnostics import SIDE_BY_SIDE, Diagnostic
from mkltrace.model.events import Banner, Marker
from mkltrace.model.sections import ONEDNN
from mkltrace.model.shape import Context, Routine
from mkltrace.routines.onednn import OneDnnRoutine

_REACH = (
    100_000  # how far an inner call may precede its outer one. Lines and calls both count, as a line may hold many.
)
_ROUNDING = 0.005  # MKL prints 1.005 ms as 1.01ms


class _Kind(Enum):
    MKL_PRODUCT = 1
    PRIMITIVE = 2
    PARTITION = 3  # of a oneDNN graph
    OTHER = 4


class _Role(NamedTuple):
    """What the calls of one tally can enclose, and be enclosed by."""

    kind: _Kind
    makes: _Kind | None  # the kind of the calls that it may enclose
    thread: int | None
    is_decomposed: bool = False  # each thread runs its own primitives, such as those of one head of attention


class _RecentCall(NamedTuple):
    role: _Role
    tally_id: int
    time_ns: int  # with that of the calls inside it
    stamp_ns: int
    position: int  # the lines and calls before it
    own_times_ns: "array[int]"  # of its batch
    row: int


class _Pending(NamedTuple):
    """A batch whose calls may yet turn out to be inside a later one."""

    batch: Batch
    calls_before: int

    @property
    def end(self) -> int:
        return self.batch.first_line + self.batch.line_count + self.calls_before + self.batch.size


class Nesting:
    """Finds the nested calls of one source. Batches stay unread in a backlog until an outer call turns up."""

    def __init__(self, catalog: Catalog, can_wait: bool) -> None:
        """Unless batches can wait for the end of a partition, its primitives keep the times of their own threads."""
        self._catalog = catalog
        self._can_wait = can_wait
        self._roles: dict[int, _Role] = {}
        self._call_count = 0
        self._backlog: deque[_Pending] = deque()  # not looked at so far
        self._waiting: deque[_Pending] = deque()  # not given out so far; it ends with the backlog
        self._recent_by_rank: defaultdict[int | None, deque[_RecentCall]] = defaultdict(deque)
        self._threads: int | None = None  # by oneDNN's last banner

    def with_own_times(self, batch: Batch) -> list[Batch]:
        """Take the next batch. Return those that are ready, with the time of each nested call counted once."""
        pending = _Pending(batch, self._call_count)
        self._call_count += batch.size
        has_onednn = bool(self._catalog.ids_by_section[ONEDNN])
        if not has_onednn:
            self._threads = _threads_after(batch, self._threads)
        if has_onednn or batch.size or batch.markers.kind_ids:  # a live program's own lines each make a batch
            self._backlog.append(pending if has_onednn else pending._replace(batch=batch._replace(events=[])))
        self._waiting.append(pending)
        if has_onednn and any(self._role_of(tally_id).makes for tally_id in distinct(batch.tally_ids)):
            self._follow_backlog()

        horizon = pending.end - _REACH
        while self._backlog and self._backlog[0].end < horizon:
            self._threads = _threads_after(self._backlog.popleft().batch, self._threads)
        self._forget_calls_up_to(horizon)
        may_change = has_onednn and self._can_wait and not batch.ends_source
        ready = []
        while self._waiting and not (may_change and self._waiting[0].end >= horizon):
            ready.append(self._waiting.popleft().batch)
        return ready

    def _follow_backlog(self) -> None:
        followed = [each._replace(batch=self._follow(each)) for each in self._backlog]
        self._backlog.clear()
        for from_end in range(1, min(len(followed), len(self._waiting)) + 1):
            self._waiting[-from_end] = followed[-from_end]

    def _follow(self, pending: _Pending) -> Batch:
        batch = pending.batch
        tally_ids = array("q", batch.tally_ids.tobytes())
        times_ns = array("q", batch.times_ns.tobytes())
        stamps_ns = batch.stamps_ns or repeat(MISSING)
        calls = zip(batch.tally_ids, batch.times_ns, stamps_ns, batch.call_ranks(), batch.call_lines())
        markers_by_call = batch.markers.by_next_call()
        banners = _thread_counts_in(batch)
        notes: dict[Diagnostic, int] = {}
        for row, (tally_id, time_ns, stamp_ns, rank, line) in enumerate(calls):
            self._forget_calls_before(markers_by_call.get(row, []))
            while banners and banners[0][0] <= line:
                _, self._threads = banners.popleft()
            position = line + pending.calls_before + row
            call = _RecentCall(self._role_of(tally_id), tally_id, time_ns, stamp_ns, position, times_ns, row)
            recent = self._recent_by_rank[rank]
            if call.role.makes and recent:
                inner, threads = _take_inner_calls(call, recent, self._threads)
                shape, context = self._catalog[tally_id]
                if inner_ns := _time_of_busiest_thread(inner, threads):
                    tally_ids[row] = self._catalog.id_of(shape, context._replace(encloses=True))
                    times_ns[row] = max(time_ns - inner_ns, 0)
                if threads > 1:
                    notes[self._share_time(inner, threads, shape.name)] = line
            recent.append(call)
        self._forget_calls_before(markers_by_call.get(batch.size, []))
        self._threads = _threads_after(batch, self._threads)
        events = sorted([*batch.events, *((line, note) for note, line in notes.items())], key=lambda each: each[0])
        return batch._replace(tally_ids=memoryview(tally_ids), times_ns=memoryview(times_ns), events=events)

    def _share_time(self, primitives: list[_RecentCall], threads: int, outer_name: str) -> Diagnostic:
        """Give primitives that ran side by side their share of the wall time, and return the note that says so."""
        if not self._can_wait:
            return SIDE_BY_SIDE.of(name=outer_name, consequence="Their times add up to more than its wall time")
        for primitive in primitives:
            primitive.own_times_ns[primitive.row] //= threads
        consequence = "Each counts with its logged time divided by the threads, so that they add up to its wall time"
        return SIDE_BY_SIDE.of(name=outer_name, consequence=consequence)

    def _forget_calls_before(self, markers: list[Marker]) -> None:
        for marker in markers:
            self._recent_by_rank.pop(marker.rank, None)

    def _forget_calls_up_to(self, position: int) -> None:
        for rank, recent in list(self._recent_by_rank.items()):
            while recent and recent[0].position < position:
                recent.popleft()
            if not recent:
                del self._recent_by_rank[rank]

    def _role_of(self, tally_id: int) -> _Role:
        if tally_id not in self._roles:
            shape, context = self._catalog[tally_id]
            self._roles[tally_id] = _role(shape.routine, context)
        return self._roles[tally_id]


def _thread_counts_in(batch: Batch) -> deque[tuple[int, int]]:
    """Return the line and the number of threads of each banner that tells one, as only oneDNN's do."""
    return deque((line, event.threads) for line, event in batch.events if isinstance(event, Banner) and event.threads)


def _threads_after(batch: Batch, before: int | None) -> int | None:
    counts = _thread_counts_in(batch)
    return counts[-1][1] if counts else before


def _role(routine: Routine, context: Context) -> _Role:
    if not isinstance(routine, OneDnnRoutine):
        is_mkl_product = routine.logged_by == "mkl" and ("GEMM" in routine.name or "GEMV" in routine.name)
        return _Role(_Kind.MKL_PRODUCT if is_mkl_product else _Kind.OTHER, makes=None, thread=context.thread)
    if routine.is_partition:
        # The kernel is sdp_decomp_kernel_t, but older versions name none.
        is_decomposed = "decomp" in context.implementation if context.implementation else routine.name in ("sdp", "mha")
        return _Role(_Kind.PARTITION, _Kind.PRIMITIVE, thread=None, is_decomposed=is_decomposed and context.is_on_a_cpu)
    implementation = context.implementation or ""
    calls_mkl = "blas" in implementation or "mkl" in implementation  # gemm:blas
    return _Role(_Kind.PRIMITIVE, makes=_Kind.MKL_PRODUCT if calls_mkl else None, thread=None)


def _take_inner_calls(
    outer: _RecentCall, recent: deque[_RecentCall], thread_limit: int | None
) -> tuple[list[_RecentCall], int]:
    """Remove the calls that ran inside `outer`. Return them, and on how many threads that their lines do not tell."""
    inner, threads = _calls_that_fit(outer, recent, threads=1), 1
    if outer.role.is_decomposed and outer.time_ns > 0:
        if outer.stamp_ns != MISSING:
            inner = _calls_that_fit(outer, recent, math.inf)
        else:
            candidates = _calls_that_fit(outer, recent, thread_limit or math.inf)
            inner = max(inner, _repeated(candidates, times=thread_limit or 2), key=len)
        threads = math.ceil(sum(call.time_ns for call in inner) / (outer.time_ns * (1 + _ROUNDING)))
        if thread_limit and _repeated(inner, times=thread_limit):
            threads = max(threads, thread_limit)
    for _ in inner:
        recent.pop()
    return inner, max(threads, 1)


def _calls_that_fit(outer: _RecentCall, recent: deque[_RecentCall], threads: float) -> list[_RecentCall]:
    """Return the last calls, the latest first, as far as so many threads could have made them inside `outer`."""
    room_ns = outer.time_ns * (1 + _ROUNDING)
    ns_by_thread: Counter[int | None] = Counter()
    fitting = []
    for call in reversed(recent):
        if call.role.kind is not outer.role.makes or call.position < outer.position - _REACH:
            break
        started_earlier = call.stamp_ns != MISSING and call.stamp_ns < outer.stamp_ns
        ns_by_thread[call.role.thread] += max(call.time_ns, 0)
        if started_earlier or call.time_ns > room_ns or ns_by_thread[call.role.thread] > threads * room_ns:
            break
        fitting.append(call)
    return fitting


def _repeated(calls: list[_RecentCall], times: int) -> list[_RecentCall]:
    """Return the calls before the first that is too rare for each thread to have made one."""
    counts = Counter(call.tally_id for call in calls)
    return list(takewhile(lambda call: counts[call.tally_id] >= times, calls))


def _time_of_busiest_thread(calls: list[_RecentCall], untold_threads: int) -> int:
    ns_by_thread: Counter[int | None] = Counter()
    for call in calls:
        ns_by_thread[call.role.thread] += max(call.time_ns, 0) // untold_threads
    return max(ns_by_thread.values(), default=0)
