"""A short cut for a loop that marks each of its turns, and so may have more markers than calls.

The RegionTracker follows any marker, but takes microseconds. Most markers only go in and out of the same few regions.
So each stack of open regions gets a number, and each step from one to the next is worked out once for a batch.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from mkltrace.model.batch import MISSING, IntArray, Markers

MAX_DEPTH = 32
UNNAMED = "(unnamed)"

Names: TypeAlias = tuple[str, ...]  # the phase, even if that is empty, and then the open regions from the outermost


class RegionStacks:
    """The stacks that the ranks of one batch go through. Each rank has its own numbers."""

    def __init__(self, markers: Markers, first_by_rank: dict[int | None, Names]) -> None:
        self._markers = markers
        self._rank_ids = {rank: rank_id for rank_id, rank in enumerate(first_by_rank)}
        self._ids: dict[tuple[int, Names], int] = {}
        self.rank_ids = array("q")  # by the number of a stack
        self.names: list[Names] = []  # likewise
        self.current = [self._id_of(rank_id, names) for rank_id, names in enumerate(first_by_rank.values())]

    def follow(self) -> "IntArray | None":
        """Return the stack after each marker, or None if one is unbalanced or goes deeper than a path can tell."""
        kinds, current = self._markers.kinds, self.current
        rank_id_by_kind = [self._rank_ids[kind.rank] for kind in kinds]
        steps_by_kind: list[dict[int, int]] = [{} for _ in kinds]
        after_each = []
        for kind_id in self._markers.kind_ids:
            rank_id, steps = rank_id_by_kind[kind_id], steps_by_kind[kind_id]
            before = current[rank_id]
            if before not in steps:
                steps[before] = self._step(before, kinds[kind_id].action, kinds[kind_id].name)
                if steps[before] == MISSING:
                    return None
            current[rank_id] = after = steps[before]
            after_each.append(after)
        return memoryview(array("q", after_each))

    def times_ns(self, after_each: IntArray, stamps_ns: Sequence[int]) -> tuple[dict[int, int], list[int | None]]:
        """Return the time spent in each stack up to a rank's last marker, and the stamp of that marker.

        Stack i is the one that rank i began in. The time before its first marker is counted there from 0.
        """
        spent_ns: defaultdict[int, int] = defaultdict(int)
        rank_ids = self.rank_ids.tolist()
        previous = list(range(len(self.current)))
        since_ns: list[int | None] = [None] * len(previous)
        for stack_id, stamp_ns in zip(after_each, stamps_ns):
            rank_id = rank_ids[stack_id]
            spent_ns[previous[rank_id]] += stamp_ns - (since_ns[rank_id] or 0)
            previous[rank_id], since_ns[rank_id] = stack_id, stamp_ns
        return spent_ns, since_ns

    def _step(self, stack_id: int, action: str, name: str) -> int:
        rank_id, names = self.rank_ids[stack_id], self.names[stack_id]
        if len(names) > MAX_DEPTH:
            return MISSING
        if action == "begin":
            return self._id_of(rank_id, (*names, name or UNNAMED))
        is_balanced = len(names) > 1 and name in ("", names[-1])
        return self._id_of(rank_id, names[:-1]) if is_balanced else MISSING

    def _id_of(self, rank_id: int, names: Names) -> int:
        stack_id = self._ids.setdefault((rank_id, names), len(self.names))
        if stack_id == len(self.names):
            self.rank_ids.append(rank_id)
            self.names.append(names)
        return stack_id
