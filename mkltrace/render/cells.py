"""One value in human units."""

from collections.abc import Callable

from mkltrace.analysis.figures import Nominal
from mkltrace.reports.document import Cell, Column, Unit
from mkltrace.text import printable
from mkltrace.units import duration, size, three_digits, work

_BAR_WIDTH = 40


def _bar(fraction: float) -> str:
    least = 1 if fraction > 0 else 0  # a single call must show
    return "█" * max(round(fraction * _BAR_WIDTH), least)


_FORMATTERS: dict[Unit, Callable[[float], str]] = {
    Unit.COUNT: "{:,}".format,
    Unit.NS: duration,
    Unit.PERCENT: "{:,.1f}".format,
    Unit.RATE: three_digits,
    Unit.FLOPS: work,
    Unit.BYTES: size,
    Unit.BAR: _bar,
}


def format_cell(value: Cell, column: Column) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, Nominal):
        return f"~{three_digits(value)}"
    sign = "+" if column.is_change and value > 0 else ""
    return sign + _FORMATTERS.get(column.unit, str)(value)


def is_numeric(column: Column) -> bool:
    return column.unit not in (Unit.TEXT, Unit.CODE, Unit.BAR)


def alignment_of(column: Column) -> str:
    return "right" if is_numeric(column) else "left"
