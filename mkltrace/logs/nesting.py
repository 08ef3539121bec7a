"""Count the time of a nested call once.

A library prints a call when it returns, so the line of an outer call follows those of the calls inside it:

    MKL_VERBOSE SGEMM(T,N,300,500,700,...) 4.10ms CNR:OFF
    mkldnn_verbose,exec,inner_product,gemm:blas,forward_inference,...,4.18

Both are calls, but the outer one keeps only the 0.08 ms that were its own. No line says what is inside what, so a call
is taken to enclose those just before it that are of the kind it makes and fit in its time, with no marker between.
"""

from array import array
from collections import Counter, defaultdict, deque
from enum import Enum
from itertools import repeat
from typing import NamedTuple

from mkltrace.arrays import distinct
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker
from mkltrace.model.sections import ONEDNN
from mkltrace.model.shape import Context, Routine
from mkltrace.routines.onednn import OneDnnRoutine

_MAX_INNER_CALLS = 20_000  # of one outer call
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


class _RecentCall(NamedTuple):
    role: _Role
    time_ns: int  # with that of the calls inside it
    stamp_ns: int


class Nesting:
    """Finds the nested calls of one source. Batches wait unread in a backlog until an outer call turns up."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._roles: dict[int, _Role] = {}
        self._backlog: deque[Batch] = deque()  # not looked at so far
        self._backlog_size = 0
        self._recent_by_rank: defaultdict[int | None, deque[_RecentCall]] = defaultdict(
            lambda: deque(maxlen=_MAX_INNER_CALLS)
        )

    def with_own_times(self, batch: Batch) -> Batch:
        """Return the batch with the time of each nested call taken off the call that encloses it."""
        has_onednn = bool(self._catalog.ids_by_section[ONEDNN])
        if not (has_onednn and any(self._role_of(tally_id).makes for tally_id in distinct(batch.tally_ids))):
            self._add_to_backlog(batch)
            return batch

        while self._backlog:
            self._follow(self._backlog.popleft())
        self._backlog_size = 0
        return self._follow(batch)

    def _add_to_backlog(self, batch: Batch) -> None:
        self._backlog.append(batch._replace(events=[]) if batch.events else batch)
        self._backlog_size += _weight(batch)
        while self._backlog_size - _weight(self._backlog[0]) >= _MAX_INNER_CALLS:
            self._backlog_size -= _weight(self._backlog.popleft())
            self._recent_by_rank.clear()

    def _follow(self, batch: Batch) -> Batch:
        tally_ids = array("q", batch.tally_ids.tobytes())
        times_ns = array("q", batch.times_ns.tobytes())
        calls = zip(batch.tally_ids, batch.times_ns, batch.stamps_ns or repeat(MISSING), batch.call_ranks())
        markers_by_call = batch.markers.by_next_call()
        for index, (tally_id, time_ns, stamp_ns, rank) in enumerate(calls):
            self._forget_calls_before(markers_by_call.get(index, []))
            call = _RecentCall(self._role_of(tally_id), time_ns, stamp_ns)
            recent = self._recent_by_rank[rank]
            if call.role.makes and (inner_ns := _take_inner_calls(call, recent)):
                shape, context = self._catalog[tally_id]
                tally_ids[index] = self._catalog.id_of(shape, context._replace(encloses=True))
                times_ns[index] = max(time_ns - inner_ns, 0)
            recent.append(call)
        self._forget_calls_before(markers_by_call.get(batch.size, []))
        return batch._replace(tally_ids=memoryview(tally_ids), times_ns=memoryview(times_ns))

    def _forget_calls_before(self, markers: list[Marker]) -> None:
        for marker in markers:
            self._recent_by_rank.pop(marker.rank, None)

    def _role_of(self, tally_id: int) -> _Role:
        if tally_id not in self._roles:
            shape, context = self._catalog[tally_id]
            self._roles[tally_id] = _role(shape.routine, context)
        return self._roles[tally_id]


def _role(routine: Routine, context: Context) -> _Role:
    if not isinstance(routine, OneDnnRoutine):
        is_mkl_product = routine.logged_by == "mkl" and ("GEMM" in routine.name or "GEMV" in routine.name)
        return _Role(_Kind.MKL_PRODUCT if is_mkl_product else _Kind.OTHER, makes=None, thread=context.thread)
    if routine.is_partition:
        return _Role(_Kind.PARTITION, makes=_Kind.PRIMITIVE, thread=None)
    implementation = context.implementation or ""
    calls_mkl = "blas" in implementation or "mkl" in implementation  # gemm:blas
    return _Role(_Kind.PRIMITIVE, makes=_Kind.MKL_PRODUCT if calls_mkl else None, thread=None)


def _weight(batch: Batch) -> int:
    """Return a batch's size in the backlog. An empty one counts too, so that a long silence cannot fill the memory."""
    return max(batch.size, 1)


def _take_inner_calls(outer: _RecentCall, recent: deque[_RecentCall]) -> int:
    """Remove the calls that ran inside `outer`, and return the time that the busiest thread spent in them."""
    ns_by_thread: Counter[int | None] = Counter()
    while recent and recent[-1].role.kind is outer.role.makes:
        inner = recent[-1]
        has_stamp = inner.stamp_ns != MISSING
        started_earlier = has_stamp and inner.stamp_ns < outer.stamp_ns
        thread_ns = ns_by_thread[inner.role.thread] + max(inner.time_ns, 0)
        if started_earlier or thread_ns > outer.time_ns * (1 + _ROUNDING):
            break
        ns_by_thread[inner.role.thread] = thread_ns
        recent.pop()
    return max(ns_by_thread.values(), default=0)
