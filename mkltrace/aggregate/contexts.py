"""Add to the context of each call what its own text does not tell: its region and, on request, its file and rank.

A batch gives each call as a tally id. So a call gets a fuller context by getting another id: that of the same shape in
that context.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeAlias

from mkltrace import arrays
from mkltrace.aggregate.regions import MAX_REGIONS, RegionPaths, RegionTracker
from mkltrace.model.batch import Batch, IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.diagnostics import MIXED_WORKER_REGIONS, TOO_MANY_REGIONS
from mkltrace.model.profile import Profile
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS, Selection
from mkltrace.model.shape import Context

_Values: TypeAlias = tuple[Any, ...]  # of the fields that are added
_NewId: TypeAlias = Callable[[int, _Values], int]  # from a call's present id, and its values

_MAX_IDS_WITH_ORIGINS = 250_000


def with_regions(batches: Iterable[Batch], profile: Profile) -> Iterator[Batch]:
    """Yield the batches with each call in its region. The profile gets the regions' wall times, and any warnings."""
    paths = RegionPaths()
    catalog = None
    for batch in batches:
        if catalog is None:
            catalog = batch.catalog
            new_id = _id_finder(catalog, catalog, fields=("region",))
        if batch.starts_source:
            tracker = RegionTracker(paths, calls_tell_process=batch.is_traced)

        if found := tracker.follow(batch):
            batch = _with_new_ids(batch, new_id, found.region_ids, [(region,) for region in found.regions])
            batch = batch._replace(markers=batch.markers._replace(depths=found.depths))
            regions = (found.regions[region_id] for region_id in arrays.distinct(found.region_ids))
            if any(region and region.endswith(MIXED_REGIONS) for region in regions):
                profile.diagnostics.add(MIXED_WORKER_REGIONS.of(name=MIXED_REGIONS))
        if batch.ends_source:
            tracker.end_source(batch, profile)
        if paths.is_full:
            profile.diagnostics.add(TOO_MANY_REGIONS.of(limit=MAX_REGIONS, name=OTHER_REGIONS))

        if batch.source_rank is not None:  # only now, as markers know just the ranks of their tags
            batch = batch._replace(ranks=[batch.rank_or_default(rank) for rank in batch.ranks])
        yield batch
    if catalog is not None:
        catalog.close()


def with_origins(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yield the batches with the file and rank of each call.

    Ranks times shapes can be more ids than fit in memory. So these go in a catalog of their own, which is replaced
    when it is full. The aggregators then hand over their tallies, and start afresh.
    """
    catalog = None
    for batch in batches:
        if catalog is None or len(catalog) > _MAX_IDS_WITH_ORIGINS:
            catalog = Catalog(sys.maxsize, Selection(), arrays.Index)
            new_id = _id_finder(batch.catalog, catalog, fields=("file", "rank"))
        origins = [(batch.source, rank) for rank in batch.ranks]
        yield _with_new_ids(batch, new_id, batch.rank_ids, origins)._replace(catalog=catalog)


def _with_new_ids(batch: Batch, new_id: _NewId, value_ids: IntArray, values: Sequence[_Values]) -> Batch:
    """Return the batch in which call i has the values `values[value_ids[i]]`. Without ids, all have the first."""
    # C finds the distinct pairs of tally id and value, so that Python need not look at every call.
    pair_ids, first_calls = arrays.number_rows(batch.tally_ids, value_ids)
    first_value_ids = arrays.take(value_ids, first_calls) if value_ids else repeat(0)
    pairs = zip(arrays.take(batch.tally_ids, first_calls), first_value_ids)
    new_ids = arrays.int_array([new_id(tally_id, values[value_id]) for tally_id, value_id in pairs])
    return batch._replace(tally_ids=arrays.take(new_ids, pair_ids))


def _id_finder(old: Catalog, new: Catalog, fields: tuple[str, ...]) -> _NewId:
    @lru_cache(maxsize=1 << 15)  # many shapes share a context
    def new_context(context: Context, values: _Values) -> Context:
        return context._replace(**dict(zip(fields, values)))

    @lru_cache(maxsize=1 << 18)
    def new_id(tally_id: int, values: _Values) -> int:
        return new.id_of(old.shapes[tally_id], new_context(old.contexts[tally_id], values))

    return new_id
