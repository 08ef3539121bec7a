"""Tally the calls of one section, and keep its slowest."""

from array import array
from collections.abc import Iterable
from heapq import nlargest

from mkltrace import scanner
from mkltrace.batch import Batch, Kinds
from mkltrace.model.profile import Profile, SlowCall
from mkltrace.model.tally import Tally
from mkltrace.scanner import NONE, as_column


def aggregate(batches: Iterable[Batch], profile: Profile, section: str) -> None:
    accumulator, slowest = scanner.Accumulator(), _Slowest(profile.slowest_limit)
    kinds, slots, known = Kinds(), array("q"), 0  # a slot for each id of this section, in their order
    for batch in batches:
        kinds = batch.kinds
        own_ids = kinds.ids_by_section[section]
        if not (own_ids and batch.ids):
            continue
        slots += array("q", [NONE]) * (len(kinds) - len(slots))
        for slot, kind_id in enumerate(own_ids[known:], known):
            slots[kind_id] = slot
        known = len(own_ids)
        if candidates := accumulator.fold(slots, batch.ids, batch.times, slowest.bar_ns(batch)):
            slowest.add(batch, as_column(candidates))
    own_ids = kinds.ids_by_section[section]
    heads = zip(map(kinds.shapes.__getitem__, own_ids), map(kinds.contexts.__getitem__, own_ids))
    profile.tallies += accumulator.drain(heads, Tally)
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
            shape, context = batch.kinds[batch.ids[index]]
            line = batch.first_line + batch.lines[index]
            self.calls.append(SlowCall(shape, batch.times[index], batch.source, line, context.region))
        if len(self.calls) >= self._limit + self._limit // 2:  # a long list is sorted only now and then
            self.calls = sorted(self.calls, key=SlowCall.sort_key)[: self._limit]
            self._last = self.calls[-1]
