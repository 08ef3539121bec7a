"""Build a table whose rows are groups of calls: choose and order the rows, and fill in the statistics."""

from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from typing import Any, NamedTuple, TypeVar

from mkltrace.analysis.blank_rates import why_no_rate
from mkltrace.analysis.figures import STATISTICS
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group
from mkltrace.reports.document import Cell, Column, Row, Table
from mkltrace.units import plural

Key = TypeVar("Key")
Item = TypeVar("Item")

DEFAULT_ROWS = 10


class TableOptions(NamedTuple):
    """What the user asked of every table."""

    limit: int = DEFAULT_ROWS  # 0 for no limit
    sort: str = "time"
    columns: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    explains_blanks: bool = False  # in the column of GFLOP/s

    def cut(self, items: list[Item]) -> list[Item]:
        return items[: self.limit] if self.limit else items


def top_keys(
    groups: Mapping[Key, Group], stats: Stats, options: TableOptions, tie_break: Callable[[Key], Any] = str
) -> list[Key]:
    """The keys of the rows to show, largest first."""
    if options.sort == "name":
        return options.cut(sorted(groups, key=tie_break))
    weights = {key: _weight(group, stats, options.sort) for key, group in groups.items()}
    candidates = list(weights)
    if 0 < options.limit < len(candidates):  # spares most keys the slow tie-break
        least_shown = nlargest(options.limit, weights.values())[-1]
        candidates = [key for key in candidates if weights[key] >= least_shown]
    candidates.sort(key=tie_break)
    candidates.sort(key=lambda key: weights[key], reverse=True)
    return options.cut(candidates)


def _weight(group: Group, stats: Stats, sort: str) -> tuple[Any, ...]:
    """Rows that lack the statistic come last, and among themselves go by time, work and calls."""
    value = STATISTICS[sort].of(group, stats)
    if value is None:
        return False, group.time_ns, group.flops or 0, group.calls
    return True, value


class TableBuilder:
    """Each row has some labels, and then the statistics of a group: the user's choice, or else the defaults."""

    def __init__(self, stats: Stats, options: TableOptions, labels: Sequence[Column], defaults: Sequence[str]) -> None:
        self._stats = stats
        self._options = options
        self._labels = list(labels)
        self._user_chose_columns = bool(options.columns)
        self._statistics = list(options.columns or defaults)
        if not options.columns and options.sort not in (*defaults, "name"):
            self._statistics.append(options.sort)
        self._rows: list[Row] = []
        self._footer: list[Row] = []
        self._share_so_far = 0.0

    def add(self, labels: Sequence[Cell], group: Group) -> None:
        values = {name: STATISTICS[name].of(group, self._stats) for name in self._statistics}
        if self._options.explains_blanks and values.get("gflops", 0) is None:
            values["gflops"] = why_no_rate(group, self._stats)
        self._rows.append(self._row(labels, values))

    def add_top(
        self,
        groups: Mapping[Key, Group],
        whole: Group,
        labels_of: Callable[[Key], Sequence[Cell]] = lambda key: [str(key)],
        tie_break: Callable[[Key], Any] = str,
        count: int | None = None,
    ) -> None:
        """Add a row for each of the top groups, and one for the others.

        Give the `count` of all rows if `groups` holds only those with a chance of being shown.
        """
        shown = top_keys(groups, self._stats, self._options, tie_break)
        for key in shown:
            self.add(labels_of(key), groups[key])
        hidden = (len(groups) if count is None else count) - len(shown)
        self.add_others(hidden, whole, [groups[key] for key in shown])

    def add_others(self, count: int, whole: Group, shown: Sequence[Group], indent: str = "") -> None:
        """Add the row that makes a cut table add up. An indented one belongs to a branch of the tree."""
        if not count:
            return
        values: dict[str, Cell] = {"calls": whole.calls - sum(group.calls for group in shown)}
        if whole.timed > sum(group.timed for group in shown):
            time_ns = whole.time_ns - sum(group.time_ns for group in shown)
            share = self._stats.share_percent(time_ns)
            values |= {"time": time_ns, "share": share, "cumulative": share}
        if "flops" in self._statistics:
            flops = (whole.flops or 0) - sum(group.flops or 0 for group in shown)
            values["flops"] = flops or None
        row = self._row([indent + plural(count, "other")], values)
        if indent:
            self._rows.append(row)
        else:
            self._footer.append(row)

    def table(self, view: str, title: str, notes: Sequence[str] = ()) -> Table:
        columns = self._labels + [STATISTICS[name].column for name in self._statistics]
        table = Table(view, title, columns, self._rows, self._footer, notes)
        return table if self._user_chose_columns else table.without_empty_columns(always_kept=len(self._labels))

    def _row(self, labels: Sequence[Cell], values: dict[str, Cell]) -> Row:
        share = values.get("cumulative")
        if isinstance(share, float):
            self._share_so_far += share
            values["cumulative"] = self._share_so_far
        missing_labels = [None for _ in self._labels[len(labels) :]]
        return [*labels, *missing_labels, *(values.get(name) for name in self._statistics)]
