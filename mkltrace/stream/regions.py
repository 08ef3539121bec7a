"""Follow the markers, to know which region each rank is in.

    MKLTRACE_BEGIN scf      the calls from here on are in `scf`
    MKLTRACE_BEGIN fock     in `scf/fock`
    MKLTRACE_END fock       in `scf` again

A phase is a region that lasts until the next phase, and lies outside all others.
"""

from collections import defaultdict

from mkltrace.model.events import Marker

MAX_DEPTH = 32
MAX_REGIONS = 10_000
OTHER_REGIONS = "(other regions)"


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


class RegionTracker:
    """For one source. A rank of None stands for the lines without a tag."""

    def __init__(self, paths: RegionPaths) -> None:
        self.unbalanced_count = 0
        self.first_unbalanced: str | None = None
        self._paths = paths
        self._open_names: defaultdict[int | None, list[str]] = defaultdict(list)  # outermost first
        self._phases: dict[int | None, str] = {}
        self._current: dict[int | None, str | None] = {}

    def region_of(self, rank: int | None) -> str | None:
        return self._current.get(rank)

    def follow(self, line: int, marker: Marker) -> None:
        if marker.action == "phase":
            # What looks like a rank tag may be the program's own text, so untagged calls follow too.
            self._phases[marker.rank] = self._phases[None] = marker.name
            self._update(None)
        elif marker.action == "begin":
            self._open_names[marker.rank].append(marker.name or "(unnamed)")
        else:
            self._close(line, marker.name, self._open_names[marker.rank])
        self._update(marker.rank)

    def end_source(self) -> None:
        for names in self._open_names.values():
            for name in names:
                self._note_unbalanced(f"{name!r} has no END")

    def _close(self, line: int, name: str, open_names: list[str]) -> None:
        """An END without a name closes the innermost region. One with a name also closes all inside it."""
        if open_names and name in ("", open_names[-1]):
            open_names.pop()
        elif name in open_names:
            self._note_unbalanced(f"{open_names[-1]!r} is still open at the END of {name!r}, line {line}")
            while open_names.pop() != name:
                pass
        else:
            self._note_unbalanced(f"END of {name!r} has no BEGIN, line {line}")

    def _update(self, rank: int | None) -> None:
        names = [self._phases.get(rank, ""), *self._open_names[rank][:MAX_DEPTH]]
        self._current[rank] = self._paths.path_of(names)

    def _note_unbalanced(self, message: str) -> None:
        self.first_unbalanced = self.first_unbalanced or message
        self.unbalanced_count += 1
