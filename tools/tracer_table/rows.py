"""The structures of mkltrace/tracer/c/symbols.h, which explains their fields, and their text in C."""

from collections.abc import Iterable
from typing import NamedTuple

_HEADING = "/* Made by tools/tracer_table from routines.tsv and MKL's headers. symbols.h explains the fields. */"
_MAX_LIST, _MAX_VALUES = 8, 112  # as in arguments.h


class Argument(NamedTuple):
    name: str
    type: str
    passing: str
    position: int = 0
    other: int = 0  # the union: a length's index, a constant or a position
    role: str = "SHAPE"

    def in_c(self) -> str:
        return f'{{"{self.name}", {self.role}, {self.type}, {self.passing}, {self.position}, {{{self.other}}}}}'


class Symbol(NamedTuple):
    name: str
    handler: str
    routine: str = ""
    word_count: int = 0
    arguments: tuple[Argument, ...] = ()
    returns_complex: bool = False
    domain: str = "BLAS_DOMAIN"


def table_in_c(symbols: Iterable[Symbol]) -> str:
    """The four precisions of a routine, and many others, share one list of arguments."""
    by_name = {symbol.name: symbol for symbol in symbols}
    list_names: dict[tuple[Argument, ...], str] = {}
    rows = []
    for name, symbol in sorted(by_name.items()):
        _check_fits(symbol)
        list_name = list_names.setdefault(symbol.arguments, f"ARGUMENTS_{name}")
        fields = f'"{symbol.routine}", {symbol.word_count}, {int(symbol.returns_complex)}, {symbol.domain}, {list_name}'
        rows.append(f'{{"{name}", {symbol.handler}, {fields}}},')

    lists = []
    for arguments, list_name in list_names.items():
        elements = ", ".join([*(argument.in_c() for argument in arguments), "{0}"])
        lists.append(f"static const Argument {list_name}[] = {{{elements}}};")
    return "\n".join([_HEADING, *lists, "static const Symbol ROUTINES[] = {", *rows, "};", ""])


def _check_fits(symbol: Symbol) -> None:
    value_count = sum(_MAX_LIST if "LIST" in argument.passing else 1 for argument in symbol.arguments)
    if value_count >= _MAX_VALUES:
        raise ValueError(f"{symbol.name} has up to {value_count} values: raise MAX_VALUES")
