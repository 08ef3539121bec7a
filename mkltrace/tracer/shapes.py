"""The shape of a traced call: the same as MKL's log would give it.

cblas_dgemm  layout=101 transa=111 transb=112 m=11 n=13 k=17 lda=61 ldb=62 ldc=63     as it was read
DGEMM        transa=T transb=N m=13 n=11 k=17 lda=62 ldb=61 ldc=63                    its shape
"""

from functools import cache
from typing import NamedTuple

from mkltrace.model.shape import QUERY, Args, Shape, Value
from mkltrace.routines.conditions import conditions_of, without_unread
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine, routine_class
from mkltrace.routines.signature import Type
from mkltrace.routines.table import signature_of
from mkltrace.text import decoded
from mkltrace.tracer.cblas import as_transposed_by_cblas
from mkltrace.tracer.fft_shapes import fft_shape
from mkltrace.tracer.lapacke import copy_to_columns

_ROW_MAJOR = 101
_CBLAS_LETTERS = {
    111: "N",
    112: "T",
    113: "C",
    151: "P",  # transpose, or packed
    121: "U",
    122: "L",
    131: "N",
    132: "U",
    141: "L",
    142: "R",  # uplo, diag, side
    161: "A",
    162: "B",
    171: "R",
    172: "C",
    173: "F",  # the matrix to pack, and the offset of an integer product
}
_LISTED_GROUPS = 5  # MKL prints no more of a batch


class TracedCall(NamedTuple):
    shape: Shape
    info: int | None = None


def read_call(symbol: str, routine: str, values: dict[str, list[int]], is_mkl: bool) -> TracedCall:
    """`values` has one number for each argument, or one for each group of a batch. It is used up."""
    if not routine:
        return TracedCall(_without_arguments(symbol))
    if routine == FFT_COMPUTE:
        return TracedCall(fft_shape(values))

    is_cblas = "cblas_" in symbol
    info = values.pop("info", [None])[0]
    if "layout" in values and info and info < 0:  # LAPACKE counts it as the first argument
        info += 1
    is_row_major = values.pop("layout", None) == [_ROW_MAJOR]
    is_query = bool(values.pop(QUERY, None))

    groups = _groups(routine, values, is_cblas)
    name = routine
    for group in groups if is_row_major else []:
        if is_cblas:
            name = as_transposed_by_cblas(routine, group)
        else:
            copy_to_columns(routine, group)
    name = _as_mkl_names_it(name, symbol, is_mkl)

    args = _joined(groups)
    args = without_unread(args, conditions_of(CpuRoutine.of(name, tuple(args))))
    if is_query:
        args[QUERY] = True
    return TracedCall(CpuRoutine.shape_of(name, args), info)


def _as_mkl_names_it(routine: str, symbol: str, is_mkl: bool) -> str:
    name = routine.replace("GEMMTR", "GEMMT")  # one routine, which LAPACK adopted under a new name
    is_of_the_64_api = is_mkl and symbol.rstrip("_").endswith("_64")  # elsewhere that ending only marks a build
    return f"{name}_64" if is_of_the_64_api else name


def _without_arguments(symbol: str) -> Shape:
    """For a routine that is not in the table."""
    name = symbol.removeprefix("scipy_").removesuffix("64_").rstrip("_")
    if not name.startswith(("mkl_sparse_", "bli_", "fftw")):
        name = name.removeprefix("cblas_").removeprefix("LAPACKE_").upper()
    return routine_class(name).shape_of(name, {})


def _groups(routine: str, values: dict[str, list[int]], is_cblas: bool) -> list[Args]:
    """The arguments of each group. Most calls have one."""
    letters = _letters_of(routine)
    groups: list[Args] = []
    for index in range(max(map(len, values.values()), default=1)):
        numbers = {name: each[index] for name, each in values.items() if index < len(each)}
        groups.append({name: _letter(code, is_cblas) if name in letters else code for name, code in numbers.items()})
    return groups


def _joined(groups: list[Args]) -> Args:
    if len(groups) == 1:
        return groups[0]
    first, second = groups[:2]
    return {name: _listed([group[name] for group in groups]) if name in second else first[name] for name in first}


def _listed(values: list[Value]) -> Value:
    shown = [value for value in values[:_LISTED_GROUPS] if not isinstance(value, tuple)]
    return (*shown, "...") if len(values) > len(shown) else tuple(shown)


@cache
def _letters_of(routine: str) -> frozenset[str]:
    signature = signature_of(routine)
    parameters = signature.parameters if signature else ()
    return frozenset(parameter.name for parameter in parameters if parameter.type is Type.CHAR)


def _letter(code: int, is_cblas: bool) -> str:
    if is_cblas:
        return _CBLAS_LETTERS.get(code, str(code))
    return decoded(bytes([code & 0xFF]).upper())
