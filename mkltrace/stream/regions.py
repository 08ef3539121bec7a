"""Follow the markers, to know which region each rank is in.

    MKLTRACE_BEGIN scf      the calls from here on are in `scf`
    MKLTRACE_BEGIN fock     in `scf/fock`
    MKLTRACE_END fock       in `scf` again

A phase is a region that lasts until the next phase, and lies outside all others.

Worker processes share one stream, and only their markers say which they are, not their calls. So while workers are in
different regions, a call could be in any of them.
"""

from collections import Counter, defaultdict

from mkltrace.model.events import Marker
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS

MAX_DEPTH = 32
MAX_REGIONS = 10_000


class RegionPaths:
    """The paths of a whole pass. A program that puts a step number in each name must not fill the memory."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    @property
    def is_full(self) -> bool:
        return len(self._known) >= MAX_REGIONS

    def path_of(self, names: list[str]) -> str | None:
        path = "/".join(name for name in names if name)
        if not self.is_full:
            self._known.add(path)
        if not path:
            return None
        return path if path in self._known else OTHER_REGIONS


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

    def __init__(self, paths: RegionPaths) -> None:
        self.unbalanced_count = 0
        self.first_unbalanced: str | None = None
        self._paths = paths
        self._open: defaultdict[tuple[int | None, int | None], _OpenRegions] = defaultdict(_OpenRegions)
        self._workers_by_names: defaultdict[int | None, Counter[tuple[str, ...]]] = defaultdict(Counter)  # by rank
        self._phases: dict[int | None, str] = {}
        self._current: dict[int | None, str | None] = {}

    def region_of(self, rank: int | None) -> str | None:
        return self._current.get(rank)

    def follow(self, line: int, marker: Marker) -> None:
        regions = self._open[marker.rank, marker.process]
        names_before = regions.outermost()
        if marker.action == "phase":
            # What looks like a rank tag may be the program's own text, so untagged calls follow too.
            self._phases[marker.rank] = self._phases[None] = marker.name
            self._update(None)
        elif marker.action == "begin":
            regions.push(marker.name or "(unnamed)")
        else:
            self._close(line, marker.name, regions)

        if marker.process is not None:
            workers = self._workers_by_names[marker.rank]
            workers -= Counter([names_before])
            workers.update([regions.outermost()] if regions.names else [])
        self._update(marker.rank)

    def end_source(self) -> None:
        for regions in self._open.values():
            for name in regions.names:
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

    def _update(self, rank: int | None) -> None:
        names = [self._phases.get(rank, ""), *self._open[rank, None].outermost()]
        workers = self._workers_by_names.get(rank)
        if workers:
            names += next(iter(workers)) if len(workers) == 1 else [MIXED_REGIONS]
        self._current[rank] = self._paths.path_of(names)

    def _note_unbalanced(self, message: str) -> None:
        self.first_unbalanced = self.first_unbalanced or message
        self.unbalanced_count += 1
