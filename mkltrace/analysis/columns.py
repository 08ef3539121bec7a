"""The statistics that a table can show or be sorted by, and the tables built from them."""

from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from typing import Any, NamedTuple, TypeVar

from mkltrace.analysis.document import COUNT, FLOPS, NS, PERCENT, RATE, Cell, Column, Table
from mkltrace.analysis.rates import Rate
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Group
from mkltrace.units import plural

Key = TypeVar("Key")

_MIN_COVERED = 0.5  # a rate from less of a row's time would not describe the row


class Statistic(NamedTuple):
    column: Column
    of: Callable[[Group, Study], Cell]


def _rate(rate: Rate | None) -> float | None:
    return rate.per_ns if rate and rate.covered >= _MIN_COVERED else None


def _covered(group: Group, study: Study) -> float | None:
    rate = study.rates.gflops(group)
    return rate and 100 * rate.covered


def _share(group: Group, study: Study) -> float | None:
    return study.share(group.time_ns) if group.timed else None


STATISTICS = {
    "calls": Statistic(Column("calls", "Calls", COUNT), lambda group, _: group.calls),
    "time": Statistic(Column("time_ns", "Time", NS), lambda group, _: group.time_ns if group.timed else None),
    "share": Statistic(Column("share_percent", "%", PERCENT), _share),
    "cumulative": Statistic(Column("cumulative_percent", "Cum. %", PERCENT), _share),
    "mean": Statistic(Column("mean_ns", "Mean", NS), lambda group, _: group.mean_ns),
    "stddev": Statistic(Column("stddev_percent", "SD %", PERCENT), lambda group, _: group.deviation_percent),
    "min": Statistic(Column("min_ns", "Min", NS), lambda group, _: group.min_ns),
    "median": Statistic(Column("median_ns", "Median", NS), lambda group, _: group.median_ns),
    "p99": Statistic(Column("p99_ns", "p99", NS), lambda group, _: group.p99_ns),
    "max": Statistic(Column("max_ns", "Max", NS), lambda group, _: group.max_ns),
    "flops": Statistic(Column("flops", "Work", FLOPS), lambda group, _: group.flops),
    "gflops": Statistic(Column("gflops", "GFLOP/s", RATE), lambda group, study: _rate(study.rates.gflops(group))),
    "covered": Statistic(Column("covered_percent", "% of time rated", PERCENT), _covered),
    "gbs": Statistic(Column("gbs", "GB/s", RATE), lambda group, study: _rate(study.rates.gigabytes(group))),
}


class Settings(NamedTuple):
    """What the user asked of every table."""

    limit: int = 10  # 0 for no limit
    sort: str = "time"
    columns: tuple[str, ...] = ()
    by: tuple[str, ...] = ()


def ranked(groups: Mapping[Key, Group], study: Study, settings: Settings, order: Callable[[Key], Any]) -> list[Key]:
    """The keys of the rows to show, largest first. Untimed rows go by work, then count; ties by `order`."""
    if settings.sort == "name":
        return sorted(groups, key=order)[: settings.limit or None]
    statistic = STATISTICS[settings.sort].of
    sizes: dict[Key, tuple[Any, ...]] = {}
    for key, group in groups.items():
        value = statistic(group, study)
        sizes[key] = (1, value) if value is not None else (0, group.time_ns, group.flops or 0, group.calls)
    if 0 < settings.limit < len(sizes):
        smallest = nlargest(settings.limit, sizes.values())[-1]
        sizes = {key: size for key, size in sizes.items() if size >= smallest}
    return sorted(sorted(sizes, key=order), key=sizes.__getitem__, reverse=True)[: settings.limit or None]


class Rows:
    """Collects the rows of one table, each from some labels and a group."""

    def __init__(self, study: Study, settings: Settings, labels: Sequence[Column], default: str) -> None:
        self._study, self._labels = study, list(labels)
        self._chosen = bool(settings.columns)
        self._names = list(settings.columns or default.split())
        if not self._chosen and settings.sort not in (*self._names, "name"):
            self._names.append(settings.sort)
        self._rows: list[list[Cell]] = []
        self._footer: list[list[Cell]] = []
        self._cumulative = 0.0

    def add(self, labels: Sequence[Cell], group: Group) -> None:
        cells = {name: STATISTICS[name].of(group, self._study) for name in self._names}
        self._rows.append(self._row(labels, cells))

    def add_others(self, count: int, whole: Group, shown: Sequence[Group], indent: str = "") -> None:
        """What makes a cut table add up."""
        if not count:
            return
        time_ns = whole.time_ns - sum(group.time_ns for group in shown)
        timed = whole.timed > sum(group.timed for group in shown)
        share = self._study.share(time_ns) if timed else None
        cells: dict[str, Cell] = {"calls": whole.calls - sum(group.calls for group in shown)}
        cells |= {"time": time_ns if timed else None, "share": share, "cumulative": share}
        if "flops" in self._names:
            cells["flops"] = (whole.flops or 0) - sum(group.flops or 0 for group in shown) or None
        (self._rows if indent else self._footer).append(self._row([indent + plural(count, "other")], cells))

    def _row(self, labels: Sequence[Cell], cells: dict[str, Cell]) -> list[Cell]:
        if isinstance(share := cells.get("cumulative"), float):
            cells["cumulative"] = self._cumulative = self._cumulative + share
        return [*labels, *[None] * (len(self._labels) - len(labels)), *map(cells.get, self._names)]

    def table(self, view: str, title: str, notes: tuple[str, ...] = ()) -> Table:
        columns = self._labels + [STATISTICS[name].column for name in self._names]
        table = Table(view, title, columns, self._rows, tuple(self._footer), notes)
        return table if self._chosen else without_empty_columns(table, len(self._labels))


def without_empty_columns(table: Table, first: int) -> Table:
    everything = [*table.rows, *table.footer]
    kept = [i for i in range(len(table.columns)) if i < first or any(row[i] is not None for row in everything)]
    return table._replace(
        columns=[table.columns[i] for i in kept],
        rows=[[row[i] for i in kept] for row in table.rows],
        footer=tuple([row[i] for i in kept] for row in table.footer),
    )
