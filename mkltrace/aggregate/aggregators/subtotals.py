"""Once a pass has too many tallies that differ only in file and rank, keep subtotals of the origins in their place.

Until then `profile.subtotals` is None. Setting it tells placing.py to leave the origins out of further tally ids.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mkltrace import arrays
from mkltrace.aggregate.filters import NO_SINGLE_CALLS_NS
from mkltrace.model.batch import Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.origins import move_calls
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.model.subtotals import (
    OriginLimit,
    RepeatCounter,
    Subtotal,
    Subtotals,
    all_shapes_of,
    is_large,
    subtotals_of,
    with_only,
    without_origin,
)
from mkltrace.model.tally import Tally


def collect_subtotals(batches: Iterable[Batch], profile: Profile, limit: OriginLimit) -> None:
    watch, keys = _RepeatWatch(limit.max_repeats), _Keys(limit)
    source = None
    for batch in batches:
        if profile.subtotals is None:
            if watch.exceeds_limit_after(batch):
                profile.subtotals = Subtotals([], limit.fields)
            continue
        source = source or _Source(batch.source, keys, limit)
        source.add(batch)
        if batch.ends_source:
            profile.subtotals.rows.extend(source.drain())
            source = None
    if source and profile.subtotals is not None:  # a window ended it early
        profile.subtotals.rows.extend(source.drain())


def complete_subtotals(profile: Profile, limit: OriginLimit) -> None:
    """After the pass, treat the calls from before the limit like the rest. Where it fell then makes no difference."""
    if profile.subtotals is not None:
        early = [tally for tally in profile.tallies if tally.context.file is not None]
        profile.subtotals.rows.extend(subtotals_of(early, limit))
        move_calls(profile, without_origin)


class _RepeatWatch:
    """It goes by the catalog, as that is what takes the memory. So calls that a filter leaves out count too."""

    def __init__(self, max_repeats: int) -> None:
        self._max_repeats = max_repeats
        self._origins: set[tuple[str, int | None]] = set()
        self._repeats = RepeatCounter()
        self._next_id = 0

    def exceeds_limit_after(self, batch: Batch) -> bool:
        if len(self._origins) < 2:
            self._origins.update((batch.source, rank) for rank in batch.ranks)
        catalog = batch.catalog
        if len(self._origins) < 2 or len(catalog) <= self._max_repeats:  # most passes need no count
            return False
        for tally_id in range(self._next_id, len(catalog)):
            shape, context = catalog[tally_id]
            if context.file is not None:
                self._repeats.add(shape, context)
        self._next_id = len(catalog)
        return self._repeats.count > self._max_repeats


class _Key(NamedTuple):
    """What the calls of a subtotal share, besides their origin."""

    shape: Shape
    context: Context
    is_ratable: bool


class _Keys:
    """For each tally id, the number of its key and the work of one of its calls."""

    def __init__(self, limit: OriginLimit) -> None:
        self.by_number: list[_Key] = []
        self.number_by_tally_id: list[int] = []
        self.flops_by_tally_id: list[int | None] = []
        self._fields = limit.fields
        self._number_by_key: dict[_Key, int] = {}

    def catch_up_with(self, catalog: Catalog) -> None:
        for tally_id in range(len(self.number_by_tally_id), len(catalog)):
            shape, context = catalog[tally_id]
            kept_context = with_only(self._fields, without_origin(context))
            key = _Key(all_shapes_of(shape.routine), kept_context, context.did_its_work and is_large(shape))
            if key not in self._number_by_key:
                self._number_by_key[key] = len(self.by_number)
                self.by_number.append(key)
            self.number_by_tally_id.append(self._number_by_key[key])
            self.flops_by_tally_id.append(shape.flops if context.did_its_work else None)


class _Source:
    """The subtotals of one source, with a slot of the accumulator for each key in each rank."""

    def __init__(self, name: str, keys: _Keys, limit: OriginLimit) -> None:
        self._name = name
        self._keys = keys
        self._limit = limit
        self._accumulator = arrays.Accumulator()
        self._slots: dict[tuple[int | None, int], int] = {}  # by rank and number of the key
        self._flops: list[int | None] = []  # by slot

    def add(self, batch: Batch) -> None:
        """Python sees each pair of a rank and a tally id once for a batch."""
        self._keys.catch_up_with(batch.catalog)
        pairs, first_calls = arrays.number_rows(batch.tally_ids, batch.rank_ids)
        calls_by_pair = Counter(pairs)
        slots = []
        for pair, call in enumerate(first_calls):
            rank = batch.ranks[batch.rank_ids[call] if batch.rank_ids else 0]
            slots.append(self._add_work(rank, batch.tally_ids[call], calls_by_pair[pair]))
        self._accumulator.fold(arrays.int_array(slots), pairs, batch.times_ns, NO_SINGLE_CALLS_NS)

    def drain(self) -> list[Subtotal]:
        keys = [self._keys.by_number[number] for _, number in self._slots]
        heads = ((key.shape, self._context_of(key, rank)) for key, (rank, _) in zip(keys, self._slots))
        tallies = self._accumulator.drain(heads, Tally)
        if not self._limit.keeps_histograms:
            for slot, tally in enumerate(tallies):  # in place, so that no second list takes memory
                tallies[slot] = tally._replace(histogram=b"")
        return [Subtotal(tally, flops, key.is_ratable) for tally, flops, key in zip(tallies, self._flops, keys)]

    def _add_work(self, rank: int | None, tally_id: int, calls: int) -> int:
        """Return the slot of these calls."""
        slot = self._slots.setdefault((rank, self._keys.number_by_tally_id[tally_id]), len(self._slots))
        if slot == len(self._flops):
            self._flops.append(None)
        if (flops := self._keys.flops_by_tally_id[tally_id]) is not None:
            self._flops[slot] = (self._flops[slot] or 0) + flops * calls
        return slot

    def _context_of(self, key: _Key, rank: int | None) -> Context:
        return with_only(self._limit.fields, key.context._replace(file=self._name, rank=rank))
