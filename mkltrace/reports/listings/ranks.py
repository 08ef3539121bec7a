"""What each rank spent in each routine, and why the slowest is slow."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.fields import groups_by
from mkltrace.analysis.noise import is_about_equal
from mkltrace.analysis.stats import Stats
from mkltrace.reports.columns import FIGURE_COLUMNS, ROUTINE
from mkltrace.reports.document import Column, Detail, Listing, Row, Table, Unit, cut, rows_to_hold
from mkltrace.units import duration, work

_MAIN_ROUTINES = 12

_RANK = Column("rank", "Rank", Unit.IDENTIFIER)
_CAUSE = Column("cause", "Mainly slow in")
_TOTALS = [FIGURE_COLUMNS[name] for name in ("calls", "time", "share")]
_EXCESS = Column("excess_ns", "Over the mean", Unit.NS, is_change=True)


class Load(NamedTuple):
    """What a rank spent in one routine, or the mean of that over all ranks."""

    calls: float = 0
    time_ns: float = 0
    flops: float = 0


class _Row(NamedTuple):
    rank: int
    name: str | None  # of a routine
    calls: int
    time_ns: int
    excess_ns: float


class RankLoads:
    """Compares each rank with the mean of all, so that a rank's excess is the sum of those of its routines."""

    def __init__(self, stats: Stats) -> None:
        self._stats = stats
        self.by_rank: dict[int, dict[str, Load]] = {rank: {} for rank in sorted(stats.profile.rank_time_ns)}
        loads_by_name = defaultdict(list)
        for (rank, name), group in groups_by(stats.profile, ("rank", "name")).items():
            if isinstance(rank, int):
                load = Load(group.calls, group.time_ns, group.flops or 0)
                self.by_rank.setdefault(rank, {})[str(name)] = load
                loads_by_name[str(name)].append(load)
        means = {name: self._mean_of(loads) for name, loads in loads_by_name.items()}
        self.means = dict(sorted(means.items(), key=lambda item: (-item[1].time_ns, item[0])))  # the costliest first
        self.mean_ns = stats.imbalance.mean_ns if stats.imbalance else 0

    @property
    def can_be_compared(self) -> bool:
        return bool(self._stats.imbalance and self.means)

    @cached_property
    def main_routines(self) -> list[str]:
        """The routines with most time on any one rank. The mean would hide one that only a single rank calls."""
        return nlargest(_MAIN_ROUTINES, self.means, key=lambda name: max(self.times_ns(name)))

    def times_ns(self, name: str | None = None) -> list[int]:
        """Return the time of each rank, in one routine or in all."""
        return [self.time_ns(rank, name) for rank in self.by_rank]

    def time_ns(self, rank: int, name: str | None = None) -> int:
        return int(self.by_rank[rank].get(name, Load()).time_ns) if name else self._stats.profile.rank_time_ns[rank]

    def excess_ns(self, rank: int, name: str) -> float:
        return self.time_ns(rank, name) - self.means[name].time_ns

    def describe_slowest(self) -> str:
        imbalance = self._stats.imbalance
        assert imbalance  # as the ranks can be compared
        rank, time_ns = imbalance.slowest_rank, imbalance.max_ns
        slowest = f"Rank {rank} takes longest: {duration(time_ns)}, {imbalance.ratio:.2f} times the mean."
        if is_about_equal(time_ns, self.mean_ns):
            return f"The {len(self.by_rank):,} ranks are about even. {slowest}"
        name = self._main_cause(rank)
        excess = f"{name} adds most: {duration(self.excess_ns(rank, name))} over its mean"
        return f"{slowest} {excess}, {_why(self.by_rank[rank][name], self.means[name])}."

    def listings(self, limit: int | None) -> Iterator[Listing]:
        if not self.can_be_compared:
            return
        rank_rows = [self._row_of_rank(rank) for rank in self.by_rank]
        ranks = self._table("ranks", "Ranks", _CAUSE, rank_rows, rows_to_hold(limit))
        yield Listing(ranks, "rank", detail=Detail("rank-routines", (_RANK.key,)), sorted_by="time_ns")

        # A rank that never calls a main routine differs most from its mean, so that has a row too.
        routine_rows = [
            self._row_of_routine(rank, name)
            for rank, own in self.by_rank.items()
            for name in sorted({*own, *self.main_routines})
        ]
        routines = self._table("rank-routines", "Routines by rank", ROUTINE, routine_rows, rows_to_hold(limit))
        yield Listing(routines, "row", sorted_by="time_ns")

    def _mean_of(self, loads: list[Load]) -> Load:
        return Load._make(sum(figures) / len(self.by_rank) for figures in zip(*loads))

    def _main_cause(self, rank: int) -> str:
        return max(sorted(self.by_rank[rank]), key=lambda name: self.excess_ns(rank, name))

    def _row_of_rank(self, rank: int) -> _Row:
        time_ns = self.time_ns(rank)
        cause = self._main_cause(rank) if time_ns > self.mean_ns else None
        calls = int(sum(load.calls for load in self.by_rank[rank].values()))
        return _Row(rank, cause, calls, time_ns, time_ns - self.mean_ns)

    def _row_of_routine(self, rank: int, name: str) -> _Row:
        load = self.by_rank[rank].get(name, Load())
        return _Row(rank, name, int(load.calls), int(load.time_ns), self.excess_ns(rank, name))

    def _table(self, view: str, title: str, routine_column: Column, rows: list[_Row], limit: int) -> Table:
        """Return a table of the `limit` rows that are longest or furthest below the mean, and the sum of the others."""
        share = self._stats.share_percent
        kept, others = cut(sorted(rows, key=lambda row: -max(row.time_ns, -row.excess_ns)), limit)
        kept.sort(key=attrgetter("time_ns"), reverse=True)
        cells: list[Row] = [
            [row.rank, row.name, row.calls, row.time_ns, share(row.time_ns), row.excess_ns] for row in kept
        ]
        table = Table(view, title, [_RANK, routine_column, *_TOTALS, _EXCESS], cells)
        calls, time_ns = sum(row.calls for row in others), sum(row.time_ns for row in others)
        return table.with_others(len(others), None, calls, time_ns, share(time_ns))


def _why(own: Load, mean: Load) -> str:
    if own.calls > mean.calls and not is_about_equal(own.calls, mean.calls):
        return f"with more calls ({own.calls:,.0f}, and the mean is {mean.calls:,.1f})"
    if own.flops > mean.flops and not is_about_equal(own.flops, mean.flops):
        return f"with more work ({work(own.flops)}, and the mean is {work(mean.flops)})"
    return "with no more work, so at a lower rate" if own.flops else "with no more calls"
