"""The wall time of each region and phase, from the times of their markers.

A region's time includes the regions inside it, and is summed over the ranks and workers that were in it. A worker's
time goes to its own regions only: the main process already counts those around them.

Stamps may go back, as the regions of workers that ran side by side arrive one after another. The time between two
markers is then negative, and must stay so: only thus does each region sum to its own end minus its own start.
"""

from collections import Counter, defaultdict
from operator import sub

from mkltrace.aggregate.regions import Nest, RegionTracker
from mkltrace.model.batch import MISSING, Batch, Markers
from mkltrace.model.events import Marker

_Paths = tuple[str, ...]  # of a region and of those around it


class RegionTimer:
    """For one source. Each marker must have passed the tracker first."""

    def __init__(self, regions: RegionTracker) -> None:
        self._regions = regions
        self._has_every_stamp = True  # part of a region's time must not pass for all of it
        # By rank and process: the paths that it is in, and since when.
        self._stays: dict[tuple[int | None, int | None], tuple[_Paths, int]] = {}
        self._stayed_ns: defaultdict[tuple[int | None, _Paths], int] = defaultdict(int)  # by rank and paths
        self._real_ranks: set[int | None] = set()  # the tag of a phase's line may be the program's own text

    def note_ranks(self, batch: Batch) -> None:
        if batch.clock_ns is not None and batch.size:
            self._real_ranks.update(batch.ranks[rank_id] for rank_id in set(batch.rank_ids or [0]))

    def follow(self, marker: Marker, clock_ns: int | None) -> None:
        """The clock stands in where the marker has no stamp."""
        now_ns = clock_ns if marker.stamp_ns is None else marker.stamp_ns
        if now_ns is None or not self._has_every_stamp:
            self._has_every_stamp = False
            return
        if marker.action != "phase":
            self._real_ranks.add(marker.rank)
        for rank, process in self._regions.moved_by(marker):
            self._move(rank, process, self._regions.own_paths(rank, process), now_ns)

    def follow_nests(self, markers: Markers, nests: list[Nest], clock_ns: int | None) -> None:
        """Likewise, for markers of main processes that have led to these nests."""
        stamps_ns = markers.stamps_ns.tolist() or [MISSING] * len(nests)
        if MISSING in stamps_ns and clock_ns is not None:
            stamps_ns = [clock_ns if stamp_ns == MISSING else stamp_ns for stamp_ns in stamps_ns]
        elif MISSING in stamps_ns:
            self._has_every_stamp = False
        if not self._has_every_stamp:
            return
        ranks = [kind.rank for kind in markers.kinds]
        self._real_ranks.update(ranks)
        if len(set(ranks)) == 1:
            self._move_through(ranks[0], nests, stamps_ns)
            return
        for kind_id, nest, stamp_ns in zip(markers.kind_ids, nests, stamps_ns):
            self._move(ranks[kind_id], None, nest.paths or self._regions.paths_of(nest), stamp_ns)

    def end_source(self, clock_ns: int | None) -> Counter[str]:
        """The times by path, or none at all if one is unknown. What is still open ends with the source."""
        if not self._has_every_stamp:
            return Counter()
        for rank, process in list(self._stays):
            if clock_ns is None:
                return Counter()
            self._move(rank, process, (), clock_ns)

        wall_ns: Counter[str] = Counter()
        for (rank, paths), stayed_ns in self._stayed_ns.items():
            if rank in (self._real_ranks or [None]):
                wall_ns.update(dict.fromkeys(paths, stayed_ns))
        return +wall_ns  # markers that arrived together tell no time

    def _move_through(self, rank: int | None, nests: list[Nest], stamps_ns: list[int]) -> None:
        """Like a `_move` into each nest, in a quarter of the time."""
        paths_of = self._regions.paths_of
        self._move(rank, None, (), stamps_ns[0])
        stayed_ns: defaultdict[Nest, int] = defaultdict(int)
        for nest, until_the_next_ns in zip(nests, map(sub, stamps_ns[1:], stamps_ns)):
            stayed_ns[nest] += until_the_next_ns
        for nest, time_ns in stayed_ns.items():
            self._stayed_ns[rank, paths_of(nest)] += time_ns
        self._move(rank, None, paths_of(nests[-1]), stamps_ns[-1])

    def _move(self, rank: int | None, process: int | None, paths: _Paths, now_ns: int) -> None:
        if stay := self._stays.pop((rank, process), None):
            left_paths, since_ns = stay
            self._stayed_ns[rank, left_paths] += now_ns - since_ns
        if paths:
            self._stays[rank, process] = paths, now_ns
