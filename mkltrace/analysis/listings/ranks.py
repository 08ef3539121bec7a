"""What each rank spent in each routine, and why the slowest is slow."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from mkltrace.analysis.document import Column, Row, Table, Unit
from mkltrace.analysis.listings.listing import NAME, Detail, Listing, rows_to_hold
from mkltrace.analysis.statistics import STATISTICS
from mkltrace.analysis.study import Study
from mkltrace.analysis.times.noise import is_about_equal
from mkltrace.model.tally import Tally
from mkltrace.units import duration, plural, work

_RANK = Column("rank", "Rank", Unit.IDENTIFIER)
_TOTALS = [STATISTICS[name].column for name in ("calls", "time", "share")]
_EXCESS = Column("excess_ns", "Over the mean", Unit.NS, is_change=True)


class Load(NamedTuple):
    calls: float = 0
    time_ns: float = 0
    flops: float = 0

    def plus(self, other: "Load") -> "Load":
        return Load(self.calls + other.calls, self.time_ns + other.time_ns, self.flops + other.flops)


class RankLoads:
    """Ranks are held against their mean, so that the excess of a rank is the sum of those of its routines."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.by_rank: dict[int, dict[str, Load]] = {rank: {} for rank in sorted(study.profile.rank_time_ns)}
        totals: defaultdict[str, Load] = defaultdict(Load)
        for tally, flops in _tallies_with_ranks(study):
            if (rank := tally.context.rank) is not None:
                name, load = tally.shape.name, Load(tally.calls, tally.time_ns, flops or 0)
                own = self.by_rank.setdefault(rank, {})
                own[name] = own[name].plus(load) if name in own else load
                totals[name] = totals[name].plus(load)
        costliest_first = sorted(totals, key=lambda name: (-totals[name].time_ns, name))
        self.means = {name: Load._make(total / len(self.by_rank) for total in totals[name]) for name in costliest_first}
        self.mean_ns = sum(mean.time_ns for mean in self.means.values())

    @property
    def can_be_compared(self) -> bool:
        return len(self.by_rank) > 1 and self.mean_ns > 0

    def time_ns(self, rank: int, name: str | None = None) -> int:
        own = self.by_rank[rank]
        return int(sum(load.time_ns for load in own.values()) if name is None else own.get(name, Load()).time_ns)

    def excess_ns(self, rank: int, name: str) -> float:
        return self.time_ns(rank, name) - self.means[name].time_ns

    def describe_slowest(self) -> str:
        rank = max(self.by_rank, key=self.time_ns)
        time_ns = self.time_ns(rank)
        slowest = f"Rank {rank} takes longest: {duration(time_ns)}, {time_ns / self.mean_ns:.2f} times the mean."
        if is_about_equal(time_ns, self.mean_ns):
            return f"The {len(self.by_rank):,} ranks are about even. {slowest}"
        name = self._main_cause(rank)
        excess = f"{name} adds most: {duration(self.excess_ns(rank, name))} over its mean"
        return f"{slowest} {excess}, {_why(self.by_rank[rank][name], self.means[name])}."

    def listings(self, limit: int | None) -> Iterator[Listing]:
        yield self._ranks(rows_to_hold(limit))
        yield self._routines(rows_to_hold(limit))

    def _main_cause(self, rank: int) -> str:
        return max(sorted(self.by_rank[rank]), key=lambda name: self.excess_ns(rank, name))

    def _ranks(self, limit: int) -> Listing:
        rows: list[Row] = []
        for rank, own in self.by_rank.items():
            time_ns = self.time_ns(rank)
            cause = self._main_cause(rank) if time_ns > self.mean_ns else None
            calls = int(sum(load.calls for load in own.values()))
            rows.append([rank, cause, calls, time_ns, self._study.share_percent(time_ns), time_ns - self.mean_ns])
        columns = [_RANK, Column("cause", "Mainly slow in"), *_TOTALS, _EXCESS]
        table = self._costliest(Table("ranks", "Ranks", columns, rows), limit)
        return Listing(table, "rank", detail=Detail("rank-routines", (_RANK.key,)), sorted_by="time_ns")

    def _routines(self, limit: int) -> Listing:
        rows: list[Row] = []
        for rank, own in self.by_rank.items():
            for name, load in sorted(own.items()):
                share = self._study.share_percent(load.time_ns)
                rows.append([rank, name, int(load.calls), int(load.time_ns), share, self.excess_ns(rank, name)])
        table = self._costliest(
            Table("rank-routines", "Routines by rank", [_RANK, NAME, *_TOTALS, _EXCESS], rows), limit
        )
        return Listing(table, "row", sorted_by="time_ns")

    def _costliest(self, table: Table, limit: int) -> Table:
        """Of rows with two labels, and then calls and time."""
        kept = nlargest(limit or len(table.rows), table.rows, key=lambda row: row[3] or 0)
        if len(kept) == len(table.rows):
            return table._replace(rows=kept)
        calls, time_ns = (_sum_of(table.rows, index) - _sum_of(kept, index) for index in (2, 3))
        others: Row = [plural(len(table.rows) - len(kept), "other"), None, calls, time_ns]
        return table._replace(rows=kept, footer=[[*others, self._study.share_percent(time_ns), None]])


def _tallies_with_ranks(study: Study) -> Iterator[tuple[Tally, int | None]]:
    """Each with the work of all its calls."""
    if subtotals := study.profile.subtotals:
        return ((subtotal.tally, subtotal.flops) for subtotal in subtotals.rows)
    return ((tally, (tally.shape.flops or 0) * tally.calls) for tally in study.profile.tallies)


def _sum_of(rows: list[Row], index: int) -> int:
    return sum(cell for row in rows if isinstance(cell := row[index], int))


def _why(own: Load, mean: Load) -> str:
    if own.calls > mean.calls and not is_about_equal(own.calls, mean.calls):
        return f"with more calls ({own.calls:,.0f}, and the mean is {mean.calls:,.1f})"
    if own.flops > mean.flops and not is_about_equal(own.flops, mean.flops):
        return f"with more work ({work(own.flops)}, and the mean is {work(mean.flops)})"
    return "with no more work, so at a lower rate" if own.flops else "with no more calls"
