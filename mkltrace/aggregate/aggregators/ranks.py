"""Total the time of each rank, which is cheap where a tally for each rank and shape is not."""

from collections.abc import Iterable

from mkltrace.arrays import totals_by
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile


def total_rank_times(batches: Iterable[Batch], profile: Profile) -> None:
    for batch in batches:
        if not batch.size or batch.ranks == [None]:
            continue
        for rank, time_ns in zip(batch.ranks, totals_by(batch.rank_ids, batch.times_ns, len(batch.ranks))):
            if rank is not None and time_ns is not None:
                profile.rank_time_ns[rank] += time_ns
