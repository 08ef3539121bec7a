"""Keep the first call of each shape in each process, if it is slow enough to hold a library's start-up."""

from collections.abc import Iterable
from itertools import islice

from mkltrace.model.batch import Batch
from mkltrace.model.profile import FirstCalls, Profile
from mkltrace.model.shape import Shape

_WATCHED_CALLS = 100  # of each source. Later ones held little start-up in real logs, and there may be 10,000 sources.
_MIN_START_UP_NS = 1_000_000

_Process = tuple[int | None, int | None]  # its rank and its id, as far as they are known


def collect_first_calls(batches: Iterable[Batch], profile: Profile) -> None:
    source = _Source(profile)
    for batch in batches:
        if batch.starts_source:
            source = _Source(profile)
        source.watch(batch)


class _Source:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._calls_to_watch = _WATCHED_CALLS
        self._shapes_seen: dict[_Process, set[Shape]] = {}

    def watch(self, batch: Batch) -> None:
        if not self._calls_to_watch:
            return
        count = min(self._calls_to_watch, batch.size)
        self._calls_to_watch -= count
        callers = list(islice(zip(batch.tally_ids, batch.call_ranks()), count))
        index = 0
        for tally_id, rank in dict.fromkeys(callers):  # each once, in the order of their first calls
            index = callers.index((tally_id, rank), index)
            self._add(batch, tally_id, rank, batch.times_ns[index])

    def _add(self, batch: Batch, tally_id: int, rank: int | None, time_ns: int) -> None:
        shape, context = batch.catalog[tally_id]
        seen = self._shapes_seen.setdefault((rank, context.process), set())
        if time_ns >= _MIN_START_UP_NS and shape not in seen:
            is_first_of_process = not seen
            first = FirstCalls(calls=1, time_ns=time_ns, opening_calls=int(is_first_of_process))
            self._profile.add_first_calls(shape, context, first)
        seen.add(shape)
