"""One value in human units."""

from collections.abc import Callable

from mkltrace.analysis.document import BAR, CHANGE, COUNT, FLOPS, NS, PERCENT, RATE, TEXT, Cell, Column
from mkltrace.units import duration, printable, three_digits, work

_BAR_WIDTH = 40

_FORMATS: dict[str, Callable[[float], str]] = {
    COUNT: "{:,}".format,
    NS: duration,
    PERCENT: "{:,.1f}".format,
    RATE: three_digits,
    FLOPS: work,
    BAR: lambda fraction: "█" * max(round(fraction * _BAR_WIDTH), fraction > 0),
}


def format_cell(value: Cell, column: Column) -> str:
    if value is None or isinstance(value, str):
        return printable(value or "")
    sign = "+" if column.unit.startswith(CHANGE) and value > 0 else ""
    return sign + _FORMATS.get(column.unit.removeprefix(CHANGE), str)(value)


def is_numeric(column: Column) -> bool:
    return column.unit not in (TEXT, BAR)
