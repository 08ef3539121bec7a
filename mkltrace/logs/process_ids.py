"""Tell the high ranks of a large job from process ids. `[4242] ` may be either.

A negative rank means "may be a process id": `RankReader` gives such a line the rank -4242. Here that becomes 4242 or
None, so no later step sees a negative rank.

Any job also has ranks below 1000, but their lines need not come first. So from the first number in doubt on, batches
wait for a small rank. If none comes within `_REACH` lines, the numbers are process ids, up to the line where one does.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import TypeVar

from mkltrace.arrays import filled, from_bytes, int_array, take
from mkltrace.logs.ranks import NEVER, is_small
from mkltrace.model.batch import EMPTY, Batch, IntArray

Value = TypeVar("Value")

_REACH = 100_000
_LATE_LINES = 1000  # a record of several lines comes in the batch that has its last
_MAX_WAITING_ROWS = 10 * _REACH  # calls, markers and events, as one line may hold any number


class ProcessIds:
    """Replaces each negative rank in the batches of one source by a true rank, or by None for a process id."""

    def __init__(self, can_wait: bool) -> None:
        self._can_wait = can_wait
        self._first_doubt = self._first_small_rank = NEVER  # lines
        self._waiting: list[Batch] = []
        self._waiting_rows = 0

    def settled(self, batch: Batch, first_banner_of_a_small_rank: int) -> list[Batch]:
        """Take the next batch, and return those that need wait no longer."""
        earliest = batch.first_line - _LATE_LINES
        if self._first_doubt > earliest:
            line = _first_line_with(_is_in_doubt, batch, ("begin", "end", "phase"))
            self._first_doubt = min(self._first_doubt, line)
        if self._first_small_rank > earliest:
            line = _first_line_with(is_small, batch, ("begin", "end"))  # a phase's tag may be the program's own text
            self._first_small_rank = min(self._first_small_rank, line, first_banner_of_a_small_rank)
        if self._first_doubt == NEVER:
            return [batch]

        self._waiting.append(batch)
        self._waiting_rows += batch.size + len(batch.markers.kind_ids) + len(batch.events)
        if self._waiting_rows > _MAX_WAITING_ROWS and self._first_small_rank == NEVER:
            self._can_wait = False  # for good, as it takes too much memory
        last_chance = self._first_doubt + _REACH if self._can_wait else self._first_doubt
        came_in_time = self._first_small_rank < last_chance
        may_still_come = batch.first_line + batch.line_count < last_chance + _LATE_LINES and not batch.ends_source
        if self._can_wait and may_still_come and not came_in_time:
            return []
        ranks_from = 0 if came_in_time else self._first_small_rank
        waiting, self._waiting, self._waiting_rows = self._waiting, [], 0
        return [_with_ranks_from(ranks_from, each) for each in waiting]


def _is_in_doubt(rank: int | None) -> bool:
    return rank is not None and rank < 0


def _accepting_doubtful(rank: int | None) -> int | None:
    return None if rank is None else abs(rank)


def _rejecting_doubtful(rank: int | None) -> int | None:
    return None if _is_in_doubt(rank) else rank


def _first_line_with(is_wanted: Callable[[int | None], bool], batch: Batch, actions: tuple[str, ...]) -> int:
    """Return the line of the first call that has such a rank, or of the first marker with one of these actions."""
    markers, offsets = batch.markers, []
    if any(map(is_wanted, batch.ranks)):
        calls = zip(batch.line_offsets, batch.call_ranks())
        offsets.append(next((offset for offset, rank in calls if is_wanted(rank)), NEVER))
    if wanted := {index for index, kind in enumerate(markers.kinds) if kind.action in actions and is_wanted(kind.rank)}:
        kind_ids = zip(markers.line_offsets, markers.kind_ids)
        offsets.append(next((offset for offset, kind_id in kind_ids if kind_id in wanted), NEVER))
    return min([NEVER, *(batch.first_line + offset for offset in offsets)])


def _with_ranks_from(line: int, batch: Batch) -> Batch:
    """Return the batch in which the numbers in doubt are no ranks before that line, and ranks from there on."""
    offset, markers = line - batch.first_line, batch.markers
    rank_ids, ranks = _renumbered(
        batch.rank_ids or filled(0, batch.size),
        bisect_left(batch.line_offsets, offset),
        before=map(_rejecting_doubtful, batch.ranks),
        after=map(_accepting_doubtful, batch.ranks),
    )
    kind_ids, kinds = _renumbered(
        markers.kind_ids,
        bisect_left(markers.line_offsets, offset),
        before=(kind._replace(rank=_rejecting_doubtful(kind.rank)) for kind in markers.kinds),
        after=(kind._replace(rank=_accepting_doubtful(kind.rank)) for kind in markers.kinds),
    )
    markers = markers._replace(kinds=kinds, kind_ids=kind_ids)
    return batch._replace(rank_ids=rank_ids if len(ranks) > 1 else EMPTY, ranks=ranks, markers=markers)


def _renumbered(
    ids: IntArray, split: int, before: Iterable[Value], after: Iterable[Value]
) -> tuple[IntArray, list[Value]]:
    """Return new ids and their distinct values. The old ids index `before` up to the split, and `after` from there."""
    new_ids: dict[Value, int] = {}
    parts = [
        take(int_array([new_ids.setdefault(value, len(new_ids)) for value in values]), part)
        for part, values in ((ids[:split], before), (ids[split:], after))
        if part
    ]
    return from_bytes(b"".join(parts)), list(new_ids)
