"""Tally the calls of one section, and keep its slowest."""

from array import array
from collections.abc import Iterable
from heapq import nlargest

from mkltrace import arrays
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.profile import Call, Profile
from mkltrace.model.tally import Tally


def tally_section(batches: Iterable[Batch], profile: Profile, section: str) -> None:
    accumulator = arrays.Accumulator()
    slots = _Slots(section)
    slowest = _Slowest(profile.slowest_limit)
    catalog = None
    for batch in batches:
        if not (batch.size and batch.catalog.ids_by_section[section]):
            continue
        catalog = batch.catalog
        slots.catch_up_with(catalog)
        slow_indexes = accumulator.fold(slots.by_tally_id, batch.tally_ids, batch.times_ns, slowest.bar_ns(batch))
        if slow_indexes:
            slowest.add(batch, arrays.from_bytes(slow_indexes))
    if catalog is not None:
        del slots  # for a million shapes, the tallies need its memory
        ids = catalog.ids_by_section[section]
        shapes_and_contexts = zip(map(catalog.shapes.__getitem__, ids), map(catalog.contexts.__getitem__, ids))
        tallies = accumulator.drain(shapes_and_contexts, Tally)
        tallies[:0] = profile.tallies  # in place, as a copy of a million would be the peak of the memory
        profile.tallies = tallies
        profile.slowest += slowest.calls


class _Slots:
    """The accumulator's slot for each tally id: 0, 1, 2 for the ids of one section, MISSING for all others."""

    def __init__(self, section: str) -> None:
        self.by_tally_id = array("q")
        self._section = section
        self._count = 0

    def catch_up_with(self, catalog: Catalog) -> None:
        new_id_count = len(catalog) - len(self.by_tally_id)
        own_ids = catalog.ids_by_section[self._section]
        new_slots = range(self._count, len(own_ids))
        if len(own_ids) == len(catalog):  # each slot is its id, and to copy those is quicker than to count
            self.by_tally_id += own_ids[self._count :]
        elif len(new_slots) == new_id_count:
            self.by_tally_id.extend(new_slots)
        else:
            self.by_tally_id += array("q", [MISSING]) * new_id_count
            for slot in new_slots:
                self.by_tally_id[own_ids[slot]] = slot
        self._count = len(own_ids)


class _Slowest:
    """The slowest `limit` calls so far, and perhaps some more: a long list is sorted only now and then."""

    def __init__(self, limit: int) -> None:
        self.calls: list[Call] = []
        self._limit = limit
        self._last_kept: Call | None = None  # when the list was last cut to the limit

    def bar_ns(self, batch: Batch) -> int:
        """What a call of this batch must exceed to be in with a chance."""
        last = self._last_kept
        if last is None:
            return MISSING
        wins_a_tie = (batch.source, batch.line_of(0)) <= (last.source, last.line)
        return last.time_ns - 1 if wins_a_tie else last.time_ns

    def add(self, batch: Batch, indexes: Iterable[int]) -> None:
        for index in nlargest(self._limit, indexes, key=batch.times_ns.__getitem__):
            shape, context = batch.catalog[batch.tally_ids[index]]
            time_ns, line = batch.times_ns[index], batch.line_of(index)
            self.calls.append(Call(shape, time_ns, batch.source, line, context.region, context.site, context.library))
        if len(self.calls) >= self._limit + self._limit // 2:
            self.calls = sorted(self.calls, key=Call.slowest_first)[: self._limit]
            self._last_kept = self.calls[-1]
