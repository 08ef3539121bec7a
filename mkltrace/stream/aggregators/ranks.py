"""Total the time of each rank, which is cheap where a tally for each rank and shape is not."""

from collections.abc import Iterable

from mkltrace import arrays
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.profile import Profile

_NEVER_NS = 2**63 - 1  # no single call is wanted


def total_rank_times(batches: Iterable[Batch], profile: Profile) -> None:
    accumulator = arrays.Accumulator()
    slot_by_rank: dict[int, int] = {}
    for batch in batches:
        if not batch.size or batch.ranks == [None]:
            continue
        slots = [MISSING if rank is None else slot_by_rank.setdefault(rank, len(slot_by_rank)) for rank in batch.ranks]
        rank_ids = batch.rank_ids or arrays.filled(0, batch.size)
        accumulator.fold(arrays.int_array(slots), rank_ids, batch.times_ns, _NEVER_NS)

    heads = [(rank,) for rank in slot_by_rank]
    for rank, _calls, _untimed, time_ns, *_ in accumulator.drain(heads, tuple):
        profile.rank_time_ns[rank] += time_ns
