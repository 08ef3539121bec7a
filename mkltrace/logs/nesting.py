"""Count the time of a nested call once.

A library prints a call when it returns, so the line of an outer call follows those of the calls inside it:

    MKL_VERBOSE SGEMM(T,N,300,500,700,...) 4.10ms CNR:OFF
    mkldnn_verbose,exec,inner_product,gemm:blas,forward_inference,...,4.18

Both are calls, but the outer one keeps only the 0.08 ms that were its own. No line says what is inside what, so a call
is taken to enclose those just before it that are of the kind it makes, and fit in its time.
"""

from array import array
from collections import Counter, defaultdict, deque
from enum import Enum
from itertools import repeat
from typing import NamedTuple

from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.sections import ONEDNN
from mkltrace.routines.onednn import OneDnnRoutine

_MAX_INNER_CALLS = 20_000  # of one outer call


class _Kind(Enum):
    MKL_CALL = 1
    PRIMITIVE = 2
    PARTITION = 3  # of a oneDNN graph
    OTHER = 4


class _Role(NamedTuple):
    kind: _Kind
    makes: _Kind | None  # the kind of the calls that it may enclose
    thread: int | None


class _Call(NamedTuple):
    role: _Role
    time_ns: int  # with that of the calls inside it
    stamp_ns: int


class Nesting:
    """For one source. A log without outer calls costs nothing: calls are looked at only once one turns up."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._roles: dict[int, _Role] = {}
        self._backlog: deque[Batch] = deque()  # not looked at so far
        self._backlog_size = 0
        self._recent_by_rank: defaultdict[int | None, deque[_Call]] = defaultdict(
            lambda: deque(maxlen=_MAX_INNER_CALLS)
        )

    def with_own_times(self, batch: Batch) -> Batch:
        has_onednn = bool(self._catalog.ids_by_section[ONEDNN])
        if not (has_onednn and any(self._role_of(tally_id).makes for tally_id in batch.distinct_ids)):
            self._add_to_backlog(batch)
            return batch

        while self._backlog:
            self._follow(self._backlog.popleft())
        self._backlog_size = 0
        return self._follow(batch)

    def _add_to_backlog(self, batch: Batch) -> None:
        if batch.size:
            self._backlog.append(batch._replace(events=[]))
            self._backlog_size += batch.size
        while self._backlog and self._backlog_size - self._backlog[0].size >= _MAX_INNER_CALLS:
            self._backlog_size -= self._backlog.popleft().size
            self._recent_by_rank.clear()

    def _follow(self, batch: Batch) -> Batch:
        tally_ids = array("q", batch.tally_ids.tobytes())
        times_ns = array("q", batch.times_ns.tobytes())
        calls = zip(batch.tally_ids, batch.times_ns, batch.stamps_ns or repeat(MISSING), batch.call_ranks())
        for index, (tally_id, time_ns, stamp_ns, rank) in enumerate(calls):
            call = _Call(self._role_of(tally_id), time_ns, stamp_ns)
            recent = self._recent_by_rank[rank]
            if call.role.makes and (inner_ns := _take_inner_calls(call, recent)):
                shape, context = self._catalog[tally_id]
                tally_ids[index] = self._catalog.id_of(shape, context._replace(encloses=True))
                times_ns[index] = time_ns - inner_ns
            recent.append(call)
        return batch._replace(
            tally_ids=memoryview(tally_ids), times_ns=memoryview(times_ns), distinct_ids=list(set(tally_ids))
        )

    def _role_of(self, tally_id: int) -> _Role:
        if tally_id not in self._roles:
            shape, context = self._catalog[tally_id]
            implementation = context.implementation or ""
            if shape.routine.library == "mkl":
                kind, makes = _Kind.MKL_CALL, None
            elif not isinstance(shape.routine, OneDnnRoutine):
                kind, makes = _Kind.OTHER, None
            elif shape.routine.is_partition:
                kind, makes = _Kind.PARTITION, _Kind.PRIMITIVE
            else:
                calls_mkl = "blas" in implementation or "mkl" in implementation  # gemm:blas
                kind, makes = _Kind.PRIMITIVE, _Kind.MKL_CALL if calls_mkl else None
            self._roles[tally_id] = _Role(kind, makes, context.thread)
        return self._roles[tally_id]


def _take_inner_calls(outer: _Call, recent: deque[_Call]) -> int:
    """Remove those that ran inside it, and return how long they took. Their threads ran side by side."""
    ns_by_thread: Counter[int | None] = Counter()
    while recent and recent[-1].role.kind is outer.role.makes:
        inner = recent[-1]
        started_earlier = MISSING != inner.stamp_ns < outer.stamp_ns
        thread_ns = ns_by_thread[inner.role.thread] + max(inner.time_ns, 0)
        if started_earlier or thread_ns > outer.time_ns:
            break
        ns_by_thread[inner.role.thread] = thread_ns
        recent.pop()
    return max(ns_by_thread.values(), default=0)
