"""Total the time of each rank, which is cheap where a tally for each rank and shape is not."""

from collections.abc import Iterable
from typing import NamedTuple

from mkltrace import arrays
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.profile import Profile

NO_SINGLE_CALLS_NS = 2**63 - 1  # `fold` names the calls that took longer than this, which none does


class _RankTotal(NamedTuple):
    """A row of `Accumulator.drain`: our label for the slot, and then the statistics of a Tally."""

    rank: int
    calls: int
    untimed: int
    time_ns: int
    min_ns: int
    max_ns: int
    squares: int
    histogram: bytes


def total_rank_times(batches: Iterable[Batch], profile: Profile) -> None:
    accumulator = arrays.Accumulator()
    slot_by_rank: dict[int, int] = {}
    for batch in batches:
        if not batch.size or batch.ranks == [None]:
            continue
        slots = [MISSING if rank is None else slot_by_rank.setdefault(rank, len(slot_by_rank)) for rank in batch.ranks]
        rank_ids = batch.rank_ids or arrays.filled(0, batch.size)
        accumulator.fold(arrays.int_array(slots), rank_ids, batch.times_ns, NO_SINGLE_CALLS_NS)

    for total in accumulator.drain([(rank,) for rank in slot_by_rank], _RankTotal):
        profile.rank_time_ns[total.rank] += total.time_ns
