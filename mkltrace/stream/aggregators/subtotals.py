"""Once a pass has too many tallies that differ only in file and rank, keep subtotals of the origins in their place.

Until then `profile.subtotals` is None. Setting it tells placing.py to leave the origins out of further tally ids.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mkltrace import arrays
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
from mkltrace.stream.filters import NO_SINGLE_CALLS_NS


def collect_subtotals(batches: Iterable[Batch], profile: Profile, limit: OriginLimit) -> None:
    watch, kinds = _RepeatWatch(limit.max_repeats), _Kinds(limit)
    source = None
    for batch in batches:
        if not profile.subtotals:
            if watch.is_passed_with(batch):
                profile.subtotals = Subtotals([], limit.fields)
            continue
        source = source or _Source(batch.source, kinds, limit)
        source.add(batch)
        if batch.ends_source:
            profile.subtotals.rows.extend(source.drain())
            source = None
    if source and profile.subtotals:  # a window ended it early
        profile.subtotals.rows.extend(source.drain())


def complete_subtotals(profile: Profile, limit: OriginLimit) -> None:
    """After the pass, treat the calls from before the limit like the rest. Where it fell then makes no difference."""
    if profile.subtotals:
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

    def is_passed_with(self, batch: Batch) -> bool:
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


class _Kind(NamedTuple):
    """What the calls of a subtotal share, besides their origin."""

    shape: Shape
    context: Context
    is_ratable: bool


class _Kinds:
    """For each tally id, the number of its kind and the work of one of its calls."""

    def __init__(self, limit: OriginLimit) -> None:
        self.kinds: list[_Kind] = []
        self.numbers: list[int] = []
        self.flops: list[int | None] = []
        self._fields = limit.fields
        self._number_by_kind: dict[_Kind, int] = {}

    def catch_up_with(self, catalog: Catalog) -> None:
        for tally_id in range(len(self.numbers), len(catalog)):
            shape, context = catalog[tally_id]
            kept_context = with_only(self._fields, without_origin(context))
            kind = _Kind(all_shapes_of(shape.routine), kept_context, context.did_its_work and is_large(shape))
            if kind not in self._number_by_kind:
                self._number_by_kind[kind] = len(self.kinds)
                self.kinds.append(kind)
            self.numbers.append(self._number_by_kind[kind])
            self.flops.append(shape.flops if context.did_its_work else None)


class _Source:
    """The subtotals of one source, with a slot of the accumulator for each kind in each rank."""

    def __init__(self, name: str, kinds: _Kinds, limit: OriginLimit) -> None:
        self._name = name
        self._kinds = kinds
        self._limit = limit
        self._accumulator = arrays.Accumulator()
        self._slots: dict[tuple[int | None, int], int] = {}  # by rank and number of the kind
        self._flops: list[int | None] = []  # by slot

    def add(self, batch: Batch) -> None:
        """Python sees each pair of a rank and a tally id once for a batch."""
        self._kinds.catch_up_with(batch.catalog)
        pairs, first_calls = arrays.number_rows(batch.tally_ids, batch.rank_ids)
        calls_by_pair = Counter(pairs)
        slots = []
        for pair, call in enumerate(first_calls):
            rank = batch.ranks[batch.rank_ids[call] if batch.rank_ids else 0]
            slots.append(self._add_work(rank, batch.tally_ids[call], calls_by_pair[pair]))
        self._accumulator.fold(arrays.int_array(slots), pairs, batch.times_ns, NO_SINGLE_CALLS_NS)

    def drain(self) -> list[Subtotal]:
        kinds = [self._kinds.kinds[number] for _, number in self._slots]
        heads = ((kind.shape, self._context_of(kind, rank)) for kind, (rank, _) in zip(kinds, self._slots))
        tallies = self._accumulator.drain(heads, Tally)
        if not self._limit.keeps_histograms:
            for slot, tally in enumerate(tallies):  # in place, so that no second list takes memory
                tallies[slot] = tally._replace(histogram=b"")
        return [Subtotal(tally, flops, kind.is_ratable) for tally, flops, kind in zip(tallies, self._flops, kinds)]

    def _add_work(self, rank: int | None, tally_id: int, calls: int) -> int:
        """Return the slot of these calls."""
        slot = self._slots.setdefault((rank, self._kinds.numbers[tally_id]), len(self._slots))
        if slot == len(self._flops):
            self._flops.append(None)
        if (flops := self._kinds.flops[tally_id]) is not None:
            self._flops[slot] = (self._flops[slot] or 0) + flops * calls
        return slot

    def _context_of(self, kind: _Kind, rank: int | None) -> Context:
        return with_only(self._limit.fields, kind.context._replace(file=self._name, rank=rank))
