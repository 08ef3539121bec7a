"""Total the time of each rank, which is cheap where a tally for each rank and shape is not."""

from collections.abc import Iterable

from mkltrace import scanner
from mkltrace.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.scanner import NONE, as_column, column

_NEVER_NS = 2**63 - 1


def total_ranks(batches: Iterable[Batch], profile: Profile) -> None:
    accumulator = scanner.Accumulator()
    slots: dict[int, int] = {}
    for batch in batches:
        if batch.ids and batch.ranks != [None]:
            slot_of = column(NONE if rank is None else slots.setdefault(rank, len(slots)) for rank in batch.ranks)
            accumulator.fold(slot_of, batch.rank_ids or as_column(bytes(batch.ids.nbytes)), batch.times, _NEVER_NS)
    for rank, _, _, time_ns, *_ in accumulator.drain(zip(slots), tuple):
        profile.rank_time_ns[rank] += time_ns
