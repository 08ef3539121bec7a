"""A table with what a page must know to let it be explored."""

from collections.abc import Collection
from typing import NamedTuple

from mkltrace.reports.document import Table

MAX_ROWS = 100_000  # of one table; a browser filters and sorts so many between two keystrokes


class Detail(NamedTuple):
    """A row leads to those of another table that have the same values in these columns."""

    view: str
    keys: tuple[str, ...]


class Listing(NamedTuple):
    table: Table
    noun: str | None = None  # for one row; None where rows make sense only together and in their order
    hidden: Collection[str] = ()  # the keys of columns that are only there to filter by
    detail: Detail | None = None
    sums: Collection[str] = ("calls", "time_ns", "share_percent", "flops")  # the keys of columns that add up
    sorted_by: str | None = None  # the key of a column, largest first
    is_open: bool = True

    @property
    def is_interactive(self) -> bool:
        return self.noun is not None

    @property
    def left_out(self) -> str | None:
        """The label of the row that sums up those past the limit: "900,000 others"."""
        if not (self.is_interactive and self.table.footer):
            return None
        [label, *_], *_ = self.table.footer
        return str(label)


def rows_to_hold(limit: int | None) -> int:
    """For the user's -n, which can raise the limit but does not lower it. 0 is no limit."""
    return 0 if limit == 0 else max(limit or 0, MAX_ROWS)
