"""Build a table whose rows are groups of calls: choose and order the rows, and fill in their figures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from mkltrace.analysis.figures import FIGURES
from mkltrace.analysis.ranking import top_keys
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group
from mkltrace.reports.columns import FIGURE_COLUMNS
from mkltrace.reports.document import Blank, Cell, Column, Row, Table
from mkltrace.units import plural

Key = TypeVar("Key")

DEFAULT_ROWS = 10
BRIEF_ROWS = 3  # a brief table shows this many rows, however little time they took
_MINOR_SHARE = 0.01  # of the time in calls, which any further row must have


class TableOptions(NamedTuple):
    """What the user asked of every table."""

    limit: int = DEFAULT_ROWS  # 0 for no limit
    sort: str = "time"
    columns: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    explains_blanks: bool = False  # in the column of GFLOP/s
    skips_repeats: bool = False  # among the slowest calls, of a shape that is listed already
    is_brief: bool = False  # rows with next to no time are left to the row of the others
    has_all_outside: bool = False  # whatever the limit

    def figures(self, defaults: Sequence[str]) -> tuple[str, ...]:
        """Return the figures of a table: those of --columns, or else its defaults and that of --sort."""
        sorted_by = [] if self.sort in (*defaults, "name") else [self.sort]
        return self.columns or (*defaults, *sorted_by)


def usual_figures(whole: Group, *of_this_table: str) -> list[str]:
    """Return the default figures for a table of these calls. Of untimed calls, only the work can be told."""
    return ["calls", "time", "share", *of_this_table, *(["flops"] if whole.untimed else [])]


class TableBuilder:
    """Builds a table in which each row has some labels, and then the figures of a group of calls."""

    def __init__(self, stats: Stats, options: TableOptions, labels: Sequence[Column], defaults: Sequence[str]) -> None:
        self._stats = stats
        self._options = options
        self._labels = list(labels)
        self._figures = options.figures(defaults)
        self._rows: list[Row] = []
        self._footer: list[Row] = []
        self._share_so_far = 0.0

    def add(self, labels: Sequence[Cell], group: Group) -> None:
        values: dict[str, Cell] = {name: FIGURES[name](group, self._stats) for name in self._figures}
        if self._options.explains_blanks and values.get("gflops", 0) is None:
            values["gflops"] = Blank(self._stats.rates.why_none(group).value)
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

        Give the `count` of all rows if `groups` holds only the top ones.
        """
        count = len(groups) if count is None else count
        shown = top_keys(groups, self._stats, self._options.sort, self._options.limit, tie_break)
        if self._options.is_brief:
            major = shown[:BRIEF_ROWS] + [key for key in shown[BRIEF_ROWS:] if not self._is_minor(groups[key])]
            if count - len(major) > 1:  # a row for "1 other" would save no line
                shown = major
        for key in shown:
            self.add(labels_of(key), groups[key])
        self.add_others(count - len(shown), whole, [groups[key] for key in shown])

    def add_others(self, count: int, whole: Group, shown: Sequence[Group], indent: str = "") -> None:
        """Add the row that makes a cut table add up. An indented one belongs to a branch of the tree."""
        if not count:
            return
        values: dict[str, Cell] = {"calls": whole.calls - sum(group.calls for group in shown)}
        if whole.timed > sum(group.timed for group in shown):
            time_ns = whole.time_ns - sum(group.time_ns for group in shown)
            share = self._stats.share_percent(time_ns)
            values |= {"time": time_ns, "share": share, "cumulative": share}
        if "flops" in self._figures:
            flops = (whole.flops or 0) - sum(group.flops or 0 for group in shown)
            values["flops"] = flops or None
        row = self._row([indent + plural(count, "other")], values)
        if indent:
            self._rows.append(row)
        else:
            self._footer.append(row)

    def table(self, view: str, title: str, notes: Sequence[str] = ()) -> Table:
        columns = self._labels + [FIGURE_COLUMNS[name] for name in self._figures]
        table = Table(view, title, columns, self._rows, self._footer, notes)
        return table if self._options.columns else table.without_empty_columns(always_kept=len(self._labels))

    def _is_minor(self, group: Group) -> bool:
        return not group.untimed and group.time_ns < _MINOR_SHARE * self._stats.total.time_ns

    def _row(self, labels: Sequence[Cell], values: dict[str, Cell]) -> Row:
        share = values.get("cumulative")
        if isinstance(share, float):
            self._share_so_far += share
            values["cumulative"] = self._share_so_far
        missing_labels = [None for _ in self._labels[len(labels) :]]
        return [*labels, *missing_labels, *(values.get(name) for name in self._figures)]
