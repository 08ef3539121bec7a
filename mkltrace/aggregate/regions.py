"""Follow the markers, to know which region each rank is in.

    MKLTRACE_BEGIN scf      the calls from here on are in `scf`
    MKLTRACE_BEGIN fock     in `scf/fock`
    MKLTRACE_END fock       in `scf` again

A phase is a region that lasts until the next phase, and lies outside all others.

Worker processes share one stream. In a log only their markers say which they are, not their calls. So while workers are
in different regions, a call could be in any of them. The tracer knows the process of each call, and has no such doubt.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mkltrace.model.events import Marker
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.model.shape import value_order

MAX_DEPTH = 32
MAX_REGIONS = 10_000
_UNNAMED = "(unnamed)"


class RegionPaths:
    """The paths of a whole pass. A program that puts a step number in each name must not fill the memory."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    @property
    def is_full(self) -> bool:
        return len(self._known) >= MAX_REGIONS

    def path_of(self, names: list[str]) -> str | None:
        path = "/".join(filter(None, names))
        if path not in self._known and not self.is_full:
            self._known.add(path)
        if not path:
            return None
        return path if path in self._known else OTHER_REGIONS


class Nest:
    """The phase and the open regions of a main process, with the steps that are known to lead on from there."""

    __slots__ = ("names", "path", "paths", "steps")

    def __init__(self, names: tuple[str, ...], paths: RegionPaths) -> None:
        self.names = names  # the phase first, even if it is empty
        self.path = paths.path_of(list(names))
        self.paths: tuple[str, ...] | None = None  # also of those around it; worked out if they are timed
        self.steps: dict[tuple[str, str], Nest] = {}  # by a marker's action and name


def depth_of(path: str | None) -> int:
    return path.count("/") + 1 if path else 0


class _OpenRegions:
    """Of one process."""

    def __init__(self) -> None:
        self.names: list[str] = []  # outermost first
        self.counts: Counter[str] = Counter()  # tells at once whether a name is open, however many are

    def push(self, name: str) -> None:
        self.names.append(name)
        self.counts[name] += 1

    def pop(self) -> str:
        name = self.names.pop()
        self.counts[name] -= 1
        return name

    def outermost(self) -> tuple[str, ...]:
        return tuple(self.names[:MAX_DEPTH])


