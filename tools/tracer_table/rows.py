"""The structures of symbols.h and operands_form.h in mkltrace/tracer/c, which explain them, and their text in C."""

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


class Place(NamedTuple):
    location: str
    element: str = "INTEGER32"
    position: int = 0
    step_position: int = 0


class Form(NamedTuple):
    lister: str
    convention: str
    structure: str
    storage: str
    variant: str
    places: tuple[tuple[str, Place], ...]

    def in_c(self) -> str:
        places = ", ".join(f"[{name}] = {{{', '.join(map(str, place))}}}" for name, place in self.places)
        return f"{{{self.lister}, {self.convention}, {self.structure}, {self.storage}, {self.variant}, {{{places}}}}},"


class Symbol(NamedTuple):
    name: str
    handler: str
    routine: str = ""
    word_count: int = 0
    arguments: tuple[Argument, ...] = ()
    returns_complex: bool = False
    domain: str = "BLAS_DOMAIN"
    form: Form | None = None
    is_double: bool = False


def table_in_c(symbols: Iterable[Symbol]) -> str:
    """The four precisions of a routine, and many others, share one list of arguments."""
    by_name = {symbol.name: symbol for symbol in symbols}
    list_names: dict[tuple[Argument, ...], str] = {}
    form_numbers: dict[Form, int] = {}
    rows = []
    for name, symbol in sorted(by_name.items()):
        _check_fits(symbol)
        list_name = list_names.setdefault(symbol.arguments, f"ARGUMENTS_{name}")
        fields = f'"{symbol.routine}", {symbol.word_count}, {int(symbol.returns_complex)}, {symbol.domain}, {list_name}'
        if symbol.form:
            fields += f", {form_numbers.setdefault(symbol.form, len(form_numbers) + 1)}, {int(symbol.is_double)}"
        rows.append(f'{{"{name}", {symbol.handler}, {fields}}},')

    lists = []
    for arguments, list_name in list_names.items():
        elements = ", ".join([*(argument.in_c() for argument in arguments), "{0}"])
        lists.append(f"static const Argument {list_name}[] = {{{elements}}};")
    routines = ["static const Symbol ROUTINES[] = {", *rows, "};"]
    return "\n".join([_HEADING, *lists, *routines, *_forms_in_c(list(form_numbers)), ""])


def _forms_in_c(forms: list[Form]) -> list[str]:
    """Return the lines that define the forms, which count from 1, and the names of their parameters."""
    names = {name: name.lower() for form in forms for name, _ in form.places} | {"RETURNED": "result"}
    literals = ", ".join(f'[{name}] = "{literal}"' for name, literal in sorted(names.items()))
    names_in_c = f"const char PARAMETER_NAMES[PARAMETER_COUNT][8] = {{{literals}}};"
    return ["const Form FORMS[] = {{0},", *(form.in_c() for form in forms), "};", names_in_c]


def _check_fits(symbol: Symbol) -> None:
    value_count = sum(_MAX_LIST if "LIST" in argument.passing else 1 for argument in symbol.arguments)
    if value_count >= _MAX_VALUES:
        raise ValueError(f"{symbol.name} has up to {value_count} values: raise MAX_VALUES")
