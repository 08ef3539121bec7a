"""Tally the calls of one section, and keep its slowest."""

from array import array
from collections.abc import Iterable
from heapq import nlargest

from mkltrace.model.profile import Profile, SlowCall
from mkltrace.model.tally import Tally
from mkltrace.pipeline.batch import Batch, Kind
from mkltrace.scanner import NONE, Accumulator, as_column


def aggregate(batches: Iterable[Batch], profile: Profile, section: str) -> None:
    accumulator, slowest = Accumulator(), _Slowest(profile.slowest_limit)
    kinds: list[Kind] = []  # by slot
    slots = array("q")  # by id
    for batch in batches:
        own_ids = batch.kinds.ids_by_section.get(section)
        if not (own_ids and batch.ids):
            continue
        slots.extend([NONE] * (len(batch.kinds.by_id) - len(slots)))
        for kind_id in own_ids[len(kinds) :]:
            slots[kind_id] = len(kinds)
            kinds.append(batch.kinds.by_id[kind_id])
        candidates = accumulator.fold(slots, batch.ids, batch.times, slowest.bar_ns(batch))
        if candidates:
            slowest.add(batch, as_column(candidates))
    new = tuple.__new__  # twice as quick as the constructor, which a million shapes notice
    profile.tallies += [new(Tally, kind + row) for kind, row in zip(kinds, accumulator.drain()) if row[0]]
    profile.slowest += slowest.calls


class _Slowest:
    def __init__(self, limit: int) -> None:
        self.calls: list[SlowCall] = []
        self._limit = limit
        self._last: SlowCall | None = None  # of a full list, when it was last sorted

    def bar_ns(self, batch: Batch) -> int:
        """What a call of this batch must exceed to be in with a chance. Ties go to the earlier name and line."""
        last = self._last
        if last is None:
            return NONE
        return last.time_ns - ((batch.source, batch.first_line + batch.lines[0]) <= (last.source, last.line))

    def add(self, batch: Batch, candidates: Iterable[int]) -> None:
        for index in nlargest(self._limit, candidates, key=batch.times.__getitem__):
            shape, context = batch.kinds.by_id[batch.ids[index]]
            line = batch.first_line + batch.lines[index]
            self.calls.append(SlowCall(shape, batch.times[index], batch.source, line, context.region))
        if len(self.calls) >= self._limit + self._limit // 2:  # a long list is sorted only now and then
            self.calls = sorted(self.calls, key=SlowCall.sort_key)[: self._limit]
            self._last = self.calls[-1]
