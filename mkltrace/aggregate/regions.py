"""Follow the markers, to know the region of each call and the wall time of each region.

    MKLTRACE_BEGIN scf      the calls from here on are in `scf`
    MKLTRACE_BEGIN fock     in `scf/fock`
    MKLTRACE_END fock       in `scf` again

A phase is a region that lasts until the next phase, and lies outside all others.

Worker processes share one stream. In a log only their markers say which they are, not their calls. So while workers are
in different regions, a call could be in any of them. The tracer knows the process of each call, and has no such doubt.
"""

from array import array
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import count, repeat
from typing import NamedTuple, TypeAlias

from mkltrace import arrays
from mkltrace.aggregate.region_stacks import MAX_DEPTH, UNNAMED, Names, RegionStacks
from mkltrace.model.batch import MISSING, Batch, IntArray
from mkltrace.model.diagnostics import UNBALANCED_MARKERS
from mkltrace.model.events import Marker
from mkltrace.model.profile import Profile
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.model.shape import value_order
from mkltrace.units import plural

MAX_REGIONS = 10_000
_MAX_OPEN = 10_000  # of one process; a loop that forgets its END must not fill the memory

# A rank of None stands for the lines without a tag, and a process of None for the main one.
_Caller: TypeAlias = tuple[int | None, int | None]


class RegionPaths:
    """Makes the paths of a whole pass. A program that puts a step number in each name must not fill the memory."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self.path_of = lru_cache(maxsize=MAX_REGIONS)(self._path_of)
        self.paths_from = lru_cache(maxsize=MAX_REGIONS)(self._paths_from)

    @property
    def is_full(self) -> bool:
        return len(self._known) >= MAX_REGIONS

    def _path_of(self, names: Names) -> str | None:
        path = "/".join(filter(None, names))
        if not path:
            return None
        if not self.is_full:
            self._known.add(path)
        return path if path in self._known else OTHER_REGIONS

    def _paths_from(self, first: int, names: Names) -> tuple[str, ...]:
        """Return the path of each region from `names[first]` inwards."""
        paths = (self.path_of(names[: index + 1]) for index in range(first, len(names)))
        return tuple(path for path in paths if path and path != OTHER_REGIONS)


class RegionsOfCalls(NamedTuple):
    region_ids: IntArray  # for each call of a batch, an index into `regions`
    regions: list[str | None]
    depths: IntArray  # for each marker, how many regions are open after it


class _OpenRegions:
    """The regions that one process has begun and not ended."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.outermost: Names = ()  # as many as a path can have
        self.counts: defaultdict[str, int] = defaultdict(int)  # tells at once whether a name is open
        self.untracked = 0  # those inside the first _MAX_OPEN

    def push(self, name: str) -> None:
        if len(self.names) == _MAX_OPEN:
            self.untracked += 1
            return
        self.names.append(name)
        self.counts[name] += 1
        self.outermost = tuple(self.names[:MAX_DEPTH])

    def pop(self) -> str:
        name = self.names.pop()
        self.counts[name] -= 1
        if not self.counts[name]:
            del self.counts[name]
        self.outermost = tuple(self.names[:MAX_DEPTH])
        return name


class _RegionTimer:
    """Adds up the wall time of each region, with the regions inside it, over all ranks and workers.

    Stamps may go back, as the regions of workers that ran side by side arrive one after another. The time between two
    markers is then negative, and must stay so: only thus does each region sum to its own end minus its own start.
    """

    def __init__(self) -> None:
        self.has_every_stamp = True  # part of a region's time must not pass for all of it
        self.real_ranks: set[int | None] = set()  # the tag of a phase's line may be the program's own text
        self._entered: dict[_Caller, tuple[tuple[str, ...], int]] = {}  # the paths that it is in, and since when
        self._spent_ns: defaultdict[tuple[int | None, tuple[str, ...]], int] = defaultdict(int)  # by rank and paths

    def add(self, rank: int | None, paths: tuple[str, ...], time_ns: int) -> None:
        self._spent_ns[rank, paths] += time_ns

    def move(self, caller: _Caller, paths: tuple[str, ...], now_ns: int) -> None:
        if entered := self._entered.pop(caller, None):
            left_paths, since_ns = entered
            self.add(caller[0], left_paths, now_ns - since_ns)
        if paths:
            self._entered[caller] = paths, now_ns

    def wall_times(self, end_ns: int | None) -> Counter[str]:
        """Return the times by path, or none at all if one is unknown. What is still open ends with the source."""
        if not self.has_every_stamp or (self._entered and end_ns is None):
            return Counter()
        for caller in list(self._entered):
            self.move(caller, (), end_ns or 0)
        wall_ns: Counter[str] = Counter()
        for (rank, paths), spent_ns in self._spent_ns.items():
            if rank in (self.real_ranks or [None]):
                wall_ns.update(dict.fromkeys(paths, spent_ns))
        return +wall_ns  # markers that arrived together tell no time


