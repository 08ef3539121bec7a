"""Which routines solve the same problem, so that a program can call one in place of another."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from mkltrace.model.shape import Routine, Value, picker

Size: TypeAlias = tuple[Value, ...]
_Values: TypeAlias = tuple[Value, ...]

SIZE_NAMES = ("m", "n", "k", "nrhs")

# Precisions and batched forms need no entry, as they share an operation. Nor do the forms in _ALGORITHMS.
_TABLE = {
    "matrix product": "gemm gemmt gemmtr symm hemm trmm syrk herk",
    "rank-2k update": "syr2k her2k",
    "matrix-vector product": "gemv symv hemv spmv hpmv trmv tpmv",
    "rank-1 update": "ger gerc geru syr her spr hpr",
    "dot product": "dot dotc dotu",
    "vector sum": "axpy axpby",
    # Linear systems.
    "linear system": "gesv gesvx gesvxx sgesv cgesv posv posvx posvxx sposv cposv sysv sysvx sysvxx hesv hesvx hesvxx "
    "ppsv ppsvx spsv spsvx hpsv hpsvx gbsv gbsvx pbsv pbsvx gtsv gtsvx ptsv ptsvx",
    "triangular factors": "getrf getrf2 getf2 getrfnp potrf potrf2 potf2 pstrf pptrf pftrf sytrf hetrf sptrf hptrf "
    "gbtrf pbtrf gttrf pttrf",
    "solve with factors": "getrs getrsnp potrs pptrs pftrs sytrs sytrs2 sytrs_3 hetrs hetrs2 hetrs_3 sptrs hptrs "
    "gbtrs pbtrs gttrs pttrs",
    "inverse from factors": "getri potri pptri pftri sytri sytri2 sytri_3 hetri hetri2 hetri_3 sptri hptri",
    "condition number": "gecon pocon ppcon sycon sycon_3 hecon hecon_3 spcon hpcon gbcon pbcon gtcon ptcon",
    "norm": "lange lansy lanhe lantr lansp lanhp",
    # Orthogonal factors and least squares.
    "QR factors": "geqrf geqrfp geqr geqr2 geqrt geqp3 geqpf",
    "Q from reflectors": "orgqr ungqr",
    "product with Q": "ormqr unmqr gemqr gemqrt",
    "least squares": "gels gelsd gelss gelst gelsx gelsy getsls",
    # Eigenvalues and singular values.
    "eigenvalues": "syev syevd syevr syevx heev heevd heevr heevx spev spevd spevx hpev hpevd hpevx "
    "sbev sbevd sbevx hbev hbevd hbevx geev geevx",
    "generalized eigenvalues": "sygv sygvd sygvx hegv hegvd hegvx spgv spgvd spgvx hpgv hpgvd hpgvx "
    "sbgv sbgvd sbgvx hbgv hbgvd hbgvx ggev ggev3 ggevx gegv",
    "tridiagonal form": "sytrd hetrd sptrd hptrd",
    "tridiagonal eigenvalues": "stev stevd stevr stevx steqr stedc stegr stemr sterf pteqr",
    "Schur form": "gees geesx",
    "generalized Schur form": "gges gges3 ggesx gegs",
    "singular values": "gesvd gesdd gesvdx gesvdq gesvj gejsv",
    "bidiagonal singular values": "bdsqr bdsdc bdsvdx",
}
_PROBLEMS = {operation: problem for problem, operations in _TABLE.items() for operation in operations.split()}
_ALGORITHMS = ("_2stage", "_aa")  # as in DSYTRF_AA_2STAGE
_WITH_A_SQUARE_FACTOR = ("symm", "hemm", "trmm")


def problem_of(routine: Routine) -> str:
    """Return the problem that a routine solves. For one that is not in the table, that is its own operation."""
    operation = routine.operation
    for suffix in _ALGORITHMS:
        operation = operation.removesuffix(suffix)
    return _PROBLEMS.get(operation, operation)


@cache
def size_reader(routine: Routine) -> Callable[[_Values], Size]:
    """Return a function from a shape's values to its problem's size, which is equal for all routines that solve it.

    That is m, n, k and nrhs, as far as the problem has them. A square matrix has m = n.
    """
    places = {name: place for place, name in enumerate(routine.arg_names)}
    if "n" in places:
        places.setdefault("m", places["n"])
    pick = picker([places[name] for name in SIZE_NAMES if name in places])

    def with_inner_dimension(values: _Values) -> Size:
        square = "m" if values[places["side"]] == "L" else "n"
        return *pick(values), values[places[square]]

    def of_a_batch(values: _Values) -> Size:
        return tuple(map(_of_only_group, pick(values)))

    if routine.operation in _WITH_A_SQUARE_FACTOR and {"side", "n"} <= places.keys():
        return with_inner_dimension
    return of_a_batch if "batch" in routine.name.lower() else pick


def _of_only_group(value: Value) -> Value:
    """Return the one size in a batch's list, which has a size for each group. Any other value is unchanged."""
    return value[0] if isinstance(value, tuple) and len(value) == 1 else value