class RegionTracker:
    """For one source. A rank of None stands for the lines without a tag, and a process of None for the main one."""

    def __init__(self, paths: RegionPaths, calls_tell_process: bool) -> None:
        self.unbalanced_count = 0
        self.first_unbalanced: str | None = None
        self._paths = paths
        self._calls_tell_process = calls_tell_process
        self._busy_workers: defaultdict[int | None, set[int]] = defaultdict(set)  # by rank: those in a region
        self._open: defaultdict[tuple[int | None, int | None], _OpenRegions] = defaultdict(_OpenRegions)
        self._workers_by_names: defaultdict[int | None, Counter[tuple[str, ...]]] = defaultdict(Counter)  # by rank
        self._nests: dict[tuple[str, ...], Nest] = {}
        self._phases: dict[int | None, str] = {}
        self._current: dict[int | None, str | None] = {}
        self._current_of_workers: dict[tuple[int | None, int | None], str | None] = {}  # only if calls tell theirs

    @property
    def goes_by_process(self) -> bool:
        """Whether the calls of one rank can be in different regions at present."""
        return bool(self._current_of_workers)

    @property
    def has_workers(self) -> bool:
        """In a region at present."""
        return any(self._busy_workers.values())

    def nest_of(self, rank: int | None) -> Nest:
        return self._nest((self._phases.get(rank, ""), *self._open[rank, None].outermost()))

    def learn_step(self, nest: Nest, step: tuple[str, str]) -> Nest | None:
        """Where it leads. None if it is unbalanced, or may go deeper than a nest can tell."""
        action, name = step
        open_names = nest.names[1:]
        if len(open_names) >= MAX_DEPTH:
            return None
        if action == "begin":
            nest.steps[step] = self._nest((*nest.names, name or _UNNAMED))
        elif open_names and name in ("", open_names[-1]):
            nest.steps[step] = self._nest(nest.names[:-1])
        return nest.steps.get(step)

    def move_to(self, rank: int | None, nest: Nest) -> None:
        """As if it had followed the steps that led there."""
        regions = self._open[rank, None] = _OpenRegions()
        for name in nest.names[1:]:
            regions.push(name)
        self._current[rank] = nest.path

    def paths_of(self, nest: Nest) -> tuple[str, ...]:
        """Like `own_paths`."""
        if nest.paths is None:
            nest.paths = self._paths_from(0, list(nest.names))
        return nest.paths

    def _nest(self, names: tuple[str, ...]) -> Nest:
        if len(self._nests) > MAX_REGIONS:  # a step number in each name must not fill the memory
            for nest in self._nests.values():
                nest.steps.clear()
            self._nests.clear()
        if names not in self._nests:
            self._nests[names] = Nest(names, self._paths)
        return self._nests[names]

    def region_of(self, rank: int | None) -> str | None:
        return self._current.get(rank)

    def region_of_process(self, rank: int | None, process: int | None) -> str | None:
        return self._current_of_workers.get((rank, process)) or self._current.get(rank)

    def own_paths(self, rank: int | None, process: int | None) -> tuple[str, ...]:
        """Of the regions that this process has opened, outermost first. Phases are the main process's."""
        names = self._names_of(rank, process)
        inherited_count = 0 if process is None else len(self._names_of(rank, None))
        return self._paths_from(inherited_count, names)

    def _paths_from(self, first: int, names: list[str]) -> tuple[str, ...]:
        paths = (self._paths.path_of(names[: index + 1]) for index in range(first, len(names)))
        return tuple(path for path in paths if path and path != OTHER_REGIONS)

    def moved_by(self, marker: Marker) -> Iterator[tuple[int | None, int | None]]:
        """The ranks and processes whose paths it changes. A worker's lie inside the main process's."""
        for rank in _ranks_that_follow(marker):
            yield rank, marker.process
            if marker.process is None:
                yield from ((rank, worker) for worker in self._busy_workers[rank])

    def follow(self, line: int, marker: Marker) -> None:
        regions = self._open[marker.rank, marker.process]
        names_before = regions.outermost()
        if marker.action == "phase":
            self._phases.update(dict.fromkeys(_ranks_that_follow(marker), marker.name))
        elif marker.action == "begin":
            regions.push(marker.name or _UNNAMED)
        else:
            self._close(line, marker.name, regions)

        if marker.process is not None:
            self._note_worker(marker.rank, marker.process, names_before)
        if self._calls_tell_process:
            for rank, process in self.moved_by(marker):
                self._update_process(rank, process)
        else:
            for rank in _ranks_that_follow(marker):
                self._update_rank(rank)

    def end_source(self) -> None:
        for owner in sorted(self._open, key=value_order):
            for name in self._open[owner].names:
                self._note_unbalanced(f"{name!r} has no END")

    def _close(self, line: int, name: str, regions: _OpenRegions) -> None:
        """An END without a name closes the innermost region. One with a name also closes all inside it."""
        if regions.names and name in ("", regions.names[-1]):
            regions.pop()
        elif regions.counts[name]:
            self._note_unbalanced(f"{regions.names[-1]!r} is still open at the END of {name!r}, line {line}")
            while regions.pop() != name:
                pass
        else:
            self._note_unbalanced(f"END of {name!r} has no BEGIN, line {line}")

    def _note_worker(self, rank: int | None, process: int, names_before: tuple[str, ...]) -> None:
        workers = self._workers_by_names[rank]
        workers -= Counter([names_before])
        if names := self._open[rank, process].outermost():
            workers[names] += 1
            self._busy_workers[rank].add(process)
        else:
            self._busy_workers[rank].discard(process)

    def _update_rank(self, rank: int | None) -> None:
        """Any call may be a worker's."""
        names = self._names_of(rank, None)
        workers = self._workers_by_names.get(rank)
        if workers:
            names += next(iter(workers)) if len(workers) == 1 else [MIXED_REGIONS]
        self._current[rank] = self._paths.path_of(names)

    def _update_process(self, rank: int | None, process: int | None) -> None:
        if process is None:
            self._current[rank] = self._paths.path_of(self._names_of(rank, None))
        elif process in self._busy_workers[rank]:
            self._current_of_workers[rank, process] = self._paths.path_of(self._names_of(rank, process))
        else:
            self._current_of_workers.pop((rank, process), None)

    def _names_of(self, rank: int | None, process: int | None) -> list[str]:
        names = [self._phases.get(rank, ""), *self._open[rank, None].outermost()]
        if process is not None:
            names += self._open[rank, process].outermost()
        return names

    def _note_unbalanced(self, message: str) -> None:
        self.first_unbalanced = self.first_unbalanced or message
        self.unbalanced_count += 1


def _ranks_that_follow(marker: Marker) -> tuple[int | None, ...]:
    """What looks like a rank tag before a phase may be the program's own text, so untagged calls follow too."""
    return (marker.rank, None) if marker.action == "phase" and marker.rank is not None else (marker.rank,)
