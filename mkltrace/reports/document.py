"""What a report hands to a renderer: sentences, and tables of unformatted values."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

Cell: TypeAlias = str | int | float | None
Row: TypeAlias = list[Cell]


class Blank(str):
    """A word in place of a figure, which says why there is none."""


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

    @property
    def all_rows(self) -> list[Row]:
        return [*self.rows, *self.footer]

    def without_empty_columns(self, always_kept: int) -> "Table":
        """The first `always_kept` columns stay even if they are empty."""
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
