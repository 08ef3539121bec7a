"""The column-major Fortran call that a row-major call of cblas turns into, which is what MKL logs."""

import re
from functools import cache
from typing import NamedTuple

from mkltrace.model.shape import Args
from mkltrace.routines.names import parse_name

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
    "t[rbp][ms]v": _Transposition(flips=("uplo",), trans=_TRANSPOSED),
    ".*": _Transposition(flips=("uplo",)),
}


def as_transposed_by_cblas(routine: str, args: Args) -> str:
    """Changes the arguments in place, and returns the name of the Fortran routine."""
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
