"""Give each call the region it was made in and, on request, its file and rank."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import repeat

from mkltrace.batch import Batch
from mkltrace.dialects.base import BEGIN, PHASE, Marker
from mkltrace.model.profile import Profile
from mkltrace.pipeline.catalog import Catalog
from mkltrace.scanner import column, take
from mkltrace.units import plural

MAX_DEPTH = 32
MAX_REGIONS = 10_000
OTHER_REGIONS = "(other regions)"


class Regions:
    """The open regions of each rank of one source."""

    def __init__(self, known: set[str]) -> None:
        self.current: defaultdict[int | None, str | None] = defaultdict(lambda: None)
        self.unbalanced: list[str] = []  # the first of them
        self.unbalanced_count = 0
        self._open: defaultdict[int | None, list[str]] = defaultdict(list)
        self._phases: dict[int | None, str] = {}
        self._known = known

    def follow(self, line: int, marker: Marker) -> None:
        action, name, rank = marker
        stack = self._open[rank]
        if action == PHASE:
            # What looks like a rank tag may be the program's own text, so untagged calls follow too.
            self._phases[rank] = self._phases[None] = name
            self._update(None)
        elif action == BEGIN:
            stack.append(name or "(unnamed)")
        elif stack and name in ("", stack[-1]):
            stack.pop()
        elif name in stack:
            self._complain(f"{stack[-1]!r} is still open at the END of {name!r}, line {line}")
            del stack[len(stack) - 1 - stack[::-1].index(name) :]
        else:
            self._complain(f"END of {name!r} has no BEGIN, line {line}")
        self._update(rank)

    def finish(self) -> None:
        for stack in self._open.values():
            for name in stack:
                self._complain(f"{name!r} has no END")

    def _update(self, rank: int | None) -> None:
        path = "/".join(filter(None, (self._phases.get(rank), *self._open[rank][:MAX_DEPTH])))
        if len(self._known) < MAX_REGIONS:
            self._known.add(path)
        self.current[rank] = (path if path in self._known else OTHER_REGIONS) if path else None

    def _complain(self, message: str) -> None:
        self.unbalanced = self.unbalanced or [message]
        self.unbalanced_count += 1


def place(batches: Iterable[Batch], catalog: Catalog, profile: Profile, by_origin: bool) -> Iterator[Batch]:
    @lru_cache(maxsize=1 << 18)
    def placed(file: str | None, kind_id: int, rank: int | None, region: str | None) -> int:
        shape, context = catalog.kinds[kind_id]
        return catalog.id_of(shape, context._replace(file=file, rank=rank, region=region))

    known: set[str] = set()
    regions, table = Regions(known), array("q")
    for batch in batches:
        file = batch.source if by_origin else None
        markers = [(line, event) for line, event in batch.events if isinstance(event, Marker)]
        in_region = any(regions.current[rank] for rank in batch.ranks)
        tagged = batch  # regions go by the tags in the log
        batch = batch._replace(ranks=list(map(batch.rank_or_default, batch.ranks)))
        if markers or (batch.rank_ids and (by_origin or in_region)):
            names = _follow(tagged, markers, regions)
            ranks = batch.call_ranks() if by_origin else repeat(None)
            ids = list(map(placed, repeat(file), batch.ids, ranks, names))
            batch = batch._replace(ids=column(ids), distinct=list(set(ids)))
        elif batch.ids and (by_origin or in_region):  # all in one place, so each kind is mapped once
            rank, region = batch.ranks[0] if by_origin else None, regions.current[tagged.ranks[0]]
            table.extend([0] * (len(catalog.kinds) - len(table)))
            for kind_id in batch.distinct:
                table[kind_id] = placed(file, kind_id, rank, region)
            batch = batch._replace(ids=take(memoryview(table), batch.ids), distinct=[table[i] for i in batch.distinct])
        if batch.ends_source:
            regions.finish()
            if regions.unbalanced:
                count = plural(regions.unbalanced_count, "unbalanced region marker")
                profile.warnings.add(f"{batch.source}: {count}: {regions.unbalanced[0]}")
            regions = Regions(known)
        if len(known) >= MAX_REGIONS:
            profile.warnings.add(f"regions past the first {MAX_REGIONS:,} are counted as {OTHER_REGIONS}")
        yield batch


def _follow(batch: Batch, markers: list[tuple[int, Marker]], regions: Regions) -> list[str | None]:
    """The region of each call."""
    ranks = list(batch.call_ranks())
    names: list[str | None] = []
    for line, marker in markers:
        names += map(regions.current.__getitem__, ranks[len(names) : bisect_left(batch.lines, line - batch.first_line)])
        regions.follow(line, marker)
    names += map(regions.current.__getitem__, ranks[len(names) :])
    return names
