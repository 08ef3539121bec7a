"""The shape of a traced call, which is the one that MKL's log would give it.

    cblas_dgemm  layout=101 transa=111 transb=112 m=11 n=13 k=17 lda=61 ldb=62 ldc=63     as it was read
    DGEMM        transa=T transb=N m=13 n=11 k=17 lda=62 ldb=61 ldc=63                    its shape

MKL logs the column-major Fortran call that a row-major call of cblas or LAPACKE turns into.
"""

import math
import re
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from mkltrace.model.shape import QUERY, Args, Shape, Value
from mkltrace.routines.conditions import conditions_of, without_unread
from mkltrace.routines.errors import parameter_at
from mkltrace.routines.fft import FFT_COMPUTE, R2R_KINDS, FftRoutine, planner_of
from mkltrace.routines.leading_dimensions import rows_of
from mkltrace.routines.mkl import CpuRoutine, routine_class
from mkltrace.routines.names import parse_name
from mkltrace.routines.signature import Type
from mkltrace.routines.table import parameter_names, signature_of
from mkltrace.text import decoded

_ROW_MAJOR = 101
_CBLAS_LETTERS = {
    101: "R",
    102: "C",  # the ordering of a matrix copy
    111: "N",
    112: "T",
    113: "C",
    114: "R",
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
UNKNOWN_PARAMETER = -99  # the `info` of a call that was rejected for none of the parameters of its Fortran routine


class TracedCall(NamedTuple):
    shape: Shape
    info: int | None = None
    planner: str | None = None


def read_call(symbol: str, routine: str, values: dict[str, list[int]], is_mkl: bool) -> TracedCall:
    """Return the call with these values, which have one number for each argument or for each group of a batch."""
    if not routine:
        return TracedCall(_without_arguments(symbol), UNKNOWN_PARAMETER if values else None)
    if routine == FFT_COMPUTE:
        has_flags = "flags" in values and not is_mkl  # MKL takes FFTW's flags, and ignores them
        planner = planner_of(values["flags"][0]) if has_flags else None
        return TracedCall(_fft_shape(values), _take_info(routine, values), planner)

    is_cblas = "cblas_" in symbol
    info = _take_info(routine, values)
    is_row_major = values.pop("layout", None) == [_ROW_MAJOR]
    is_query = bool(values.pop(QUERY, None))

    groups = _groups(routine, values, is_cblas)
    name = routine
    for group in groups if is_row_major else []:
        if is_cblas:
            name = _as_transposed_by_cblas(routine, group)
        else:
            _copy_to_columns(routine, group)
    name = _as_mkl_names_it(name, symbol, is_mkl)

    args = _joined(groups)
    args = without_unread(args, conditions_of(CpuRoutine.of(name, tuple(args))))
    if is_query:
        args[QUERY] = True
    return TracedCall(CpuRoutine.shape_of(name, args), info)


def _take_info(routine: str, values: dict[str, list[int]]) -> int | None:
    """Return the `info` of the Fortran routine. One that has none gets what LAPACK would give a rejected argument."""
    info, rejected, rejected_in_c = (values.pop(name, [None])[0] for name in ("info", "rejected", "rejected_in_c"))
    if info is not None:
        counts_the_layout = "layout" in values and info < 0
        return (info + 1 or UNKNOWN_PARAMETER) if counts_the_layout else info
    if rejected_in_c is not None:
        rejected = _number_in_fortran(routine, rejected_in_c, values.get("layout") == [_ROW_MAJOR])
    if rejected is None:
        return None
    return -rejected if rejected > 0 else UNKNOWN_PARAMETER


def _number_in_fortran(routine: str, number_in_cblas: int, is_row_major: bool) -> int:
    name = parameter_at(f"cblas_{routine}", number_in_cblas)
    swaps = _transposition_of(routine).swaps if is_row_major else ()
    name = next((pair[pair.index(name) - 1] for pair in swaps if name in pair), name)
    names = parameter_names(routine)
    return names.index(name) + 1 if name in names else 0


def _as_mkl_names_it(routine: str, symbol: str, is_mkl: bool) -> str:
    name = routine.replace("GEMMTR", "GEMMT")  # one routine, which LAPACK adopted under a new name
    is_of_the_64_api = is_mkl and symbol.rstrip("_").endswith("_64")  # elsewhere that ending only marks a build
    return f"{name}_64" if is_of_the_64_api else name


def _without_arguments(symbol: str) -> Shape:
    """Return the shape of a routine that is not in the table."""
    name = symbol.removeprefix("scipy_").removesuffix("64_").rstrip("_")
    if not name.startswith(("mkl_sparse_", "bli_", "fftw")):
        name = name.removeprefix("cblas_").removeprefix("LAPACKE_").upper()
    return routine_class(name).shape_of(name, {})


def _groups(routine: str, values: dict[str, list[int]], is_cblas: bool) -> list[Args]:
    """Return the arguments of each group of a batch. Most calls have one group."""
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


_OPPOSITES = {"uplo": {"U": "L", "L": "U"}, "side": {"L": "R", "R": "L"}}
_OPPOSITES |= {"identifier": {"A": "B", "B": "A"}, "offsetc": {"R": "C", "C": "R"}}
_TRANSPOSED = {"N": "T", "T": "N", "C": "N"}
_CONJUGATE_TRANSPOSED = {"N": "C", "T": "N", "C": "N"}


class _Transposition(NamedTuple):
    """A row-major matrix is its own transpose in column-major order, so cblas computes the transposed product."""

    swaps: tuple[tuple[str, str], ...] = ()
    flips: tuple[str, ...] = ()  # keys of _OPPOSITES
    trans: dict[str, str] | None = None


_M_AND_N = ("m", "n")
_A_AND_B = ("transa", "transb"), ("lda", "ldb"), ("stridea", "strideb")
# By operation. The first that matches applies.
_TRANSPOSITIONS = {
    "gemmtr?": _Transposition(_A_AND_B, flips=("uplo",)),
    "gemm.*": _Transposition((_M_AND_N, *_A_AND_B), flips=("identifier", "offsetc")),
    "(sy|he)mm|tr[ms]m|dgmm": _Transposition((_M_AND_N,), flips=("side", "uplo")),
    "syr2?k": _Transposition(flips=("uplo",), trans=_TRANSPOSED),
    "her2?k": _Transposition(flips=("uplo",), trans=_CONJUGATE_TRANSPOSED),
    "g[eb]mv": _Transposition((_M_AND_N, ("kl", "ku")), trans=_TRANSPOSED),
    "ger[uc]?": _Transposition((_M_AND_N, ("incx", "incy"))),
    "geadd": _Transposition((_M_AND_N,)),
    "t[rbp][ms]v": _Transposition(flips=("uplo",), trans=_TRANSPOSED),
    ".*": _Transposition(flips=("uplo",)),
}


def _as_transposed_by_cblas(routine: str, args: Args) -> str:
    """Change the arguments of a row-major cblas call in place, and return the name of the Fortran routine."""
    if parse_name(routine).multiplies_complex:
        routine = _with_conjugated_copies(routine, args)
    transposition = _transposition_of(routine)
    for one, other in transposition.swaps:
        if one in args and other in args:
            args[one], args[other] = args[other], args[one]
    for name in args.keys() & transposition.flips:
        args[name] = _OPPOSITES[name].get(str(args[name]), args[name])
    if transposition.trans:
        name = "trans" if "trans" in args else "transa"
        args[name] = transposition.trans.get(str(args[name]), args[name])
    return routine


def _with_conjugated_copies(routine: str, args: Args) -> str:
    """Fortran cannot conjugate a matrix without transposing it. So cblas conjugates a vector, into a dense copy."""
    operation = parse_name(routine).operation
    if operation == "gerc":
        args["incy"] = 1
        return routine.replace("GERC", "GERU")
    conjugates_x = operation in ("gemv", "gbmv") and args["trans"] == "C" and "BATCH" not in routine
    if conjugates_x or re.fullmatch("h[ebp](mv|r2?)", operation):
        args["incx"] = 1
    if operation in ("her2", "hpr2"):
        args["incy"] = 1
    return routine


@cache
def _transposition_of(routine: str) -> _Transposition:
    operation = parse_name(routine).operation
    return next(rule for operations, rule in _TRANSPOSITIONS.items() if re.fullmatch(operations, operation))


_TRANSPOSED_NORMS = {"1": "I", "O": "I", "I": "1"}


def _copy_to_columns(routine: str, args: Args) -> None:
    """Change the arguments of a row-major LAPACKE call in place.

    LAPACKE copies each matrix into column-major order, so each leading dimension becomes a number of rows.
    A few routines make no copy, and work on the transpose.
    """
    operation = parse_name(routine).operation
    if operation == "lange":
        args |= {"norm": _TRANSPOSED_NORMS.get(str(args["norm"]), args["norm"]), "m": args["n"], "n": args["m"]}
    elif operation == "langb":
        args |= {"kl": args["ku"], "ku": args["kl"]}
    elif re.fullmatch("bbcsd|(or|un)(bdb|csd)", operation):
        args["trans"] = "N" if args["trans"] == "T" else "T"
    else:
        for name in args:
            rows = rows_of(operation, name, args) if name.startswith("ld") else None
            if rows is not None:
                args[name] = max(rows, 1)


UNKNOWN_PLAN = FftRoutine.shape_of(FFT_COMPUTE, {})


class FftCode(IntEnum):
    """DFTI's numbers, FFTW's signs, and some of our own for what DFTI lacks."""

    FORWARD = -1
    BACKWARD = 1
    COMPLEX = 32
    REAL = 33
    SINGLE = 35
    DOUBLE = 36
    SPLIT = 42
    OUT_OF_PLACE = 44
    REAL_TO_REAL = 100
    LONG_DOUBLE = 101
    QUAD = 102
    TRANSPOSE = 103  # FFTW-MPI makes plans for those too


_WORDS: dict[int, str] = {
    FftCode.COMPLEX: "complex",
    FftCode.REAL: "real",
    FftCode.REAL_TO_REAL: "real-to-real",
    FftCode.TRANSPOSE: "transpose",
    FftCode.SINGLE: "single",
    FftCode.DOUBLE: "double",
    FftCode.LONG_DOUBLE: "long double",
    FftCode.QUAD: "quad",
}


def _fft_shape(values: dict[str, list[int]]) -> Shape:
    """Return a transform's shape from the arguments that made its plan, or UNKNOWN_PLAN if some are missing."""
    first = {name: numbers[0] for name, numbers in values.items()}
    lengths, batch_lengths = values.get("lengths", []), values.get("batch", [])
    is_cut = first.get("rank", 0) > len(lengths) or first.get("batch_rank", 0) > len(batch_lengths)
    if not first["has_plan"] or is_cut or not {first["precision"], first["domain"]} <= _WORDS.keys():
        return UNKNOWN_PLAN

    args: Args = {"precision": _WORDS[first["precision"]], "domain": _WORDS[first["domain"]]}
    if "sign" in first:
        args["direction"] = "forward" if first["sign"] == FftCode.FORWARD else "backward"
    is_in_place = first.get("in_place", first.get("placement") != FftCode.OUT_OF_PLACE)
    args["placement"] = "in-place" if is_in_place else "out-of-place"
    if first.get("storage") == FftCode.SPLIT and first["domain"] == FftCode.COMPLEX:
        args["split"] = True
    step = -1 if "fortran" in first else 1  # a shape has the outermost first
    args["lengths"] = tuple(lengths[::step])
    if kinds := values.get("kinds", [])[::step] or values.get("reversed_kinds"):
        args["kinds"] = tuple(R2R_KINDS[kind] if 0 <= kind < len(R2R_KINDS) else kind for kind in kinds)
    args["batch"] = math.prod(batch_lengths)
    if "distributed" in first:
        args["distributed"] = True
    return FftRoutine.shape_of(FFT_COMPUTE, args)
