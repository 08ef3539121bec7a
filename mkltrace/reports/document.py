"""What a report hands to a renderer: sentences, and tables of unformatted values."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias, TypeVar

from mkltrace.units import plural

Cell: TypeAlias = str | int | float | None
Row: TypeAlias = list[Cell]
Item = TypeVar("Item")
MAX_ROWS = 100_000  # of one table; a browser filters and sorts so many between two keystrokes


class Blank(str):
    """A word in place of a figure, which says why there is none."""


class Good(str):
    """A headline, or the label of a row, that a terminal shows in green."""


class Bad(str):
    """A headline, or the label of a row, that a terminal shows in red."""


class Mixed(str):
    """The label of a row that is neither good nor bad, which a terminal shows in yellow."""


class Unit(Enum):
    TEXT = auto()
    CODE = auto()  # a line of the user's program
    IDENTIFIER = auto()  # a number that is no quantity, such as a rank
    BAR = auto()  # a fraction of the longest one
    COUNT = auto()
    NS = auto()
    PERCENT = auto()
    RATE = auto()
    FLOPS = auto()
    BYTES = auto()


class Column(NamedTuple):
    key: str  # in CSV
    heading: str
    unit: Unit = Unit.TEXT
    is_change: bool = False  # shown with its sign


class Table(NamedTuple):
    view: str
    title: str
    columns: list[Column]
    rows: list[Row]
    footer: Sequence[Row] = ()  # "others" and totals, which stay last whatever the order
    notes: Sequence[str] = ()
    spare: Sequence[Column] = ()  # a terminal leaves these out, the last first, until the table fits without wrapping

    @property
    def all_rows(self) -> list[Row]:
        return [*self.rows, *self.footer]

    def with_others(self, count: int, *cells: Cell) -> "Table":
        """Return the table with a row for `count` rows that were cut, if any. `cells` follow that row's label."""
        blanks = [None for _ in self.columns[1 + len(cells) :]]
        return self._replace(footer=[[plural(count, "other"), *cells, *blanks]]) if count else self

    def without_empty_columns(self, always_kept: int) -> "Table":
        """Return the table without its empty columns, except for those among the first `always_kept`."""
        return self.without_if_empty(*self.columns[always_kept:])

    def without_if_empty(self, *optional: Column) -> "Table":
        rows = self.all_rows
        candidates = [index for index, column in enumerate(self.columns) if column in optional]
        return self.without_columns({index for index in candidates if all(row[index] is None for row in rows)})

    def without_columns(self, indexes: Collection[int]) -> "Table":
        kept = [index for index in range(len(self.columns)) if index not in indexes]

        def narrowed(row: Row) -> Row:
            return [row[index] for index in kept]

        return self._replace(
            columns=[self.columns[index] for index in kept],
            rows=[narrowed(row) for row in self.rows],
            footer=[narrowed(row) for row in self.footer],
        )


class ShellCommand(str):
    """A note that is there to be copied, and so is never wrapped or escaped."""


class Document(NamedTuple):
    headline: list[str]
    tables: list[Table]
    notes: list[str]


class Detail(NamedTuple):
    """A row leads to those of another table that have the same values in these columns."""

    view: str
    keys: tuple[str, ...]


class Listing(NamedTuple):
    """A table of a page, with what the reader needs to filter it, sort it and follow its rows."""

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
    """Return how many rows a listing holds, or 0 for all. The user's -n can raise that, but does not lower it."""
    return 0 if limit == 0 else max(limit or 0, MAX_ROWS)


def cut(items: list[Item], limit: int) -> tuple[list[Item], list[Item]]:
    """Return the first `limit` items, and the others. A limit of 0 is none."""
    count = limit or len(items)
    return items[:count], items[count:]
