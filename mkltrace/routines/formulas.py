"""The count and the operands of each operation.

Iterative drivers are absent on purpose: their work depends on the data.
"""

from collections.abc import Callable
from typing import NamedTuple

from mkltrace.model.shape import Operands
from mkltrace.routines import counts, operands
from mkltrace.routines.counts import Count, band, multiply_adds, triangle
from mkltrace.routines.families import BLAS1, BLAS2, BLAS3, BLAS_EXTENSION, LAPACK

TRIVIAL_FLOPS = 2_000  # a fraction of a microsecond on any core, so no logged time can give it a rate


class Formula(NamedTuple):
    """The names of each function's parameters say which of the routine's arguments it gets."""

    family: str
    count_of: Callable[..., Count]
    operands_of: Callable[..., Operands]


# The operations in one key share a formula.
_TABLE = {
    "axpy dot dotc dotu": Formula(BLAS1, lambda n: multiply_adds(n), operands.two_vectors),
    "axpby": Formula(BLAS1, lambda n: Count(2 * n, n), operands.two_vectors),
    "nrm2": Formula(BLAS1, lambda n: multiply_adds(n), operands.one_vector),
    "asum": Formula(BLAS1, lambda n: Count(0, n), operands.one_vector),
    "scal": Formula(BLAS1, lambda n: Count(n, 0), operands.one_vector),
    "rot": Formula(BLAS1, lambda n: Count(4 * n, 2 * n), operands.two_vectors),
    "copy swap": Formula(BLAS1, lambda n: Count(0, 0), operands.two_vectors),
    "amax amin": Formula(BLAS1, lambda n: Count(0, 0), operands.one_vector),
    "gemv": Formula(BLAS2, lambda m, n: multiply_adds(m * n), operands.gemv),
    "gbmv": Formula(BLAS2, lambda m, n, kl, ku: multiply_adds(band(m, n, kl, ku)), operands.gbmv),
    "symv hemv spmv hpmv": Formula(BLAS2, lambda n: multiply_adds(n * n), operands.triangle_and_vectors),
    "sbmv hbmv": Formula(BLAS2, lambda n, k: multiply_adds(band(n, n, k, k)), operands.band_and_vectors),
    "trmv trsv tpmv tpsv": Formula(BLAS2, counts.trsv, operands.triangle_and_vector),
    "tbmv tbsv": Formula(BLAS2, counts.tbsv, operands.band_and_vector),
    "ger gerc geru": Formula(BLAS2, lambda m, n: multiply_adds(m * n), operands.ger),
    "syr her spr hpr": Formula(BLAS2, lambda n: multiply_adds(triangle(n)), operands.triangle_and_vector),
    "syr2 her2 spr2 hpr2": Formula(BLAS2, lambda n: multiply_adds(2 * triangle(n)), operands.triangle_and_vectors),
    "gemm": Formula(BLAS3, lambda m, n, k: multiply_adds(m * n * k), operands.gemm),
    "gemmt": Formula(BLAS3, lambda n, k: multiply_adds(k * triangle(n)), operands.gemmt),
    "symm hemm": Formula(BLAS3, counts.symm, operands.symm),
    "syrk herk": Formula(BLAS3, lambda n, k: multiply_adds(k * triangle(n)), operands.syrk),
    "syr2k her2k": Formula(BLAS3, lambda n, k: multiply_adds(k * n * n), operands.syr2k),
    "trmm trsm": Formula(BLAS3, counts.trsm, operands.trsm),
    "omatcopy": Formula(BLAS_EXTENSION, lambda rows, cols: Count(0, 0), operands.omatcopy),
    "getrf getrf2 getf2 getrfnp": Formula(LAPACK, counts.getrf, operands.matrix),
    "getrs": Formula(LAPACK, counts.getrs, operands.system),
    "gesv": Formula(LAPACK, counts.gesv, operands.system),
    "getri": Formula(LAPACK, counts.getri, operands.square),
    "potrf potrf2 potf2": Formula(LAPACK, counts.potrf, operands.square),
    "potrs sytrs hetrs": Formula(LAPACK, counts.potrs, operands.system),
    "posv": Formula(LAPACK, counts.posv, operands.system),
    "potri": Formula(LAPACK, counts.potri, operands.square),
    "sytrf hetrf": Formula(LAPACK, counts.sytrf, operands.square),
    "sysv hesv": Formula(LAPACK, counts.sysv, operands.system),
    "sytri hetri": Formula(LAPACK, counts.sytri, operands.square),
    "geqrf geqr2 geqlf": Formula(LAPACK, counts.geqrf, operands.matrix),
    "gelqf gerqf": Formula(LAPACK, counts.gelqf, operands.matrix),
    "orgqr ungqr org2r ung2r orgql ungql": Formula(LAPACK, counts.orgqr, operands.matrix),
    "orglq unglq orgrq ungrq": Formula(LAPACK, counts.orglq, operands.matrix),
    "ormqr unmqr orm2r unm2r ormql unmql ormlq unmlq ormrq unmrq": Formula(LAPACK, counts.ormqr, operands.ormqr),
    "trtri": Formula(LAPACK, counts.trtri, operands.square),
    "trtrs": Formula(LAPACK, counts.trtrs, operands.system),
}
FORMULAS = {operation: formula for operations, formula in _TABLE.items() for operation in operations.split()}
