"""Give each call its place: the region that it was made in and, on request, its file and rank.

A call's text does not tell these, so its tally id starts out with a context that lacks them.
Placing a call swaps that id for the id of the same shape in the fuller context.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import cycle, repeat
from typing import TypeVar

from mkltrace.aggregate.following import follow_markers
from mkltrace.aggregate.regions import MAX_REGIONS, RegionPaths, RegionTracker
from mkltrace.aggregate.wall_times import RegionTimer
from mkltrace.arrays import int_array, number_rows, take
from mkltrace.model.batch import EMPTY, Batch, IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.diagnostics import MIXED_WORKER_REGIONS, TOO_MANY_REGIONS, UNBALANCED_MARKERS
from mkltrace.model.profile import Profile
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.model.shape import Context
from mkltrace.units import plural

Value = TypeVar("Value")


def place_calls(batches: Iterable[Batch], keep_origin: bool, profile: Profile) -> Iterator[Batch]:
    paths = RegionPaths()
    placer = _Placer(keep_origin)
    batch = None
    for batch in batches:
        if batch.starts_source:
            regions = RegionTracker(paths, calls_tell_process=batch.is_traced)
            timer = RegionTimer(regions)
        timer.note_ranks(batch)
        if profile.subtotals is not None:  # there are too many origins, and from here on those tell them
            placer.drop_origins()
        placed = placer.place(batch, regions, timer)
        if batch.ends_source:
            profile.region_wall_ns.update(timer.end_source(batch.clock_ns))
            regions.end_source()
            if regions.unbalanced_count:
                count = plural(regions.unbalanced_count, "unbalanced region marker")
                unbalanced = UNBALANCED_MARKERS.of(batch.source, count=count, first=regions.first_unbalanced)
                profile.diagnostics.add(unbalanced)
        if paths.is_full:
            profile.diagnostics.add(TOO_MANY_REGIONS.of(limit=MAX_REGIONS, name=OTHER_REGIONS))
        if placer.has_mixed_regions:
            profile.diagnostics.add(MIXED_WORKER_REGIONS.of(name=MIXED_REGIONS))
        yield placed
    if batch:
        batch.catalog.close()  # this is the last stage that makes ids, so the index for finding them can go


class _Placer:
    def __init__(self, keep_origin: bool) -> None:
        self.has_mixed_regions = False
        self._keep_origin = keep_origin
        self._placed_id = lru_cache(maxsize=1 << 18)(self._find_placed_id)
        self._placed_context = lru_cache(maxsize=1 << 12)(self._find_placed_context)  # many shapes share one

    def drop_origins(self) -> None:
        self._keep_origin = False

    def place(self, batch: Batch, regions: RegionTracker, timer: RegionTimer) -> Batch:
        # Markers know only the ranks of tags, so regions go by `batch`. In `placed`, a rank may also be the file's.
        placed = batch
        if batch.source_rank is not None:
            placed = batch._replace(ranks=[batch.rank_or_default(rank) for rank in batch.ranks])

        is_in_a_region = regions.goes_by_process or any(map(regions.region_of, batch.ranks))
        if batch.markers.kind_ids or is_in_a_region:
            followed = follow_markers(batch, regions, timer)
            placed = placed._replace(markers=batch.markers._replace(depths=followed.depths))
            return self._with_placed_ids(placed, followed.region_ids, followed.regions)
        return self._with_placed_ids(placed, EMPTY, [None]) if self._keep_origin else placed

    def _with_placed_ids(self, batch: Batch, region_ids: IntArray, regions: list[str | None]) -> Batch:
        """Python sees only the first call of each tally in each place."""
        rank_ids = batch.rank_ids if self._keep_origin else EMPTY
        numbers, first_calls = number_rows(batch.tally_ids, rank_ids, region_ids)

        file = batch.source if self._keep_origin else None
        ranks = _values_at(first_calls, rank_ids, batch.ranks) if self._keep_origin else repeat(None)
        places = zip(take(batch.tally_ids, first_calls), ranks, _values_at(first_calls, region_ids, regions))
        placed_ids = [self._placed_id(batch.catalog, tally_id, file, rank, region) for tally_id, rank, region in places]
        return batch._replace(tally_ids=take(int_array(placed_ids), numbers))

    def _find_placed_id(
        self, catalog: Catalog, tally_id: int, file: str | None, rank: int | None, region: str | None
    ) -> int:
        shape, context = catalog[tally_id]
        return catalog.id_of(shape, self._placed_context(context, file, rank, region))

    def _find_placed_context(self, context: Context, file: str | None, rank: int | None, region: str | None) -> Context:
        if region and region.endswith(MIXED_REGIONS):
            self.has_mixed_regions = True
        return context._replace(file=file, rank=rank, region=region)


def _values_at(calls: IntArray, ids: IntArray, values: list[Value]) -> Iterable[Value]:
    """Without ids, all have the first value."""
    return map(values.__getitem__, take(ids, calls)) if ids else cycle(values[:1])