class RegionTracker:
    """Follows the markers of one source."""

    def __init__(self, paths: RegionPaths, calls_tell_process: bool) -> None:
        self._paths = paths
        self._calls_tell_process = calls_tell_process
        self._timer = _RegionTimer()
        self._phases: dict[int | None, str] = {}  # by rank
        self._open: defaultdict[_Caller, _OpenRegions] = defaultdict(_OpenRegions)
        self._busy_workers: defaultdict[int | None, dict[int, Names]] = defaultdict(dict)  # by rank: those in a region
        self._worker_counts: defaultdict[int | None, Counter[Names]] = defaultdict(
            Counter
        )  # of those, by their regions
        self._unbalanced_count = 0
        self._first_unbalanced = ""

    def follow(self, batch: Batch) -> RegionsOfCalls | None:
        """Move on to the end of the batch, and return the regions of its calls. None means that they are in none."""
        if batch.clock_ns is not None and batch.size:
            self._timer.real_ranks.update(batch.ranks[rank_id] for rank_id in set(batch.rank_ids or [0]))
        markers = batch.markers
        if not (markers.kind_ids or self._phases or any(regions.names for regions in self._open.values())):
            return None
        return self._by_short_cut(batch) or self._marker_by_marker(batch)

    def _by_short_cut(self, batch: Batch) -> RegionsOfCalls | None:
        """Return None, with nothing changed, if there are workers, phases or unbalanced markers."""
        markers = batch.markers
        is_plain = all(kind.process is None and kind.action != "phase" for kind in markers.kinds)
        if not is_plain or any(self._busy_workers.values()):
            return None
        ranks = list(dict.fromkeys([*batch.ranks, *(kind.rank for kind in markers.kinds)]))  # so its rank ids hold
        stacks = RegionStacks(markers, {rank: self._names_of_main_process(rank) for rank in ranks})
        first_ids = arrays.int_array(stacks.current)
        after_each = stacks.follow()
        if after_each is None:
            return None

        paths = list(map(self._paths.path_of, stacks.names))
        for rank_id in {stacks.rank_ids[stack_id] for stack_id in arrays.distinct(after_each)}:
            regions = self._open[ranks[rank_id], None] = _OpenRegions()
            for name in stacks.names[stacks.current[rank_id]][1:]:
                regions.push(name)
        if self._timer.has_every_stamp:
            self._time_stacks(batch, ranks, stacks, after_each)

        changes = markers.next_calls, arrays.take(memoryview(stacks.rank_ids), after_each), after_each
        stack_ids = arrays.values_in_force(batch.rank_ids or arrays.filled(0, batch.size), first_ids, changes)
        return RegionsOfCalls(stack_ids, paths, depths=arrays.take(arrays.int_array(map(_depth_of, paths)), after_each))

    def _time_stacks(self, batch: Batch, ranks: list[int | None], stacks: RegionStacks, after_each: IntArray) -> None:
        stamps_ns = batch.markers.stamps_ns.tolist() or [MISSING] * len(after_each)
        if MISSING in stamps_ns:
            if batch.clock_ns is None:
                self._timer.has_every_stamp = False
                return
            stamps_ns = [batch.clock_ns if stamp_ns == MISSING else stamp_ns for stamp_ns in stamps_ns]

        spent_ns, last_stamps_ns = stacks.times_ns(after_each, stamps_ns)
        for stack_id, time_ns in spent_ns.items():
            self._timer.add(
                ranks[stacks.rank_ids[stack_id]], self._paths.paths_from(0, stacks.names[stack_id]), time_ns
            )
        for rank, stack_id, last_ns in zip(ranks, stacks.current, last_stamps_ns):
            if last_ns is not None:
                self._timer.real_ranks.add(rank)
                self._timer.move((rank, None), (), now_ns=0)  # `times_ns` has counted its first stack from 0
                self._timer.move((rank, None), self._paths.paths_from(0, stacks.names[stack_id]), last_ns)

    def _marker_by_marker(self, batch: Batch) -> RegionsOfCalls:
        markers = batch.markers
        caller_ids, callers = self._callers_in(batch)
        callers_by_rank = defaultdict(list)
        for caller_id, (rank, process) in enumerate(callers):
            callers_by_rank[rank].append((caller_id, process))
        region_ids: defaultdict[str | None, int] = defaultdict(count().__next__)
        initial_ids = arrays.int_array([region_ids[self._region_of(*caller)] for caller in callers])

        # Python lists where each caller's region changes, and C then finds that of each call.
        from_calls, changed_callers, new_region_ids, depths = array("q"), array("q"), array("q"), array("q")
        columns = markers.kind_ids, markers.line_offsets, markers.next_calls, markers.stamps_ns or repeat(MISSING)
        for kind_id, offset, next_call, stamp_ns in zip(*columns):
            marker = markers.kinds[kind_id]
            self._apply(marker, batch.first_line + offset)
            if self._timer.has_every_stamp:
                self._time(marker, batch.clock_ns if stamp_ns == MISSING else stamp_ns)
            for rank in _ranks_that_follow(marker):
                for caller_id, process in callers_by_rank[rank]:
                    from_calls.append(next_call)
                    changed_callers.append(caller_id)
                    new_region_ids.append(region_ids[self._region_of(rank, process)])
            depths.append(_depth_of(self._region_of(marker.rank, marker.process)))

        changes = memoryview(from_calls), memoryview(changed_callers), memoryview(new_region_ids)
        return RegionsOfCalls(
            arrays.values_in_force(caller_ids, initial_ids, changes), [*region_ids], memoryview(depths)
        )

    def end_source(self, last_batch: Batch, profile: Profile) -> None:
        """Give the profile the wall times, and a warning of any unbalanced markers."""
        profile.region_wall_ns.update(self._timer.wall_times(last_batch.clock_ns))
        for caller in sorted(self._open, key=value_order):
            for name in self._open[caller].names:
                self._count_unbalanced(f"{name!r} has no END")
            self._unbalanced_count += self._open[caller].untracked
        if self._unbalanced_count:
            how_many = plural(self._unbalanced_count, "unbalanced region marker")
            profile.diagnostics.add(
                UNBALANCED_MARKERS.of(last_batch.source, count=how_many, first=self._first_unbalanced)
            )

    def _callers_in(self, batch: Batch) -> tuple[IntArray, list[_Caller]]:
        """Return an index for each call, and the callers that it stands for."""
        rank_ids = batch.rank_ids or arrays.filled(0, batch.size)
        if not self._calls_tell_process:
            return rank_ids, [(rank, None) for rank in batch.ranks]
        pair_ids, first_calls = arrays.number_rows(batch.tally_ids, rank_ids)
        ids: defaultdict[_Caller, int] = defaultdict(count().__next__)
        id_by_pair = [
            ids[batch.ranks[rank_ids[call]], batch.catalog.contexts[batch.tally_ids[call]].process]
            for call in first_calls
        ]
        return arrays.take(arrays.int_array(id_by_pair), pair_ids), list(ids)

    def _region_of(self, rank: int | None, process: int | None) -> str | None:
        names = self._names_of_main_process(rank)
        workers = self._busy_workers.get(rank)
        if workers and self._calls_tell_process:
            names += workers.get(process or 0, ())
        elif workers:  # the call may be any worker's
            distinct = self._worker_counts[rank]
            names += next(iter(distinct)) if len(distinct) == 1 else (MIXED_REGIONS,)
        return self._paths.path_of(names)

    def _names_of_main_process(self, rank: int | None) -> Names:
        """Return its phase, even if that is empty, and its open regions."""
        return self._phases.get(rank, ""), *self._open[rank, None].outermost

    def _apply(self, marker: Marker, line: int) -> None:
        regions = self._open[marker.rank, marker.process]
        if marker.action == "phase":
            self._phases.update(dict.fromkeys(_ranks_that_follow(marker), marker.name))
        elif marker.action == "begin":
            regions.push(marker.name or UNNAMED)
        else:
            self._end(marker.name, regions, line)

        if marker.process is not None:
            self._move_worker(marker.rank, marker.process, regions.outermost)

    def _move_worker(self, rank: int | None, process: int, names: Names) -> None:
        workers, counts = self._busy_workers[rank], self._worker_counts[rank]
        if before := workers.pop(process, None):
            counts[before] -= 1
            if not counts[before]:
                del counts[before]
        if names:
            workers[process] = names
            counts[names] += 1
        else:
            del self._open[rank, process]

    def _end(self, name: str, regions: _OpenRegions, line: int) -> None:
        """Close the innermost region. An END with another's name closes that one, and all inside it."""
        if regions.untracked:
            regions.untracked -= 1
        elif regions.names and name in ("", regions.names[-1]):
            regions.pop()
        elif name in regions.counts:
            self._count_unbalanced(f"{regions.names[-1]!r} is still open at the END of {name!r}, line {line}")
            while regions.pop() != name:
                pass
        else:
            self._count_unbalanced(f"END of {name!r} has no BEGIN, line {line}")

    def _time(self, marker: Marker, now_ns: int | None) -> None:
        """Tell the timer whose regions the marker has changed. A worker's lie inside those of the main process."""
        if now_ns is None:
            self._timer.has_every_stamp = False
            return
        if marker.action != "phase":
            self._timer.real_ranks.add(marker.rank)
        for rank in _ranks_that_follow(marker):
            main_names, workers = self._names_of_main_process(rank), self._busy_workers[rank]
            if marker.process is None:
                self._timer.move((rank, None), self._paths.paths_from(0, main_names), now_ns)
            for worker in workers if marker.process is None else [marker.process]:
                # Its time goes to its own regions only, as the main process counts those around them.
                own_paths = self._paths.paths_from(len(main_names), main_names + workers.get(worker, ()))
                self._timer.move((rank, worker), own_paths, now_ns)

    def _count_unbalanced(self, problem: str) -> None:
        self._first_unbalanced = self._first_unbalanced or problem
        self._unbalanced_count += 1


def _depth_of(path: str | None) -> int:
    return path.count("/") + 1 if path else 0


def _ranks_that_follow(marker: Marker) -> tuple[int | None, ...]:
    """Return the marker's rank. What looks like a tag before a phase may be the program's text, so None follows too."""
    return (marker.rank, None) if marker.action == "phase" and marker.rank is not None else (marker.rank,)
