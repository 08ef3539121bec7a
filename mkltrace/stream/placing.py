"""Give each call its place: the region that it was made in and, on request, its file and rank.

A call's text does not tell these, so its tally id starts out with a context that lacks them.
Placing a call swaps that id for the id of the same shape in the fuller context.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import repeat

from mkltrace.arrays import int_array, take
from mkltrace.model.batch import Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker
from mkltrace.model.profile import Profile
from mkltrace.stream.regions import MAX_REGIONS, OTHER_REGIONS, RegionPaths, RegionTracker
from mkltrace.units import plural


def place_calls(batches: Iterable[Batch], keep_origin: bool, profile: Profile) -> Iterator[Batch]:
    paths = RegionPaths()
    regions = RegionTracker(paths)
    placer = _Placer(keep_origin)
    batch = None
    for batch in batches:
        placed = placer.place(batch, regions)
        if batch.ends_source:
            regions.end_source()
            if regions.unbalanced_count:
                count = plural(regions.unbalanced_count, "unbalanced region marker")
                profile.warnings.add(f"{batch.source}: {count}: {regions.first_unbalanced}")
            regions = RegionTracker(paths)
        if paths.is_full:
            profile.warnings.add(f"regions past the first {MAX_REGIONS:,} are counted as {OTHER_REGIONS}")
        yield placed
    if batch:
        batch.catalog.close()  # nothing after this stage makes new ids


class _Placer:
    def __init__(self, keep_origin: bool) -> None:
        self._keep_origin = keep_origin
        self._placed_id = lru_cache(maxsize=1 << 18)(_placed_id)
        self._id_map = array("q")  # kept from batch to batch, as it is as long as the catalog

    def place(self, batch: Batch, regions: RegionTracker) -> Batch:
        """Take the cheapest way that is right. Most batches need nothing, or have all calls in one place."""
        markers = [(line, event) for line, event in batch.events if isinstance(event, Marker)]
        needs_placing = self._keep_origin or any(regions.region_of(rank) for rank in batch.ranks)
        has_several_ranks = bool(batch.rank_ids)

        # Regions go by the tags in the log, and origins by the rank wherever it is known from.
        ranked = batch._replace(ranks=[batch.rank_or_default(rank) for rank in batch.ranks])
        if markers or (needs_placing and has_several_ranks):
            return self._place_each_call(ranked, _region_of_each_call(batch, markers, regions))
        if needs_placing and batch.size:
            return self._place_all_alike(ranked, regions.region_of(batch.ranks[0]))
        return ranked

    def _place_each_call(self, batch: Batch, call_regions: list[str | None]) -> Batch:
        file = batch.source if self._keep_origin else None
        ranks = batch.call_ranks() if self._keep_origin else repeat(None)
        tally_ids = [
            self._placed_id(batch.catalog, tally_id, file, rank, region)
            for tally_id, rank, region in zip(batch.tally_ids, ranks, call_regions)
        ]
        return batch._replace(tally_ids=int_array(tally_ids), distinct_ids=list(set(tally_ids)))

    def _place_all_alike(self, batch: Batch, region: str | None) -> Batch:
        file, rank = (batch.source, batch.ranks[0]) if self._keep_origin else (None, None)
        id_map = self._id_map
        id_map.extend(repeat(0, len(batch.catalog) - len(id_map)))
        for tally_id in batch.distinct_ids:
            id_map[tally_id] = self._placed_id(batch.catalog, tally_id, file, rank, region)
        return batch._replace(
            tally_ids=take(memoryview(id_map), batch.tally_ids),
            distinct_ids=[id_map[tally_id] for tally_id in batch.distinct_ids],
        )


def _placed_id(catalog: Catalog, tally_id: int, file: str | None, rank: int | None, region: str | None) -> int:
    shape, context = catalog[tally_id]
    return catalog.id_of(shape, context._replace(file=file, rank=rank, region=region))


def _region_of_each_call(batch: Batch, markers: list[tuple[int, Marker]], regions: RegionTracker) -> list[str | None]:
    """This also moves `regions` on to the end of the batch."""
    ranks = list(batch.call_ranks())
    call_regions: list[str | None] = []
    for line, marker in markers:
        calls_before_marker = bisect_left(batch.line_offsets, line - batch.first_line)
        call_regions += map(regions.region_of, ranks[len(call_regions) : calls_before_marker])
        regions.follow(line, marker)
    call_regions += map(regions.region_of, ranks[len(call_regions) :])
    return call_regions
