"""Follow the markers of a batch, to know the region of each of its calls.

The tracker can follow any marker, but takes microseconds. Most markers only go in and out of the same few regions
of one process. Such steps are remembered, and a batch that has no others never troubles the tracker.
"""

from array import array
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from mkltrace.aggregate.regions import Nest, RegionTracker, depth_of
from mkltrace.aggregate.wall_times import RegionTimer
from mkltrace.arrays import filled, int_array, take, values_in_force
from mkltrace.model.batch import Batch, IntArray

Key = TypeVar("Key")


class Followed(NamedTuple):
    region_ids: IntArray  # of each call: indexes into `regions`
    regions: list[str | None]  # one may come twice
    depths: IntArray  # after each marker


class _Ids(dict[Key, int]):
    def __missing__(self, key: Key) -> int:
        return self.setdefault(key, len(self))

    def of_each(self, keys: Iterable[Key]) -> IntArray:
        return int_array(map(self.__getitem__, keys))


def follow_markers(batch: Batch, regions: RegionTracker, timer: RegionTimer) -> Followed:
    """Moves the tracker and the timer on to the end of the batch."""
    return _by_known_steps(batch, regions, timer) or _marker_by_marker(batch, regions, timer)


def _by_known_steps(batch: Batch, regions: RegionTracker, timer: RegionTimer) -> Followed | None:
    """None, with nothing moved, if there are workers, phases or unbalanced markers."""
    markers = batch.markers
    if regions.has_workers or any(kind.process is not None or kind.action == "phase" for kind in markers.kinds):
        return None
    rank_ids = _Ids((rank, rank_id) for rank_id, rank in enumerate(batch.ranks))  # so the batch's own ids hold
    rank_id_by_kind = rank_ids.of_each(kind.rank for kind in markers.kinds)
    ranks = list(rank_ids)

    at_the_start = [regions.nest_of(rank) for rank in ranks]
    at_the_end = list(at_the_start)
    steps = [(rank_id, (kind.action, kind.name)) for rank_id, kind in zip(rank_id_by_kind, markers.kinds)]
    nests = _take_steps(map(steps.__getitem__, markers.kind_ids), at_the_end, regions)
    if nests is None:
        return None
    for rank_id in set(rank_id_by_kind):
        regions.move_to(ranks[rank_id], at_the_end[rank_id])
    timer.follow_nests(markers, nests, batch.clock_ns)

    nest_ids = _Ids[Nest]()
    initial, after_each = nest_ids.of_each(at_the_start), nest_ids.of_each(nests)
    changes = markers.next_calls, take(rank_id_by_kind, markers.kind_ids), after_each
    call_nest_ids = values_in_force(batch.rank_ids or filled(0, batch.size), initial, changes)
    paths = [nest.path for nest in nest_ids]
    return Followed(call_nest_ids, paths, depths=take(int_array(map(depth_of, paths)), after_each))


def _take_steps(
    steps: Iterable[tuple[int, tuple[str, str]]], current: list[Nest], regions: RegionTracker
) -> list[Nest] | None:
    """Move each rank's nest in `current`. Returns the one after each step."""
    nests = []
    for rank_id, step in steps:
        nest = current[rank_id]
        following = nest.steps.get(step) or regions.learn_step(nest, step)
        if following is None:
            return None
        current[rank_id] = following
        nests.append(following)
    return nests


def _marker_by_marker(batch: Batch, regions: RegionTracker, timer: RegionTimer) -> Followed:
    ranks = list(batch.call_ranks())
    call_regions: list[str | None] = []
    depths = array("q")

    def place_up_to(end: int) -> None:
        calls = slice(len(call_regions), end)
        if regions.goes_by_process:
            processes = (batch.catalog.contexts[tally_id].process for tally_id in batch.tally_ids[calls])
            call_regions.extend(map(regions.region_of_process, ranks[calls], processes))
        else:
            call_regions.extend(map(regions.region_of, ranks[calls]))

    markers = batch.markers
    for marker, offset, next_call in zip(markers.each(), markers.line_offsets, markers.next_calls):
        if next_call > len(call_regions):
            place_up_to(next_call)
        regions.follow(batch.first_line + offset, marker)
        timer.follow(marker, batch.clock_ns)
        depths.append(depth_of(regions.region_of_process(marker.rank, marker.process)))
    place_up_to(batch.size)
    region_ids = _Ids[str | None]()
    return Followed(region_ids.of_each(call_regions), list(region_ids), memoryview(depths))
