"""What analysis hands to a renderer: tables of plain values, to be formatted last."""

from typing import NamedTuple

Cell = str | int | float | None

# Units. A bar is a fraction of the longest one; an identifier is a number that is no quantity.
TEXT, IDENTIFIER, BAR = "text", "identifier", "bar"
COUNT, NS, PERCENT, RATE, FLOPS = "count", "ns", "percent", "rate", "flops"
CHANGE = "change of "  # before another unit: shown with its sign


class Column(NamedTuple):
    key: str  # in CSV
    heading: str
    unit: str = TEXT


class Table(NamedTuple):
    view: str
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    footer: tuple[list[Cell], ...] = ()  # "others" and totals, which stay last whatever the order
    notes: tuple[str, ...] = ()


class Document(NamedTuple):
    headline: list[str]
    tables: list[Table]
    notes: list[str]
